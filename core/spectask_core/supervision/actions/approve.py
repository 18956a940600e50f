"""Approve a gate or an execute task, or sign off a run."""

from typing import Any

from msgspec.structs import replace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.base import Work
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.storage.events import APPROVED_AGAIN
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.base import Action, Form, Outcome, Preview, Request, Rule
from spectask_core.supervision.actions.judgements import (
    JudgeGate,
    JudgeRun,
    JudgeTask,
    JudgeWorkflow,
    subject_of_sign_off,
)
from spectask_core.supervision.actions.moves import move_run, unless_running
from spectask_core.supervision.actions.on_agents import ApproveAgent
from spectask_core.tasks.model import RunEdit, RunStatus
from spectask_core.traits import Act
from spectask_core.wording import abridged, plain_names
from spectask_core.workflows import phases
from spectask_core.workflows.model import COMPLETED, TaskStatus, Verdict, WorkflowEdit


class ApproveAgain(Rule[Work]):
    kind = Work
    does = "If its code has changed since you approved it, approves it as it is now."

    def concerns(self, item: Work) -> bool:
        return item.needs_new_approval

    def effect(self, item: Work) -> str:
        return f"{item.name} will land as it is now."

    def preview(self, item: Work) -> Preview:
        return Preview(shows_evidence=True)

    def apply(self, edit: Edit[Any], item: Work, request: Request) -> Outcome:
        edit.record(APPROVED_AGAIN, "approved as it is now")
        return Outcome("approved again, as it is now")


class SignOff(JudgeRun):
    does = "Signs off its passed verification: completed."

    def effect(self, item: RunItem) -> str:
        return f"{item.name} will be completed, with your sign-off."

    def refusal(self, item: RunItem) -> Refusal | None:
        if refusal := unless_running(item):
            return refusal
        if item.config.completion.requires_verification and not item.run.verification.passed:
            message = "There is no passed verification to sign off. Verify it instead."
            return Refusal(ErrorCode.VERIFICATION_REQUIRED, message)
        return item.assessment.completion_refusal(by_person=True)

    def apply(self, edit: RunEdit, item: RunItem, request: Request) -> Outcome:
        outcome = move_run(edit, item, request, RunStatus.COMPLETED)
        return replace(outcome, subject=subject_of_sign_off(item))


class SignOffWorkflow(JudgeWorkflow):
    does = "Signs it off, once its agent has handed it over."

    def effect(self, item: WorkflowItem) -> str:
        return f"{item.name} will be completed, with your sign-off."

    def apply(self, edit: WorkflowEdit, item: WorkflowItem, request: Request) -> Outcome:
        self.require_no_phase(request)
        phases.set_current_phase(edit, COMPLETED)
        return Outcome(f"{item.workflow.current_phase} → {COMPLETED}", result=COMPLETED)


class ApproveGate(JudgeGate):
    does = "Before that, approves the first gate that is open or has changed."
    verdict = Verdict.APPROVED

    def effect(self, item: WorkflowItem) -> str:
        gates = plain_names(", ".join(item.assessment.gates_to_judge))
        return f"The agent will be free to go on past the {gates}."


class ApproveTask(JudgeTask):
    does = "Accepts the work as reviewed, and frees its locks."
    to = TaskStatus.REVIEWED

    def effect(self, item: ExecuteTaskItem) -> str:
        waiting = abridged(item.owner.graph.children[item.task.id])
        follows = f", and will no longer hold up {waiting}" if waiting else ""
        return f"{item.task.id} will count as done{follows}."


APPROVE = Action(
    name=Act.APPROVE,
    key="a",
    label="Approve",
    summary="approve a gate or an execute task, or sign work off",
    rules=(
        ApproveAgain(),
        SignOff(),
        SignOffWorkflow(),
        ApproveGate(),
        ApproveTask(),
        ApproveAgent(),
    ),
    form=Form.JUDGEMENT,
    takes_line_comments=True,
    accepts_code=True,
)
