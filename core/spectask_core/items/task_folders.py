"""A task's folder in a snapshot. It is not an item: its latest run represents it."""

from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from spectask_core.items.run import RunItem
from spectask_core.items.unreadable import Unreadable
from spectask_core.tasks.model import ENDED


class Task(Struct, frozen=True, dict=True):
    folder: str
    subtasks: tuple["Task", ...]
    is_live: bool  # whether any run of it or its subtasks is live
    updated: float
    runs: tuple[RunItem | Unreadable, ...]  # oldest first; none if it only holds subtasks

    def family(self) -> Iterator["Task"]:
        """Yields this task and its subtasks at any depth."""
        yield self
        for subtask in self.subtasks:
            yield from subtask.family()

    @cached_property
    def live_runs(self) -> list[RunItem | Unreadable]:
        return [run for run in self.all_runs() if run.is_live]

    @cached_property
    def active_runs(self) -> list[RunItem]:
        runs = (run for run in self.live_runs if isinstance(run, RunItem))
        return [run for run in runs if run.status not in ENDED]

    def all_runs(self) -> list[RunItem | Unreadable]:
        """Returns its own runs and those of its subtasks."""
        return [run for task in self.family() for run in task.runs]
