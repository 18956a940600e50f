"""Whose change is asked about: a run, a workflow, an execute task or a session."""

import math
import os
import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from msgspec import Struct

from spectask_core.code.capture import OUR_FOLDERS
from spectask_core.code.checkpoints import Checkpoint, read_checkpoints
from spectask_core.code.moments import Moment
from spectask_core.code.records import id_of_record
from spectask_core.errors import Damaged, Refusal
from spectask_core.storage.events import AUTOMATIC, Event, in_force
from spectask_core.storage.files import beside, content_of, is_within
from spectask_core.storage.landings import Landing, change_landing, read_landings
from spectask_core.storage.ledger import RecordId, ledger_in
from spectask_core.storage.repository import MAIN, WorkTree, same_place_in, work_tree_of
from spectask_core.tasks.layout import run_files, task_folder
from spectask_core.tasks.model import ENDED, Run, RunStatus
from spectask_core.tasks.store import RUN_STORE
from spectask_core.workflows.execute import lock_key
from spectask_core.workflows.model import GATES, MET, PHASES, ExecuteTask, TaskStatus, Workflow
from spectask_core.workflows.review import document_paths

SETTLED = (*MET, TaskStatus.FAILED)
LOCK_FILE = r"(^|/)(\.[^/]*\.(flock|turn|held)|\.(status\.yaml|(feature-)?state\.json)\.tmp)$"


class Subject(Struct, frozen=True, dict=True):
    root: str

    @property
    @abstractmethod
    def home(self) -> WorkTree | None: ...

    @property
    @abstractmethod
    def id(self) -> RecordId: ...

    @property
    @abstractmethod
    def events(self) -> tuple[Event, ...]: ...

    @property
    def part(self) -> str:
        """Returns the id of the execute task that it is, if any."""
        return ""

    @property
    def has_ended(self) -> bool:
        """Until then, whatever changes in its work tree may still be its own."""
        return False

    @property
    def is_handed_over(self) -> bool:
        return False

    @property
    def started(self) -> float:
        """Returns when its own record says that it started, or 0."""
        return 0.0

    @property
    def landing(self) -> Landing:
        """It reads a file."""
        folder = f"{ledger_in(self.home).folder}/{self.id}" if self.home else ""
        return (read_landings(folder) if folder else {}).get(self.part, Landing())

    @property
    def stored_name(self) -> str:
        """Returns the path by which a file in the ledger names the record's status file."""
        return ""

    def change_landing(self, change: Callable[[Landing], Landing]) -> Landing:
        """Raises OSError."""
        assert self.home
        folder = f"{ledger_in(self.home).folder}/{self.id}"
        return change_landing(folder, self.stored_name, self.part, change)

    def earlier_attempts(self) -> list["Subject"]:
        """Returns the runs that left their code for this one, oldest first."""
        return []

    @cached_property
    def all_checkpoints(self) -> Sequence[Checkpoint]:
        return read_checkpoints(self.home, self.id)

    @cached_property
    def checkpoints(self) -> list[Checkpoint]:
        return [each for each in self.all_checkpoints if self.part in ("", each.task_id)]

    @cached_property
    def undone(self) -> set[str]:
        """Returns the uids of the decisions that were taken back."""
        standing = {each.uid for each in in_force(self.events)}
        return {each.uid for each in self.events} - standing

    def marks(
        self, *moments: Moment, among: Sequence[Checkpoint] | None = None
    ) -> list[Checkpoint]:
        """Returns its own checkpoints of these moments. A workflow's tasks have theirs."""
        return [
            each
            for each in (self.all_checkpoints if among is None else among)
            if each.moment in moments
            and each.task_id == self.part
            and each.decision not in self.undone
        ]

    def end_among(self, checkpoints: Sequence[Checkpoint] | None = None) -> Checkpoint | None:
        """None if it has started again since: a new end is archived before its checkpoint."""
        turns = self.marks(Moment.START, Moment.END, among=checkpoints) if self.has_ended else []
        is_end = turns and turns[-1].moment == Moment.END and not turns[-1].has_failed
        return turns[-1] if is_end else None

    def ended_at(self) -> float:
        """By its checkpoints. Infinite if it has not."""
        return end.time if (end := self.end_among()) else math.inf

    def judgements(self) -> list[Checkpoint]:
        """Returns those for which a person has read the code."""
        others = {
            each.uid for each in self.events if each.subject in PHASES or each.actor == AUTOMATIC
        }
        return [each for each in self.marks(Moment.JUDGEMENT) if each.decision not in others]

    def place(self) -> Checkpoint | None:
        """It says in which work tree, and on which branch, the work is done."""
        place = None
        for each in self.checkpoints:
            is_start = each.moment == Moment.START and each.task_id == self.part
            is_its = each.is_own and not each.task_id.removeprefix(self.part)
            has_edits = is_its and not all(self.is_ours(edit.path) for edit in each.edits)
            enters = each.moment == Moment.TURN and not each.is_visit and each.work_tree != MAIN
            is_here = place and place.work_tree == each.work_tree and each.snapshot and each.is_own
            if is_start or has_edits or is_here or (enters and each.task_id == self.part):
                place = each
        return place or next(iter(self.marks(Moment.TURN)), None)

    def work_tree(self) -> WorkTree | None:
        """The record's own, if no other is known or that has been removed."""
        place = self.place()
        return (self.home.sibling(place.work_tree) if self.home and place else None) or self.home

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
        return [self.in_tree(path) for path in OUR_FOLDERS]

    def is_ours(self, path: str) -> bool:
        """Whether it is one of spectask's files, and so no part of anybody's change."""
        if any(is_within(path, each) for each in self.our_paths) or re.search(LOCK_FILE, path):
            return True
        if self.home and path.endswith("/.gitignore"):  # one that only hides a workflow's file
            rules = content_of(self.home.absolute(path))
            return rules.startswith(b"# spectask:") and rules.endswith(b"\n/.gitignore\n")
        if self.home is None or not path.endswith("state.json"):
            return False
        return os.path.exists(beside(self.home.absolute(path), "flock"))  # another workflow's


