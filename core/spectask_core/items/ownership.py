"""Finds the work that an agent owns: what its session is bound to and has also changed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from spectask_core.assessment import Party, Reason
from spectask_core.items.base import Item, Work
from spectask_core.sessions.bindings import SessionWork
from spectask_core.sessions.receipts import WHOLE
from spectask_core.workflows.graph import TaskState

_IN_THE_POOL = (TaskState.READY, TaskState.WAITING, TaskState.HELD_UP)
Owners = dict[str, list[str]]  # see `Receipts.owners`


class Holding(NamedTuple):
    at_hand: Item | None = None
    owned: Sequence[Item] = ()  # the current one first


def holding_of(
    session: str, work: SessionWork, whole: Item, owners_of: Callable[[Item], Owners]
) -> Holding:
    """Returns what the session owns and is working on in `whole`, its bound run or workflow."""
    owners = owners_of(whole)
    reader = f"session {session}"
    own_ids = [each for each in reversed(work.task_ids) if reader in owners.get(each, ())]
    parts = [part for each in own_ids if (part := whole.part(each)) and _is_taken(part)]
    owned = [*parts, whole] if reader in owners.get(WHOLE, ()) else parts
    return Holding(parts[0] if parts else whole, owned)


def is_left_by(session: str, item: Work, owners_of: Callable[[Item], Owners]) -> bool:
    """Returns whether the session began this work, which still waits for an agent.

    Call it for work that the session has turned away from. Only creating it is not beginning it.
    """
    if item.assessment.waits_for != Party.AGENT:
        return False
    has_begun = item.assessment.reason != Reason.START or bool(item.code.started)
    return has_begun and f"session {session}" in owners_of(item).get(WHOLE, ())


def _is_taken(part: Item) -> bool:
    """Returns whether an execute task has an owner: it is neither finished nor back in the pool."""
    return part.is_live and part.status not in _IN_THE_POOL
