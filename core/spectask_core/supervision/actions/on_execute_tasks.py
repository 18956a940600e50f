"""A person's actions on an execute task."""

from collections.abc import Callable

from spectask_core.errors import Refusal
from spectask_core.supervision.actions.base import Outcome, Request, Rule, no
from spectask_core.workflows import execute
from spectask_core.workflows.model import TASK_STATUSES, WorkflowEdit
from spectask_core.workspace.items import ExecuteTaskItem


def only_when(*statuses: str) -> Callable[[ExecuteTaskItem], Refusal | None]:
    def refusal(item: ExecuteTaskItem) -> Refusal | None:
        if item.task.status in statuses:
            return None
        return no(f"It is {item.task.status}; this needs {' or '.join(statuses)}.")

    return refusal


def settle(to: str, mark: str = "") -> Callable[[WorkflowEdit, ExecuteTaskItem, Request], Outcome]:
    def effect(edit: WorkflowEdit, item: ExecuteTaskItem, request: Request) -> Outcome:
        execute.settle(edit, item.task, to, mark, request.comment)
        return Outcome(f"{item.task.status} → {'cancelled' if mark == 'cancel' else to}")

    return effect


def unblock_refusal(item: ExecuteTaskItem) -> Refusal | None:
    return None if item.owner.workflow.locks_of(item.task.id) else no("It holds no file lock.")


def unblock(edit: WorkflowEdit, item: ExecuteTaskItem, request: Request) -> Outcome:
    execute.free_files(edit, item.task.id)
    return Outcome(f"freed {', '.join(item.owner.workflow.locks_of(item.task.id))}")


def cancel_refusal(item: ExecuteTaskItem) -> Refusal | None:
    return no(f"It is {item.status} already.") if item.status in ("cancelled", "done") else None


def legal_moves(item: ExecuteTaskItem) -> dict[str, Refusal | None]:
    others = (each for each in TASK_STATUSES if each != item.task.status)
    return {to: execute.start_refusal(item.owner.workflow, item.task, to) for to in others}


def transition(edit: WorkflowEdit, item: ExecuteTaskItem, request: Request) -> Outcome:
    moves = legal_moves(item)
    if request.to not in moves:
        raise no(f"{item.task.id} can become {', '.join(moves)}.")
    execute.move(edit, item.task, request.to)
    execute.set_mark(edit, item.task.id, None)
    return Outcome(f"{item.task.status} → {request.to}")


AWAITS_VERDICT = only_when("executed", "human_review")

APPROVE = Rule(
    "Accepts the work as reviewed, and frees its locks.", settle("reviewed"), AWAITS_VERDICT
)
REJECT = Rule(
    "Returns it to pending to be redone, and frees its locks.",
    settle("pending", "reject"),
    AWAITS_VERDICT,
)
UNBLOCK = Rule("Frees its file locks.", unblock, unblock_refusal)
CANCEL = Rule(
    "Marks it failed and cancelled, and frees its locks.",
    settle("failed", "cancel"),
    cancel_refusal,
)
RETRY = Rule(
    "Returns it to pending, and frees its locks.",
    settle("pending"),
    only_when("failed", "human_review"),
)
TRANSITION = Rule("Sets any status.", transition)
