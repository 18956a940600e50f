"""What a person has decided about an agent itself, whatever its work."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct

from spectask_core.assessment import Hold, HoldKind, strongest
from spectask_core.errors import Damaged, LedgerDamage
from spectask_core.sessions.receipts import RECEIPTS, Delivery, receipts_of_agent
from spectask_core.sessions.reports import DECISIONS, prompted_at
from spectask_core.storage.events import (
    NOTHING_TO_TELL,
    Actor,
    Event,
    in_force,
    read_event,
    undone_uids,
)
from spectask_core.storage.fields import Doc, records
from spectask_core.storage.files import PRIVATE, read_bytes, write_disposable, write_durably
from spectask_core.storage.ledger import read_undamaged
from spectask_core.storage.locking import locked
from spectask_core.storage.transaction import Edit
from spectask_core.traits import Act


class AgentRecord(Struct, frozen=True):
    events: tuple[Event, ...] = ()
    delivered: dict[str, Delivery] = {}
    prompted_at: float = 0.0  # by the person

    @property
    def moves(self) -> list[Event]:
        """Returns its holds, and the decisions that have lifted them."""
        return [each for each in in_force(self.events) if each.traits.holds or each.traits.lifts]

    @property
    def hold(self) -> Hold | None:
        """Returns the pause or cancel in force on the agent, or None.

        A prompt from the person lifts a cancel that the agent had been told of.
        """
        last = next(reversed(self.moves), None)
        if last is None or last.traits.lifts:
            return None
        told = self.delivered.get(last.uid)
        if last.action == Act.CANCEL and told and told.time < self.prompted_at:
            return None
        return Hold(HoldKind(last.action), last.actor, last.comment, last.time, last.id)

    @property
    def to_tell(self) -> list[Event]:
        """Returns the decisions that are meant for the agent.

        An answer to a host's prompt is not among them, because the host passes it on.
        """
        return [each for each in self.events if each.result != NOTHING_TO_TELL]

    @property
    def untold(self) -> list[Event]:
        return [each for each in self.to_tell if each.uid not in self.delivered]

    @property
    def history(self) -> set[str]:
        """Returns the uids of the decisions that ask for nothing, such as a replaced hold."""
        undone = undone_uids(self.events)
        replaced = {each.uid for each in self.moves[:-1]}
        return undone | replaced | {each.uid for each in self.events if each.asks_nothing}


def _record_in(doc: Doc, folder: str) -> AgentRecord:
    try:
        events = records(doc, "events", read_event)
    except Damaged:
        raise LedgerDamage(f"{folder}/{DECISIONS}") from None
    if not events:
        return AgentRecord()
    return AgentRecord(events, receipts_of_agent(folder).read().delivered, prompted_at(folder))


def read_record(folder: str) -> AgentRecord:
    """Returns the person's decisions about the agent in this folder. Raises LedgerDamage."""
    return _record_in(read_undamaged(f"{folder}/{DECISIONS}") or {}, folder)


def hold_on(lineage: list[str]) -> Hold | None:
    """Returns the strongest hold on an agent, its own or an inherited one.

    `lineage` has the agent's own folder, then those of the agents above it.
    """
    own, *above = (read_record(folder).hold for folder in lineage)
    return strongest(own, *(each.inherited("parent") for each in above if each))


@contextmanager
def editing(folder: str, actor: Actor) -> Iterator[Edit[AgentRecord]]:
    path = f"{folder}/{DECISIONS}"
    with locked(path):
        doc = read_undamaged(path) or {}
        edit = Edit(path, doc, _record_in(doc, folder), lambda doc: _record_in(doc, folder), actor)
        yield edit
        edit.append_events()
        write_durably(path, json.dumps(doc).encode(), mode=PRIVATE)


def pass_on(earlier: str, folder: str) -> None:
    """Copies an earlier session's decisions to a new one, if any is a hold or undelivered.

    So a session that a fork or a cleared screen has made is held like the last.
    """
    with suppress(LedgerDamage):  # a damaged record is copied as it is
        record = read_record(earlier)
        if not (record.hold or record.untold):
            return
    if not os.path.exists(f"{folder}/{DECISIONS}"):
        for name in (RECEIPTS, DECISIONS):
            if os.path.exists(f"{earlier}/{name}"):
                write_disposable(f"{folder}/{name}", read_bytes(f"{earlier}/{name}"))
