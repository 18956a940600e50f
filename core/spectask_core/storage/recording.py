"""Keeping the register up to date as status files are written."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from spectask_core.errors import Refusal
from spectask_core.storage import register
from spectask_core.storage.events import Event
from spectask_core.storage.files import beside, content_of, remove, write_disposable, write_durably
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.register import CREATED, Entry, FileEntry, time_in
from spectask_core.storage.repository import WorkTree, work_tree_of


class Recording:
    """One status file, as it is about to be written in a work tree."""

    def __init__(self, entry: Entry, path: str, data: bytes, events: Sequence[Event]) -> None:
        self.entry = entry
        self.path = path
        self.data = data
        self.events = events

    def note_decisions(self, uids: list[str]) -> None:
        """Before the write, or a reader could take a new decision for one that came by a pull."""
        self.store(uids, self.entry.of_file(self.path).guarded)

    def keep_copy(self, *, durably: bool) -> None:
        """After the write, or a reader could take the file for one that has gone back."""
        known = self.entry.of_file(self.path)
        decisions = set(known.decisions)
        guarded = [
            event.uid
            for event in self.events
            if event.is_claim
            or (event.is_decision and event.uid in decisions and not event.is_accept)
        ]
        if guarded:
            copy = self.entry.copy_of(self.path)
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            (write_durably if durably else write_disposable)(copy, self.data)
        tree = self.entry.tree
        if guarded != known.guarded or (self.entry.home != tree.id and tree.has_siblings()):
            self.store([], guarded)

    def store(self, new_decisions: list[str], guarded: list[str]) -> None:
        entry = self.entry
        with entry.changing():
            decisions = list(dict.fromkeys([*entry.of_file(self.path).decisions, *new_decisions]))
            stored = FileEntry(time_in(self.data, CREATED), decisions, guarded)
            entry.files[entry.tree.relative(self.path)] = stored
            entry.home = entry.tree.id


def entry_to_write(tree: WorkTree, unit: str, first_file: str, data: bytes) -> Entry:
    """`data` stands in for the unit's first file, if that is the one being created."""
    entries = register.entries_at(tree, tree.relative(unit))
    if entry := register.entry_among(entries):
        return entry
    for other in entries:
        if not other.guarded_files() and other.is_orphaned():
            remove(other.path)
    return register.new_entry(tree, unit, first_file, content_of(first_file) or data)


@contextmanager
def recorded(
    unit: str, first_file: str, path: str, data: bytes, events: Sequence[Event], *, decided: bool
) -> Iterator[None]:
    """Around the write of a status file. If `decided`, its last event is a new decision.

    An agent's write does without a ledger that it cannot write, as in a sandbox. A decision does
    not, because nobody would be told of it.
    """
    tree = work_tree_of(path)
    if tree is None:
        yield
        return
    recording = None
    try:
        recording = Recording(entry_to_write(tree, unit, first_file, data), path, data, events)
        if decided:
            recording.note_decisions([events[-1].uid])
    except (OSError, Refusal):
        if decided and ledger_in(tree).is_ready:
            raise
    yield
    if recording:
        with suppress(OSError, Refusal):  # the change is on disk, and that is the answer
            recording.keep_copy(durably=decided)


def was_written_here(path: str) -> bool:
    """Its lock file, which git ignores, is the only trace that a write leaves without a ledger."""
    return os.path.exists(beside(os.path.realpath(path), "flock"))


def foreign_decisions(
    entry: Entry | None, tree: WorkTree | None, path: str, events: Sequence[Event]
) -> set[str]:
    """The uids of those that were not made in this repository, but came by a clone or a pull."""
    decisions = {event.uid for event in events if event.is_decision}
    if entry:
        decisions.difference_update(entry.of_file(path).decisions)
    if not decisions or tree is None:
        return set()
    return set() if not ledger_in(tree).is_ready and was_written_here(path) else decisions
