"""Tracks work that has been handed out, and that its agent has yet to take up.

A reservation lapses when the work moves, or when its agent is gone or has ended a turn without
taking the work up.
"""

import time
from collections.abc import Mapping

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from spectask_core.items.agent import AgentItem
from spectask_core.items.base import ItemKey, Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.project.roots import ledger_of
from spectask_core.sessions.activity import AgentState
from spectask_core.storage.files import checksum, digest
from spectask_core.storage.processes import is_alive, runs_under
from spectask_core.storage.repository import trees_found_once
from spectask_core.tasks.model import RunStatus
from spectask_core.workflows.graph import TaskState

_UNCHECKED_FOR = 120  # seconds, where the process cannot be checked


class Taker(Struct, frozen=True):
    name: str
    agent_key: str = ""  # of an idle agent
    process: str = ""  # of a host that was started
    tmux_pane: str = ""  # in which it was started
    tmux_socket: str = ""


class Reservation(Struct, frozen=True):
    taker: Taker
    time: float
    basis: str
    by: str = ""
    has_failed: bool = False  # its host has ended in its window, so the work is free again


HandedOut = Mapping[ItemKey, Reservation]


def reservation_name(item: Work) -> str:
    return f"{item.record_id}/reservation.{digest(item.task_id)}"


def basis_of(item: Work) -> str:
    """Returns a checksum of the work's state. A reservation lapses when that changes.

    It covers events, since an execute task that was taken up and released otherwise looks as
    before.
    """
    moves = [each.id for each in item.events if each.action == "task"]
    return checksum(repr((item.file, item.basis, moves)))


def _is_awaited(snapshot: Snapshot, reservation: Reservation) -> bool:
    def may_take_it(agent: AgentItem) -> bool:
        has_had_its_turn = agent.state == AgentState.IDLE and agent.heard_at > reservation.time
        is_cancelled = agent.hold is not None and agent.hold.is_cancel
        return agent.is_live and not (has_had_its_turn or is_cancelled)

    taker = reservation.taker
    if taker.agent_key:
        agent = snapshot.agents_by_key.get(taker.agent_key)
        return agent is not None and may_take_it(agent)
    lives = is_alive(taker.process)
    if lives is None:
        return time.time() - reservation.time < _UNCHECKED_FOR
    return lives and all(map(may_take_it, agents_of(snapshot, taker)))


def agents_of(snapshot: Snapshot, taker: Taker) -> list[AgentItem]:
    """Returns the live sessions of the host that was started."""
    tops = (each for each in snapshot.agents if each.is_live and not each.parent_key)
    return [each for each in tops if runs_under(each.origin.shown_by, taker.process)]


def reservation_of(snapshot: Snapshot, item: Work) -> Reservation | None:
    """Returns the reservation that keeps the work from being handed out, or None."""
    found = _last_hand_out(snapshot, item)
    return None if found and found.has_failed else found


def _last_hand_out(snapshot: Snapshot, item: Work) -> Reservation | None:
    try:
        found = msgspec.convert(ledger_of(item.root).read(reservation_name(item)), Reservation)
    except msgspec.ValidationError:
        return None
    if found.basis != basis_of(item):
        return None
    if found.taker.tmux_pane and is_alive(found.taker.process) is False:
        return replace(found, has_failed=True)
    return found if _is_awaited(snapshot, found) else None


def reservations(snapshot: Snapshot) -> HandedOut:
    """Returns the reservations by item key.

    It looks only at work that waits to be started, since each look reads a file.
    """
    waiting = (
        item
        for item in snapshot.live_authors
        if isinstance(item, Work) and item.status in (RunStatus.PENDING, TaskState.READY)
    )
    with trees_found_once():
        return {item.key: found for item in waiting if (found := _last_hand_out(snapshot, item))}
