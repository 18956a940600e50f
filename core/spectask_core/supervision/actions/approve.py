"""Approve a gate or an execute task, or sign off a run."""

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.supervision.actions.base import Action, Form, Outcome, Request
from spectask_core.supervision.actions.judgements import JudgeGate, JudgeRun, JudgeTask
from spectask_core.supervision.actions.moves import move_run, unless_running
from spectask_core.tasks.model import RunEdit, RunStatus
from spectask_core.workflows.model import TaskStatus, Verdict
from spectask_core.workspace.items.run import RunItem


class SignOff(JudgeRun):
    does = "Signs off its passed verification: completed."

    def refusal(self, item: RunItem) -> Refusal | None:
        if refusal := unless_running(item):
            return refusal
        if item.config.completion.requires_verification and not item.run.verification.passed:
            message = "There is no passed verification to sign off. Verify it instead."
            return Refusal(ErrorCode.VERIFICATION_REQUIRED, message)
        return item.assessment.completion_refusal(by_person=True)

    def apply(self, edit: RunEdit, item: RunItem, request: Request) -> Outcome:
        return move_run(edit, item, request, RunStatus.COMPLETED)


class ApproveGate(JudgeGate):
    does = "Approves the first gate that is open or has changed."
    verdict = Verdict.APPROVED


class ApproveTask(JudgeTask):
    does = "Accepts the work as reviewed, and frees its locks."
    to = TaskStatus.REVIEWED


APPROVE = Action(
    name="approve",
    key="a",
    label="Approve",
    summary="approve a gate or an execute task, or sign off a run",
    rules=(SignOff(), ApproveGate(), ApproveTask()),
    form=Form.JUDGEMENT,
    takes_line_comments=True,
    accepts_code=True,
)
