"""Replacing and ticking a run's steps."""

from collections import Counter
from typing import NamedTuple

from msgspec.structs import asdict

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.fields import Doc, list_at, map_at, records, text
from spectask_core.tasks.machine import require_open
from spectask_core.tasks.model import (
    DROPPED_STEP,
    FINISHED_STEP,
    PLANNED_STEPS,
    RunEdit,
    StepStatus,
    progress_of,
)
from spectask_core.tasks.store import read_step
from spectask_core.wording import counted


def replace_steps(edit: RunEdit, steps: list[Doc]) -> list[str]:
    """Replaces the run's steps, and returns the titles of the completed steps that are gone.

    Those stay on record as events. Keys that other programs put on a step stay with the step of
    that id.
    """
    require_open(edit.before)
    if repeated := [
        step_id for step_id, times in Counter(step["id"] for step in steps).items() if times > 1
    ]:
        raise Refusal(
            ErrorCode.INVALID_PARAMS,
            f"steps: each id may appear once, but {', '.join(repeated)} is repeated.",
        )
    stored = {text(step, "id"): step for step in list_at(edit.doc, "steps")}
    merged = []
    for step in steps:
        entry = stored.get(step["id"], {})
        was_finished = read_step(entry).status in FINISHED_STEP
        kept_summary = entry["summary"] if isinstance(entry.get("summary"), dict) else {}
        entry.update(step, summary={**kept_summary, **step["summary"]})
        _set_status(edit, entry, step["status"], step.get("skip_reason"), was_finished)
        merged.append(entry)
    edit.doc["steps"] = merged
    if list(stored) != [step["id"] for step in steps]:
        edit.record(PLANNED_STEPS, f"planned {counted(len(steps), 'step')}")
    _store_progress(edit)
    titles = {text(step["summary"], "title") for step in steps}
    finished = {step["id"] for step in steps if step["status"] in FINISHED_STEP}
    dropped = [
        step.title
        for step in edit.before.steps
        if step.status == StepStatus.COMPLETED
        and step.title not in titles
        and step.id not in finished
    ]
    for title in dropped:
        edit.record(DROPPED_STEP, f"took a completed step off the list: {title}", subject=title)
    return dropped


class StepChange(NamedTuple):
    id: str
    status: str
    skip_reason: str | None


def tick_steps(edit: RunEdit, changes: list[StepChange]) -> None:
    require_open(edit.before)
    stored = {text(step, "id"): step for step in list_at(edit.doc, "steps")}
    for step_id, status, skip_reason in changes:
        if step_id not in stored:
            known = ", ".join(list(stored)[:50]) or "none yet; send `steps` first"
            raise Refusal(
                ErrorCode.INVALID_PARAMS,
                f"changes: there is no step {step_id}. The steps are: {known}.",
            )
        entry = stored[step_id]
        _set_status(edit, entry, status, skip_reason, read_step(entry).status in FINISHED_STEP)
    _store_progress(edit)


def finish_all(edit: RunEdit) -> None:
    """Ticks the steps that are left. A run that has planned none gets the task as its one step."""
    run = edit.current()
    if run.steps:
        left = (each.id for each in run.steps if each.status not in FINISHED_STEP)
        tick_steps(edit, [StepChange(each, StepStatus.COMPLETED, None) for each in left])
    else:
        summary = {"title": run.title or "Do the task"}
        replace_steps(edit, [{"id": "1", "summary": summary, "status": StepStatus.COMPLETED}])


def _set_status(
    edit: RunEdit, entry: Doc, status: str, skip_reason: str | None, was_finished: bool
) -> None:
    entry["status"] = status
    kept = entry.get("completed_at") if was_finished else None
    entry["completed_at"] = (kept or edit.now) if status in FINISHED_STEP else None
    if not (kept and status in FINISHED_STEP):
        entry.pop("completed_by", None)
        if status in FINISHED_STEP:
            entry.update(edit.actor.named_as("completed_by"))
    if skip_reason:
        entry["skip_reason"] = skip_reason
    elif status != StepStatus.SKIPPED:
        entry.pop("skip_reason", None)


def _store_progress(edit: RunEdit) -> None:
    from_steps = progress_of(records(edit.doc, "steps", read_step))
    map_at(edit.doc, "progress").update(asdict(from_steps))
