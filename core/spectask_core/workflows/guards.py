"""What an agent may not do to a workflow without a person."""

from collections.abc import Iterable

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.workflows.model import (
    GATES,
    PHASES,
    ExecuteTask,
    Workflow,
    WorkflowEdit,
    WorkflowSettings,
    position,
)
from spectask_core.workflows.review import changed_gates

UNDER_WAY = ("running", "executed", "reviewed", "done")


def is_approved(workflow: Workflow, gate: str) -> bool:
    phase = workflow.phases.get(gate)
    if phase is None or phase.status == "skipped":
        return True
    if phase.approval is not None:
        return phase.approval == "approved"
    decisions = [each.decision for each in workflow.approvals if each.phase == gate]
    return phase.status == "done" or decisions[-1:] == ["approved"]


def is_rejected(workflow: Workflow, gate: str) -> bool:
    judgement = workflow.last_judgement(gate)
    return judgement is not None and judgement.decision == "rejected"


def lacks_approval(workflow: Workflow, phase: str) -> bool:
    """Whether it is a gate without an approval, or any phase that a person has rejected."""
    return is_rejected(workflow, phase) or (phase in GATES and not is_approved(workflow, phase))


def closed_gates(
    workflow: Workflow, settings: WorkflowSettings, phases: Iterable[str] = GATES
) -> list[str]:
    """Those that only a person can open. A phase that a person rejected is among them in any workspace."""
    is_closed = lacks_approval if settings.require_human else is_rejected
    return [phase for phase in phases if is_closed(workflow, phase)]


def phases_before(phase: str) -> tuple[str, ...]:
    return PHASES[: position(phase)]


def require_gates(workflow: Workflow, settings: WorkflowSettings, gates: Iterable[str]) -> None:
    if closed := closed_gates(workflow, settings, gates):
        raise Refusal(
            ErrorCode.APPROVAL_REQUIRED,
            f"Only a person can approve {closed[0]}. Set it to pending_user_confirmation with update_phase, "
            "then call task_wait.",
        )


def require_not_cancelled(workflow: Workflow) -> None:
    if workflow.hold and workflow.cancelled:
        raise Refusal(
            ErrorCode.TASK_ENDED,
            f"This workflow was cancelled by {workflow.hold.quote}. Stop work on it.",
        )


def require_not_held(workflow: Workflow) -> None:
    require_not_cancelled(workflow)
    if workflow.hold:
        raise Refusal(
            ErrorCode.APPROVAL_REQUIRED,
            f"This workflow was paused by {workflow.hold.quote}. Call task_wait.",
        )


def require_may_start(edit: WorkflowEdit, settings: WorkflowSettings) -> None:
    require_not_held(edit.before)
    require_gates(edit.before, settings, GATES)
    require_unchanged(edit.before, edit.path, settings)


def require_unchanged(
    workflow: Workflow, file: str, settings: WorkflowSettings, gates: Iterable[str] = GATES
) -> None:
    if settings.require_human and (
        changed := [each for each in changed_gates(workflow, file, settings) if each in gates]
    ):
        raise Refusal(
            ErrorCode.APPROVAL_REQUIRED,
            f"{changed[0]} has changed since a person approved it, so they must approve it again. "
            "It is in their inbox; call task_wait.",
        )


def require_may_move(
    edit: WorkflowEdit, settings: WorkflowSettings, task: ExecuteTask, to: str
) -> None:
    require_not_cancelled(edit.before)
    if task.mark and task.cancelled:
        raise Refusal(
            ErrorCode.TASK_ENDED, f"{task.id} was cancelled by {task.mark.quote}. Stop work on it."
        )
    if to == task.status:
        return
    if settings.require_human and task.status == "human_review":
        raise Refusal(
            ErrorCode.APPROVAL_REQUIRED, f"{task.id} waits for a person's review. Call task_wait."
        )
    if to == "running" or (to in UNDER_WAY and task.status not in UNDER_WAY):
        require_may_start(edit, settings)
    elif to in UNDER_WAY:
        require_gates(edit.before, settings, GATES)
    if task.mark and to in UNDER_WAY[1:]:
        raise Refusal(
            ErrorCode.APPROVAL_REQUIRED,
            f"{task.id} was rejected by {task.mark.quote}. Set it to running and redo the work.",
        )
