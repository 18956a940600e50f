"""A person's changes to the phases: approving or rejecting one, and setting or lifting a hold."""

from spectask_core.assessment import HoldKind
from spectask_core.storage.fields import Doc, list_at, map_at, texts
from spectask_core.workflows.model import (
    EXECUTE,
    PhaseStatus,
    Reviewed,
    Verdict,
    WorkflowEdit,
    approval_block,
    phase_entry,
)
from spectask_core.workflows.phases import (
    EXECUTE_WAITS_FOR,
    lift_approval_block,
    set_status,
    unblocked_status,
)
from spectask_core.workflows.review import relative, stored_form


def judge(
    edit: WorkflowEdit, root: str, phase: str, verdict: Verdict, comment: str, reviewed: Reviewed
) -> None:
    """Records a person's approval or rejection of a phase, with a copy of what they read."""
    person = edit.actor
    approved = verdict == Verdict.APPROVED
    map_at(phase_entry(edit, phase), "approval").update(
        status=verdict,
        approved_at=edit.now if approved else None,
        summary=comment,
        via=person.channel,
    )
    record = {
        "phase": phase,
        "decision": verdict,
        "approved_by": person.name,
        "approved_at": edit.now,
        "summary": comment,
        "document": relative(reviewed.documents[0].path, root) if reviewed.documents else None,
        "via": person.channel,
        "reviewed": stored_form(reviewed, root),
    }
    list_at(edit.doc, "approval_history").append(record)
    set_status(edit, phase, PhaseStatus.DONE if approved else PhaseStatus.RUNNING)
    if approved:
        lift_approval_block(edit, phase)
    elif phase in EXECUTE_WAITS_FOR and EXECUTE in edit.before.phases:
        execute = phase_entry(edit, EXECUTE)
        blocks = [*texts(execute, "blocked_by"), approval_block(phase)]
        execute["blocked_by"] = list(dict.fromkeys(blocks))
        set_status(edit, EXECUTE, PhaseStatus.BLOCKED)


def person_mark(edit: WorkflowEdit, action: str, comment: str) -> Doc:
    """Returns the stored form of a hold or a rejection."""
    return {"action": action, "by": edit.actor.name, "at": edit.now, "comment": comment}


def hold(edit: WorkflowEdit, kind: HoldKind, comment: str) -> None:
    """Pauses or cancels the workflow: blocks the current phase, and saves its status for later."""
    workflow = edit.before
    if workflow.hold:
        phase = workflow.held_phase
        previous = workflow.status_before_hold
    else:
        phase = workflow.effective_phase
        previous = workflow.status_of(phase)
    mark = person_mark(edit, kind, comment)
    edit.doc["person_hold"] = {**mark, "phase": phase, "previous_status": previous}
    set_status(edit, phase, PhaseStatus.BLOCKED)


def lift_hold(edit: WorkflowEdit) -> None:
    del edit.doc["person_hold"]
    set_status(edit, edit.before.held_phase, edit.before.status_before_hold)


def clear_obstacles(edit: WorkflowEdit) -> None:
    """Lifts whatever blocks phases, apart from missing approvals."""
    for phase in edit.before.phases.values():
        if not phase.is_obstructed:
            continue
        missing_approvals = [each for each in phase.blocked_by if each not in phase.obstacles]
        if phase.blocked_by:
            phase_entry(edit, phase.name)["blocked_by"] = missing_approvals
        if not missing_approvals:
            set_status(edit, phase.name, unblocked_status(edit.before, phase.name))
