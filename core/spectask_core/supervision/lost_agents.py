"""Finds agents that have gone with work left to do, and tracks attempts to resume them."""

import os
from contextlib import suppress

import msgspec
from msgspec import Struct

from spectask_core.assessment import Party
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import InboxItem, InboxKind, Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.storage.ledger import read_json
from spectask_core.storage.processes import is_alive
from spectask_core.supervision.reservations import Taker
from spectask_core.supervision.unattended import DIALOG_ANSWERED_WITHIN
from spectask_core.supervision.waking import agents_for

RESUMED = "resumed"  # a file in an agent's folder
_TURN_MATTERS_FOR = 7 * 86_400  # seconds, if the agent has no task


class Resumption(Struct, frozen=True):
    taker: Taker
    time: float

    @property
    def has_failed(self) -> bool:
        return not self.taker.process or is_alive(self.taker.process) is False


def last_resumption(agent: AgentItem) -> Resumption | None:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(read_json(f"{agent.key}/{RESUMED}"), Resumption)
    return None


def open_resumption(agent: AgentItem) -> Resumption | None:
    """Returns the last attempt to resume the agent, unless the agent has come back since."""
    found = None if agent.is_live else last_resumption(agent)
    return found if found and agent.heard_at < found.time else None


def work_of(snapshot: Snapshot, agent: AgentItem) -> list[Work]:
    return [each for key in agent.work if isinstance(each := snapshot.find(key), Work)]


def lost_agents(snapshot: Snapshot, now: float) -> list[AgentItem]:
    """Returns the agents that `resume --all` resumes. Those with work come first."""
    gone = (each for each in snapshot.agents if not (each.is_live or each.parent_key or each.hold))
    found = [
        each
        for each in gone
        if _has_more_to_do(snapshot, each, now)
        and os.path.isdir(each.work_tree)
        and not open_resumption(each)
    ]
    return sorted(found, key=lambda each: not each.work)


def _has_more_to_do(snapshot: Snapshot, agent: AgentItem, now: float) -> bool:
    is_cut_off = agent.activity.was_at_work and now - agent.activity.since < _TURN_MATTERS_FOR
    if not (is_cut_off or agent.work or agent.is_sent_back):
        return False
    at_hand = snapshot.find(agent.work_key) if agent.work_key else None
    if isinstance(at_hand, Work) and at_hand.assessment.hold:
        return False
    work = [each for each in work_of(snapshot, agent) if each.is_live]
    own = [each for each in work if agents_for(snapshot, each.key)[0].key == agent.key]
    if work and not own:  # another agent has taken it over
        return False
    is_awaited = any(each.assessment.waits_for == Party.AGENT for each in own)
    return is_cut_off or is_awaited or agent.is_sent_back


def with_resumptions(rows: list[InboxItem], snapshot: Snapshot, now: float) -> list[InboxItem]:
    """Returns the inbox with each lost agent's row replaced by the state of its open resumption."""
    lost = {each.item.key for each in rows if each.kind == InboxKind.LOST}
    for agent in snapshot.agents:
        keys = lost.intersection((agent.key, *agent.work)) if lost else set()
        is_of_note = keys or (agent.is_shown and not agent.work)
        if not (is_of_note and (resumption := open_resumption(agent))):
            continue
        if any(agents_for(snapshot, key)[0].key != agent.key for key in keys):
            continue
        item = snapshot.find(min(keys, default=agent.key)) or agent
        rows = [
            each for each in rows if not (each.kind == InboxKind.LOST and each.item.key in keys)
        ]
        if resumption.has_failed:
            offer = "; H starts a new agent" if keys else ""
            words = f"its host did not take the conversation up again{offer}"
            rows.append(InboxItem(InboxKind.LOST, item, words, resumption.time))
        elif now - resumption.time > DIALOG_ANSWERED_WITHIN:
            words = "its agent has not come back; its host may be asking something"
            rows.append(InboxItem(InboxKind.IDLE, item, words, resumption.time))
    return rows
