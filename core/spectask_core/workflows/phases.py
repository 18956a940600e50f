"""Changing phases and recording approvals."""

from spectask_core.errors import Refusal
from spectask_core.storage.fields import Doc, choice, list_at, map_at, texts
from spectask_core.workflows import guards
from spectask_core.workflows.model import (
    DECISIONS,
    GATES,
    WAITING,
    FlowEdit,
    FlowSettings,
    Reviewed,
    Workflow,
    phase_entry,
)
from spectask_core.workflows.review import relative, stored_form

CLOSING = ("done", "skipped")
EXECUTE_WAITS_FOR = ("dev_design", "plan")


def update_phase(edit: FlowEdit, settings: FlowSettings, phase: str, status: str, given: Doc) -> None:
    """An agent's change. `given` holds the optional fields of the call."""
    flow, approval = edit.before, given.pop("approval", None)
    approving = bool(approval) and choice(approval, "status", DECISIONS) == "approved"
    guards.require_not_held(flow)
    if phase in GATES and (status in CLOSING or approving):
        guards.require_gates(flow, settings, (*guards.gates_before(phase), phase))
    elif status in ("running", WAITING, "done"):
        guards.require_gates(flow, settings, guards.gates_before(phase))
    entry = phase_entry(edit, phase)
    entry.update(given)
    if "outputs" in given:
        entry.pop("output", None)
    if approval and not (approving and guards.is_approved(flow, phase) and flow.last_judgement(phase)):
        map_at(entry, "approval").update(approval, via="agent")
        if approving:
            entry["approval"]["approved_at"] = approval.get("approved_at") or edit.now
        edit.record("approval", f"{phase} {entry['approval'].get('status')}, reported by the agent", subject=phase)
    set_status(edit, phase, status)
    if approving or status == "skipped":
        lift_approval_block(edit, phase)


def set_status(edit: FlowEdit, phase: str, status: str) -> None:
    entry = phase_entry(edit, phase)
    before = entry.get("status") or "pending"
    entry["status"] = status
    if before != status:
        edit.record("phase", f"{phase}: {before} → {status}", subject=phase, result=status)


def lift_approval_block(edit: FlowEdit, gate: str) -> None:
    execute = edit.before.phases.get("execute")
    if execute and f"{gate}_approval" in execute.blocked_by:
        remaining = [each for each in execute.blocked_by if each != f"{gate}_approval"]
        phase_entry(edit, "execute")["blocked_by"] = remaining
        if not remaining and execute.status == "blocked":
            set_status(edit, "execute", "pending")


def update_current_phase(edit: FlowEdit, settings: FlowSettings, phase: str) -> None:
    guards.require_not_held(edit.before)
    guards.require_gates(edit.before, settings, guards.gates_before(phase))
    edit.doc["current_phase"] = phase
    if phase != edit.before.current_phase:
        edit.record("current_phase", f"moved from {edit.before.current_phase} to {phase}", result=phase)


def append_reported_approval(edit: FlowEdit, settings: FlowSettings, record: Doc) -> int:
    """What an agent says a person decided. It is never taken for a person's own record."""
    guards.require_not_cancelled(edit.before)
    if record["decision"] == "approved" and record["phase"] in GATES:
        guards.require_gates(edit.before, settings, [record["phase"]])
    record.pop("reviewed", None)
    history = list_at(edit.doc, "approval_history")
    history.append({**record, "approved_at": record.get("approved_at") or edit.now, "via": "agent"})
    return len(history)


def phase_to_judge(flow: Workflow, changed: dict[str, str]) -> str | None:
    """The first gate that is unapproved, changed or asking; failing that, another phase that asks."""
    for name, phase in flow.phases.items():
        open_gate = name in GATES and (not guards.is_approved(flow, name) or guards.is_rejected(flow, name))
        if open_gate or name in changed or phase.status == WAITING:
            return name
    return None


def judge(edit: FlowEdit, root: str, phase: str, decision: str, comment: str, reviewed: Reviewed) -> None:
    """A person approves or rejects a phase, and what they read is kept."""
    person, approved = edit.actor, decision == "approved"
    map_at(phase_entry(edit, phase), "approval").update(
        status=decision, approved_at=edit.now if approved else None, summary=comment, via=person.channel
    )
    record = {"phase": phase, "decision": decision, "approved_by": person.name, "approved_at": edit.now}
    document = relative(reviewed.documents[0].path, root) if reviewed.documents else None
    record_rest = {"summary": comment, "document": document, "via": person.channel}
    list_at(edit.doc, "approval_history").append({**record, **record_rest, "reviewed": stored_form(reviewed, root)})
    set_status(edit, phase, "done" if approved else "running")
    if approved:
        lift_approval_block(edit, phase)
    elif phase in EXECUTE_WAITS_FOR and "execute" in edit.before.phases:
        execute = phase_entry(edit, "execute")
        execute["blocked_by"] = list(dict.fromkeys([*texts(execute, "blocked_by"), f"{phase}_approval"]))
        set_status(edit, "execute", "blocked")


def person_move_refusal(flow: Workflow, phase: str, status: str) -> Refusal | None:
    if phase in GATES and status in CLOSING and not guards.is_approved(flow, phase):
        return Refusal("APPROVAL_REQUIRED", f"Closing {phase} is an approval: use approve.")
    return None


def person_mark(edit: FlowEdit, action: str, comment: str) -> Doc:
    return {"action": action, "by": edit.actor.name, "at": edit.now, "comment": comment}


def hold(edit: FlowEdit, action: str, comment: str) -> None:
    """Pause or cancel: the current phase is blocked, and the status it had is kept for lifting the hold."""
    flow = edit.before
    phase = flow.hold.phase if flow.hold else flow.current_phase
    status = flow.phases[phase].status if phase in flow.phases else "pending"
    previous = flow.hold.previous_status if flow.hold else status
    edit.doc["person_hold"] = {**person_mark(edit, action, comment), "phase": phase, "previous_status": previous}
    set_status(edit, phase, "blocked")


def unblock(edit: FlowEdit) -> None:
    """Lift a person's hold, or else whatever blocks phases apart from missing approvals."""
    flow = edit.before
    if flow.hold:
        del edit.doc["person_hold"]
        set_status(edit, flow.hold.phase, flow.hold.previous_status)
        return
    for phase in flow.phases.values():
        if phase.is_obstructed:
            approvals = [each for each in phase.blocked_by if each not in phase.obstacles]
            if phase.blocked_by:
                phase_entry(edit, phase.name)["blocked_by"] = approvals
            set_status(edit, phase.name, "blocked" if approvals else "pending")
