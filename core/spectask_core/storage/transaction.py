"""The one way in which a status file is read or changed: lock, read, apply, write."""

import os
import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Generic, Protocol, TypeVar

from msgspec import Struct

from spectask_core.errors import Damaged, ErrorCode, LedgerDamage, Refusal, file_refusal, io_refusal
from spectask_core.faults import logged
from spectask_core.storage import register
from spectask_core.storage.events import Actor, Event, read_event
from spectask_core.storage.fields import Doc, count, list_at, records, sequence
from spectask_core.storage.files import content_of, read_text, write_disposable, write_durably
from spectask_core.storage.ledger import RecordId
from spectask_core.storage.limits import MAX_FILE_BYTES, TOO_LARGE
from spectask_core.storage.locking import locked
from spectask_core.storage.recording import Record, Written, id_in, recorded
from spectask_core.storage.repository import work_tree_of
from spectask_core.storage.times import format_time

_CONFLICT_MARKER = re.compile(r"^<{7}(?: |$)", re.MULTILINE)


class HasEvents(Protocol):
    @property
    def events(self) -> tuple[Event, ...]: ...


V = TypeVar("V", bound=HasEvents)
R = TypeVar("R", bound=Record)


class Edit(Generic[V]):
    """A document being changed under its lock.

    Rules change `doc`. `before` is the typed view of it at the start.
    """

    def __init__(
        self, path: str, doc: Doc, before: V, view: Callable[[Doc], V], actor: Actor
    ) -> None:
        self.path = path
        self.doc = doc
        self.before = before
        self.view = view
        self.actor = actor
        self.now = format_time(actor.clock())
        self.effects: list[Doc] = []
        self.decision: Doc = {}
        self.discarded = False
        self.original: Doc | None = None
        self.last_event_id = 0  # new events come after it, even where the document has none

    def current(self) -> V:
        """Returns a typed view of the document with the changes so far."""
        return self.view(self.doc)

    def record(self, action: str, summary: str, **facts: object) -> None:
        """Adds an effect, which is written to the file's events on commit."""
        self.effects.append(event_fields(action, summary, facts))

    def allow_undo(self) -> None:
        """Copies the document, so the decision can store old values. Call it before any change."""
        from spectask_core.storage.undo import restorable_copy

        self.original = restorable_copy(self.doc)

    def decide(self, action: str, summary: str, **facts: object) -> None:
        """Records the person's action that this edit carries out."""
        self.decision = event_fields(action, summary, facts)
        if self.original is not None:
            from spectask_core.storage.undo import earlier_values

            self.decision["before"] = list(earlier_values(self.original, self.doc))

    def discard(self) -> None:
        """Cancels the edit, so that the file is not written."""
        self.discarded = True

    def append_events(self) -> None:
        entries = self.effects
        if self.decision:
            entries = [{**self.decision, "effects": entries} if entries else self.decision]
        if entries:
            events = list_at(self.doc, "events")
            last = max([self.last_event_id, *(count(event, "id") for event in events)])
            stamp = {"time": self.now, "actor": self.actor.name, "channel": self.actor.channel}
            events += [
                {"id": number, **stamp, **entry} for number, entry in enumerate(entries, last + 1)
            ]


def event_fields(action: str, summary: str, facts: Doc) -> Doc:
    return {
        "action": action,
        "summary": summary,
        **{key: value for key, value in facts.items() if value != ""},
    }


