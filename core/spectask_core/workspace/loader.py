"""Reading a workspace into items, whole or one part at a time. It writes nothing there."""

import os
import time
from collections.abc import Iterator
from typing import TypeVar

from spectask_core.errors import Damaged, Refusal
from spectask_core.storage.files import cause_of, signature
from spectask_core.storage.limits import MAX_SUBTASK_DEPTH
from spectask_core.tasks import layout
from spectask_core.tasks.model import CLOSED
from spectask_core.workflows import review
from spectask_core.workflows.layout import state_file
from spectask_core.workflows.model import WORKFLOW_STORE, NotAWorkflow
from spectask_core.workspace.cache import Memo, RunCache
from spectask_core.workspace.config import Config, load_config
from spectask_core.workspace.discovery import find_workflows
from spectask_core.workspace.items import RunItem, Task, Unreadable, WorkflowItem
from spectask_core.workspace.receipts import deliveries
from spectask_core.workspace.roots import CONFIG_FILE, holds_tasks
from spectask_core.workspace.snapshot import Snapshot, WorkspaceView

T = TypeVar("T")


def read_workspace(root: str, budget: float = float("inf")) -> WorkspaceView:
    loader = Loader(root)
    for _ in loader.load_all(budget):
        pass
    return loader.view()


def read_snapshot(roots: list[str]) -> Snapshot:
    return Snapshot(tuple(map(read_workspace, roots)), mode="read")


class Loader:
    """Each `load_` method says whether anything changed."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.container = f"{root}/{layout.TASKS_FOLDER}"
        self.config = Config()
        self.tasks: dict[str, Task] = {}
        self.workflows: dict[str, WorkflowItem | Unreadable] = {}
        self.faults: dict[str, Unreadable] = {}
        self.runs = RunCache(root)
        self.states = Memo(WORKFLOW_STORE)
        self.grace_period = 0.0  # how long a file may look half-written before it is reported
        self.damaged_since: dict[str, float] = {}
        self.doubtful: set[str] = set()
        self.shown: WorkspaceView | None = None

    def view(self) -> WorkspaceView:
        if self.shown is None:
            workflows, faults = dict(sorted(self.workflows.items())), tuple(self.faults.values())
            self.shown = WorkspaceView(self.root, self.config, self.tasks.copy(), workflows, faults)
        return self.shown

    def load_all(self, budget: float) -> Iterator[tuple[int, int]]:
        """Yields how many tasks are read, and of how many."""
        self.load_config()
        self.load_workflows(budget)
        names = self.task_names()
        for done, name in enumerate(names):
            self.load_task(name)
            yield done, len(names)
        self.runs.save(
            {run.file for top in self.tasks.values() for task in top.family() for run in task.runs}
        )

    def load_workflows(self, budget: float) -> None:
        for file in {*find_workflows(self.root, self.config, budget), *self.workflows}:
            self.load_workflow(file)

    def task_names(self) -> list[str]:
        """Those on disk, and those last seen."""
        try:
            names, fault = layout.task_names(self.container) if holds_tasks(self.root) else [], None
        except OSError as error:
            names, fault = (
                [],
                self.unreadable(
                    self.container, layout.TASKS_FOLDER, self.container, cause_of(error)
                ),
            )
        self.put(self.faults, self.container, fault)
        return [*names, *(self.tasks.keys() - names)]

    def load_config(self) -> bool:
        path, before = f"{self.root}/{CONFIG_FILE}", self.config
        try:
            self.config, fault = load_config(self.root), None
            self.damaged_since.pop(path, None)
        except Refusal as refusal:
            cause = refusal.cause
            fault = (
                None
                if self.is_in_doubt(path)
                else self.unreadable(path, "config.yaml", path, cause)
            )
        if self.config == before:
            self.config = before
            return self.put(self.faults, path, fault)
        self.put(self.faults, path, fault)
        self.shown = None
        return True

    def load_task(self, name: str) -> bool:
        return self.put(self.tasks, name, self.read_task(f"{self.container}/{name}", name, 0))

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

    def read_task(self, folder: str, target: str, depth: int) -> Task | None:
        runs: list[RunItem | Unreadable] = []
        try:
            files, inner = layout.run_files(folder), layout.subtask_folders(folder)
            if depth > MAX_SUBTASK_DEPTH:
                raise Damaged(f"is nested deeper than the limit of {MAX_SUBTASK_DEPTH} subtasks")
        except (Damaged, OSError) as error:
            files, inner, runs = [], [], [self.unreadable(folder, target, folder, cause_of(error))]
        runs += filter(
            None, (self.read_run(file, folder, target, file is files[-1]) for file in files)
        )
        read = (
            self.read_task(each, f"{target}/{os.path.basename(each)}", depth + 1) for each in inner
        )
        subtasks = tuple(filter(None, read))
        if not runs and not subtasks:
            return None
        at_rest, size, updated = True, int(bool(runs)), 0.0
        for run in runs:
            at_rest = (
                at_rest and isinstance(run, RunItem) and (run is not runs[-1] or is_at_rest(run))
            )
            updated = max(updated, run.mtime)
        for subtask in subtasks:
            at_rest, size, updated = (
                at_rest and subtask.at_rest,
                size + subtask.size,
                max(updated, subtask.updated),
            )
        return Task(folder, tuple(runs), subtasks, at_rest, size, updated)

    def read_run(
        self, file: str, folder: str, target: str, is_latest: bool
    ) -> RunItem | Unreadable | None:
        key, target = (folder, target) if is_latest else (file, f"{target}@{file.split('/')[-2]}")
        try:
            run, mtime = self.runs.load(file)
        except (Damaged, OSError) as error:
            if self.is_in_doubt(file):
                task = self.view().task_holding(file)
                return (
                    next((each for each in task.runs if each.file == file), None) if task else None
                )
            return (
                self.unreadable(key, target, file, cause_of(error))
                if os.path.lexists(file)
                else None
            )
        if self.damaged_since:
            self.damaged_since.pop(file, None)
        delivered = deliveries(self.root, file, run.events) if run.events else {}
        return RunItem(key, self.root, target, file, mtime, self.config, delivered, run, folder)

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
        documents = {path: signature(path)[0] / 1e9 for path in paths}
        changed = review.changed_gates(workflow, file, self.config.for_workflows(self.root))
        target, delivered = (
            workflow.name or os.path.basename(folder),
            deliveries(self.root, file, workflow.events),
        )
        return WorkflowItem(
            file,
            self.root,
            target,
            file,
            mtime,
            self.config,
            delivered,
            workflow,
            changed,
            documents,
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


def is_at_rest(item: RunItem) -> bool:
    return item.run.status in CLOSED or (item.run.status == "failed" and item.run.archived)
