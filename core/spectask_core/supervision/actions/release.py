"""Return a running execute task to the pool, as when its agent is gone."""

from spectask_core.items.workflow import ExecuteTaskItem
from spectask_core.supervision.actions.base import Action, Outcome, Preview, Request
from spectask_core.supervision.actions.moves import SettleTask
from spectask_core.traits import Act
from spectask_core.wording import abridged
from spectask_core.workflows import execute
from spectask_core.workflows.model import TaskStatus, WorkflowEdit


class ReleaseTask(SettleTask):
    does = "Returns it to pending for any agent to claim, and frees its locks. Its code stays."
    needs = (TaskStatus.RUNNING,)
    to = TaskStatus.PENDING

    def effect(self, item: ExecuteTaskItem) -> str:
        holder = item.task.claimed_by or "its agent"
        return (
            f"{item.task.id} will be taken from {holder}, for any agent to claim. Its code stays."
        )

    def preview(self, item: ExecuteTaskItem) -> Preview:
        files = abridged(item.locked_files)
        return Preview(details=(f"Frees {files}",) if files else ())

    def apply(self, edit: WorkflowEdit, item: ExecuteTaskItem, request: Request) -> Outcome:
        super().apply(edit, item, request)
        execute.task_entry(edit, item.task.id).pop("claimed_by", None)
        agent = item.task.claimed_by or "the agent that had it"
        return Outcome("running → pending", remark=f", taken from {agent}")


RELEASE = Action(
    name=Act.RELEASE,
    key="F",
    label="Release",
    summary="return a running execute task to the pool, and free its locks",
    rules=(ReleaseTask(),),
)
