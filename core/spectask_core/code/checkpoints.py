"""The checkpoints of one record, in the ledger. A ref keeps each tree from git's clean-up."""

import os
import time
from collections.abc import Iterator, Sequence
from enum import StrEnum, auto

import msgspec
from msgspec import Struct

from spectask_core.errors import LedgerDamage
from spectask_core.faults import logged
from spectask_core.storage.files import list_folder, remove, signature, write_disposable
from spectask_core.storage.git import git
from spectask_core.storage.ledger import WORK, RecordId, ledger_in, read_whole
from spectask_core.storage.locking import locked
from spectask_core.storage.repository import WorkTree

CHECKPOINTS = "checkpoints.json"  # in a record's folder
REFS = "refs/spectask"
KEPT_FOR = 90 * 86_400  # after a record's last checkpoint


class Moment(StrEnum):
    START = auto()
    WAIT = auto()  # a gate asks, or a person pauses
    HANDOVER = auto()  # the agent is done, as it sees it
    CLAIM = auto()
    CHECK = auto()
    JUDGEMENT = auto()
    COMMENT = auto()  # a message with comments on lines
    END = auto()


class Size(Struct, frozen=True):
    files: int
    added: int
    removed: int

    def __str__(self) -> str:
        if not self.files:
            return "no change"
        return (
            f"{self.files:,} file{'s' if self.files > 1 else ''}, +{self.added:,} −{self.removed:,}"
        )


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    moment: Moment
    tree: str
    work_tree: str  # its id
    branch: str
    time: float
    task_id: str = ""
    subject: str = ""  # the criterion or the command
    left_out: tuple[str, ...] = ()
    size: Size | None = None  # of the work's change so far
    decision: str = ""  # the uid of the judgement or the message


class Stored(Struct):
    file: str = ""
    checkpoints: list[Checkpoint] = []


def end_among(checkpoints: Sequence[Checkpoint]) -> Checkpoint | None:
    """None if the work has started again since: a new end is archived before its checkpoint."""
    turns = [each for each in checkpoints if each.moment in (Moment.START, Moment.END)]
    return turns[-1] if turns and turns[-1].moment == Moment.END else None


def path_of(tree: WorkTree, record: RecordId) -> str:
    return f"{ledger_in(tree).folder}/{record}/{CHECKPOINTS}"


def read_stored(path: str) -> Stored:
    """Raises LedgerDamage."""
    try:
        return msgspec.convert(read_whole(path) or {}, Stored)
    except msgspec.ValidationError:
        raise LedgerDamage(path) from None


def read_checkpoints(tree: WorkTree | None, record: RecordId) -> list[Checkpoint]:
    """Returns them oldest first."""
    with logged("Reading checkpoints", LedgerDamage):
        return read_stored(path_of(tree, record)).checkpoints if tree else []
    return []


def last_taken(tree: WorkTree) -> dict[RecordId, float]:
    """Returns when each record that has checkpoints took its last."""
    records = (
        RecordId(f"{WORK}/{name}") for name in list_folder(f"{ledger_in(tree).folder}/{WORK}")
    )
    times = {record: signature(path_of(tree, record))[0] / 1e9 for record in records}
    return {record: time for record, time in times.items() if time}


def stored_since(tree: WorkTree, since: float) -> Iterator[tuple[RecordId, Stored]]:
    """Yields each record that has taken a checkpoint since then."""
    for record, taken in last_taken(tree).items():
        if taken >= since:
            with logged("Reading checkpoints", LedgerDamage):
                yield record, read_stored(path_of(tree, record))


def add_checkpoints(tree: WorkTree, record: RecordId, file: str, new: Sequence[Checkpoint]) -> None:
    path = ledger_in(tree).path_to_write(f"{record}/{CHECKPOINTS}")
    with locked(path):
        known = read_stored(path).checkpoints
        relative = os.fsencode(tree.relative(file)).decode(errors="replace")
        write_disposable(path, msgspec.json.encode(Stored(relative, [*known, *new])))
        if trees := {each.tree for each in new}.difference(each.tree for each in known):
            updates = "".join(f"update {REFS}/{record}/{each} {each}\n" for each in trees)
            git(tree.top, "update-ref", "--stdin", given=updates.encode())
    if not known:
        prune(tree)


def prune(tree: WorkTree) -> None:
    old = [record for record, taken in last_taken(tree).items() if time.time() - taken > KEPT_FOR]
    if old:
        places = (f"{REFS}/{record}" for record in old)
        deletions = git(tree.top, "for-each-ref", "--format=delete %(refname)", *places)
        git(tree.top, "update-ref", "--stdin", given=deletions)
    for record in old:
        remove(path_of(tree, record))


def latest_sizes(tree: WorkTree | None, record: RecordId) -> dict[str, Size]:
    """By execute task; a run's is under ""."""
    return {each.task_id: each.size for each in read_checkpoints(tree, record) if each.size}
