"""Which reader has been handed which decision, and whether it was the one whose work it is."""

import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

import msgspec
from msgspec import Struct

from spectask_core.faults import logged
from spectask_core.project.roots import ledgers_for
from spectask_core.storage.events import Event
from spectask_core.storage.files import write_disposable
from spectask_core.storage.ledger import Ledger, RecordId
from spectask_core.storage.locking import locked

RECEIPTS = "receipts.json"  # in a record's folder
_KEPT_READERS = 200
_KEPT_OWNERS = 40
WHOLE = ""  # in place of an execute task's id


class Delivery(Struct, frozen=True):
    reader: str
    time: float

    @property
    def agent_name(self) -> str:
        """Returns the name that the reader gave, or an empty string if it gave none."""
        kind, _, name = self.reader.partition(" ")
        return name if kind == "agent" else ""


NEVER = Delivery("", 0.0)  # for a decision that was made elsewhere, and is only history here


class StoredReceipts(Struct):
    file: str = ""
    delivered: dict[str, Delivery] = {}
    owners: dict[str, list[str]] = {}
    handed: list[str] = []
    seen: dict[str, list[tuple[int, int]]] = {}  # as ranges of `handed`, which keeps the file small
    partly: dict[str, int] = {}


class Receipts:
    """The receipts of one record. Decisions are named by their uids."""

    def __init__(self) -> None:
        self.handed: dict[str, int] = {}  # to anybody, each with its place in that order
        self.seen: dict[str, list[tuple[int, int]]] = {}  # by reader, as ranges of those places
        self.delivered: dict[str, Delivery] = {}  # to the agent whose work it is
        self.owners: dict[str, list[str]] = {}  # the readers whose work it is, by execute task
        self.partly: dict[str, int] = {}  # characters shown of a long one, by uid and reader

    def seen_by(self, reader: str) -> set[str]:
        """Returns the uids that the reader has seen. For a new reader, those are the delivered."""
        if reader not in self.seen:
            return set(self.delivered)
        uids = list(self.handed)
        return {uid for start, end in self.seen[reader] for uid in uids[start:end]}

    def set_seen(self, reader: str, uids: Iterable[str]) -> None:
        places = sorted({self.handed.setdefault(uid, len(self.handed)) for uid in uids})
        self.seen.pop(reader, None)  # so that the readers are in the order of their last calls
        self.seen[reader] = _as_ranges(places)

    def unseen(self, readers: Sequence[str], decisions: Sequence[Event]) -> list[Event]:
        """Returns the decisions that the first reader has not seen.

        What went to one of the others is seen too: an agent does not name itself in every call.
        """
        if not decisions:
            return []
        seen = self.seen_by(readers[0])
        seen.update(uid for uid, each in self.delivered.items() if each.reader in readers)
        return [decision for decision in decisions if decision.uid not in seen]

    def is_owner(self, readers: Sequence[str], task_id: str) -> bool:
        """Returns whether one of the readers owns the work, or nobody does.

        A reader with neither a name nor a session may be anybody, so it counts as the owner.
        """
        owners = self.owners.get(task_id) or self.owners.get(WHOLE)
        if not owners or not readers[0].startswith(("agent ", "session ")):
            return True
        # A subagent's work is its parent's too.
        return any(f"{owner}/".startswith(f"{reader}/") for owner in owners for reader in readers)

    def is_owned_by(self, session: str) -> bool:
        """Returns whether this very session has changed the work. Reading it is not enough."""
        return f"session {session}" in self.owners.get(WHOLE, ())

    def succeed(self, earlier: str, reader: str) -> None:
        """Makes the reader inherit what the earlier one has seen, and share its work."""
        self.set_seen(reader, self.seen_by(earlier))
        for owners in self.owners.values():
            if earlier in owners:
                owners[:] = [*owners, reader][-_KEPT_OWNERS:]

    def add(self, stored: StoredReceipts) -> None:
        if not self.seen:  # the usual case: there is nothing to merge with
            self.handed = {uid: place for place, uid in enumerate(stored.handed)}
            self.seen = stored.seen
        else:
            for reader, ranges in stored.seen.items():
                uids = [uid for start, end in ranges for uid in stored.handed[start:end]]
                self.set_seen(
                    reader, [*uids, *(self.seen_by(reader) if reader in self.seen else ())]
                )
        self.partly = stored.partly | self.partly
        self.delivered = stored.delivered | self.delivered
        self.owners = stored.owners | self.owners


