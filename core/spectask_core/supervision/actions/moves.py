"""Status changes that several actions share."""

from spectask_core.errors import Refusal
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import ExecuteTaskItem
from spectask_core.supervision.actions.base import Outcome, Request, Rule, not_now
from spectask_core.tasks import machine
from spectask_core.tasks.model import CLOSED, RunEdit, RunStatus
from spectask_core.wording import plain_names
from spectask_core.workflows import approvals, execute
from spectask_core.workflows.model import TaskStatus, WorkflowEdit


def move_run(edit: RunEdit, item: RunItem, request: Request, *path: str) -> Outcome:
    """Moves the run through each status of `path` in turn."""
    for status in path:
        summary = f"{edit.doc['status']} → {status}: {request.comment}" if request.comment else ""
        machine.transition(edit, item.config, status, summary=summary)
    return Outcome(f"{edit.before.status} → {path[-1]}", result=path[-1])


def unless_running(item: RunItem) -> Refusal | None:
    if item.status == RunStatus.RUNNING:
        return None
    return not_now(f"It is {item.status}, not running.")


def unless_open(item: RunItem) -> Refusal | None:
    return not_now(f"It is {item.status} already.") if item.status in CLOSED else None


class SettleTask(Rule[ExecuteTaskItem]):
    """Moves an execute task from one of some statuses to another, and frees its locks."""

    kind = ExecuteTaskItem
    needs: tuple[TaskStatus, ...]
    to: TaskStatus
    mark = ""  # the action that stays on the task for its next agent to see

    def refusal(self, item: ExecuteTaskItem) -> Refusal | None:
        if item.task.status not in self.needs:
            return not_now(plain_names(f"It is {item.task.status}, not {' or '.join(self.needs)}."))
        return item.assessment.person_refusal(self.to)

    def apply(self, edit: WorkflowEdit, item: ExecuteTaskItem, request: Request) -> Outcome:
        mark = approvals.person_mark(edit, self.mark, request.comment) if self.mark else None
        execute.settle(edit, item.task, self.to, mark)
        return Outcome(f"{item.task.status} → {self.to}")
