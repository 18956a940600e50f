"""Which reader has been handed which decision, and whether it was the one whose work it is."""

import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec
from msgspec import Struct

from spectask_core.project.roots import ledger_of, local_ledger
from spectask_core.storage.events import Event
from spectask_core.storage.files import write_disposable
from spectask_core.storage.ledger import Ledger
from spectask_core.storage.locking import locked
from spectask_core.storage.recording import foreign_decisions
from spectask_core.storage.register import Entry
from spectask_core.storage.repository import work_tree_of

RECEIPTS = "receipts"
KEPT_READERS = 200
KEPT_OWNERS = 40
WHOLE = ""  # in place of an execute task's id


class Delivery(Struct, frozen=True):
    reader: str
    time: float

    @property
    def agent_name(self) -> str:
        """Empty unless the reader gave its name."""
        kind, _, name = self.reader.partition(" ")
        return name if kind == "agent" else ""


NEVER = Delivery("", 0.0)  # for a decision that was made elsewhere, and is only history here


class StoredReceipts(Struct):
    file: str = ""
    delivered: dict[str, Delivery] = {}
    owners: dict[str, list[str]] = {}
    handed: list[str] = []
    seen: dict[str, list[tuple[int, int]]] = {}  # as ranges of `handed`, which keeps the file small
    readers: dict[str, list[str]] = {}  # how the first release stored `seen`


class Receipts:
    """Of one status file. Decisions are named by their uids."""

    def __init__(self) -> None:
        self.handed: dict[str, int] = {}  # to anybody, each with its place in that order
        self.seen: dict[str, list[tuple[int, int]]] = {}  # by reader, as ranges of those places
        self.delivered: dict[str, Delivery] = {}  # to the agent whose work it is
        self.owners: dict[str, list[str]] = {}  # the readers whose work it is, by execute task

    def seen_by(self, reader: str) -> set[str]:
        """A new reader starts with what has not been delivered."""
        if reader not in self.seen:
            return set(self.delivered)
        uids = list(self.handed)
        return {uid for start, end in self.seen[reader] for uid in uids[start:end]}

    def set_seen(self, reader: str, uids: Iterable[str]) -> None:
        places = sorted({self.handed.setdefault(uid, len(self.handed)) for uid in uids})
        self.seen.pop(reader, None)  # so that the readers are in the order of their last calls
        self.seen[reader] = as_ranges(places)

    def unseen(self, readers: Sequence[str], decisions: Sequence[Event]) -> list[Event]:
        """For the first reader.

        What went to one of the others is seen too: an agent does not name itself in every call.
        """
        if not decisions:
            return []
        seen = self.seen_by(readers[0])
        seen.update(uid for uid, each in self.delivered.items() if each.reader in readers)
        return [decision for decision in decisions if decision.uid not in seen]

    def is_owner(self, readers: Sequence[str], task_id: str) -> bool:
        """A reader that has neither a name nor a session may be anybody, so also the owner."""
        owners = self.owners.get(task_id) or self.owners.get(WHOLE)
        if not owners or not readers[0].startswith(("agent ", "session ")):
            return True
        # A subagent's work is its parent's too.
        return any(f"{owner}/".startswith(f"{reader}/") for owner in owners for reader in readers)

    def succeed(self, earlier: str, reader: str) -> None:
        """The reader has seen what the earlier one has, and shares its work."""
        self.set_seen(reader, self.seen_by(earlier))
        for owners in self.owners.values():
            if earlier in owners:
                owners[:] = [*owners, reader][-KEPT_OWNERS:]

    def add(self, stored: StoredReceipts) -> None:
        if not self.seen:  # the usual case: there is nothing to merge with
            self.handed = {uid: place for place, uid in enumerate(stored.handed)}
            self.seen = stored.seen
            to_merge = stored.readers
        else:
            to_merge = stored.readers | {
                reader: [uid for start, end in ranges for uid in stored.handed[start:end]]
                for reader, ranges in stored.seen.items()
            }
        for reader, uids in to_merge.items():
            earlier = self.seen_by(reader) if reader in self.seen else ()
            self.set_seen(reader, [*uids, *earlier])
        self.delivered = stored.delivered | self.delivered
        self.owners = stored.owners | self.owners


def as_ranges(places: list[int]) -> list[tuple[int, int]]:
    ranges: list[tuple[int, int]] = []
    for place in places:
        if ranges and ranges[-1][1] == place:
            ranges[-1] = (ranges[-1][0], place + 1)
        else:
            ranges.append((place, place + 1))
    return ranges


def receipt_name(ledger: Ledger, file: str) -> str:
    import hashlib  # slow to import

    name = hashlib.sha256(os.fsencode(ledger.relative(file))).hexdigest()[:24]
    return f"{RECEIPTS}/{name}.json"


