"""An immutable picture of the open workspaces."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from spectask_core.storage.files import is_within
from spectask_core.tasks.layout import TASKS_FOLDER
from spectask_core.workspace.config import Config
from spectask_core.workspace.items import Item, RunItem, Task, Unreadable, WorkflowItem


class WorkspaceView(Struct, frozen=True, dict=True):
    root: str
    config: Config
    tasks: dict[str, Task]  # top-level, by name
    workflows: dict[str, WorkflowItem | Unreadable]  # by file
    faults: tuple[Unreadable, ...]  # of the workspace itself, such as its config

    @cached_property
    def live_tasks(self) -> list[Task]:
        return [task for task in self.tasks.values() if not task.at_rest]

    @cached_property
    def live_runs(self) -> list[RunItem | Unreadable]:
        """The latest run of each task in a family that is not at rest, and any run that cannot be read."""
        return [
            run
            for top in self.live_tasks
            for task in (top.family() if top.subtasks else (top,))
            for run in task.runs
            if run is task.runs[-1] or isinstance(run, Unreadable)
        ]

    def all_tasks(self) -> Iterator[Task]:
        for task in self.tasks.values():
            yield from task.family()

    def readable_workflows(self) -> list[WorkflowItem]:
        return [each for each in self.workflows.values() if isinstance(each, WorkflowItem)]

    def items(self) -> Iterator[Item]:
        yield from self.faults
        for task in self.all_tasks():
            yield from task.runs
        for workflow in self.workflows.values():
            yield workflow
            if isinstance(workflow, WorkflowItem):
                yield from map(workflow.task_item, workflow.workflow.tasks)

    def problems(self) -> list[Unreadable]:
        return [
            each
            for each in (*self.faults, *self.live_runs, *self.workflows.values())
            if isinstance(each, Unreadable)
        ]

    def task_holding(self, path: str) -> Task | None:
        top = self.tasks.get(path.removeprefix(f"{self.root}/{TASKS_FOLDER}/").partition("/")[0])
        holders = [task for task in top.family() if is_within(path, task.folder)] if top else []
        return holders[-1] if holders else None

    def find(self, key: str) -> Item | None:
        path, is_node, task_id = key.partition("\0")
        if workflow := self.workflows.get(path):
            if not is_node:
                return workflow
            return (
                workflow.task_item(task_id)
                if isinstance(workflow, WorkflowItem) and task_id in workflow.workflow.tasks
                else None
            )
        task = self.task_holding(path)
        return next(
            (each for each in (*(task.runs if task else ()), *self.faults) if each.key == key), None
        )


class Snapshot(Struct, frozen=True):
    workspaces: tuple[WorkspaceView, ...] = ()
    mode: str = "loading"  # then starting, live or polling; stopped after a fault
    note: str = ""  # how far the loading is, or why it polls

    def find(self, key: str) -> Item | None:
        return next(filter(None, (each.find(key) for each in self.workspaces)), None)

    def workspace_of(self, item: Item) -> WorkspaceView:
        return next(each for each in self.workspaces if each.root == item.root)
