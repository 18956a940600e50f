"""The one way in which a status file is read or changed: lock, read, apply, write."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from msgspec import Struct

from spectask_core.errors import Damaged, ErrorCode, Refusal, file_refusal, io_refusal
from spectask_core.storage.events import Actor
from spectask_core.storage.fields import Doc, count, list_at
from spectask_core.storage.files import read_text, write_durably
from spectask_core.storage.limits import MAX_FILE_BYTES, TOO_LARGE
from spectask_core.storage.locking import locked
from spectask_core.storage.times import format_time

V = TypeVar("V")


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

    def current(self) -> V:
        return self.view(self.doc)

    def record(self, action: str, summary: str, **facts: object) -> None:
        self.effects.append(event_fields(action, summary, facts))

    def decide(self, action: str, summary: str, **facts: object) -> None:
        """Name the person's action that this edit carries out."""
        self.decision = event_fields(action, summary, facts)

    def discard(self) -> None:
        """Leave the file as it is."""
        self.discarded = True

    def append_events(self, after: int = 0) -> None:
        entries = self.effects
        if self.decision:
            entries = [{**self.decision, "effects": entries} if entries else self.decision]
        if entries:
            events = list_at(self.doc, "events")
            last = max([after, *(count(event, "id") for event in events)])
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


class Store(Struct, Generic[V], frozen=True):
    """One kind of status file."""

    parse: Callable[[str], Any]
    dump: Callable[[Doc], str]
    view: Callable[[Doc], V]
    updated_key: str
    missing_code: ErrorCode
    corrupt_code: ErrorCode
    shared_with_plugin: bool

    def load(self, path: str) -> tuple[Doc, V]:
        """Raises Damaged or OSError."""
        doc = self.parse(read_text(path))
        if not isinstance(doc, dict):
            raise Damaged("is empty" if doc is None else "should hold a map of keys and values")
        return doc, self.view(doc)

    def read(self, path: str) -> tuple[Doc, V]:
        try:
            return self.load(path)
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
    def edit(self, path: str, actor: Actor) -> Iterator[Edit[V]]:
        """The change is on disk when the block ends; an exception leaves the file untouched."""
        if not os.path.isfile(path):
            self.read(path)  # refuses with the cause, before a lock file is left in a wrong folder
        try:
            with locked(os.path.realpath(path), with_plugin=self.shared_with_plugin):
                edit = Edit(path, *self.read(path), self.view, actor)
                yield edit
                if not edit.discarded:
                    edit.append_events()
                    edit.doc[self.updated_key] = edit.now
                    write_durably(path, self.encode(path, edit.doc))
        except OSError as error:
            raise io_refusal(error) from None
        except Damaged as error:  # in a field that only this change reads
            raise self.corrupt(path, error) from None
