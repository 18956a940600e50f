"""The checkpoints of a run, a workflow or a session, in its folder in the ledger."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import msgspec
from msgspec import Struct

from spectask_core.code.moments import Moment
from spectask_core.code.versions import FileEdit, as_json
from spectask_core.errors import LedgerDamage
from spectask_core.faults import logged
from spectask_core.storage.files import list_folder, signature, write_disposable
from spectask_core.storage.ledger import WORK, RecordId, ledger_in, read_whole
from spectask_core.storage.repository import WorkTree
from spectask_core.wording import counted

CHECKPOINTS = "changes.json"  # in a record's folder
UNHOOKED = "unhooked"  # stands for an agent whose turns are not reported


class Size(Struct, frozen=True, omit_defaults=True):
    files: int = 0
    added: int = 0
    removed: int = 0
    named: int = 0  # files that are named beside the change, such as ignored ones
    is_told: bool = True

    @property
    def is_nothing(self) -> bool:
        return self == Size()

    def __str__(self) -> str:
        if not self.is_told:
            return "the change cannot be told"
        if not self.files:
            return f"{counted(self.named, 'file')} not shown" if self.named else "no change"
        words = f"{counted(self.files, 'file')}, +{self.added:,} −{self.removed:,}"
        return f"{words}, {self.named:,} not shown" if self.named else words


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    """A moment in one work tree, with the step that has led there from the last checkpoint."""

    moment: Moment
    work_tree: str  # its id
    time: float
    branch: str = ""
    task_id: str = ""
    subject: str = ""  # the criterion or the command
    decision: str = ""  # the uid of the person's decision
    session: str = ""  # the name of the agent's folder
    turn: str = ""  # which the session begins; see `sessions.turn_texts`
    is_visit: bool = False  # the session stands elsewhere, and only edits files here

    snapshot: str = ""  # empty if the tree was not looked at
    shot_at: float = 0.0
    head: str = ""  # these three are the snapshot's, which is not kept for as long
    hidden: tuple[str, ...] = ()
    nested: tuple[str, ...] = ()
    edits: tuple[FileEdit, ...] = ()
    is_own: bool = False  # if not, the edits only say what became of the work's files
    arrived: tuple[str, ...] = ()  # commits from elsewhere
    ignore_rules: tuple[str, ...] = ()  # that the step has added
    work: str = ""  # the task or workflow to which a session's step belongs
    doubt: str = ""  # why the step may hold too much, or too little
    has_failed: bool = False

    size: Size | None = None  # of the change so far
    owners: dict[str, str] | None = None  # at the end: the files of other tasks, and whose they are
    unseen: tuple[FileEdit, ...] = ()  # what had changed since the person read what they judge


class Stored(Struct, frozen=True):
    file: str = ""
    checkpoints: tuple[Checkpoint, ...] = ()


Lanes = dict[str, list[Checkpoint]]  # by the id of the work tree


def lanes_of(checkpoints: Sequence[Checkpoint]) -> Lanes:
    lanes: Lanes = {}
    for each in checkpoints:
        lanes.setdefault(each.work_tree, []).append(each)
    return lanes


def path_of(tree: WorkTree, record: RecordId) -> str:
    return f"{ledger_in(tree).folder}/{record}/{CHECKPOINTS}"


def read_stored(path: str) -> Stored:
    """Raises LedgerDamage."""
    return read_version(path, signature(path))


@lru_cache(maxsize=512)
def read_version(path: str, version: object) -> Stored:
    try:
        return msgspec.convert(read_whole(path) or {}, Stored)
    except msgspec.ValidationError:
        raise LedgerDamage(path) from None


def write_stored(path: str, stored: Stored) -> None:
    """The caller holds its lock."""
    write_disposable(path, as_json(stored))


def read_checkpoints(tree: WorkTree | None, record: RecordId) -> Sequence[Checkpoint]:
    """Returns them oldest first."""
    with logged("Reading checkpoints", LedgerDamage):
        return read_stored(path_of(tree, record)).checkpoints if tree else ()
    return ()


def stored_since(tree: WorkTree, since: float) -> Iterator[tuple[RecordId, Stored]]:
    """Yields each run and workflow that has taken a checkpoint since then."""
    for name in list_folder(f"{ledger_in(tree).folder}/{WORK}"):
        record = RecordId(f"{WORK}/{name}")
        if signature(path_of(tree, record))[0] / 1e9 >= max(since, 1):
            with logged("Reading checkpoints", LedgerDamage):
                yield record, read_stored(path_of(tree, record))


def latest_sizes(tree: WorkTree | None, record: RecordId) -> dict[str, Size]:
    """By execute task; a run's is under ""."""
    return {each.task_id: each.size for each in read_checkpoints(tree, record) if each.size}
