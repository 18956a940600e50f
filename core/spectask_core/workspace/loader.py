"""Reading a workspace into items, whole or one part at a time. It writes nothing there."""

import os
import time
from collections.abc import Iterator
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from spectask_core.assessment import Hold
from spectask_core.errors import Damaged, Refusal
from spectask_core.storage.files import cause_of, signature
from spectask_core.storage.limits import MAX_SUBTASK_DEPTH
from spectask_core.tasks import layout
from spectask_core.tasks.assess import assess_run
from spectask_core.tasks.family import NO_FAMILY, Family, Subtask, hold_for_subtasks
from spectask_core.tasks.model import Run
from spectask_core.workflows import review
from spectask_core.workflows.assess import assess_workflow_file
from spectask_core.workflows.layout import state_file
from spectask_core.workflows.store import WORKFLOW_STORE, NotAWorkflow
from spectask_core.workspace.cache import Memo, RunCache
from spectask_core.workspace.config import Config, load_config
from spectask_core.workspace.discovery import find_workflows
from spectask_core.workspace.items.base import Item
from spectask_core.workspace.items.run import RunItem
from spectask_core.workspace.items.unreadable import Unreadable
from spectask_core.workspace.items.workflow import WorkflowItem
from spectask_core.workspace.receipts import deliveries
from spectask_core.workspace.roots import CONFIG_FILE, holds_tasks
from spectask_core.workspace.snapshot import Snapshot, Task, WorkspaceView

T = TypeVar("T")


def read_workspace(root: str, budget: float = float("inf")) -> WorkspaceView:
    loader = Loader(root)
    for _ in loader.load_all(budget):
        pass
    return loader.view()


def read_snapshot(roots: list[str]) -> Snapshot:
    return Snapshot(tuple(map(read_workspace, roots)), mode="read")


class RunFile(NamedTuple):
    """A status file as it was read, before its family is known."""

    path: str
    mtime: float
    run: Run | None
    problem: str = ""


