"""Queries on the execute graph. Nothing recurses, so long chains are safe."""

from collections.abc import Mapping
from enum import StrEnum, auto
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from spectask_core.wording import abridged
from spectask_core.workflows.model import BROKEN, MET, ExecuteTask, TaskStatus


class TaskState(StrEnum):
    """The state that is shown for a task whose stored status says too little."""

    READY = auto()
    WAITING = auto()
    HELD_UP = auto()  # by a failure
    CANCELLED = auto()
    UNKNOWN = auto()  # a dependency that is no task


class Graph:
    def __init__(self, tasks: Mapping[str, ExecuteTask], *, may_start: bool = True) -> None:
        self.tasks = tasks
        self.may_start = may_start  # false while a gate or a hold keeps every task back

    def unmet(self, task_id: str) -> list[str]:
        return self.unmet_of(self.tasks[task_id])

    def unmet_of(self, task: ExecuteTask) -> list[str]:
        return [each for each in task.depends if self.status(each) not in MET]

    def status(self, task_id: str) -> str:
        return self.tasks[task_id].status if task_id in self.tasks else TaskState.UNKNOWN

    def with_status(self, status: TaskStatus) -> list[str]:
        return [task.id for task in self.tasks.values() if task.status == status]

    def is_blocked_by_failure(self, task_id: str) -> bool:
        return any(self.status(each) in BROKEN for each in self.tasks[task_id].depends)

    def ready(self) -> list[str]:
        pending = self.with_status(TaskStatus.PENDING)
        return [each for each in pending if self.state(each) == TaskState.READY]

    def blocked(self) -> list[str]:
        return [
            task_id
            for task_id in self.with_status(TaskStatus.PENDING)
            if any(self.status(each) not in BROKEN for each in self.unmet(task_id))
        ]

    def blocked_by_failure(self) -> list[str]:
        return list(filter(self.is_blocked_by_failure, self.with_status(TaskStatus.PENDING)))

    def unfinished(self) -> list[str]:
        return list(filter(self.is_unfinished, self.tasks))

    def state(self, task_id: str) -> str:
        task = self.tasks[task_id]
        if task.cancelled:
            return TaskState.CANCELLED
        if task.status != TaskStatus.PENDING:
            return task.status
        if self.is_blocked_by_failure(task_id):
            return TaskState.HELD_UP
        return TaskState.WAITING if self.unmet(task_id) or not self.may_start else TaskState.READY

    @cached_property
    def parents(self) -> dict[str, list[str]]:
        """Returns each task's dependencies, without unknown tasks and edges that close a cycle.

        These are the edges that can be drawn. Parents come before their children.
        """
        ordered: dict[str, list[str]] = {}
        entered = set()
        for start in self.tasks:
            stack = [] if start in entered else [(start, iter(self.tasks[start].depends))]
            entered.add(start)
            while stack:
                task_id, depends = stack[-1]
                unvisited = (each for each in depends if each in self.tasks and each not in entered)
                parent = next(unvisited, None)
                if parent is None:
                    all_parents = self.tasks[task_id].depends
                    ordered[task_id] = [each for each in all_parents if each in ordered]
                    stack.pop()
                else:
                    entered.add(parent)
                    stack.append((parent, iter(self.tasks[parent].depends)))
        return ordered

    @cached_property
    def children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {task_id: [] for task_id in self.tasks}
        for task_id in self.tasks:
            for parent in self.parents[task_id]:
                children[parent].append(task_id)
        return children

    def needs(self, task_id: str) -> set[str]:
        """Returns the tasks that this one depends on, directly or not."""
        return _reach(self.parents, task_id)

    def leads_to(self, task_id: str) -> set[str]:
        """Returns the tasks that depend on this one, directly or not."""
        return _reach(self.children, task_id)

    def holds_up(self, task_id: str) -> list[str]:
        """Returns the unfinished tasks that wait on this one, directly or not."""
        later = self.leads_to(task_id)
        return [each for each in self.tasks if each in later and self.is_unfinished(each)]

    def is_unfinished(self, task_id: str) -> bool:
        return self.tasks[task_id].status not in MET and not self.tasks[task_id].cancelled

    @cached_property
    def holds_up_counts(self) -> dict[str, int]:
        """Returns `len(holds_up(id))` for every task, in one pass with integers as bit sets."""
        own = {
            each: self.is_unfinished(each) << index
            for index, each in enumerate(reversed(self.parents))
        }
        later: dict[str, int] = {}
        for task_id in own:
            later[task_id] = 0
            for child in self.children[task_id]:
                later[task_id] |= later[child] | own[child]
        return {task_id: bits.bit_count() for task_id, bits in later.items()}

    @cached_property
    def longest_unfinished_chain(self) -> list[str]:
        length: dict[str, int] = {}
        previous: dict[str, str | None] = {}
        for task_id in filter(self.is_unfinished, self.parents):
            unfinished_parents = (each for each in self.parents[task_id] if each in length)
            parent = max(unfinished_parents, key=length.__getitem__, default=None)
            previous[task_id] = parent
            length[task_id] = 1 if parent is None else length[parent] + 1
        chain = []
        link = max(length, key=length.__getitem__, default=None)
        while link is not None:
            chain.append(link)
            link = previous[link]
        return chain[::-1]

    @cached_property
    def problems(self) -> list[str]:
        found = [
            f"{task.id} depends on {need}, which is no task"
            for task in self.tasks.values()
            for need in task.depends
            if need not in self.tasks
        ]
        try:
            TopologicalSorter({task.id: task.depends for task in self.tasks.values()}).prepare()
        except CycleError as error:
            found.append(f"the tasks form a cycle: {abridged(error.args[1], ' → ')}")
        return found


def _reach(edges: Mapping[str, list[str]], start: str) -> set[str]:
    found: set[str] = set()
    frontier = {start}
    while frontier := {each for task_id in frontier for each in edges[task_id]} - found:
        found |= frontier
    return found
