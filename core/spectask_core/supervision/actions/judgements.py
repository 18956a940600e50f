"""Base rules for approve, reject and verify, which bind a verdict to the evidence shown."""

from spectask_core.assessment import Reason
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import ExecuteTaskItem, WorkflowItem
from spectask_core.storage.events import SUBTASK
from spectask_core.supervision.actions.base import Outcome, Preview, Request, Rule, not_now
from spectask_core.supervision.actions.moves import SettleTask
from spectask_core.tasks.layout import top_folder
from spectask_core.wording import abridged, plain_names
from spectask_core.workflows import approvals, review
from spectask_core.workflows.model import Reviewed, TaskStatus, Verdict, WorkflowEdit


class JudgeRun(Rule[RunItem]):
    kind = RunItem

    def basis(self, item: RunItem) -> object:
        return item.basis, item.run.verification.criteria, item.run.steps

    def preview(self, item: RunItem) -> Preview:
        return Preview(shows_evidence=True)


def subject_of_sign_off(item: RunItem) -> str:
    return SUBTASK if top_folder(item.task_dir) != item.task_dir else ""


class JudgeTask(SettleTask):
    needs = (TaskStatus.EXECUTED, TaskStatus.HUMAN_REVIEW)

    def basis(self, item: ExecuteTaskItem) -> object:
        return item.task

    def preview(self, item: ExecuteTaskItem) -> Preview:
        return Preview(shows_evidence=True)


class JudgeWorkflow(Rule[WorkflowItem]):
    kind = WorkflowItem

    def concerns(self, item: WorkflowItem) -> bool:
        return item.assessment.reason == Reason.SIGN_OFF

    def basis(self, item: WorkflowItem) -> object:
        return item.assessment.reason, item.workflow.handed_over_at

    def preview(self, item: WorkflowItem) -> Preview:
        unfinished = abridged(item.graph.unfinished())
        warnings = (f"These tasks are not finished: {unfinished}.",) if unfinished else ()
        return Preview(warnings=warnings, shows_evidence=True)

    def require_no_phase(self, request: Request) -> None:
        if request.phase:
            raise not_now(
                f"It waits for your sign-off, and {request.phase} does not. Nothing was done."
            )


class JudgeGate(Rule[WorkflowItem]):
    kind = WorkflowItem
    verdict: Verdict

    def refusal(self, item: WorkflowItem) -> Refusal | None:
        if hold := item.assessment.hold:
            return hold.person_refusal()
        return None if item.assessment.phase_to_judge else not_now("Every gate is approved.")

    def basis(self, item: WorkflowItem) -> object:
        gate = item.assessment.phase_to_judge
        return item.basis, item.workflow.phases.get(gate), item.workflow.last_judgement(gate)

    def preview(self, item: WorkflowItem) -> Preview:
        gate = item.assessment.phase_to_judge
        warnings = []
        if gate != item.assessment.asking_phase:
            status = item.workflow.status_of(gate)
            warnings.append(
                plain_names(f"The agent has not asked for this yet: {gate} is {status}.")
            )
        reviewed = review.as_one(item.to_judge())
        return Preview(gate, warnings=tuple(warnings), shows_evidence=True, reviewed=reviewed)

    def apply(self, edit: WorkflowEdit, item: WorkflowItem, request: Request) -> Outcome:
        gate = item.assessment.phase_to_judge
        gates = item.assessment.gates_to_judge
        if request.phase not in ("", *gates):
            raise not_now(f"The phase to judge is {gate}, not {request.phase}. Nothing was done.")
        parts = item.to_judge()
        now = review.as_one(parts)
        _require_unchanged(gate, request.reviewed or now, now)
        for each, reviewed in parts.items():
            approvals.judge(edit, item.root, each, self.verdict, request.comment, reviewed)
        warnings = _warnings_about(item, now) if self.verdict == Verdict.APPROVED else []
        remark = f" (warning: {'; '.join(warnings)})" if warnings else ""
        remark += f", with {plain_names(' and '.join(gates[:-1]))}" if gates[:-1] else ""
        return Outcome(f"{gate} {self.verdict}", subject=gate, remark=remark)


def _require_unchanged(gate: str, read: Reviewed, now: Reviewed) -> None:
    if not review.same_documents(read, now):
        what = "documents"
    elif read.graph != now.graph:
        what = "graph"
    else:
        return
    message = f"The {what} of {plain_names(gate)} changed while you were reading. Look again."
    raise Refusal(ErrorCode.STALE_VIEW, message)


def _warnings_about(item: WorkflowItem, reviewed: Reviewed) -> list[str]:
    warnings = []
    if item.assessment.phase_to_judge != item.assessment.asking_phase:
        warnings.append("the agent had not asked")
    missing = [each.path for each in reviewed.documents if each.digest == "missing"]
    if missing:
        names = ", ".join(review.relative(path, item.root) for path in missing)
        warnings.append(f"{names} does not exist")
    return warnings
