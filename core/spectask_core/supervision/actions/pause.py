"""Stop the work until the person unblocks it."""

from spectask_core.assessment import HoldKind
from spectask_core.errors import Refusal
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import WorkflowItem
from spectask_core.supervision.actions.base import (
    Action,
    Outcome,
    Preview,
    Request,
    Rule,
    not_now,
)
from spectask_core.supervision.actions.moves import (
    unless_running,
)
from spectask_core.supervision.actions.on_agents import PauseAgent
from spectask_core.tasks import machine
from spectask_core.tasks.model import (
    RunEdit,
    RunStatus,
)
from spectask_core.traits import Act
from spectask_core.wording import abridged
from spectask_core.workflows import approvals
from spectask_core.workflows.model import (
    WorkflowEdit,
)


class PauseRun(Rule[RunItem]):
    kind = RunItem
    does = "Blocks it, and holds its subtasks, until you unblock it."

    def effect(self, item: RunItem) -> str:
        return f"The agent will stop work on {item.name}, until you unblock it."

    def refusal(self, item: RunItem) -> Refusal | None:
        return unless_running(item)

    def preview(self, item: RunItem) -> Preview:
        subtasks = abridged(item.assessment.active_subtasks)
        return Preview(warnings=(f"Also holds {subtasks}.",) if subtasks else ())

    def apply(self, edit: RunEdit, item: RunItem, request: Request) -> Outcome:
        reason = f"paused by {edit.actor.name}"
        if request.comment:
            reason += f": {request.comment}"
        machine.hand_to_supervisor(edit, item.config, reason)
        return Outcome("running → blocked", result=RunStatus.BLOCKED)


class PauseWorkflow(Rule[WorkflowItem]):
    kind = WorkflowItem
    does = "Blocks its current phase until you unblock it."

    def effect(self, item: WorkflowItem) -> str:
        return f"The agents will stop work on {item.name}, until you unblock it."

    def refusal(self, item: WorkflowItem) -> Refusal | None:
        if not item.is_unfinished or item.assessment.hold:
            return not_now(f"It is {item.status} already.")
        return None

    def apply(self, edit: WorkflowEdit, item: WorkflowItem, request: Request) -> Outcome:
        approvals.hold(edit, HoldKind.PAUSE, request.comment)
        return Outcome(f"paused in {item.workflow.effective_phase}")


PAUSE = Action(
    name=Act.PAUSE,
    key="p",
    label="Pause",
    summary="stop the work until you unblock it",
    rules=(PauseRun(), PauseWorkflow(), PauseAgent()),
)
