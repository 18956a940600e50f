"""Which reader has been handed which decision. Receipts lie apart from the status files."""

import hashlib
import os
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from spectask_core.errors import Damaged
from spectask_core.storage.events import Event
from spectask_core.storage.files import read_bytes, write_disposable
from spectask_core.storage.locking import locked
from spectask_core.workspace.roots import LOCAL_FOLDER, local_path

RECEIPTS = "receipts"
KEPT_READERS = 200


class Delivery(Struct, frozen=True):
    reader: str
    time: float

    @property
    def agent_name(self) -> str:
        """Empty unless the reader gave its name."""
        kind, _, name = self.reader.partition(" ")
        return name if kind == "agent" else ""


NOTHING_DELIVERED: dict[str, Delivery] = {}  # shared, to save memory


class Receipts(Struct):
    file: str = ""
    readers: dict[str, list[str]] = {}
    delivered: dict[str, Delivery] = {}

    def unseen(self, readers: Sequence[str], decisions: Sequence[Event]) -> list[Event]:
        """For the first reader; a new one starts with what nobody has seen.

        What went to one of the others is seen too: an agent does not name itself in every call.
        """
        seen = set(self.readers.get(readers[0], self.delivered))
        seen.update(mark for mark, delivery in self.delivered.items() if delivery.reader in readers)
        return [each for each in decisions if each.uid not in seen]


def receipt_name(root: str, file: str) -> str:
    return (
        f"{RECEIPTS}/{hashlib.sha256(os.fsencode(os.path.relpath(file, root))).hexdigest()[:24]}.j"
        "son"
    )


def read_receipt_file(path: str) -> Receipts:
    """Losing receipts only hands decisions over again."""
    with suppress(Damaged, OSError, ValueError):
        return msgspec.json.decode(read_bytes(path), type=Receipts)
    return Receipts()


def read_receipts(root: str, file: str) -> Receipts:
    return read_receipt_file(f"{root}/{LOCAL_FOLDER}/{receipt_name(root, file)}")


def deliveries(root: str, file: str, events: Sequence[Event]) -> dict[str, Delivery]:
    """By the uid of the decision."""
    has_decision = events and any(each.is_decision for each in events)
    return read_receipts(root, file).delivered if has_decision else NOTHING_DELIVERED


def hand_over(
    root: str, file: str, decisions: Sequence[Event], readers: list[str], *, enrol: bool
) -> list[Event]:
    """The decisions that the first reader has not seen, now receipted for all the readers.

    An enrolled reader goes on getting decisions that others have seen first.
    """
    known = read_receipts(root, file)
    if not known.unseen(readers, decisions) and not (enrol and set(readers) - known.readers.keys()):
        return []
    path = local_path(root, receipt_name(root, file))
    with locked(path):
        receipts = read_receipt_file(path)
        fresh = receipts.unseen(readers, decisions)
        for reader in readers:
            seen = receipts.readers.pop(reader, list(receipts.delivered))
            receipts.readers[reader] = list(dict.fromkeys([*seen, *(each.uid for each in fresh)]))
        for decision in fresh:
            receipts.delivered.setdefault(decision.uid, Delivery(readers[0], time.time()))
        receipts.readers = dict(list(receipts.readers.items())[-KEPT_READERS:])
        store(root, file, receipts)
    return fresh


def carry_over(root: str, old_file: str, new_file: str) -> None:
    if (receipts := read_receipts(root, old_file)).readers and not read_receipts(
        root, new_file
    ).delivered:
        store(root, new_file, receipts)


def store(root: str, file: str, receipts: Receipts) -> None:
    receipts.file = os.fsencode(os.path.relpath(file, root)).decode(errors="replace")
    write_disposable(local_path(root, receipt_name(root, file)), msgspec.json.encode(receipts))
