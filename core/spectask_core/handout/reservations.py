"""Between being handed out and being taken up, work is reserved, so that it gets one agent.

Nobody ends a reservation. It lapses when the work moves, or when its agent is gone or has ended a
turn without taking the work up.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from spectask_core.errors import Refusal, refuse_if
from spectask_core.handout.rules import refusal_of
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Item, Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.project.roots import ledger_of
from spectask_core.sessions.activity import AgentState
from spectask_core.sessions.caller import require_person
from spectask_core.sessions.processes import is_alive, runs_under
from spectask_core.sessions.upgrade import upgrade
from spectask_core.storage.files import checksum, digest
from spectask_core.storage.locking import locked
from spectask_core.supervision.actions.base import not_now

UNCHECKED_FOR = 120  # seconds, where the process cannot be checked


class Taker(Struct, frozen=True):
    name: str
    agent_key: str = ""  # of an idle agent
    process: str = ""  # of a host that was started


class Reservation(Struct, frozen=True):
    taker: Taker
    time: float
    basis: str


def reservation_name(item: Work) -> str:
    return f"{item.record_id}/reservation.{digest(item.task_id)}"


def basis_of(item: Work) -> str:
    """An execute task that was taken up and released looks as before, but for its events."""
    moves = [each.id for each in item.events if each.action == "task"]
    return checksum(repr((item.file, item.basis, moves)))


def free_work(snapshot: Snapshot, item: Item) -> Work:
    """Raises the refusal if it cannot be handed out now."""
    refuse_if(refusal_of(snapshot, item, time.time()))
    assert isinstance(item, Work)
    refuse_if(reserved_refusal(snapshot, item))
    return item


def reserved_refusal(snapshot: Snapshot, item: Work) -> Refusal | None:
    try:
        found = msgspec.convert(ledger_of(item.root).read(reservation_name(item)), Reservation)
    except msgspec.ValidationError:
        return None
    if found.basis != basis_of(item) or not is_awaited(snapshot, found):
        return None
    return not_now(f"It was handed to {found.taker.name}, which has not taken it up yet.")


def is_awaited(snapshot: Snapshot, reservation: Reservation) -> bool:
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
        return time.time() - reservation.time < UNCHECKED_FOR
    tops = (each for each in snapshot.agents if each.is_live and not each.parent_key)
    own = (each for each in tops if runs_under(each.origin.shown_by, taker.process))
    return lives and all(map(may_take_it, own))


@contextmanager
def handing_out(snapshot: Snapshot, item: Work) -> Iterator[Callable[[Taker], None]]:
    """Refuses work that is not free. The block calls what it is given, once there is a taker."""
    require_person(item.root)
    upgrade(item.root, is_writing=True)
    ledger = ledger_of(item.root)
    with locked(ledger.path_to_write(reservation_name(item))):
        free_work(snapshot, item)
        began = time.time()

        def reserve(taker: Taker) -> None:
            reservation = Reservation(taker, began, basis_of(item))
            ledger.write(reservation_name(item), msgspec.to_builtins(reservation))

        yield reserve