class SessionSubject(Subject, frozen=True, dict=True):
    tree: WorkTree | None  # any of its repository's
    record_id: RecordId
    decisions: tuple[Event, ...] = ()

    @property
    def home(self) -> WorkTree | None:
        return self.tree

    @property
    def id(self) -> RecordId:
        return self.record_id

    @property
    def events(self) -> tuple[Event, ...]:
        return self.decisions


class WorkSubject(Subject, frozen=True, dict=True):
    """A run, a whole workflow, or one of its execute tasks."""

    file: str
    record: Run | Workflow
    task_id: str = ""

    @cached_property
    def home(self) -> WorkTree | None:
        return work_tree_of(self.file)

    @cached_property
    def id(self) -> RecordId:
        return id_of_record(self.file, self.record)

    @property
    def events(self) -> tuple[Event, ...]:
        return self.record.events

    @property
    def part(self) -> str:
        return self.task_id

    @property
    def stored_name(self) -> str:
        return self.home.relative(self.file) if self.home else ""

    @property
    def task(self) -> ExecuteTask | None:
        return self.record.tasks.get(self.task_id) if isinstance(self.record, Workflow) else None

    @property
    def has_ended(self) -> bool:
        if isinstance(self.record, Run):
            return self.record.status in ENDED
        return self.task.status in SETTLED if self.task else self.record.ended

    @property
    def is_completed(self) -> bool:
        if isinstance(self.record, Run):
            return self.record.status == RunStatus.COMPLETED
        return (
            self.task.status in MET
            if self.task
            else self.record.ended and not self.record.cancelled
        )

    @property
    def is_handed_over(self) -> bool:
        if isinstance(self.record, Run):
            return self.record.steps_finished or self.record.status == RunStatus.BLOCKED
        if self.task:
            return self.task.status in (TaskStatus.EXECUTED, TaskStatus.HUMAN_REVIEW)
        return bool(self.record.handed_over_at)

    @property
    def started(self) -> float:
        if isinstance(self.record, Run):
            return next(
                (each.time for each in self.record.revisions if each.status_after == "running"), 0.0
            )
        if self.task and (self.task.started_at or self.task.status == TaskStatus.PENDING):
            return self.task.started_at
        return self.record.created  # also for a task that was handed over and never set running

    def earlier_attempts(self) -> list[Subject]:
        files = run_files(task_folder(self.file)) if isinstance(self.record, Run) else []
        attempts: list[Subject] = []
        for file in reversed(files[: files.index(self.file)] if self.file in files else []):
            with suppress(Damaged, OSError, Refusal):  # the person sees it in their inbox
                run = RUN_STORE.load(file)[1]
                if run.status == RunStatus.COMPLETED:
                    break
                attempts.insert(0, WorkSubject(self.root, file, run))
        return attempts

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

    def files_of(self, task: ExecuteTask, *, as_planned: bool) -> "PathSet":
        reported = () if as_planned else task.files_changed
        return PathSet([self.in_tree(path) for path in (*task.files_write, *reported)])

    def neighbours(self) -> list[ExecuteTask]:
        """The workflow's other tasks that were at work in the same tree at the same time."""
        start = next((each for each in self.checkpoints if each.moment == Moment.START), None)
        if not (isinstance(self.record, Workflow) and self.task):
            return []
        since = start.time if start else self.task.started_at
        where = self.place()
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
