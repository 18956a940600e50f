"""Keeping the register up to date as status files are written."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from spectask_core.errors import Refusal
from spectask_core.faults import log_fault, logged
from spectask_core.storage import register
from spectask_core.storage.events import Event
from spectask_core.storage.files import (
    PRIVATE,
    beside,
    content_of,
    remove,
    write_disposable,
    write_durably,
)
from spectask_core.storage.ledger import RecordId, id_of_work, ledger_in
from spectask_core.storage.register import COPY, CREATED, Entry, FileEntry, time_in
from spectask_core.storage.repository import WorkTree, work_tree_of


class Record(Protocol):
    """What storage needs to know of a run or a workflow."""

    @property
    def created(self) -> float: ...

    @property
    def events(self) -> tuple[Event, ...]: ...

    @property
    def asks_person(self) -> bool:
        """Whether an agent is waiting for a person's verdict or answer on it."""

    @property
    def concerns_person(self) -> bool:
        """Whether a person wrote it, or is asked about it."""


class Written(NamedTuple):
    """A status file's new content, with what the register needs to know of it."""

    unit: str
    first_file: str  # of the unit
    path: str
    data: bytes
    record: Record


class Recording:
    """Updates the register and the ledger's copy for one write of a status file."""

    def __init__(self, tree: WorkTree, written: Written) -> None:
        self.entry = _entry_to_write(tree, written.unit, written.first_file, written.data)
        self.written = written
        self.id = id_in(self.entry, tree, written.path, written.record.created)

    @property
    def known(self) -> FileEntry:
        return self.entry.of_file(self.written.path)

    def note_decisions(self, uids: list[str]) -> None:
        """Adds the decisions to the register as made in this repository.

        Call it before the write, or a new decision could look as if it had come by a pull.
        """
        self.store(uids, self.known.guarded, is_kept=self.known.is_kept)

    def keep_copy(self, *, durably: bool) -> None:
        """Saves the ledger's copy of the file, if it needs one, and updates the register.

        Call it after the write, or the file could look as if it had been reverted.
        """
        known = self.known
        tree = self.entry.tree
        record = self.written.record
        guarded = _guarded_events(record, set(known.decisions))
        is_kept = bool(guarded) or record.concerns_person
        if is_kept:
            copy = ledger_in(tree).path_to_write(f"{self.id}/{COPY}")
            if durably:
                write_durably(copy, self.written.data, mode=PRIVATE)
            else:
                write_disposable(copy, self.written.data)
        is_as_known = (self.id, guarded, is_kept) == (known.id, list(known.guarded), known.is_kept)
        if not is_as_known or self.entry.home != tree.id:
            self.store([], guarded, is_kept=is_kept)

    def store(self, new_decisions: list[str], guarded: Sequence[str], *, is_kept: bool) -> None:
        entry = self.entry
        with entry.changing():
            decisions = list(dict.fromkeys([*self.known.decisions, *new_decisions]))
            created = time_in(self.written.data, CREATED)
            stored = FileEntry(created, self.id, decisions, guarded, is_kept)
            entry.files[entry.tree.relative(self.written.path)] = stored
            entry.home = entry.tree.id


def _guarded_events(record: Record, made_here: set[str]) -> list[str]:
    """Returns the uids of its decisions and claims, and of the event that asks a person."""
    asking = record.events[-1:] if record.asks_person else ()
    return [
        event.uid
        for event in record.events
        if (event.uid in made_here and not event.is_accept)
        or event.is_claim
        or (event in asking and not event.is_decision)
    ]


def id_in(entry: Entry | None, tree: WorkTree | None, path: str, created: float) -> RecordId:
    """Returns the record's id: the register's, which survives a move, or else a derived one."""
    known = entry.of_file(path) if entry else None
    if known and known.id:
        return RecordId(known.id)
    if tree:
        return id_of_work(tree.relative(path), created)
    # Without a register, moves are not tracked. Tools move workflows, so use their creation time.
    is_workflow = path.endswith(".json")
    depth = (0 if created else 2) if is_workflow else 4
    return id_of_work("/".join(path.split("/")[::-1][:depth]), created)


def _entry_to_write(tree: WorkTree, unit: str, first_file: str, data: bytes) -> Entry:
    """Returns the unit's register entry, or a new one if it has none.

    `data` stands in for the unit's first file, if that is the one being created.
    """
    if entry := register.entry_after_move(unit, [first_file]):
        return entry
    register.require_undamaged(unit)
    for other in register.entries_at(tree, tree.relative(unit)):
        if not other.kept_files() and other.is_orphaned():
            remove(other.path)
    return register.new_entry(tree, unit, first_file, content_of(first_file) or data)


@contextmanager
def recorded(written: Written, *, decided: bool) -> Iterator[None]:
    """Updates the register around the write of a status file.

    If `decided`, the file's last event is a new decision. An agent's write goes ahead if the ledger
    cannot be written, as in a sandbox. A decision fails, because nobody would be told of it.
    """
    tree = work_tree_of(written.path)
    if tree is None:
        yield
        return
    recording = None
    try:
        recording = Recording(tree, written)
        if decided:
            recording.note_decisions([written.record.events[-1].uid])
    except (OSError, Refusal) as error:
        if decided and ledger_in(tree).is_current:
            raise
        log_fault("Writing the register", error)
    yield
    if recording:
        with logged("Keeping a copy in the ledger", OSError, Refusal):  # the change itself is done
            recording.keep_copy(durably=decided)


def was_written_here(path: str) -> bool:
    """Whether spectask has written the file in this checkout, judging by its lock file.

    Without a ledger, that file, which git ignores, is the only trace that a write leaves.
    """
    return os.path.exists(beside(os.path.realpath(path), "flock"))


def foreign_decisions(
    entry: Entry | None, tree: WorkTree | None, path: str, events: Sequence[Event]
) -> set[str]:
    """Returns the uids of the decisions that came by a clone or a pull, and were not made here."""
    decisions = {event.uid for event in events if event.is_decision}
    if entry:
        decisions.difference_update(entry.of_file(path).decisions)
    if not decisions or tree is None:
        return set()
    return set() if not ledger_in(tree).is_current and was_written_here(path) else decisions
