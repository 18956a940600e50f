"""The piece of work whose code is asked about, and whose files are whose."""

import math
import os
import re
from fnmatch import fnmatchcase
from functools import cached_property

from msgspec import Struct

from spectask_core.code.checkpoints import Checkpoint, Moment, end_among, read_checkpoints
from spectask_core.code.records import id_of_record
from spectask_core.storage.events import in_force
from spectask_core.storage.files import beside, is_within
from spectask_core.storage.ledger import RecordId
from spectask_core.storage.repository import WorkTree, same_place_in, work_tree_of
from spectask_core.tasks.model import ENDED, Run
from spectask_core.workflows.execute import lock_key
from spectask_core.workflows.model import GATES, MET, PHASES, ExecuteTask, TaskStatus, Workflow
from spectask_core.workflows.review import document_paths

SETTLED = (*MET, TaskStatus.FAILED)
LOCK_FILE = r"(^|/)(\.[^/]*\.(flock|turn|held)|\.(status\.yaml|(feature-)?state\.json)\.tmp)$"
OUR_FOLDERS = ("spec-task", "memory/task-history", "memory/task-lessons")


class Subject(Struct, frozen=True, dict=True):
    """A run, a whole workflow, or one of its execute tasks."""

    root: str
    file: str
    record: Run | Workflow
    task_id: str = ""

    @cached_property
    def home(self) -> WorkTree | None:
        return work_tree_of(self.file)

    @cached_property
    def id(self) -> RecordId:
        return id_of_record(self.file, self.record)

    @cached_property
    def all_checkpoints(self) -> list[Checkpoint]:
        return read_checkpoints(self.home, self.id)

    @property
    def checkpoints(self) -> list[Checkpoint]:
        return [each for each in self.all_checkpoints if self.task_id in ("", each.task_id)]

    @property
    def task(self) -> ExecuteTask | None:
        return self.record.tasks.get(self.task_id) if isinstance(self.record, Workflow) else None

    @property
    def has_ended(self) -> bool:
        """Until then, whatever changes in its work tree may still be its own."""
        if isinstance(self.record, Run):
            return self.record.status in ENDED
        return self.task.status in SETTLED if self.task else self.record.ended

    @property
    def started(self) -> float:
        """By the record itself. 0 if it has not."""
        if isinstance(self.record, Run):
            return next(
                (each.time for each in self.record.revisions if each.status_after == "running"), 0.0
            )
        if self.task and (self.task.started_at or self.task.status == TaskStatus.PENDING):
            return self.task.started_at
        return self.record.created  # also for a task that was handed over and never set running

    def last_start(self) -> Checkpoint | None:
        """It says in which work tree, and on which branch, the work is done."""
        own = (each for each in reversed(self.all_checkpoints) if each.task_id == self.task_id)
        return next((each for each in own if each.moment == Moment.START), None)

    def ended_at(self) -> float:
        """By its checkpoints. Infinite if it has not."""
        end = end_among(self.checkpoints)
        return end.time if end and self.has_ended else math.inf

    def judgements(self) -> list[Checkpoint]:
        """Without those that were undone, and those on a gate's documents."""
        events = self.record.events
        undone = {each.uid for each in events}.difference(each.uid for each in in_force(events))
        undone.update(each.uid for each in events if each.subject in PHASES)
        return [
            each
            for each in self.checkpoints
            if each.moment == Moment.JUDGEMENT
            and each.task_id == self.task_id
            and each.decision not in undone
        ]

    def work_tree(self) -> WorkTree | None:
        """The record's own, if no other is known or that has been removed."""
        start = self.last_start()
        return (self.home.sibling(start.work_tree) if self.home and start else None) or self.home

    def folder(self) -> str:
        """The workspace as it lies in that work tree. Commands run there."""
        tree = self.work_tree()
        return same_place_in(tree, self.root) if tree else self.root

    def in_tree(self, path: str) -> str:
        """From the top of a work tree, given a path in any of them or from the workspace."""
        whole = os.path.normpath(os.path.join(self.root, lock_key(path, self.root)))
        return os.path.relpath(whole, self.home.top if self.home else self.root)

    @cached_property
    def our_paths(self) -> list[str]:
        paths = [*OUR_FOLDERS, self.file]
        if isinstance(self.record, Workflow):  # a gate's documents are reviewed at the gate
            gates = (gate for gate in GATES if gate in self.record.phases)
            paths += (
                path
                for gate in gates
                for path in document_paths(self.record, gate, self.file, self.root)
            )
        return [self.in_tree(path) for path in paths]

    def is_ours(self, path: str) -> bool:
        """Whether it is one of spectask's files, and so no part of anybody's change."""
        if any(is_within(path, each) for each in self.our_paths) or re.search(LOCK_FILE, path):
            return True
        if self.home is None or not path.endswith("state.json"):
            return False
        return os.path.exists(beside(self.home.absolute(path), "flock"))  # another workflow's

    def files_of(self, task: ExecuteTask, *, as_planned: bool) -> "PathSet":
        reported = () if as_planned else task.files_changed
        return PathSet([self.in_tree(path) for path in (*task.files_write, *reported)])

    def neighbours(self) -> list[ExecuteTask]:
        """The workflow's other tasks that were at work in the same tree at the same time."""
        start = next((each for each in self.checkpoints if each.moment == Moment.START), None)
        if not (isinstance(self.record, Workflow) and self.task):
            return []
        since = start.time if start else self.task.started_at
        where = self.last_start()
        trees = {each.task_id: each.work_tree for each in self.all_checkpoints}
        ends = {
            each.task_id: each.time for each in self.all_checkpoints if each.moment == Moment.END
        }
        return [
            other
            for other in self.record.tasks.values()
            if other.id != self.task_id
            and other.started_at
            and (where is None or trees.get(other.id, where.work_tree) == where.work_tree)
            and not (other.status in SETTLED and ends.get(other.id, other.completed_at) < since)
        ]


class PathSet:
    """Files, folders and patterns, as a task lists them."""

    def __init__(self, entries: list[str]) -> None:
        self.entries = entries

    def __contains__(self, path: str) -> bool:
        return any(
            each == "." or is_within(path, each) or ("*" in each and fnmatchcase(path, each))
            for each in self.entries
        )
