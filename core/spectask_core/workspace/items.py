"""The things that a person can select. Each has a `key` that outlasts changes, and a `target` to type."""

import os
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from spectask_core.storage.events import Event
from spectask_core.tasks.model import Run
from spectask_core.workflows.graph import Graph
from spectask_core.workflows.model import Node, Workflow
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


class Record(Struct, frozen=True):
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


class RunItem(Record, frozen=True):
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


class FlowItem(Record, frozen=True, dict=True):
    flow: Workflow
    changed: dict[str, str]  # gate: what differs from the approval
    documents: dict[str, float]  # path: mtime

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.flow.nodes)

    @property
    def title(self) -> str:
        return self.flow.requirement

    @property
    def status(self) -> str:
        flow = self.flow
        if flow.hold:
            return "cancelled" if flow.cancelled else "paused"
        if flow.ended:
            return "completed"
        return flow.phases[flow.phase_at_hand].status if flow.phase_at_hand in flow.phases else "pending"

    @property
    def events(self) -> tuple[Event, ...]:
        return self.flow.events

    @property
    def last_sign_of_life(self) -> float:
        return max(self.flow.updated, self.mtime)

    def node(self, task_id: str) -> "NodeItem":
        key, target = f"{self.key}\0{task_id}", f"{self.target}:{task_id}"
        return NodeItem(key, self.root, target, self.file, self, self.flow.nodes[task_id])


class NodeItem(Struct, frozen=True):
    key: str
    root: str
    target: str
    file: str
    owner: FlowItem
    node: Node

    @property
    def title(self) -> str:
        return self.node.name

    @property
    def status(self) -> str:
        return self.owner.graph.state(self.node.id)

    @property
    def events(self) -> tuple[Event, ...]:
        return tuple(each for each in self.owner.events if each.task_id == self.node.id)

    @property
    def delivered(self) -> dict[int, Delivery]:
        return self.owner.delivered


Work = RunItem | FlowItem | NodeItem
Item = Work | Unreadable


class Task(Struct, frozen=True):
    folder: str
    runs: tuple[RunItem | Unreadable, ...]  # oldest first; none in a folder that only holds subtasks
    subtasks: tuple["Task", ...]
    at_rest: bool  # it and its subtasks have ended, and none needs a person
    size: int  # tasks, subtasks included
    updated: float

    def family(self) -> Iterator["Task"]:
        yield self
        for subtask in self.subtasks:
            yield from subtask.family()
