"""Send completed work back."""

from spectask_core.errors import Refusal
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.supervision.actions.base import Action, Outcome, Preview, Request, Rule, not_now
from spectask_core.supervision.actions.moves import SettleTask
from spectask_core.tasks import machine, verification
from spectask_core.tasks.model import RunEdit, RunStatus
from spectask_core.traits import Act
from spectask_core.wording import abridged
from spectask_core.workflows import phases
from spectask_core.workflows.model import (
    COMPLETED,
    EXECUTE,
    MET,
    STARTED,
    PhaseStatus,
    TaskStatus,
    WorkflowEdit,
)


class ReopenRun(Rule[RunItem]):
    kind = RunItem
    does = "Makes it revised, with its steps and criteria. Completing it will need your sign-off."

    def effect(self, item: RunItem) -> str:
        return f"The agent will rework {item.name}, and then need your sign-off."

    def refusal(self, item: RunItem) -> Refusal | None:
        if item.status != RunStatus.COMPLETED:
            return not_now(f"It is {item.status}. Only completed work is reopened.")
        if not item.is_latest:
            return not_now("A later run exists.")
        if above := item.assessment.family.completed_above:
            return not_now(f"{above} is completed. Reopen that first.")
        return item.assessment.restart_refusal()

    def apply(self, edit: RunEdit, item: RunItem, request: Request) -> Outcome:
        verification.reopen(edit)
        summary = "completed → revised"
        machine.set_status(
            edit, item.run, RunStatus.REVISED, summary=f"{summary}: {request.comment}"
        )
        return Outcome(summary, result=RunStatus.REVISED)


class ReopenWorkflow(Rule[WorkflowItem]):
    kind = WorkflowItem
    does = "Takes it back to its execute phase."

    def effect(self, item: WorkflowItem) -> str:
        return f"{item.name} will go back to its tasks, and the agent will read your comment."

    def refusal(self, item: WorkflowItem) -> Refusal | None:
        if item.status == COMPLETED:
            return None
        return not_now("It has not been completed, so there is nothing to reopen.")

    def apply(self, edit: WorkflowEdit, item: WorkflowItem, request: Request) -> Outcome:
        _back_to_execute(edit)
        return Outcome("completed → execute")


class ReopenTask(SettleTask):
    does = "Returns it to pending to be redone."
    needs = MET
    to = TaskStatus.PENDING
    mark = Act.REJECT

    def effect(self, item: ExecuteTaskItem) -> str:
        return f"{item.task.id} will be done again, by an agent that reads your comment first."

    def preview(self, item: ExecuteTaskItem) -> Preview:
        tasks = item.owner.workflow.tasks.values()
        built_on = [
            each.id for each in tasks if item.task.id in each.depends and each.status in STARTED
        ]
        return Preview(
            warnings=(f"{abridged(built_on)} built on it, and stay as they are.",)
            if built_on
            else ()
        )

    def apply(self, edit: WorkflowEdit, item: ExecuteTaskItem, request: Request) -> Outcome:
        workflow = item.owner.workflow
        is_past_it = workflow.ended or workflow.status_of(EXECUTE) == PhaseStatus.DONE
        if is_past_it and not workflow.hold:
            _back_to_execute(edit)
        return super().apply(edit, item, request)


def _back_to_execute(edit: WorkflowEdit) -> None:
    edit.doc["current_phase"] = EXECUTE
    phases.set_status(edit, EXECUTE, PhaseStatus.RUNNING)


REOPEN = Action(
    name=Act.REOPEN,
    key="o",
    label="Reopen",
    summary="send completed work back, with a comment",
    rules=(ReopenRun(), ReopenWorkflow(), ReopenTask()),
    needs_comment=True,
    takes_line_comments=True,
)
