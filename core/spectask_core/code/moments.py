"""Deciding which writes to a record need a checkpoint.

Every tool call imports this, so it must be quick to import.
"""

from typing import Any, NamedTuple

from spectask_core.storage.checkpoints import Moment
from spectask_core.storage.events import APPROVED_AGAIN
from spectask_core.storage.transaction import Edit
from spectask_core.tasks.model import ENDED, Run, RunStatus
from spectask_core.traits import Act, traits_of
from spectask_core.workflows.model import COMPLETED, HAND_OVER, PhaseStatus, TaskStatus, Workflow

_BY_TASK_STATUS: dict[str, Moment] = {
    TaskStatus.RUNNING: Moment.START,
    TaskStatus.EXECUTED: Moment.HANDOVER,
    TaskStatus.HUMAN_REVIEW: Moment.HANDOVER,
    TaskStatus.REVIEWED: Moment.END,
    TaskStatus.DONE: Moment.END,
    TaskStatus.FAILED: Moment.END,
}


class Occasion(NamedTuple):
    moment: Moment
    task_id: str = ""
    subject: str = ""


def occasions_of(edit: Edit[Any]) -> list[Occasion]:
    """Returns the checkpoints to take for this edit of a record."""
    if edit.discarded or edit.decision.get("undoes") == Act.REOPEN:  # its earlier end counts again
        return []
    task_id = edit.decision.get("task_id", "")
    action = edit.decision.get("action", "")
    found = [each for effect in edit.effects if (each := _occasion_of(edit, effect, task_id))]
    if isinstance(edit.before, Workflow):
        if action == Act.CANCEL and not task_id:
            found.append(Occasion(Moment.END))
        elif edit.before.ended and not edit.current().ended:
            found.insert(0, Occasion(Moment.START))
    elif isinstance(edit.before, Run):
        found += [Occasion(Moment.START)] if action == Act.REOPEN else _run_occasions(edit)
    if Act.DROP in (action, edit.decision.get("undoes")):
        found.append(Occasion(Moment.CHANGED, task_id, edit.decision.get("subject", "")))
    elif traits_of(action).judges:
        found.append(Occasion(Moment.JUDGEMENT, task_id))
    elif edit.decision.get("comments"):
        found.append(Occasion(Moment.COMMENT, task_id))
    elif action == Act.PAUSE and isinstance(edit.before, Run | Workflow):
        found.append(Occasion(Moment.WAIT))
    return found


def _occasion_of(edit: Edit[Any], effect: dict[str, Any], task_id: str) -> Occasion | None:
    match effect["action"], effect.get("result", ""):
        case "criterion", _:
            return Occasion(Moment.CLAIM, subject=effect["subject"])
        case "finalize", _ if not edit.actor.is_person:
            return Occasion(Moment.HANDOVER)
        case action, _ if action == APPROVED_AGAIN:
            return Occasion(Moment.END, task_id)
        case "checked", _:
            return Occasion(Moment.CHECK, task_id, effect["subject"])
        case "phase", PhaseStatus.ASKING if not edit.actor.is_person:
            return Occasion(Moment.WAIT)
        case action, _ if action == HAND_OVER:
            return Occasion(Moment.HANDOVER)
        case "current_phase", phase if phase == COMPLETED:
            return Occasion(Moment.END)
        case "task", status if status in _BY_TASK_STATUS:
            has_ended = (
                _BY_TASK_STATUS.get(edit.before.tasks[effect["task_id"]].status) == Moment.END
            )
            moment = _BY_TASK_STATUS[status]
            return (
                None if has_ended and moment == Moment.END else Occasion(moment, effect["task_id"])
            )
    return None


def _run_occasions(edit: Edit[Run]) -> list[Occasion]:
    before = edit.before
    status = edit.doc["status"]
    if status != before.status:
        if status == RunStatus.RUNNING:
            return [Occasion(Moment.START)]
        if status in ENDED and before.status not in ENDED:
            return [Occasion(Moment.END)]
        return [Occasion(Moment.HANDOVER)] if status == RunStatus.BLOCKED else []
    progress = edit.doc.get("progress")
    has_no_step_left = (
        isinstance(progress, dict) and progress.get("total") and not progress.get("current_step")
    )
    is_new = has_no_step_left and not before.is_handed_over and edit.current().is_handed_over
    return [Occasion(Moment.HANDOVER)] if is_new else []