def read_stored(path: str) -> StoredReceipts | None:
    """Losing receipts only hands decisions over again."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        return msgspec.json.decode(file.read(), type=StoredReceipts)
    return None


def ledgers_for(root: str) -> list[Ledger]:
    """The workspace's own folder stands in for a ledger that cannot be written, as in a sandbox."""
    return list(dict.fromkeys([ledger_of(root), local_ledger(root)]))


def read_receipts(root: str, file: str) -> Receipts:
    receipts = Receipts()
    for ledger in ledgers_for(root):
        if stored := read_stored(f"{ledger.folder}/{receipt_name(ledger, file)}"):
            receipts.add(stored)
    return receipts


def write_receipts(ledger: Ledger, file: str, receipts: Receipts) -> None:
    stored = StoredReceipts(
        file=os.fsencode(ledger.relative(file)).decode(errors="replace"),
        delivered=receipts.delivered,
        owners=receipts.owners,
        handed=list(receipts.handed),
        seen=dict(list(receipts.seen.items())[-KEPT_READERS:]),
    )
    write_disposable(ledger.path_to_write(receipt_name(ledger, file)), msgspec.json.encode(stored))


@contextmanager
def changing_receipts(root: str, file: str) -> Iterator[Receipts]:
    ledger = ledger_of(root)
    try:
        path = ledger.path_to_write(receipt_name(ledger, file))
        is_writable = os.access(os.path.dirname(path), os.W_OK)
    except OSError:
        is_writable = False
    if not is_writable:
        ledger = local_ledger(root)
        path = ledger.path_to_write(receipt_name(ledger, file))
    with locked(path):
        receipts = read_receipts(root, file)
        yield receipts
        write_receipts(ledger, file, receipts)


class Handover(Struct, frozen=True):
    """Who is handed decisions, and what follows from it."""

    readers: list[str]  # the first decides what is unseen, and all get a receipt
    enrols: bool = False  # from now on they also get what others have seen first
    owns: Collection[str] = ()  # what they have just taken up: execute tasks, or WHOLE
    counts: bool = True  # false if it is no delivery, whoever they are
    finished: Collection[str] = ()  # execute tasks that are nobody's own any more

    def is_due(self, receipts: Receipts, decisions: Sequence[Event]) -> bool:
        """Whether it would change the receipts."""
        is_new = self.enrols and any(reader not in receipts.seen for reader in self.readers)
        takes_over = any(
            not set(self.readers).issubset(receipts.owners.get(each, ())) for each in self.owns
        )
        has_news = receipts.unseen(self.readers, decisions) or self.delivers(receipts, decisions)
        return bool(is_new or takes_over or has_news)

    def delivers(self, receipts: Receipts, decisions: Sequence[Event]) -> list[Event]:
        """Also what a reader saw before the work became its own."""
        waiting = (each for each in decisions if self.counts and each.uid not in receipts.delivered)
        return [
            each
            for each in waiting
            if receipts.is_owner(
                self.readers, WHOLE if each.task_id in self.finished else each.task_id
            )
        ]

    def apply(self, receipts: Receipts, decisions: Sequence[Event]) -> list[Event]:
        fresh = receipts.unseen(self.readers, decisions)
        for reader in self.readers:
            earlier = sorted(receipts.seen_by(reader))
            receipts.set_seen(reader, [*earlier, *(each.uid for each in fresh)])
        for each in self.owns:  # an execute task has one agent, and the whole can have many
            others = receipts.owners.get(WHOLE, []) if each == WHOLE else []
            others = [owner for owner in others if owner not in self.readers]
            receipts.owners[each] = [*others, *self.readers][-KEPT_OWNERS:]
        for decision in self.delivers(receipts, decisions):
            receipts.delivered[decision.uid] = Delivery(self.readers[0], time.time())
        return fresh


def hand_over(root: str, file: str, decisions: Sequence[Event], handover: Handover) -> list[Event]:
    """The decisions that the first reader has not seen, now receipted."""
    if not handover.is_due(read_receipts(root, file), decisions):
        return []
    with changing_receipts(root, file) as receipts:
        return handover.apply(receipts, decisions)


def carry_over(root: str, old_file: str, new_file: str) -> None:
    receipts = read_receipts(root, old_file)
    if receipts.seen and not read_receipts(root, new_file).delivered:
        write_receipts(ledger_of(root), new_file, receipts)


def deliveries(
    root: str, file: str, events: Sequence[Event], entry: Entry | None
) -> dict[str, Delivery]:
    """For a file that holds a decision."""
    foreign = foreign_decisions(entry, work_tree_of(root), file, events)
    return dict.fromkeys(foreign, NEVER) | read_receipts(root, file).delivered
