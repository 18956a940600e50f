"""Answer an agent's question."""

from typing import Any

from spectask_core.errors import Refusal
from spectask_core.items.base import Work
from spectask_core.items.workflow import WorkflowItem
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.base import (
    Action,
    Form,
    Outcome,
    Preview,
    Request,
    Rule,
    not_now,
)
from spectask_core.traits import Act

_QUOTED_LENGTH = 200


class AnswerQuestion(Rule[Work]):
    kind = Work
    does = "Answers its oldest open question. Its status stays as it is."

    def effect(self, item: Work) -> str:
        return f"The agent of {item.name} will go on with your answer."

    def refusal(self, item: Work) -> Refusal | None:
        if item.assessment.questions:
            return None
        if isinstance(item, WorkflowItem) and (below := item.assessment.task_questions):
            return not_now(f"The question is about {item.target}:{below[0].task_id}. Answer that.")
        return not_now("It has no open question.")

    def basis(self, item: Work) -> object:
        return item.assessment.questions[:1]

    def preview(self, item: Work) -> Preview:
        return Preview(question=item.assessment.questions[0])

    def apply(self, edit: Edit[Any], item: Work, request: Request) -> Outcome:
        question = item.assessment.questions[0]
        quote = " ".join(question.text.split())
        if len(quote) > _QUOTED_LENGTH:
            quote = f"{quote[:_QUOTED_LENGTH]}…"
        return Outcome(f"answered “{quote}”", subject=question.uid)


ANSWER = Action(
    name=Act.ANSWER,
    key="i",
    label="Answer",
    summary="answer the agent's question",
    rules=(AnswerQuestion(),),
    form=Form.ANSWER,
    needs_comment=True,
)
