"""The state machine of a run, and the guards on its moves."""

import os
from collections.abc import Iterator
from contextlib import suppress

from spectask_core.errors import Damaged, ErrorCode, Refusal
from spectask_core.storage.fields import list_at, text
from spectask_core.storage.limits import MAX_SUBTASK_DEPTH
from spectask_core.tasks import layout
from spectask_core.tasks.model import (
    CLOSED,
    ENDED,
    FINISHED_STEP,
    MOVES,
    RUN_STORE,
    SUPERVISOR,
    Run,
    RunEdit,
)
from spectask_core.tasks.settings import TaskSettings

HEARTBEAT = -1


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
    """Make one legal move, and return the id of its revision."""
    run, doc = edit.current(), edit.doc
    if refusal := move_refusal(edit.path, run, settings, to, by_person=edit.actor.is_person):
        raise refusal
    if assigned_to:
        doc["assigned_to"] = assigned_to
    if to == run.status:
        return HEARTBEAT
    if run.status == "blocked" and run.supervisor_block:
        remove_block(edit, SUPERVISOR)
    doc["status"] = to
    if to in ("assigned", "running") and not doc.get("started_at"):
        doc["started_at"] = edit.now
    if to in CLOSED:
        doc["completed_at"] = edit.now
    revision = {
        "id": run.latest_revision + 1,
        "type": revision_type,
        "timestamp": edit.now,
        "trigger": trigger or edit.actor.name,
        "summary": summary or f"{run.status} → {to}",
        "status_before": run.status,
        "status_after": to,
    }
    list_at(doc, "revisions").append(revision)
    return run.latest_revision + 1


def move_refusal(
    path: str, run: Run, settings: TaskSettings, to: str, *, by_person: bool
) -> Refusal | None:
    legal = MOVES.get(run.status, ())
    if to not in legal:
        moves = (
            f"Legal moves: {', '.join(legal)}." if legal else "There is no move out of that status."
        )
        cancelled = (
            f" It was cancelled by {cancel.quote}." if (cancel := run.persons_cancel) else ""
        )
        return Refusal(
            ErrorCode.INVALID_TRANSITION,
            f"A {run.status} run cannot become {to}. {moves}{cancelled}",
        )
    if run.status == "failed" and (later := layout.later_run_files(path)):
        return Refusal(
            ErrorCode.INVALID_TRANSITION,
            f"A later run exists; go on with {os.path.dirname(later[-1])}.",
        )
    if run.status == "failed" and not by_person:
        return cancelled_above(layout.task_folder(path))
    if run.status == "blocked" and not by_person:
        return supervisor_refusal(run)
    return (
        completion_refusal(path, run, settings, by_person=by_person) if to == "completed" else None
    )


def cancelled_above(task_dir: str) -> Refusal | None:
    """A person's cancel also covers the subtasks that had ended by then, and those yet to be made."""
    for file in layout.runs_above(task_dir):
        with suppress(Damaged, OSError):
            if cancel := RUN_STORE.load(file)[1].persons_cancel:
                name = os.path.basename(layout.task_folder(file))
                return Refusal(
                    ErrorCode.TASK_ENDED,
                    f"Its parent {name} was cancelled by {cancel.quote}. Stop work on it.",
                )
    return None


def supervisor_refusal(run: Run) -> Refusal | None:
    if block := run.supervisor_block:
        return Refusal(
            ErrorCode.APPROVAL_REQUIRED,
            f"Only a person can lift this block ({block.reason}). Call task_wait.",
        )
    return None


def completion_refusal(
    path: str, run: Run, settings: TaskSettings, *, by_person: bool
) -> Refusal | None:
    if not run.steps_finished:
        waiting = [step.id for step in run.steps if step.status not in FINISHED_STEP]
        cause = (
            f"Unfinished steps: {', '.join(waiting[:20])}" if waiting else "The run has no steps"
        )
        return Refusal(
            ErrorCode.STEPS_INCOMPLETE,
            f"{cause}. Completing needs steps, each completed or skipped.",
        )
    if settings.completion.requires_verification and not run.verification.passed:
        return Refusal(
            ErrorCode.VERIFICATION_REQUIRED,
            "Verification has not passed. Record the criteria and finalize.",
        )
    subtasks = dict(subtask_runs(layout.task_folder(path)))
    if active := [
        layout.task_folder(file) for file, each in subtasks.items() if is_under_way(each)
    ]:
        names = ", ".join(map(os.path.basename, active[:20]))
        return Refusal(
            ErrorCode.SUBTASKS_ACTIVE, f"Subtasks are still under way: {names}. End them first."
        )
    # Dropping a subtask that a person has objected to does not meet their objection.
    dropped = (
        each for each in subtasks.values() if each and each.status != "completed" and not each.hold
    )
    if not by_person and (
        settings.completion.requires_human or any(each.needs_signoff for each in (run, *dropped))
    ):
        return Refusal(
            ErrorCode.APPROVAL_REQUIRED,
            "A person must sign this run off. It is in their inbox; call task_wait.",
        )
    return None


def is_under_way(run: Run | None) -> bool:
    """One that cannot be read may be."""
    return run is None or run.status not in ENDED


def active_subtask_runs(task_dir: str) -> Iterator[str]:
    return (file for file, run in subtask_runs(task_dir) if is_under_way(run))


def subtask_runs(task_dir: str, depth: int = 1) -> Iterator[tuple[str, Run | None]]:
    """The latest run of each subtask at any depth; None where it cannot be read."""
    if depth > MAX_SUBTASK_DEPTH:
        return
    for folder in layout.subtask_folders(task_dir):
        for file in layout.run_files(folder)[-1:]:
            try:
                run = RUN_STORE.load(file)[1]
            except (Damaged, OSError):
                run = None
            yield file, run
        yield from subtask_runs(folder, depth + 1)


def require_open(run: Run) -> None:
    if run.status in CLOSED:
        raise ended_refusal(run, "Its steps and verification can no longer change.")


def ended_refusal(run: Run, consequence: str) -> Refusal:
    last = run.revisions[-1] if run.revisions else None
    by = (
        f" by {run.hold.quote}"
        if run.hold
        else f" by {last.trigger} ({last.summary})"
        if last
        else ""
    )
    return Refusal(ErrorCode.TASK_ENDED, f"This run was {run.status}{by}. {consequence}")


def add_block(edit: RunEdit, task: str, reason: str) -> None:
    list_at(edit.doc, "blocked_by").append({"task": task, "reason": reason})
    edit.record(
        "add-block",
        f"blocked by {task}: {reason}",
        subject=task,
        revision=edit.before.latest_revision,
    )


def remove_block(edit: RunEdit, task: str) -> None:
    blocks = list_at(edit.doc, "blocked_by")
    reasons = "; ".join(text(block, "reason") for block in blocks if text(block, "task") == task)
    blocks[:] = [block for block in blocks if text(block, "task") != task]
    edit.record("remove-block", f"lifted the block from {task} ({reasons})", subject=task)


def hand_to_supervisor(
    edit: RunEdit, settings: TaskSettings, reason: str, trigger: str = ""
) -> None:
    """Block a running run so that only a person can lift it."""
    transition(edit, settings, "blocked", trigger=trigger, summary=f"running → blocked: {reason}")
    add_block(edit, SUPERVISOR, reason)
