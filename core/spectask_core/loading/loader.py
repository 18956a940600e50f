"""Keeping a workspace's items current, whole or one part at a time. It changes no status file."""

import os
import time
from collections.abc import Iterator
from typing import TypeVar

from spectask_core.code.ours import CONFIG_FILE, holds_tasks
from spectask_core.errors import Refusal
from spectask_core.items.base import Item
from spectask_core.items.snapshot import WorkspaceView
from spectask_core.items.task_folders import Task
from spectask_core.items.unreadable import Unreadable
from spectask_core.items.workflow import WorkflowItem
from spectask_core.loading.cache import Memo, RunCache
from spectask_core.loading.half_written import HalfWrittenFiles
from spectask_core.loading.reader import Reader, unreadable
from spectask_core.project.census import Census
from spectask_core.project.config import Config
from spectask_core.project.discovery import find_workflows
from spectask_core.project.roots import find_root
from spectask_core.project.settings import load_config
from spectask_core.sessions.upgrade import upgrade
from spectask_core.storage.files import cause_of
from spectask_core.storage.repository import work_tree_of
from spectask_core.tasks import layout
from spectask_core.workflows.layout import STATE_FILES
from spectask_core.workflows.store import WORKFLOW_STORE

T = TypeVar("T")
_SAVE_INTERVAL = 2.0  # seconds; a long first reading may be cut short, as by a hook's time-out


def read_workspace(
    root: str, budget: float = float("inf"), census: Census | None = None
) -> WorkspaceView:
    """Reads the work that lives in the workspace, without copies from other work trees."""
    loader = Loader(root)
    for _ in loader.load_all(budget, census or Census(thorough=True)):
        pass
    return loader.view()


class Loader:
    """Loads one workspace's items. A `load_` method that returns a bool says if any changed."""

    def __init__(self, root: str, *, with_cache: bool = True) -> None:
        """Turn `with_cache` off to read a single task, since the cache holds every task."""
        upgrade(root)
        self.root = root
        self.container = f"{root}/{layout.TASKS_FOLDER}"
        self.tree = work_tree_of(root)
        self.branch = ""
        self.config = Config()
        self.config_is_broken = False
        self.copies: set[str] = set()  # the names of the tasks here that live in another work tree
        self.targets: dict[str, str] = {}  # where the name is not enough, by task name or file
        self.tasks: dict[str, Task] = {}
        self.workflows: dict[str, WorkflowItem | Unreadable] = {}
        self.others: dict[str, Item] = {}
        self.runs = RunCache(root)
        if with_cache:
            self.runs.restore()
        self.states = Memo(WORKFLOW_STORE)
        self.half_written = HalfWrittenFiles(self.view)
        self.shown: WorkspaceView | None = None

    def view(self) -> WorkspaceView:
        if self.shown is None:
            self.shown = WorkspaceView(
                self.root,
                self.config,
                self.tasks.copy(),
                dict(sorted(self.workflows.items())),
                tuple(self.others.values()),
                self.tree.id if self.tree else "",
                self.branch,
                self.config_is_broken,
            )
        return self.shown

    def load_all(self, budget: float, census: Census) -> Iterator[tuple[int, int]]:
        """Loads the whole workspace. After each task, yields its index and the number of tasks."""
        self.load_config()
        self.load_branch()
        self.load_workflows(budget, census)
        closed = self.runs.closed_tasks(self.container)
        names = sorted(self.task_names(), key=closed.__contains__)  # live work first
        saved_at = time.monotonic()
        for done, name in enumerate(names):
            self.load_task(name, census)
            yield done, len(names)
            if self.runs.parsed and time.monotonic() - saved_at > _SAVE_INTERVAL:
                self.runs.save()
                saved_at = time.monotonic()
        self.load_missing(census)
        self.runs.keep_only({run.file for task in self.tasks.values() for run in task.all_runs()})
        self.runs.save()

    def load_workflows(self, budget: float, census: Census) -> None:
        for file in {*find_workflows(self.root, self.config, budget), *self.workflows}:
            self.load_workflow(file, census)

    def load_missing(self, census: Census) -> None:
        """Loads the records that only the ledger still has.

        They come last, because they may merely have been moved.
        """
        for entry in census.missing_from(self.tree) if self.tree else ():
            unit = entry.tree.absolute(entry.unit)
            if os.path.dirname(unit) == self.container:
                self.load_task(os.path.basename(unit))
            elif os.path.basename(unit) in STATE_FILES and find_root(unit) == self.root:
                self.load_workflow(unit)

    def load_branch(self) -> None:
        branch = self.tree.branch() if self.tree else ""
        if branch != self.branch:
            self.branch = branch
            self.shown = None

    def set_targets(self, targets: dict[str, str]) -> None:
        changed = dict(targets.items() ^ self.targets.items())
        self.targets = targets
        for key in changed:
            if key in self.workflows:
                self.load_workflow(key)
            elif key in self.tasks:
                self.load_task(key)

    def task_names(self) -> list[str]:
        """Returns the names of the tasks on disk, and of those that were loaded before."""
        names = []
        fault = None
        try:
            if holds_tasks(self.root):
                names = layout.task_names(self.container)
        except OSError as error:
            folder = self.container
            fault = unreadable(self.root, folder, layout.TASKS_FOLDER, folder, cause_of(error))
        self.put(self.others, self.container, fault)
        return [*names, *(self.tasks.keys() - names)]

    def load_config(self) -> bool:
        path = f"{self.root}/{CONFIG_FILE}"
        config = self.config
        is_broken = False
        fault = None
        try:
            config = load_config(self.root)
            self.half_written.clear(path)
        except Refusal as refusal:
            is_broken = not self.half_written.is_in_doubt(path)
            if is_broken and refusal.path == path:  # an inherited one is shown where it lies
                fault = unreadable(self.root, path, "config.yaml", path, refusal.cause)
        has_changed = self.put(self.others, path, fault)
        if config == self.config and is_broken == self.config_is_broken:
            return has_changed
        self.config = config
        self.config_is_broken = is_broken
        self.shown = None
        return True

    def load_task(self, name: str, census: Census | None = None) -> bool:
        census = census or Census(thorough=True, whole=False)
        folder = f"{self.container}/{name}"
        if self.tree and not census.lives_in(self.tree, folder):
            if name in self.tasks and not census.thorough:  # a quick look is not enough to drop it
                return self.load_task(name)
            self.copies.add(name)
            return self.put(self.tasks, name, None)
        if name in self.copies and not census.thorough:
            return self.load_task(name)
        self.copies.discard(name)
        task = self.reader(census).task(folder, self.targets.get(name, name))
        return self.put(self.tasks, name, task)

    def load_workflow(self, file: str, census: Census | None = None) -> bool:
        census = census or Census(thorough=True, whole=False)
        if self.tree and not census.lives_in(self.tree, file, thorough=True):
            return self.put(self.workflows, file, None)
        item = self.reader(census).workflow(file, self.targets.get(file, ""))
        return self.put(self.workflows, file, item)

    def put(self, table: dict[str, T], key: str, value: T | None) -> bool:
        """Sets the table's entry, or removes it for None. Returns whether that changed it."""
        if table.get(key) == value:
            return False
        if value is None:
            del table[key]
        else:
            table[key] = value
        self.shown = None
        return True

    def reader(self, census: Census) -> Reader:
        return Reader(
            self.root, self.tree, self.config, self.runs, self.states, self.half_written, census
        )
