"""The checkpoints of one record, in the ledger. A ref keeps each tree from git's clean-up."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import StrEnum, auto

import msgspec
from msgspec import Struct

from spectask_core.storage.files import content_of, digest, list_folder, write_disposable
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.repository import WorkTree, work_tree_of
from spectask_core.tasks.layout import target_of
from spectask_core.tasks.model import Run
from spectask_core.workflows.model import Workflow

CHECKPOINTS = "checkpoints"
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


def name_of(tree: WorkTree, file: str, record: Run | Workflow) -> str:
    """The same for every copy of the record, and after a workflow's folder is moved."""
    if isinstance(record, Run):
        return digest(f"{target_of(file)} {record.run_id} {record.created}")
    return digest(str(record.created or tree.relative(file)))


def path_of(tree: WorkTree, name: str) -> str:
    return f"{ledger_in(tree).folder}/{CHECKPOINTS}/{name}.json"


def read_checkpoints(file: str, record: Run | Workflow) -> list[Checkpoint]:
    """Oldest first."""
    if tree := work_tree_of(file):
        with suppress(ValueError):
            data = content_of(path_of(tree, name_of(tree, file, record)))
            return msgspec.json.decode(data, type=Stored).checkpoints
    return []


def stored_since(tree: WorkTree, since: float) -> Iterator[tuple[str, Stored]]:
    """Each record that has taken a checkpoint since then, with its name."""
    folder = f"{ledger_in(tree).folder}/{CHECKPOINTS}"
    for entry in list_folder(folder):
        with suppress(OSError, ValueError):
            if entry.endswith(".json") and os.path.getmtime(f"{folder}/{entry}") >= since:
                stored = msgspec.json.decode(content_of(f"{folder}/{entry}"), type=Stored)
                yield entry.removesuffix(".json"), stored


def add_checkpoints(
    tree: WorkTree, file: str, record: Run | Workflow, new: Sequence[Checkpoint]
) -> None:
    from spectask_core.storage.git import git
    from spectask_core.storage.locking import locked

    name = name_of(tree, file, record)
    path = ledger_in(tree).path_to_write(f"{CHECKPOINTS}/{name}.json")
    is_first = not os.path.exists(path)
    with locked(path):
        known = read_checkpoints(file, record)
        trees = {each.tree for each in new}.difference(each.tree for each in known)
        if trees:
            updates = "".join(f"update {REFS}/{name}/{each} {each}\n" for each in trees)
            git(tree.top, "update-ref", "--stdin", given=updates.encode())
        relative = os.fsencode(tree.relative(file)).decode(errors="replace")
        write_disposable(path, msgspec.json.encode(Stored(relative, [*known, *new])))
    if is_first:
        prune(tree)


def prune(tree: WorkTree) -> None:
    from spectask_core.storage.git import git

    ledger = ledger_in(tree)
    folder = f"{ledger.folder}/{CHECKPOINTS}"
    names = [each.removesuffix(".json") for each in list_folder(folder) if each.endswith(".json")]
    old = [name for name in names if time.time() - os.path.getmtime(path_of(tree, name)) > KEPT_FOR]
    if old:
        places = (f"{REFS}/{name}" for name in old)
        deletions = git(tree.top, "for-each-ref", "--format=delete %(refname)", *places)
        git(tree.top, "update-ref", "--stdin", given=deletions)
        ledger.forget_old(CHECKPOINTS, KEPT_FOR)


def latest_sizes(file: str, record: Run | Workflow) -> dict[str, Size]:
    """By execute task; a run's is under ""."""
    return {each.task_id: each.size for each in read_checkpoints(file, record) if each.size}
