"""Send a gate, a run or an execute task back."""

from spectask_core.errors import Refusal
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.supervision.actions.base import Action, Form, Outcome, Request
from spectask_core.supervision.actions.judgements import (
    JudgeGate,
    JudgeRun,
    JudgeTask,
    JudgeWorkflow,
)
from spectask_core.supervision.actions.moves import move_run, unless_running
from spectask_core.supervision.actions.on_agents import RejectAgent
from spectask_core.supervision.actions.unblock import UnblockRun
from spectask_core.tasks import verification
from spectask_core.tasks.model import RunEdit, RunStatus
from spectask_core.traits import Act
from spectask_core.wording import plain_names
from spectask_core.workflows.model import WHOLE_WORK, TaskStatus, Verdict, WorkflowEdit


class RejectRun(JudgeRun):
    does = "Sends it back to be reworked. Completing it will then need your sign-off."

    def effect(self, item: RunItem) -> str:
        when = "Once you unblock it, the" if item.run.hold else "The"
        return f"{when} agent will rework {item.name}, and then need your sign-off."

    def refusal(self, item: RunItem) -> Refusal | None:
        return None if item.status == RunStatus.BLOCKED else unless_running(item)

    def apply(self, edit: RunEdit, item: RunItem, request: Request) -> Outcome:
        verification.reopen(edit)
        if item.run.hold:
            return Outcome("sent back", remark="; it stays paused")
        if item.status == RunStatus.BLOCKED:  # as agents are when they ask for a review
            return UnblockRun().apply(edit, item, request)
        return move_run(edit, item, request, RunStatus.REVISED)


class RejectWorkflow(JudgeWorkflow):
    does = "Sends it back, once its agent has handed it over."

    def effect(self, item: WorkflowItem) -> str:
        return f"The agent will rework {item.name}, and ask for your sign-off again."

    def apply(self, edit: WorkflowEdit, item: WorkflowItem, request: Request) -> Outcome:
        self.require_no_phase(request)
        return Outcome("sent back to be reworked", subject=WHOLE_WORK)


class RejectGate(JudgeGate):
    does = "Before that, returns the first open gate to the agent."
    verdict = Verdict.REJECTED

    def effect(self, item: WorkflowItem) -> str:
        phase = plain_names(item.assessment.phase_to_judge)
        return f"The agent will rework the {phase}, and ask again."


class RejectTask(JudgeTask):
    does = "Returns it to pending to be redone, and frees its locks."
    to = TaskStatus.PENDING
    mark = Act.REJECT

    def effect(self, item: ExecuteTaskItem) -> str:
        return f"{item.task.id} will be done again, by an agent that reads your comment first."


REJECT = Action(
    name=Act.REJECT,
    key="r",
    label="Reject",
    summary="send a gate or the work back, with a comment",
    rules=(RejectRun(), RejectWorkflow(), RejectGate(), RejectTask(), RejectAgent()),
    form=Form.JUDGEMENT,
    takes_line_comments=True,
    needs_comment=True,
)
