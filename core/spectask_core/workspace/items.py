"""The things that a person can select. Each has a `key` that outlasts changes, and a `target` to type."""

import os
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from spectask_core.storage.events import Event
from spectask_core.tasks.model import Run
from spectask_core.workflows.graph import Graph
from spectask_core.workflows.model import ExecuteTask, Workflow
from spectask_core.workspace.config import Config
from spectask_core.workspace.receipts import Delivery


class Unreadable(Struct, frozen=True):
    key: str
    root: str
    target: str
    file: str
    cause: str
    mtime: float

    status = "unreadable"

    @property
    def title(self) -> str:
        return self.cause


class RecordItem(Struct, frozen=True):
    """A status file that could be read."""

    key: str
    root: str
    target: str
    file: str
    mtime: float
    config: Config
    delivered: dict[int, Delivery]

    @property
    def folder(self) -> str:
        return os.path.dirname(self.file)


class RunItem(RecordItem, frozen=True):
    """A task's latest run has the task's folder as its key, so a selection stays on the task when a run is added."""

    run: Run
    task_dir: str

    @property
    def is_latest(self) -> bool:
        return self.key == self.task_dir

    @property
    def title(self) -> str:
        return self.run.title

    @property
    def status(self) -> str:
        return self.run.status

    @property
    def events(self) -> tuple[Event, ...]:
        return self.run.events

    @property
    def last_sign_of_life(self) -> float:
        return max(self.run.updated, self.mtime)  # the plugin does not move `updated`


class WorkflowItem(RecordItem, frozen=True, dict=True):
    workflow: Workflow
    changed: dict[str, str]  # gate: what differs from the approval
    documents: dict[str, float]  # path: mtime

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.workflow.tasks)

    @property
    def title(self) -> str:
        return self.workflow.requirement

    @property
    def status(self) -> str:
        workflow = self.workflow
        if workflow.hold:
            return "cancelled" if workflow.cancelled else "paused"
        if workflow.ended:
            return "completed"
        return (
            workflow.phases[workflow.effective_phase].status
            if workflow.effective_phase in workflow.phases
            else "pending"
        )

    @property
    def events(self) -> tuple[Event, ...]:
        return self.workflow.events

    @property
    def last_sign_of_life(self) -> float:
        return max(self.workflow.updated, self.mtime)

    def task_item(self, task_id: str) -> "ExecuteTaskItem":
        key, target = f"{self.key}\0{task_id}", f"{self.target}:{task_id}"
        return ExecuteTaskItem(
            key, self.root, target, self.file, self, self.workflow.tasks[task_id]
        )


class ExecuteTaskItem(Struct, frozen=True):
    key: str
    root: str
    target: str
    file: str
    owner: WorkflowItem
    task: ExecuteTask

    @property
    def title(self) -> str:
        return self.task.name

    @property
    def status(self) -> str:
        return self.owner.graph.state(self.task.id)

    @property
    def events(self) -> tuple[Event, ...]:
        return tuple(each for each in self.owner.events if each.task_id == self.task.id)

    @property
    def delivered(self) -> dict[int, Delivery]:
        return self.owner.delivered


Work = RunItem | WorkflowItem | ExecuteTaskItem
Item = Work | Unreadable


class Task(Struct, frozen=True):
    folder: str
    runs: tuple[
        RunItem | Unreadable, ...
    ]  # oldest first; none in a folder that only holds subtasks
    subtasks: tuple["Task", ...]
    at_rest: bool  # it and its subtasks have ended, and none needs a person
    size: int  # tasks, subtasks included
    updated: float

    def family(self) -> Iterator["Task"]:
        yield self
        for subtask in self.subtasks:
            yield from subtask.family()
