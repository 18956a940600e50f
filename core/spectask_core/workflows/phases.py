"""An agent's changes to the phases, and the approvals that it reports."""

from spectask_core.storage.fields import Doc, choice, list_at, map_at
from spectask_core.workflows import guards
from spectask_core.workflows.model import (
    DECISIONS,
    GATES,
    WAITING,
    WorkflowEdit,
    WorkflowSettings,
    phase_entry,
)

CLOSING = ("done", "skipped")
EXECUTE_WAITS_FOR = ("dev_design", "plan")


def update_phase(
    edit: WorkflowEdit, settings: WorkflowSettings, phase: str, status: str, given: Doc
) -> None:
    """An agent's change. `given` holds the optional fields of the call."""
    workflow, approval = edit.before, given.pop("approval", None)
    approving = bool(approval) and choice(approval, "status", DECISIONS) == "approved"
    guards.require_not_held(workflow)
    if status in ("running", WAITING, "done") or (
        phase in GATES and (status in CLOSING or approving)
    ):
        guards.require_gates(workflow, settings, guards.phases_before(phase))
    if status in CLOSING or approving:
        require_may_close(edit, settings, phase)
    entry = phase_entry(edit, phase)
    entry.update(given)
    if "outputs" in given:
        entry.pop("output", None)
    if approval and not (
        approving and guards.is_approved(workflow, phase) and workflow.last_judgement(phase)
    ):
        map_at(entry, "approval").update(approval, via="agent")
        if approving:
            entry["approval"]["approved_at"] = approval.get("approved_at") or edit.now
        edit.record(
            "approval",
            f"{phase} {entry['approval'].get('status')}, reported by the agent",
            subject=phase,
        )
    set_status(edit, phase, status)
    if approving or status == "skipped":
        lift_approval_block(edit, phase)


def require_may_close(edit: WorkflowEdit, settings: WorkflowSettings, phase: str) -> None:
    guards.require_gates(edit.before, settings, [phase])
    guards.require_unchanged(edit.before, edit.path, settings, [phase])


def set_status(edit: WorkflowEdit, phase: str, status: str) -> None:
    entry = phase_entry(edit, phase)
    before = entry.get("status") or "pending"
    entry["status"] = status
    if before != status:
        edit.record("phase", f"{phase}: {before} → {status}", subject=phase, result=status)


def lift_approval_block(edit: WorkflowEdit, gate: str) -> None:
    execute = edit.before.phases.get("execute")
    if execute and f"{gate}_approval" in execute.blocked_by:
        remaining = [each for each in execute.blocked_by if each != f"{gate}_approval"]
        phase_entry(edit, "execute")["blocked_by"] = remaining
        if not remaining and execute.status == "blocked":
            set_status(edit, "execute", "pending")


def update_current_phase(edit: WorkflowEdit, settings: WorkflowSettings, phase: str) -> None:
    guards.require_not_held(edit.before)
    guards.require_gates(edit.before, settings, guards.phases_before(phase))
    if phase == "completed":
        guards.require_unchanged(edit.before, edit.path, settings)
    edit.doc["current_phase"] = phase
    if phase != edit.before.current_phase:
        edit.record(
            "current_phase", f"moved from {edit.before.current_phase} to {phase}", result=phase
        )


def append_reported_approval(edit: WorkflowEdit, settings: WorkflowSettings, record: Doc) -> int:
    """What an agent says a person decided. It is never taken for a person's own record."""
    guards.require_not_cancelled(edit.before)
    if record["decision"] == "approved":
        require_may_close(edit, settings, record["phase"])
    record.pop("reviewed", None)
    history = list_at(edit.doc, "approval_history")
    history.append({**record, "approved_at": record.get("approved_at") or edit.now, "via": "agent"})
    return len(history)