def _as_ranges(places: list[int]) -> list[tuple[int, int]]:
    ranges: list[tuple[int, int]] = []
    for place in places:
        if ranges and ranges[-1][1] == place:
            ranges[-1] = (ranges[-1][0], place + 1)
        else:
            ranges.append((place, place + 1))
    return ranges


class ReceiptFile(NamedTuple):
    """Where a record's receipts lie. Losing them only hands decisions over again."""

    ledgers: tuple[Ledger, ...]  # the first that can be written takes them
    record: RecordId
    file: str = ""  # the status file, which a console reloads when they change

    @property
    def name(self) -> str:
        return f"{self.record}/{RECEIPTS}"

    def read(self) -> Receipts:
        receipts = Receipts()
        for ledger in self.ledgers:
            with (
                logged("Reading receipts", OSError, ValueError),
                suppress(FileNotFoundError, NotADirectoryError),
                open(f"{ledger.folder}/{self.name}", "rb") as file,
            ):
                receipts.add(msgspec.json.decode(file.read(), type=StoredReceipts))
        return receipts

    def can_be_written_in(self, ledger: Ledger) -> bool:
        with suppress(OSError):
            return os.access(os.path.dirname(ledger.path_to_write(self.name)), os.W_OK)
        return False

    @contextmanager
    def changing(self) -> Iterator[Receipts]:
        ledger = next(filter(self.can_be_written_in, self.ledgers), self.ledgers[0])
        path = ledger.path_to_write(self.name)
        with locked(path):
            receipts = self.read()
            yield receipts
            stored = StoredReceipts(
                os.fsencode(self.file and ledger.relative(self.file)).decode(errors="replace"),
                receipts.delivered,
                receipts.owners,
                list(receipts.handed),
                dict(list(receipts.seen.items())[-_KEPT_READERS:]),
                receipts.partly,
            )
            write_disposable(path, msgspec.json.encode(stored))


def receipts_of_work(root: str, file: str, record: RecordId) -> ReceiptFile:
    return ReceiptFile(ledgers_for(root), record, file)


def receipts_of_agent(folder: str) -> ReceiptFile:
    ledger = os.path.dirname(os.path.dirname(folder))
    return ReceiptFile((Ledger(ledger, ledger),), RecordId(os.path.relpath(folder, ledger)))


class Handover(Struct, frozen=True):
    """The readers that are handed decisions, and how that changes the receipts."""

    readers: list[str]  # the first decides what is unseen, and all get a receipt
    enrols: bool = False  # from now on they also get what others have seen first
    owns: Collection[str] = ()  # what they have just taken up: execute tasks, or WHOLE
    counts: bool = True  # false if it is no delivery, whoever they are
    finished: Collection[str] = ()  # execute tasks that are nobody's own any more

    def is_due(self, receipts: Receipts, decisions: Sequence[Event]) -> bool:
        """Returns whether `apply` would change the receipts."""
        is_new = self.enrols and any(reader not in receipts.seen for reader in self.readers)
        takes_over = any(
            not set(self.readers).issubset(receipts.owners.get(each, ())) for each in self.owns
        )
        has_news = receipts.unseen(self.readers, decisions) or self.delivers(receipts, decisions)
        return bool(is_new or takes_over or has_news)

    def delivers(self, receipts: Receipts, decisions: Sequence[Event]) -> list[Event]:
        """Returns the decisions that this handover marks as delivered.

        They include those that a reader saw before the work became its own.
        """
        waiting = (each for each in decisions if self.counts and each.uid not in receipts.delivered)
        return [
            each
            for each in waiting
            if receipts.is_owner(
                self.readers, WHOLE if each.task_id in self.finished else each.task_id
            )
        ]

    def apply(self, receipts: Receipts, decisions: Sequence[Event]) -> None:
        fresh = receipts.unseen(self.readers, decisions)
        for reader in self.readers:
            earlier = sorted(receipts.seen_by(reader))
            receipts.set_seen(reader, [*earlier, *(each.uid for each in fresh)])
        for each in self.owns:  # an execute task has one agent, and the whole can have many
            others = receipts.owners.get(WHOLE, []) if each == WHOLE else []
            others = [owner for owner in others if owner not in self.readers]
            receipts.owners[each] = [*others, *self.readers][-_KEPT_OWNERS:]
        for decision in self.delivers(receipts, decisions):
            receipts.delivered[decision.uid] = Delivery(self.readers[0], time.time())
