"""What follows from the edges of the execute graph. Nothing here recurses, so long chains are safe."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

from spectask_core.workflows.model import BROKEN, MET, ExecuteTask


class Graph:
    def __init__(self, nodes: Mapping[str, ExecuteTask]) -> None:
        self.tasks = nodes

    def unmet(self, task_id: str) -> list[str]:
        return [each for each in self.tasks[task_id].depends if self.status(each) not in MET]

    def status(self, task_id: str) -> str:
        return self.tasks[task_id].status if task_id in self.tasks else "unknown"

    def with_status(self, status: str) -> list[str]:
        return [task.id for task in self.tasks.values() if task.status == status]

    def is_blocked_by_failure(self, task_id: str) -> bool:
        return any(self.status(each) in BROKEN for each in self.tasks[task_id].depends)

    def ready(self) -> list[str]:
        return [each for each in self.with_status("pending") if not self.unmet(each)]

    def blocked(self) -> list[str]:
        pending = self.with_status("pending")
        return [
            each
            for each in pending
            if any(self.status(need) not in BROKEN for need in self.unmet(each))
        ]

    def blocked_by_failure(self) -> list[str]:
        return list(filter(self.is_blocked_by_failure, self.with_status("pending")))

    def state(self, task_id: str) -> str:
        """The status, with pending told apart into ready, waiting and held_up (by a failure)."""
        task = self.tasks[task_id]
        if task.cancelled:
            return "cancelled"
        if task.status != "pending":
            return task.status
        return (
            "held_up"
            if self.is_blocked_by_failure(task_id)
            else "waiting"
            if self.unmet(task_id)
            else "ready"
        )

    @cached_property
    def parents(self) -> dict[str, list[str]]:
        """The edges that can be drawn, parents before children: none to an unknown task, none closing a cycle."""
        ordered: dict[str, list[str]] = {}
        entered = set()
        for start in self.tasks:
            stack = [] if start in entered else [(start, iter(self.tasks[start].depends))]
            entered.add(start)
            while stack:
                task_id, needs = stack[-1]
                need = next(
                    (each for each in needs if each in self.tasks and each not in entered), None
                )
                if need is None:
                    ordered[task_id] = [
                        each for each in self.tasks[task_id].depends if each in ordered
                    ]
                    stack.pop()
                else:
                    entered.add(need)
                    stack.append((need, iter(self.tasks[need].depends)))
        return ordered

    @cached_property
    def children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {task_id: [] for task_id in self.tasks}
        for task_id in self.tasks:
            for parent in self.parents[task_id]:
                children[parent].append(task_id)
        return children

    def needs(self, task_id: str) -> set[str]:
        return reach(self.parents, task_id)

    def leads_to(self, task_id: str) -> set[str]:
        return reach(self.children, task_id)

    def holds_up(self, task_id: str) -> list[str]:
        """The unfinished tasks that wait on this one, directly or not."""
        later = self.leads_to(task_id)
        return [each for each in self.tasks if each in later and self.is_unfinished(each)]

    def is_unfinished(self, task_id: str) -> bool:
        return self.tasks[task_id].status not in MET and not self.tasks[task_id].cancelled

    @cached_property
    def holds_up_counts(self) -> dict[str, int]:
        """`len(holds_up(id))` for every task in one pass, with an integer's bits as the set."""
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
            parent = max(
                (each for each in self.parents[task_id] if each in length),
                key=length.__getitem__,
                default=None,
            )
            previous[task_id], length[task_id] = parent, 1 if parent is None else length[parent] + 1
        chain, link = [], max(length, key=length.__getitem__, default=None)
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


def reach(edges: Mapping[str, list[str]], start: str) -> set[str]:
    found: set[str] = set()
    frontier = {start}
    while frontier := {each for task_id in frontier for each in edges[task_id]} - found:
        found |= frontier
    return found


def abridged(names: Iterable[str], separator: str = ", ", most: int = 20) -> str:
    names = list(names)
    return separator.join(
        names if len(names) <= most else [*names[: most - 1], f"… ({len(names)} in all)"]
    )
