"""What an agent may not do to a workflow without a person."""

from collections.abc import Iterable

from spectask_core.errors import Refusal
from spectask_core.workflows.model import GATES, PHASES, FlowEdit, FlowSettings, Node, Workflow, position
from spectask_core.workflows.review import changed_gates

UNDER_WAY = ("running", "executed", "reviewed", "done")


def is_approved(flow: Workflow, gate: str) -> bool:
    phase = flow.phases.get(gate)
    if phase is None or phase.status == "skipped":
        return True
    if phase.approval is not None:
        return phase.approval == "approved"
    decisions = [each.decision for each in flow.approvals if each.phase == gate]
    return phase.status == "done" or decisions[-1:] == ["approved"]


def is_rejected(flow: Workflow, gate: str) -> bool:
    judgement = flow.last_judgement(gate)
    return judgement is not None and judgement.decision == "rejected"


def lacks_approval(flow: Workflow, phase: str) -> bool:
    """Whether it is a gate without an approval, or any phase that a person has rejected."""
    return is_rejected(flow, phase) or (phase in GATES and not is_approved(flow, phase))


def closed_gates(flow: Workflow, settings: FlowSettings, phases: Iterable[str] = GATES) -> list[str]:
    """Those that only a person can open. A phase that a person rejected is among them in any workspace."""
    is_closed = lacks_approval if settings.require_human else is_rejected
    return [phase for phase in phases if is_closed(flow, phase)]


def phases_before(phase: str) -> tuple[str, ...]:
    return PHASES[: position(phase)]


def require_gates(flow: Workflow, settings: FlowSettings, gates: Iterable[str]) -> None:
    if closed := closed_gates(flow, settings, gates):
        raise Refusal(
            "APPROVAL_REQUIRED",
            f"Only a person can approve {closed[0]}. Set it to pending_user_confirmation with update_phase, "
            "then call task_wait.",
        )


def require_not_cancelled(flow: Workflow) -> None:
    if flow.hold and flow.cancelled:
        raise Refusal("TASK_ENDED", f"This workflow was cancelled by {flow.hold.quote}. Stop work on it.")


def require_not_held(flow: Workflow) -> None:
    require_not_cancelled(flow)
    if flow.hold:
        raise Refusal("APPROVAL_REQUIRED", f"This workflow was paused by {flow.hold.quote}. Call task_wait.")


def require_may_start(edit: FlowEdit, settings: FlowSettings) -> None:
    require_not_held(edit.before)
    require_gates(edit.before, settings, GATES)
    require_unchanged(edit.before, edit.path, settings)


def require_unchanged(flow: Workflow, file: str, settings: FlowSettings, gates: Iterable[str] = GATES) -> None:
    if settings.require_human and (changed := [each for each in changed_gates(flow, file, settings) if each in gates]):
        raise Refusal(
            "APPROVAL_REQUIRED",
            f"{changed[0]} has changed since a person approved it, so they must approve it again. "
            "It is in their inbox; call task_wait.",
        )


def require_may_move(edit: FlowEdit, settings: FlowSettings, node: Node, to: str) -> None:
    require_not_cancelled(edit.before)
    if node.mark and node.cancelled:
        raise Refusal("TASK_ENDED", f"{node.id} was cancelled by {node.mark.quote}. Stop work on it.")
    if to == node.status:
        return
    if settings.require_human and node.status == "human_review":
        raise Refusal("APPROVAL_REQUIRED", f"{node.id} waits for a person's review. Call task_wait.")
    if to == "running" or (to in UNDER_WAY and node.status not in UNDER_WAY):
        require_may_start(edit, settings)
    elif to in UNDER_WAY:
        require_gates(edit.before, settings, GATES)
    if node.mark and to in UNDER_WAY[1:]:
        raise Refusal(
            "APPROVAL_REQUIRED", f"{node.id} was rejected by {node.mark.quote}. Set it to running and redo the work."
        )
