"""Record a landing. The package `landing` does the landing itself, and calls this last."""

from typing import Any

from spectask_core.assessment import Reason
from spectask_core.errors import Refusal
from spectask_core.items.base import Author, Work
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.base import Action, Form, Outcome, Request, Rule, not_now
from spectask_core.traits import Act


class RecordLanding(Rule[Author]):
    kind = Author
    does = "Commits the approved change to its branch, once the merged code has passed the checks."

    def effect(self, item: Author) -> str:
        return f"The approved change of {item.name} will land."

    def refusal(self, item: Author) -> Refusal | None:
        if item.landing or (isinstance(item, Work) and item.assessment.reason == Reason.FINISHED):
            return None
        return not_now("Only approved or completed work lands. Approve it first.")

    def basis(self, item: Author) -> object:
        return None

    def apply(self, edit: Edit[Any], item: Author, request: Request) -> Outcome:
        if not request.landed:
            raise not_now("Nothing has landed, so nothing was recorded.")
        return Outcome(request.landed)


LAND = Action(
    name=Act.LAND,
    key="L",
    label="Land",
    summary="put the approved change on its branch, checked",
    rules=(RecordLanding(),),
    form=Form.LANDING,
    can_be_undone=False,
)
