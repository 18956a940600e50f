"""Which decisions a review can end in."""

from spectask_core.assessment import Reason
from spectask_core.items.base import Author, Item
from spectask_core.items.host_prompt import HostPromptItem
from spectask_core.items.workflow import WorkflowItem, workflow_of
from spectask_core.supervision.actions.approve import APPROVE
from spectask_core.supervision.actions.base import Action
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.actions.on_prompts import PROMPT_ACTIONS
from spectask_core.traits import Act
from spectask_core.wording import plain_names

_STAND_INS: dict[str, str] = {Act.APPROVE: Act.VERIFY, Act.REJECT: Act.REOPEN}


def _action_named(name: str, item: Item) -> Action:
    return (PROMPT_ACTIONS if isinstance(item, HostPromptItem) else {}).get(name) or ACTIONS[name]


def why_not(name: str, item: Item, *, is_gate: bool) -> str:
    """Returns why the review cannot end in that action, or an empty string if it can."""
    if refusal := _action_named(name, item).refusal(item):
        return plain_names(refusal.message)
    workflow = workflow_of(item)
    is_midway = workflow is item and workflow.assessment.reason != Reason.SIGN_OFF
    if is_midway and name in (Act.APPROVE, Act.REJECT) and not is_gate:
        return "No gate waits for you. Send a message instead."
    return ""


def nearest(name: str, item: Item, *, is_gate: bool) -> Action | None:
    """Returns the named action if it applies, else its fallback if that does, else None."""
    names = (name, _STAND_INS.get(name, name))
    usable = (each for each in names if not why_not(each, item, is_gate=is_gate))
    return next((_action_named(each, item) for each in usable), None)


def offered(item: Item, *, is_gate: bool) -> list[Action]:
    found = (nearest(name, item, is_gate=is_gate) for name in (Act.APPROVE, Act.REJECT, Act.NOTE))
    return [each for each in found if each]


def can_be_approved_to_land(item: Item) -> bool:
    """Returns whether approving the item would sign off its code and leave it ready to land."""
    if not isinstance(item, Author) or APPROVE.refusal(item):
        return False
    if isinstance(item, WorkflowItem) and item.is_unfinished:
        return item.assessment.reason == Reason.SIGN_OFF
    return True
