"""What a person has decided about an agent itself, whatever its work."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
from msgspec import Struct

from spectask_core.assessment import Hold, HoldKind
from spectask_core.errors import Damaged
from spectask_core.sessions.reports import DECISIONS, write_privately
from spectask_core.storage.events import ANSWERED_IN_PLACE, Actor, Event, read_event
from spectask_core.storage.fields import Doc, records
from spectask_core.storage.files import write_durably
from spectask_core.storage.ledger import read_json
from spectask_core.storage.locking import locked
from spectask_core.storage.transaction import Edit

RECEIPT = "receipt"
UNBLOCK = "unblock"


class Receipt(Struct, frozen=True):
    """An agent is the only reader of its decisions, and gets them in order."""

    told: int = 0  # the id of the last that it was handed
    time: float = 0.0
    released: int = 0  # the id of a cancel that the person's own prompt has put behind it


class AgentRecord(Struct, frozen=True):
    events: tuple[Event, ...] = ()
    receipt: Receipt = Receipt()

    @property
    def hold(self) -> Hold | None:
        moves = [each for each in self.events if each.action in (*HoldKind, UNBLOCK)]
        if not moves or moves[-1].action == UNBLOCK or moves[-1].id == self.receipt.released:
            return None
        last = moves[-1]
        return Hold(HoldKind(last.action), last.actor, last.comment, last.time, last.id)

    @property
    def untold(self) -> list[Event]:
        """An answer to a host's prompt is for the host, which passes it on."""
        return [
            each
            for each in self.events
            if each.id > self.receipt.told and each.result != ANSWERED_IN_PLACE
        ]

    def is_history(self, decision: Event) -> bool:
        """Whether it is a hold, or the end of one, that a later decision has replaced."""
        moves = [each.id for each in self.events if each.action in (*HoldKind, UNBLOCK)]
        return decision.id in moves[:-1]


def stored_decisions(folder: str) -> Doc:
    stored = read_json(f"{folder}/{DECISIONS}")
    return stored if isinstance(stored, dict) else {}


def record_in(doc: Doc, folder: str) -> AgentRecord:
    events: tuple[Event, ...] = ()
    receipt = Receipt()
    with suppress(Damaged):
        events = records(doc, "events", read_event)
    with suppress(msgspec.ValidationError):  # losing a receipt only hands decisions over again
        receipt = msgspec.convert(read_json(f"{folder}/{RECEIPT}"), Receipt)
    return AgentRecord(events, receipt)


def read_record(folder: str) -> AgentRecord:
    return record_in(stored_decisions(folder), folder)


@contextmanager
def editing(folder: str, actor: Actor) -> Iterator[Edit[AgentRecord]]:
    path = f"{folder}/{DECISIONS}"
    with locked(path):
        doc = stored_decisions(folder)
        if not doc:
            write_privately(folder, DECISIONS, doc)  # the durable write keeps its mode
        edit = Edit(path, doc, record_in(doc, folder), lambda doc: record_in(doc, folder), actor)
        yield edit
        edit.append_events()
        write_durably(path, json.dumps(doc).encode())


def store_receipt(folder: str, receipt: Receipt) -> None:
    with suppress(OSError):  # in a sandbox it is handed over again, which beats never
        write_privately(folder, RECEIPT, msgspec.to_builtins(receipt))


def mark_told(folder: str, record: AgentRecord, last: Event) -> None:
    store_receipt(folder, Receipt(last.id, time.time(), record.receipt.released))


def release_cancel(folder: str, record: AgentRecord) -> None:
    """A new prompt to an agent that knows of the cancel is the person's word to work again."""
    hold = record.hold
    receipt = record.receipt
    if hold and hold.is_cancel and hold.decision_id <= receipt.told:
        store_receipt(folder, Receipt(receipt.told, receipt.time, hold.decision_id))


def pass_on(earlier: str, folder: str) -> None:
    """A session that a fork or a cleared screen has made is held like the last."""
    record = read_record(earlier)
    if (record.hold or record.untold) and not stored_decisions(folder):
        store_receipt(folder, record.receipt)
        write_privately(folder, DECISIONS, stored_decisions(earlier))
