"""What a person does to the phases: judging one, and holding the workflow or letting it go on."""

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.fields import Doc, list_at, map_at, texts
from spectask_core.workflows import guards
from spectask_core.workflows.model import WAITING, Reviewed, Workflow, WorkflowEdit, phase_entry
from spectask_core.workflows.phases import (
    CLOSING,
    EXECUTE_WAITS_FOR,
    lift_approval_block,
    set_status,
)
from spectask_core.workflows.review import relative, stored_form


def phase_to_judge(workflow: Workflow, changed: dict[str, str]) -> str | None:
    """The first phase that lacks its approval, has changed since, or asks."""
    for name, phase in workflow.phases.items():
        if guards.lacks_approval(workflow, name) or name in changed or phase.status == WAITING:
            return name
    return None


def asking_phase(workflow: Workflow, changed: dict[str, str]) -> str | None:
    """The first phase on which the agent waits for a person."""
    return next(
        (
            name
            for name, phase in workflow.phases.items()
            if phase.status == WAITING or name in changed
        ),
        None,
    )


def judge(
    edit: WorkflowEdit, root: str, phase: str, decision: str, comment: str, reviewed: Reviewed
) -> None:
    """A person approves or rejects a phase, and what they read is kept."""
    person, approved = edit.actor, decision == "approved"
    map_at(phase_entry(edit, phase), "approval").update(
        status=decision,
        approved_at=edit.now if approved else None,
        summary=comment,
        via=person.channel,
    )
    record = {
        "phase": phase,
        "decision": decision,
        "approved_by": person.name,
        "approved_at": edit.now,
    }
    document = relative(reviewed.documents[0].path, root) if reviewed.documents else None
    record_rest = {"summary": comment, "document": document, "via": person.channel}
    list_at(edit.doc, "approval_history").append(
        {**record, **record_rest, "reviewed": stored_form(reviewed, root)}
    )
    set_status(edit, phase, "done" if approved else "running")
    if approved:
        lift_approval_block(edit, phase)
    elif phase in EXECUTE_WAITS_FOR and "execute" in edit.before.phases:
        execute = phase_entry(edit, "execute")
        execute["blocked_by"] = list(
            dict.fromkeys([*texts(execute, "blocked_by"), f"{phase}_approval"])
        )
        set_status(edit, "execute", "blocked")


def person_move_refusal(workflow: Workflow, phase: str, status: str) -> Refusal | None:
    if status in CLOSING and guards.lacks_approval(workflow, phase):
        return Refusal(ErrorCode.APPROVAL_REQUIRED, f"Closing {phase} is an approval: use approve.")
    return None


def person_mark(edit: WorkflowEdit, action: str, comment: str) -> Doc:
    return {"action": action, "by": edit.actor.name, "at": edit.now, "comment": comment}


def hold(edit: WorkflowEdit, action: str, comment: str) -> None:
    """Pause or cancel: the current phase is blocked, and the status it had is kept for lifting the hold."""
    workflow = edit.before
    phase = workflow.hold.phase if workflow.hold else workflow.effective_phase
    status = workflow.phases[phase].status if phase in workflow.phases else "pending"
    previous = workflow.hold.previous_status if workflow.hold else status
    edit.doc["person_hold"] = {
        **person_mark(edit, action, comment),
        "phase": phase,
        "previous_status": previous,
    }
    set_status(edit, phase, "blocked")


def unblock(edit: WorkflowEdit) -> None:
    """Lift a person's hold, or else whatever blocks phases apart from missing approvals."""
    workflow = edit.before
    if workflow.hold:
        del edit.doc["person_hold"]
        set_status(edit, workflow.hold.phase, workflow.hold.previous_status)
        return
    for phase in workflow.phases.values():
        if phase.is_obstructed:
            approvals = [each for each in phase.blocked_by if each not in phase.obstacles]
            if phase.blocked_by:
                phase_entry(edit, phase.name)["blocked_by"] = approvals
            set_status(edit, phase.name, "blocked" if approvals else "pending")
