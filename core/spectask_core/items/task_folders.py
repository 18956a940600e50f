"""A task's folder, as a snapshot has it. It is no item: its latest run stands for it."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar

import msgspec
from msgspec import Struct

from spectask_core.items.base import ItemKey
from spectask_core.items.run import RunItem
from spectask_core.items.unreadable import Unreadable
from spectask_core.project.config import Config
from spectask_core.sessions.receipts import Delivery
from spectask_core.storage.landings import Landing
from spectask_core.storage.ledger import RecordId
from spectask_core.tasks import layout
from spectask_core.tasks.assess import assess_run
from spectask_core.tasks.family import NO_FAMILY
from spectask_core.tasks.model import ENDED, Run


class Dormant(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """What the cache stores of a `DormantTask`."""

    stamp: int
    run_id: str
    record_id: RecordId
    mtime: float
    changed: float  # by the times in the record
    data: bytes


class Task(Struct, frozen=True, dict=True):
    folder: str
    subtasks: tuple["Task", ...]
    is_live: bool  # whether any run of it or its subtasks is
    updated: float

    is_dormant: ClassVar[bool] = False

    @property
    @abstractmethod
    def runs(self) -> tuple[RunItem | Unreadable, ...]:
        """Oldest first; none if it only holds subtasks."""

    def may_have_changed_since(self, time: float) -> bool:
        return True

    def family(self) -> Iterator["Task"]:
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
        """Its own and those of its subtasks."""
        return [run for task in self.family() for run in task.runs]


class LoadedTask(Task, frozen=True):
    runs: tuple[RunItem | Unreadable, ...]


class DormantTask(Task, frozen=True):
    """One closed run, with nothing left to deliver. Most tasks of an old project are such.

    It becomes an item only when somebody looks at it.
    """

    stored: Dormant
    root: str
    target: str
    config: Config

    is_dormant = True

    def may_have_changed_since(self, time: float) -> bool:
        """A checkout gives old work a new file time, which is no reason to wake it."""
        return self.stored.changed > time

    @cached_property
    def runs(self) -> tuple[RunItem]:
        run, delivered, landings = msgspec.msgpack.decode(
            self.stored.data, type=tuple[Run, dict[str, Delivery], dict[str, Landing]]
        )
        item = RunItem(
            key=ItemKey(self.folder),
            root=self.root,
            target=self.target,
            file=only_file(self.folder, self.stored.run_id),
            record_id=self.stored.record_id,
            mtime=self.updated,
            config=self.config,
            delivered=delivered,
            reversion=None,
            sizes={},
            landings=landings,
            task_dir=self.folder,
            assessment=assess_run(run, NO_FAMILY, self.config),
        )
        return (item,)


def only_file(task_dir: str, run_id: str) -> str:
    return f"{task_dir}/{layout.RUNS}/{run_id}/{layout.STATUS_FILE}"
