"""The owner of a change: a run, a workflow, an execute task or a session."""

import os
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from fnmatch import fnmatchcase
from functools import cached_property

from msgspec import Struct

from spectask_core.code.records import id_of_record, target_of
from spectask_core.code.workers import WorkRef
from spectask_core.errors import Damaged, Refusal
from spectask_core.storage.checkpoints import (
    NO_RECORD,
    Checkpoint,
    Moment,
    Record,
    changing_checkpoints,
    read_checkpoints,
    require_checkpoints,
)
from spectask_core.storage.events import AUTOMATIC, Event, in_force
from spectask_core.storage.files import is_within
from spectask_core.storage.ledger import RecordId, file_name, ledger_in
from spectask_core.storage.repository import MAIN, WorkTree, same_place_in, work_tree_of
from spectask_core.tasks.layout import SUBTASKS, run_files, task_folder
from spectask_core.tasks.model import ENDED, Run, RunStatus
from spectask_core.tasks.store import RUN_STORE
from spectask_core.workflows.execute import lock_key
from spectask_core.workflows.model import GATES, MET, PHASES, ExecuteTask, TaskStatus, Workflow
from spectask_core.workflows.review import document_paths

_SETTLED = (*MET, TaskStatus.FAILED)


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
    def is_work(self) -> bool:
        return isinstance(self, WorkSubject)

    @property
    def part(self) -> str:
        """Returns its task id if it is an execute task, or else an empty string."""
        return ""

    @property
    def has_ended(self) -> bool:
        """Whether it has ended. Until then, any edit in its work tree may still be its own."""
        return False

    @property
    def started(self) -> float:
        """Returns when its own record says that it started, or 0."""
        return 0.0

    @property
    def stored_name(self) -> str:
        """Returns the path by which a file in the ledger names the record's status file."""
        return ""

    @cached_property
    def earlier_attempts(self) -> Sequence["Subject"]:
        """Returns the runs that left their code for this one, oldest first."""
        return []

    @cached_property
    def documents(self) -> set[str]:
        """Returns the paths that are reviewed elsewhere, and so are no part of its change."""
        return set()

    @property
    def file_names(self) -> list[str]:
        """Returns the ledger names of it and its earlier attempts, as in `MadeTree.work`."""
        return [file_name(each.id, each.part) for each in (*self.earlier_attempts, self)]

    def name_for(self, name: str) -> str:
        """Returns other work's name as shown here, without this record's own name as a prefix."""
        return name

    @property
    def _ledger_folder(self) -> str:
        return f"{ledger_in(self.home).folder}/{self.id}" if self.home else ""

    @cached_property
    def stored(self) -> Record:
        """Returns its checkpoints and approvals, read once. A copy of the subject rereads them."""
        return read_checkpoints(self._ledger_folder) if self.home else NO_RECORD

    def require_checkpoints(self) -> None:
        """Raises LedgerDamage if its checkpoints are damaged. `stored` reads those as empty."""
        require_checkpoints(self._ledger_folder)

    def changing_checkpoints(self) -> AbstractContextManager[Record]:
        """Returns a context that locks, yields and saves its checkpoints.

        Raises OSError or Refusal.
        """
        return changing_checkpoints(self._ledger_folder, self.stored_name)

    @cached_property
    def checkpoints(self) -> list[Checkpoint]:
        return [each for each in self.stored.checkpoints if self.part in ("", each.task_id)]

    @cached_property
    def _undone(self) -> set[str]:
        """Returns the uids of the decisions that were taken back."""
        valid = {each.uid for each in in_force(self.events)}
        return {each.uid for each in self.events} - valid

    def marks(self, *moments: Moment) -> list[Checkpoint]:
        """Returns its own checkpoints, not its tasks', of these moments or else of all."""
        return [
            each
            for each in self.checkpoints
            if each.moment in moments or not moments
            if each.task_id == self.part and each.decision not in self._undone
        ]

    def end(self) -> Checkpoint | None:
        """Returns the checkpoint at its end, or None if it has none or has restarted since.

        The restart matters because a new end is archived before its checkpoint is taken.
        """
        turns = self.marks(Moment.START, Moment.END) if self.has_ended else []
        return turns[-1] if turns and turns[-1].moment == Moment.END and turns[-1].patch else None

    def judgements(self) -> list[Checkpoint]:
        """Returns the checkpoints of the decisions for which a person reviewed the code."""
        others = {
            each.uid for each in self.events if each.subject in PHASES or each.actor == AUTOMATIC
        }
        return [each for each in self.marks(Moment.JUDGEMENT) if each.decision not in others]

    def place(self) -> Checkpoint | None:
        """Returns the checkpoint that says in which work tree, and on which branch, it is done."""
        own = [each for each in self.checkpoints if each.task_id == self.part]
        placed = [
            each
            for each in own
            if each.work_tree is not None and not (each.entry and each.entry.is_visit)
        ]
        # Skip turns in the main checkout: an agent starts there before it has its own tree.
        telling = [each for each in placed if each.moment != Moment.TURN or each.work_tree != MAIN]
        return telling[-1] if telling else next(iter(placed), None)

    def work_tree(self) -> WorkTree | None:
        """Returns the tree it is worked on in, or the record's own if that is unknown or gone."""
        place = self.place()
        return (
            self.home.sibling(place.work_tree or MAIN) if self.home and place else None
        ) or self.home

    def folder(self) -> str:
        """Returns the workspace's folder in its work tree, where commands run."""
        tree = self.work_tree()
        return same_place_in(tree, self.root) if tree else self.root

    def in_tree(self, path: str) -> str:
        """Returns the path relative to the top of a work tree.

        `path` may lie in any work tree, or be relative to the workspace.
        """
        whole = os.path.normpath(os.path.join(self.root, lock_key(path, self.root)))
        return os.path.relpath(whole, self.home.top if self.home else self.root)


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
    known_id: RecordId | None = None  # saves a lookup in the register

    @cached_property
    def home(self) -> WorkTree | None:
        return work_tree_of(self.file)

    @cached_property
    def id(self) -> RecordId:
        return self.known_id or id_of_record(self.file, self.record)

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
        return self.task.status in _SETTLED if self.task else self.record.ended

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
        return (self.task or self.record).is_handed_over

    @property
    def ref(self) -> WorkRef:
        name = target_of(self.file, self.record) + (f":{self.task_id}" if self.task_id else "")
        return WorkRef(self.id, self.task_id, name, self.stored_name)

    def name_for(self, name: str) -> str:
        return name.removeprefix(f"{target_of(self.file, self.record)}:")

    def lineage(self) -> list["WorkSubject"]:
        """Returns this work and its parent tasks, whose changes include a subtask's code."""
        container = os.path.dirname(task_folder(self.file)) if isinstance(self.record, Run) else ""
        if os.path.basename(container) == SUBTASKS:
            for file in run_files(os.path.dirname(container))[-1:]:
                with suppress(Damaged, OSError, Refusal):  # the person sees it in their inbox
                    return [self, *WorkSubject(self.root, file, RUN_STORE.load(file)[1]).lineage()]
        return [self]

    @property
    def started(self) -> float:
        if isinstance(self.record, Run):
            return next(
                (each.time for each in self.record.revisions if each.status_after == "running"), 0.0
            )
        if self.task and (self.task.started_at or self.task.status == TaskStatus.PENDING):
            return self.task.started_at
        return self.record.created  # also for a task that was handed over and never set running

    @cached_property
    def earlier_attempts(self) -> Sequence[Subject]:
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
    def documents(self) -> set[str]:
        paths = [self.file]
        if isinstance(self.record, Workflow):  # a gate's documents are reviewed at the gate
            gates = (gate for gate in GATES if gate in self.record.phases)
            paths += (
                path
                for gate in gates
                for path in document_paths(self.record, gate, self.file, self.root)
            )
        return {self.in_tree(path) for path in paths}

    def files_of(self, task: ExecuteTask, *, as_planned: bool) -> "PathSet":
        """Returns the files that the task declares and, unless `as_planned`, those it reports."""
        reported = () if as_planned else task.files_changed
        return PathSet([self.in_tree(path) for path in (*task.files_write, *reported)])


class PathSet:
    """Files, folders and patterns, as a task lists them."""

    def __init__(self, entries: list[str]) -> None:
        self.entries = entries

    def __contains__(self, path: str) -> bool:
        return any(
            each == "." or is_within(path, each) or ("*" in each and fnmatchcase(path, each))
            for each in self.entries
        )
