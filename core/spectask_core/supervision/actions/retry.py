"""Let failed or cancelled work go again."""

from collections.abc import Callable

from spectask_core.errors import Refusal
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.storage.events import Actor
from spectask_core.storage.transaction import Edit, event_fields
from spectask_core.supervision.actions.base import Action, Outcome, Preview, Request, Rule, not_now
from spectask_core.supervision.actions.moves import SettleTask, move_run
from spectask_core.tasks import creation
from spectask_core.tasks.model import RunEdit, RunStatus
from spectask_core.tasks.store import RUN_STORE, read_run
from spectask_core.traits import Act
from spectask_core.workflows import approvals
from spectask_core.workflows.model import TaskStatus, WorkflowEdit


class RetryRun(Rule[RunItem]):
    kind = RunItem
    does = "A failed run goes on; after a cancel, a new run starts."

    def effect(self, item: RunItem) -> str:
        if item.status == RunStatus.FAILED:
            return f"The agent will go on with {item.name}, from where it failed."
        return f"{item.name} will start afresh, in a new run."

    def refusal(self, item: RunItem) -> Refusal | None:
        if item.status not in (RunStatus.FAILED, RunStatus.CANCELLED):
            return not_now(f"It is {item.status}. Only a failed or cancelled run is retried.")
        if not item.is_latest:
            return not_now("A later run exists.")
        return item.assessment.restart_refusal()

    def change(self, item: RunItem, actor: Actor, apply: Callable[[RunEdit, RunItem], str]) -> str:
        if item.status == RunStatus.FAILED:
            return item.change(actor, apply)
        # The decision goes into the new run, whose creation takes the locks. This file stays.
        doc, run = RUN_STORE.read(item.file)
        return apply(Edit(item.file, doc, run, read_run, actor), item.reassessed(run))

    def apply(self, edit: RunEdit, item: RunItem, request: Request) -> Outcome:
        if item.status == RunStatus.FAILED:
            return move_run(edit, item, request, RunStatus.RUNNING)
        summary = "a new run, after the cancel"
        decision = event_fields(RETRY.name, summary, {"comment": request.comment})
        new = creation.NewRun(assigned_to=item.run.assigned_to or "agent", decision=decision)
        creation.create_run(item.task_dir, new, edit.actor)
        return Outcome(summary)


class RetryWorkflow(Rule[WorkflowItem]):
    kind = WorkflowItem
    does = "Lifts the cancel."

    def effect(self, item: WorkflowItem) -> str:
        return f"Your cancel will be lifted, so that the agents can go on with {item.name}."

    def refusal(self, item: WorkflowItem) -> Refusal | None:
        return None if item.workflow.cancelled else not_now("It is not cancelled.")

    def apply(self, edit: WorkflowEdit, item: WorkflowItem, request: Request) -> Outcome:
        approvals.lift_hold(edit)
        return Outcome("cancel lifted")


class RetryTask(SettleTask):
    does = "Returns it to pending, and frees its locks."
    needs = (TaskStatus.FAILED, TaskStatus.HUMAN_REVIEW)
    to = TaskStatus.PENDING

    def effect(self, item: ExecuteTaskItem) -> str:
        return f"{item.task.id} will be free for an agent to try again."

    def preview(self, item: ExecuteTaskItem) -> Preview:
        error = item.task.last_error
        return Preview(details=(f"Last error: {error}",) if error else ())


RETRY = Action(
    name=Act.RETRY,
    key="t",
    label="Retry",
    summary="let failed or cancelled work go again",
    rules=(RetryRun(), RetryWorkflow(), RetryTask()),
)
