"""Moving a run through its state machine, and the blocks on it."""

from spectask_core.storage.events import UNNAMED
from spectask_core.storage.fields import Doc, list_at, text
from spectask_core.tasks.assess import RunAssessment, assess_run_file, ended_refusal
from spectask_core.tasks.model import CLOSED, SUPERVISOR, Run, RunEdit, RunStatus
from spectask_core.tasks.settings import TaskSettings

HEARTBEAT = -1  # in place of a revision's id: running → running makes none


def assess_current(edit: RunEdit, settings: TaskSettings) -> RunAssessment:
    """Assesses the run as the edit has left it so far."""
    return assess_run_file(edit.path, edit.current(), settings)


def transition(
    edit: RunEdit,
    settings: TaskSettings,
    to: str,
    *,
    trigger: str = "",
    summary: str = "",
    revision_type: str = "status_change",
    assigned_to: str = "",
) -> int:
    """Makes one legal move, and returns the id of its revision."""
    assessment = assess_current(edit, settings)
    if refusal := assessment.move_refusal(to, by_person=edit.actor.is_person):
        raise refusal
    run = assessment.run
    doc = edit.doc
    if assigned_to:
        doc["assigned_to"] = assigned_to
    elif to in (RunStatus.ASSIGNED, RunStatus.RUNNING) and run.assigned_to in ("", UNNAMED):
        doc.update(edit.actor.named_as("assigned_to"))
    if to == run.status:
        return HEARTBEAT
    if run.status == RunStatus.BLOCKED and run.supervisor_block:
        remove_block(edit, SUPERVISOR)
    return set_status(edit, run, to, trigger=trigger, summary=summary, revision_type=revision_type)


def resume(edit: RunEdit, settings: TaskSettings, to: str) -> None:
    """Moves a run that is pending again to assigned, so that one call can take it to running."""
    if to == RunStatus.RUNNING and edit.before.can_resume:
        transition(edit, settings, RunStatus.ASSIGNED)


def start(edit: RunEdit, settings: TaskSettings, trigger: str = "") -> Doc:
    """Moves a run that waits for its agent to running. Any other stays as it is."""
    if edit.before.status == RunStatus.PENDING:
        transition(edit, settings, RunStatus.ASSIGNED)
    if edit.before.status in (
        RunStatus.PENDING,
        RunStatus.ASSIGNED,
        RunStatus.REVISED,
        RunStatus.RUNNING,
    ):
        transition(edit, settings, RunStatus.RUNNING, trigger=trigger)
    else:
        edit.discard()
    return {}


def set_status(
    edit: RunEdit,
    run: Run,
    to: str,
    *,
    trigger: str = "",
    summary: str = "",
    revision_type: str = "status_change",
) -> int:
    """Sets the status without asking the state machine, and returns the new revision's id.

    A person may undo a move or reopen a run, which the state machine does not allow.
    """
    doc = edit.doc
    doc["status"] = to
    if to in (RunStatus.ASSIGNED, RunStatus.RUNNING) and not doc.get("started_at"):
        doc["started_at"] = edit.now
    if to in CLOSED:
        doc["completed_at"] = edit.now
    elif run.status in CLOSED:
        doc["completed_at"] = None
    revision = {
        "id": run.latest_revision + 1,
        "type": revision_type,
        "timestamp": edit.now,
        "trigger": trigger or edit.actor.name,
        "summary": summary or f"{run.status} → {to}",
        "status_before": run.status,
        "status_after": to,
        **edit.actor.named_as("agent"),
    }
    list_at(doc, "revisions").append(revision)
    return run.latest_revision + 1


def require_open(run: Run) -> None:
    if run.status in CLOSED:
        raise ended_refusal(run, "Its steps and verification can no longer change.")


def add_block(edit: RunEdit, task: str, reason: str) -> None:
    list_at(edit.doc, "blocked_by").append({"task": task, "reason": reason})
    summary = f"blocked by {task}: {reason}"
    edit.record("add-block", summary, subject=task, revision=edit.before.latest_revision)


def remove_block(edit: RunEdit, task: str) -> None:
    blocks = list_at(edit.doc, "blocked_by")
    reasons = "; ".join(text(block, "reason") for block in blocks if text(block, "task") == task)
    blocks[:] = [block for block in blocks if text(block, "task") != task]
    edit.record("remove-block", f"lifted the block from {task} ({reasons})", subject=task)


def hand_to_supervisor(
    edit: RunEdit, settings: TaskSettings, reason: str, trigger: str = ""
) -> None:
    """Blocks a running run so that only a person can lift the block."""
    summary = f"running → blocked: {reason}"
    transition(edit, settings, RunStatus.BLOCKED, trigger=trigger, summary=summary)
    add_block(edit, SUPERVISOR, reason)
