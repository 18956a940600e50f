"""Reserving work from when it is handed out until it is taken up, so that it gets one agent."""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import msgspec

from spectask_core.errors import refuse_if
from spectask_core.handout.rules import refusal_of
from spectask_core.items.base import Item, Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.project.roots import ledger_of
from spectask_core.sessions.caller import require_person
from spectask_core.sessions.upgrade import upgrade
from spectask_core.storage.events import Actor
from spectask_core.storage.files import remove
from spectask_core.storage.locking import locked
from spectask_core.storage.processes import is_alive, pid_of
from spectask_core.storage.queue import Start
from spectask_core.supervision.actions.base import Request, not_now
from spectask_core.supervision.actions.note import NOTE
from spectask_core.supervision.actions.perform import perform, person_name
from spectask_core.supervision.queue.starts import note_start
from spectask_core.supervision.reservations import (
    Reservation,
    Taker,
    basis_of,
    reservation_name,
    reservation_of,
)


def require_free(snapshot: Snapshot, item: Item) -> Work:
    """Returns the item as work, or raises Refusal if it cannot be handed out now."""
    refuse_if(refusal_of(snapshot, item, time.time()))
    assert isinstance(item, Work)
    if found := reservation_of(snapshot, item):
        raise not_now(f"It was handed to {found.taker.name}, which has not taken it up yet.")
    return item


@contextmanager
def handing_out(snapshot: Snapshot, item: Work) -> Iterator[Callable[[Taker], None]]:
    """Locks the work's reservation, and yields a function that reserves it for a taker.

    Raises Refusal if the work is not free.
    """
    require_person(item.root)
    upgrade(item.root, is_writing=True)
    ledger = ledger_of(item.root)
    with locked(ledger.path_to_write(reservation_name(item))):
        require_free(snapshot, item)
        began = time.time()

        def reserve(taker: Taker) -> None:
            since = began if taker.agent_key else time.time()  # a tree's set-up may have been long
            reservation = Reservation(taker, since, basis_of(item), person_name(item.root))
            ledger.write(reservation_name(item), msgspec.to_builtins(reservation))

        yield reserve


def take_back(snapshot: Snapshot, item: Work, person: Actor) -> str:
    """Cancels the work's reservation, and returns a line for the person. Raises Refusal.

    It ends the host that was started for the work, or tells the agent that was woken.
    """
    require_person(item.root)
    path = ledger_of(item.root).path_to_write(reservation_name(item))
    with locked(path):
        if (found := reservation_of(snapshot, item)) is None:
            raise not_now("Its agent has taken it up, or is gone. Pause or cancel it instead.")
        taker = found.taker
        if agent := snapshot.agents_by_key.get(taker.agent_key):
            words = f"I take {item.target} back. Leave it alone."
            perform(NOTE, agent, Request(words), person)
        elif is_alive(taker.process):
            os.kill(int(pid_of(taker.process)), signal.SIGHUP)  # as if its window were closed
        remove(path)
        note_start(item, Start(time.time(), failure="you have taken it back"))
    return f"taken back from {taker.name}"
