"""Works out whether an agent will be woken for a decision that it has not read yet."""

from collections.abc import Iterable
from enum import StrEnum, auto
from os.path import isdir

from msgspec.structs import replace

from spectask_core.items.agent import AgentItem
from spectask_core.items.base import ItemKey, LogEntry
from spectask_core.items.snapshot import Snapshot
from spectask_core.sessions.activity import AgentState

_WAKE_TAKES_AT_MOST = 20.0  # seconds


class Wake(StrEnum):
    QUEUED = auto()
    FAILED = auto()


def agents_for(snapshot: Snapshot, key: str) -> list[AgentItem]:
    """Returns the agents responsible for an item, the live ones first.

    A subagent that has ended is replaced by its parent.
    """
    if agent := snapshot.agents_by_key.get(key):
        return [agent]
    found = {}
    for agent in snapshot.holders.get(ItemKey(key), ()):
        while not agent.is_live and agent.parent_key:
            agent = snapshot.agents_by_key[agent.parent_key]
        found[agent.key] = agent
    if len(found) < 2:
        return list(found.values())
    # One whose tree is gone, as after its task has joined a workflow, cannot be resumed.
    return sorted(found.values(), key=lambda each: (not each.is_live, not isdir(each.work_tree)))


def wake_of(snapshot: Snapshot, key: ItemKey, decided_at: float, now: float, *, wakes: bool) -> str:
    """Returns whether the decision is queued for an agent or has failed to wake it, as a `Wake`.

    Returns an empty string if no agent is known to have the item.
    """
    agents = agents_for(snapshot, key) or agents_for(snapshot, key.whole)
    if not wakes:
        return Wake.QUEUED if any(each.is_live for each in agents) else ""
    if any(will_read(each, decided_at, now) for each in agents):
        return Wake.QUEUED
    return Wake.FAILED if agents else ""


def will_read(agent: AgentItem, decided_at: float, now: float) -> bool:
    if agent.state != AgentState.IDLE:
        return agent.is_live
    wake = agent.last_wake
    if not agent.has_waiter or (wake.text and wake.time >= decided_at):
        return False
    return now - max(decided_at, agent.activity.since) < _WAKE_TAKES_AT_MOST


def with_wakes(entries: Iterable[LogEntry], snapshot: Snapshot, now: float) -> list[LogEntry]:
    def with_wake(entry: LogEntry) -> LogEntry:
        return replace(entry, wake=wake_of(snapshot, entry.key, entry.time, now, wakes=entry.wakes))

    return [
        with_wake(each) if each.delivered is False and not each.is_history else each
        for each in entries
    ]