class Store(Struct, Generic[R], frozen=True):
    """Reads and writes one kind of status file."""

    parse: Callable[[str], Any]
    dump: Callable[[Doc], str]
    view: Callable[[Doc], R]
    updated_key: str
    missing_code: ErrorCode
    corrupt_code: ErrorCode
    shared_with_plugin: bool
    unit_of: Callable[[str], str]  # see `register`
    files_of: Callable[[str], list[str]]  # a unit's own status files on disk, oldest first

    def load_file(self, path: str) -> tuple[Doc, R]:
        """Returns the file as it is on disk, ignoring the ledger. Raises Damaged or OSError."""
        source = read_text(path)
        if "<<<<<<<" in source and _CONFLICT_MARKER.search(source):
            raise _merge_conflict(path)
        doc = self.parse(source)
        if not isinstance(doc, dict):
            raise Damaged("is empty" if doc is None else "should hold a map of keys and values")
        return doc, self.view(doc)

    def load(self, path: str, *, even_if_damaged: bool = False) -> tuple[Doc, R]:
        """Returns the record in force. Raises Damaged, LedgerDamage or OSError.

        That is the ledger's copy where the file has gone, or has lost a guarded event.
        """
        entry = register.entry_of(self.unit_of(path))  # read first, as writers update it last
        if entry is None:
            register.require_undamaged(self.unit_of(path))
        if entry is None or not entry.of_file(path).is_kept:
            return self.load_file(path)
        try:
            doc, view = self.load_file(path)
        except (Damaged, OSError):
            if even_if_damaged or not os.path.lexists(path):
                return self.kept(entry, path)
            raise
        if lost_uids(entry, path, view.events):
            return self.with_decisions_of(doc, *self.kept(entry, path))
        return doc, view

    def entry_of(self, path: str) -> register.Entry | None:
        """Returns the file's entry in the register, which follows a folder that was renamed."""
        unit = self.unit_of(path)
        entry = register.entry_after_move(unit, self.files_of(unit))
        if entry and not entry.of_file(path).id:
            with logged("Following a moved subtask", OSError, Refusal):
                entry.follow_subtask(path)
        return entry

    def id_of(self, path: str, record: R) -> RecordId:
        return id_in(self.entry_of(path), work_tree_of(path), path, record.created)

    def kept(self, entry: register.Entry, path: str) -> tuple[Doc, R]:
        """Returns the ledger's copy. Raises LedgerDamage if it is unreadable or lacks events.

        A truncated copy can still parse, which is why its events are checked.
        """
        try:
            doc, view = self.load_file(entry.copy_of(path))
        except (Damaged, OSError):
            raise LedgerDamage(entry.copy_of(path)) from None
        if lost_uids(entry, path, view.events):
            raise LedgerDamage(entry.copy_of(path))
        return doc, view

    def with_decisions_of(self, doc: Doc, kept_doc: Doc, kept: R) -> tuple[Doc, R]:
        """Returns the ledger's copy, with the decisions that only the file has put first.

        Those were made in another clone.
        """
        known = {event.uid for event in kept.events}
        pairs = zip(sequence(doc, "events"), records(doc, "events", read_event), strict=True)
        others = [stored for stored, event in pairs if event.is_decision and event.uid not in known]
        if not others:
            return kept_doc, kept
        list_at(kept_doc, "events")[:0] = others
        return kept_doc, self.view(kept_doc)

    def recorded(
        self, path: str, doc: Doc, data: bytes, *, decided: bool = False
    ) -> AbstractContextManager[None]:
        """Returns the context that updates the register. Every status file write must use it."""
        return recorded(self.written(path, data, self.view(doc)), decided=decided)

    def written(self, path: str, data: bytes, record: R) -> Written:
        unit = self.unit_of(path)
        return Written(unit, next(iter(self.files_of(unit)), path), path, data, record)

    def read(self, path: str, *, even_if_damaged: bool = False) -> tuple[Doc, R]:
        """Like `load`, but raises every failure as a Refusal."""
        try:
            return self.load(path, even_if_damaged=even_if_damaged)
        except (FileNotFoundError, NotADirectoryError):
            raise Refusal(
                self.missing_code, f"{path} does not exist. task_list shows what does."
            ) from None
        except OSError as error:
            raise io_refusal(error) from None
        except Damaged as error:
            raise self.corrupt(path, error) from None

    def corrupt(self, path: str, error: Damaged) -> Refusal:
        return file_refusal(self.corrupt_code, path, str(error))

    def encode(self, path: str, doc: Doc) -> bytes:
        try:
            data = self.dump(doc).encode()
        except UnicodeEncodeError as error:
            half = ascii(error.object[error.start])
            raise Refusal(
                ErrorCode.INVALID_PARAMS, f"{path} would hold {half}, which is half a character."
            ) from None
        if len(data) > MAX_FILE_BYTES:
            raise Refusal(
                ErrorCode.INVALID_PARAMS, f"With this change, {path} {TOO_LARGE}. Send less text."
            )
        return data

    @contextmanager
    def edit(self, path: str, actor: Actor) -> Iterator[Edit[R]]:
        """Locks the file, yields an `Edit`, and writes it unless the block raises."""
        is_missing = not os.path.isfile(path)
        if is_missing:
            self.read(path)  # refuses with the cause, before a lock file is left in a wrong folder
        try:
            if is_missing:  # only the ledger has it
                os.makedirs(os.path.dirname(path), exist_ok=True)
            with locked(os.path.realpath(path), with_plugin=self.shared_with_plugin):
                edit = Edit(path, *self.read(path), self.view, actor)
                yield edit
                if not edit.discarded:
                    self.commit(edit)
        except OSError as error:
            raise io_refusal(error) from None
        except Damaged as error:  # in a field that only this change reads
            raise self.corrupt(path, error) from None

    def commit(self, edit: Edit[R]) -> None:
        edit.append_events()
        edit.doc[self.updated_key] = edit.now
        data = self.encode(edit.path, edit.doc)
        self.set_aside_unseen(edit.path)
        with self.recorded(edit.path, edit.doc, data, decided=bool(edit.decision)):
            write_durably(edit.path, data)

    def set_aside_unseen(self, path: str) -> None:
        """Backs up a reverted file before it is replaced: it may hold another writer's change."""
        with logged("Keeping a file that is replaced", Damaged, OSError):
            entry = register.entry_of(self.unit_of(path))
            if entry is None or not entry.of_file(path).guarded:
                return
            data = content_of(path)
            is_as_written = data == content_of(entry.copy_of(path))
            if not is_as_written and lost_uids(entry, path, self.load_file(path)[1].events):
                write_disposable(f"{entry.copy_of(path)}.replaced", data)


def lost_uids(entry: register.Entry, path: str, events: tuple[Event, ...]) -> set[str]:
    """Returns the uids of the guarded events, such as decisions and claims, that are missing."""
    return set(entry.of_file(path).guarded).difference(event.uid for event in events)


def _merge_conflict(path: str) -> Damaged:
    file = shlex.quote(path)
    return Damaged(
        f"has a git merge conflict. Keep one side with `git checkout --ours -- {file}` "
        "(or --theirs) and `git add` it; no decision made here is lost that way"
    )