class Loader:
    """Each `load_` method says whether anything changed."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.container = f"{root}/{layout.TASKS_FOLDER}"
        self.config = Config()
        self.tasks: dict[str, Task] = {}
        self.workflows: dict[str, WorkflowItem | Unreadable] = {}
        self.others: dict[str, Item] = {}
        self.runs = RunCache(root)
        self.states = Memo(WORKFLOW_STORE)
        self.grace_period = 0.0  # how long a file may look half-written before it is reported
        self.damaged_since: dict[str, float] = {}
        self.doubtful: set[str] = set()
        self.shown: WorkspaceView | None = None

    def view(self) -> WorkspaceView:
        if self.shown is None:
            self.shown = WorkspaceView(
                self.root,
                self.config,
                self.tasks.copy(),
                dict(sorted(self.workflows.items())),
                tuple(self.others.values()),
            )
        return self.shown

    def load_all(self, budget: float) -> Iterator[tuple[int, int]]:
        """Yields how many tasks are read, and of how many."""
        self.load_config()
        self.load_workflows(budget)
        names = self.task_names()
        for done, name in enumerate(names):
            self.load_task(name)
            yield done, len(names)
        self.runs.save({run.file for task in self.tasks.values() for run in task.all_runs()})

    def load_workflows(self, budget: float) -> None:
        for file in {*find_workflows(self.root, self.config, budget), *self.workflows}:
            self.load_workflow(file)

    def task_names(self) -> list[str]:
        """Those on disk, and those last seen."""
        names = []
        fault = None
        try:
            if holds_tasks(self.root):
                names = layout.task_names(self.container)
        except OSError as error:
            folder = self.container
            fault = self.unreadable(folder, layout.TASKS_FOLDER, folder, cause_of(error))
        self.put(self.others, self.container, fault)
        return [*names, *(self.tasks.keys() - names)]

    def load_config(self) -> bool:
        path = f"{self.root}/{CONFIG_FILE}"
        config = self.config
        fault = None
        try:
            config = load_config(self.root)
            self.damaged_since.pop(path, None)
        except Refusal as refusal:
            if not self.is_in_doubt(path):
                fault = self.unreadable(path, "config.yaml", path, refusal.cause)
        has_changed = self.put(self.others, path, fault)
        if config == self.config:
            return has_changed
        self.config = config
        self.shown = None
        return True

    def load_task(self, name: str) -> bool:
        return self.put(self.tasks, name, self.read_task(f"{self.container}/{name}", name))

    def load_workflow(self, file: str) -> bool:
        return self.put(self.workflows, file, self.read_workflow(file))

    def put(self, table: dict[str, T], key: str, value: T | None) -> bool:
        if table.get(key) == value:
            return False
        if value is None:
            del table[key]
        else:
            table[key] = value
        self.shown = None
        return True

    def read_task(self, folder: str, target: str, inherited: Hold | None = None) -> Task | None:
        try:
            if target.count("/") > MAX_SUBTASK_DEPTH:
                raise Damaged(f"is nested deeper than the limit of {MAX_SUBTASK_DEPTH} subtasks")
            paths = layout.run_files(folder)
            subtask_folders = layout.subtask_folders(folder)
        except (Damaged, OSError) as error:
            fault = self.unreadable(folder, target, folder, cause_of(error))
            return Task(folder, (fault,), (), is_live=True, updated=fault.mtime)
        files = [file for file in map(self.read_run_file, paths) if file]
        subtasks: list[Task] = []
        if subtask_folders:
            hold = hold_for_subtasks(folder, files[-1].run if files else None, inherited)
            for each in subtask_folders:
                if subtask := self.read_task(each, f"{target}/{os.path.basename(each)}", hold):
                    subtasks.append(subtask)
        if not files and not subtasks:
            return None
        family = Family(inherited, latest_runs(subtasks)) if inherited or subtasks else NO_FAMILY
        runs = [self.run_item(file, files[-1], folder, target, family) for file in files]
        is_live = False
        updated = 0.0
        for run in runs:  # plain loops, because a start spends its time here
            is_live = is_live or run.is_live
            updated = max(updated, run.mtime)
        for subtask in subtasks:
            is_live = is_live or subtask.is_live
            updated = max(updated, subtask.updated)
        return Task(folder, tuple(runs), tuple(subtasks), is_live, updated)

    def read_run_file(self, path: str) -> RunFile | None:
        try:
            run, mtime = self.runs.load(path)
        except (Damaged, OSError) as error:
            if self.is_in_doubt(path):
                return self.last_good_run_file(path)
            return RunFile(path, 0.0, None, cause_of(error)) if os.path.lexists(path) else None
        if self.damaged_since:
            self.damaged_since.pop(path, None)
        return RunFile(path, mtime, run)

    def last_good_run_file(self, path: str) -> RunFile | None:
        task = self.view().task_holding(path)
        for item in task.runs if task else ():
            if item.file == path and isinstance(item, RunItem):
                return RunFile(path, item.mtime, item.run)
        return None

    def run_item(
        self, file: RunFile, latest: RunFile, folder: str, target: str, family: Family
    ) -> RunItem | Unreadable:
        key = folder
        if file is not latest:
            key = file.path
            target = f"{target}@{os.path.basename(os.path.dirname(file.path))}"
            family = replace(family, later_run=os.path.dirname(latest.path))
        if file.run is None:
            return self.unreadable(key, target, file.path, file.problem)
        delivered = deliveries(self.root, file.path, file.run.events)
        assessment = assess_run(file.run, family, self.config)
        return RunItem(
            key,
            self.root,
            target,
            file.path,
            file.mtime,
            self.config,
            delivered,
            folder,
            assessment,
        )

    def read_workflow(self, file: str) -> WorkflowItem | Unreadable | None:
        folder = os.path.dirname(file)
        if file != state_file(folder) or not os.path.lexists(file):
            return None
        try:
            workflow, mtime = self.states.load(file)
        except NotAWorkflow:
            return None
        except (Damaged, OSError) as error:
            if self.is_in_doubt(file):
                return self.workflows.get(file)
            return self.unreadable(file, os.path.basename(folder), file, cause_of(error))
        self.damaged_since.pop(file, None)
        paths = (
            path
            for phase in workflow.phases
            for path in review.document_paths(workflow, phase, file, self.root)
        )
        return WorkflowItem(
            key=file,
            root=self.root,
            target=workflow.name or os.path.basename(folder),
            file=file,
            mtime=mtime,
            config=self.config,
            delivered=deliveries(self.root, file, workflow.events),
            assessment=assess_workflow_file(file, workflow, self.config.for_workflows(self.root)),
            document_times={path: signature(path)[0] / 1e9 for path in paths},
        )

    def is_in_doubt(self, file: str) -> bool:
        """Other programs write in place, so what looks damaged may be half-written."""
        now = time.monotonic()
        if in_doubt := now - self.damaged_since.setdefault(file, now) < self.grace_period:
            self.doubtful.add(file)
        return in_doubt and not self.was_unreadable(file)

    def was_unreadable(self, file: str) -> bool:
        return any(each.file == file for each in self.view().problems())

    def unreadable(self, key: str, target: str, file: str, cause: str) -> Unreadable:
        return Unreadable(key, self.root, target, file, cause, signature(file)[0] / 1e9)


def latest_runs(subtasks: list[Task]) -> tuple[Subtask, ...]:
    latest = (task.runs[-1] for subtask in subtasks for task in subtask.family() if task.runs)
    return tuple(
        Subtask(each.file, each.run if isinstance(each, RunItem) else None) for each in latest
    )
