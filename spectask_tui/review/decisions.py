"""Which decisions a review can end in."""

from spectask_core.supervision.actions.base import Action
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.workspace.items.base import Work

STAND_INS = {"approve": "verify", "reject": "reopen"}


def why_not(name: str, item: Work, *, is_gate: bool) -> str:
    if refusal := ACTIONS[name].refusal(item):
        return refusal.message
    if item.workflow_item is item and name in ("approve", "reject") and not is_gate:
        return "No gate waits for you. Send a message instead."
    return ""


def nearest(name: str, item: Work, *, is_gate: bool) -> Action | None:
    """That action, or the one that stands in where it does not apply."""
    names = (name, STAND_INS.get(name, name))
    return next((ACTIONS[each] for each in names if not why_not(each, item, is_gate=is_gate)), None)


def offered(item: Work, *, is_gate: bool) -> list[Action]:
    found = (nearest(name, item, is_gate=is_gate) for name in ("approve", "reject", "note"))
    return [each for each in found if each]
