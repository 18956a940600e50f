"""End the work."""

from msgspec.structs import replace

from spectask_core.assessment import HoldKind
from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.storage.events import Actor
from spectask_core.supervision.actions.base import (
    Action,
    Outcome,
    Preview,
    Request,
    Rule,
    not_now,
)
from spectask_core.supervision.actions.moves import (
    SettleTask,
    move_run,
)
from spectask_core.supervision.actions.on_agents import CancelAgent
from spectask_core.tasks.model import ENDED, Run, RunEdit, RunStatus
from spectask_core.tasks.store import RUN_STORE
from spectask_core.traits import Act
from spectask_core.wording import abridged, counted
from spectask_core.workflows import approvals
from spectask_core.workflows.model import (
    TaskStatus,
    WorkflowEdit,
)


class CancelRun(Rule[RunItem]):
    kind = RunItem
    does = "Cancels it and its active subtasks."

    def effect(self, item: RunItem) -> str:
        return f"{item.name} will end, and its agent will be told to stop. The code stays as it is."

    def refusal(self, item: RunItem) -> Refusal | None:
        if item.status in ENDED:
            return not_now(f"It has ended already: it is {item.status}.")
        return item.assessment.move_refusal(_way_to_cancelled(item.run)[0], by_person=True)

    def preview(self, item: RunItem) -> Preview:
        subtasks = abridged(item.assessment.active_subtasks)
        return Preview(warnings=(f"Also cancels {subtasks}.",) if subtasks else ())

    def apply(self, edit: RunEdit, item: RunItem, request: Request) -> Outcome:
        # Subtasks go first, under the parent's lock: none can be added meanwhile, and a cancel
        # that was killed half-way can be repeated.
        cancelled = 0
        for subtask in item.assessment.family.subtasks:
            if subtask.is_active:
                with logged(
                    "Cancelling a subtask", Refusal
                ):  # an unreadable one is in the inbox as such
                    _cancel_subtask(subtask.file, item, request, edit.actor)
                    cancelled += 1
        outcome = move_run(edit, item, request, *_way_to_cancelled(item.run))
        if not cancelled:
            return outcome
        return replace(outcome, remark=f", with {counted(cancelled, 'subtask')}")


def _cancel_subtask(file: str, parent: RunItem, request: Request, actor: Actor) -> None:
    with RUN_STORE.edit(file, actor) as edit:
        edit.allow_undo()
        outcome = move_run(edit, parent, request, *_way_to_cancelled(edit.before))
        remark = f", with {parent.target}"
        facts = {"result": outcome.result, "comment": request.comment, "remark": remark}
        edit.decide(Act.CANCEL, outcome.summary + remark, **facts)


def _way_to_cancelled(run: Run) -> tuple[RunStatus, ...]:
    if run.status in (RunStatus.BLOCKED, RunStatus.REVISED):
        return (RunStatus.PENDING, RunStatus.CANCELLED)
    return (RunStatus.CANCELLED,)


class CancelWorkflow(Rule[WorkflowItem]):
    kind = WorkflowItem
    does = "Cancels it: agents can no longer change it."

    def effect(self, item: WorkflowItem) -> str:
        return (
            f"{item.name} will end, and its agents will be told to stop. The code stays as it is."
        )

    def refusal(self, item: WorkflowItem) -> Refusal | None:
        return None if item.is_unfinished else not_now(f"It is {item.status} already.")

    def apply(self, edit: WorkflowEdit, item: WorkflowItem, request: Request) -> Outcome:
        approvals.hold(edit, HoldKind.CANCEL, request.comment)
        return Outcome(f"cancelled in {item.workflow.effective_phase}")


class CancelTask(SettleTask):
    does = "Marks it failed and cancelled, and frees its locks."
    to = TaskStatus.FAILED
    mark = HoldKind.CANCEL

    def effect(self, item: ExecuteTaskItem) -> str:
        return f"{item.task.id} will not be done, unless you retry it. The code stays as it is."

    def refusal(self, item: ExecuteTaskItem) -> Refusal | None:
        if item.task.cancelled or item.task.status == TaskStatus.DONE:
            return not_now(f"It is {item.status} already.")
        return item.assessment.person_refusal(self.to)

    def preview(self, item: ExecuteTaskItem) -> Preview:
        waiting = abridged(item.owner.graph.holds_up(item.task.id))
        return Preview(warnings=(f"It holds up {waiting}.",) if waiting else ())

    def apply(self, edit: WorkflowEdit, item: ExecuteTaskItem, request: Request) -> Outcome:
        super().apply(edit, item, request)
        return Outcome(f"{item.task.status} → cancelled")


CANCEL = Action(
    name=Act.CANCEL,
    key="x",
    label="Cancel",
    summary="end the work",
    rules=(CancelRun(), CancelWorkflow(), CancelTask(), CancelAgent()),
    confirm_label="cancel the work",
)
