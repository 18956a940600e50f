"""The checkpoints and approvals of a run, a workflow or a session, in its folder in the ledger."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum, auto
from functools import lru_cache

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from spectask_core.errors import ErrorCode, LedgerDamage, Refusal
from spectask_core.storage.files import (
    PRIVATE,
    beside,
    make_private_folder,
    signature,
    write_disposable,
    write_durably,
)
from spectask_core.storage.flock import flocked
from spectask_core.storage.ledger import read_undamaged
from spectask_core.wording import counted

CHECKPOINTS = "checkpoints.json"
_LOCK_SECONDS = 30

Positions = dict[str, int]  # by the name of a journal, how long it was


class Moment(StrEnum):
    START = auto()
    TURN = auto()  # a session begins to work in a tree
    REST = auto()  # its turn ends
    WAIT = auto()  # a gate asks, or a person pauses
    HANDOVER = auto()  # the agent is done, as it sees it
    CLAIM = auto()
    CHECK = auto()
    LOOK = auto()  # a person has had the change printed
    JUDGEMENT = auto()
    COMMENT = auto()  # a message with comments on lines
    END = auto()
    CHANGED = auto()  # the person has changed the code, or it differs from what they approved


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


class Entry(Struct, frozen=True, omit_defaults=True):
    """The position in a work tree's journal at which the work started or resumed."""

    journal: str
    position: int
    head: str = ""
    turn: str = ""  # see `sessions.turn_texts`
    is_visit: bool = False  # the session runs elsewhere, and only edits files here
    # No journal saw the work begin, so all that differs from `head` counts as its own.
    is_late: bool = False


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    """A moment of the work. At a start it has an entry, and at any other the patch so far."""

    moment: Moment
    time: float
    task_id: str = ""
    subject: str = ""  # the criterion or the command
    decision: str = ""  # the uid of the person's decision
    work_tree: str | None = None  # the id of the one that it has entered, or last edited
    branch: str = ""
    entry: Entry | None = None
    patch: str = ""  # its id; empty if git has failed
    positions: Positions = {}
    size: Size | None = None


class Approval(Struct, frozen=True, omit_defaults=True):
    """A patch that may land. For an execute task, landing is a merge into its workflow's tree."""

    time: float
    patch: str
    size: Size
    task_id: str = ""
    decision: str = ""
    target: str = ""  # the branch
    tip: str = ""  # of that branch, at the time
    positions: Positions = {}
    follows: float = 0.0  # the time of the landed approval after which this patch begins
    is_empty: bool = False  # it has no file that git would commit
    was_read: bool = False  # the person has been shown its notices
    folder: str = ""  # of the work tree in which an execute task's code lies

    is_outdated: bool = False  # it needs a new approval
    commit: str = ""  # the commit that spectask made; git says whether the branch has it
    has_joined: bool = False
    pushed_to: str = ""  # the branch on the remote
    pull_request: str = ""  # the URL of the pull request with this patch
    merged_as: str = ""  # the commit by which that was merged; the person's branch may lack it


class Record(Struct, frozen=True, omit_defaults=True):
    file: str = ""  # tells a console which status file to read again
    checkpoints: list[Checkpoint] = []  # oldest first, as are the approvals
    approvals: list[Approval] = []

    def replace_approval(self, approval: Approval) -> None:
        """Replaces the approval with the same time and task, or appends it if there is none."""
        keys = [(each.time, each.task_id) for each in self.approvals]
        if (key := (approval.time, approval.task_id)) in keys:
            self.approvals[keys.index(key)] = approval
        else:
            self.approvals.append(approval)


NO_RECORD = Record()


def read_checkpoints(folder: str) -> Record:
    """Returns the folder's checkpoints and approvals.

    A damaged file reads as empty, because it is reported as an item of its own.
    """
    with suppress(LedgerDamage):
        return require_checkpoints(folder)
    return NO_RECORD


def require_checkpoints(folder: str) -> Record:
    """Returns the folder's checkpoints and approvals. Raises LedgerDamage if they are damaged."""
    version = signature(path := f"{folder}/{CHECKPOINTS}")
    return _parsed(path, version) if any(version) else NO_RECORD


@lru_cache(maxsize=512)
def _parsed(path: str, version: object) -> Record:
    try:
        return msgspec.convert(read_undamaged(path) or {}, Record)
    except msgspec.ValidationError:
        raise LedgerDamage(path) from None


@contextmanager
def changing_checkpoints(folder: str, file: str = "") -> Iterator[Record]:
    """Yields a copy under the file's lock, and then stores it. Raises OSError or Refusal."""
    path = f"{folder}/{CHECKPOINTS}"
    for each in (os.path.dirname(os.path.dirname(folder)), os.path.dirname(folder), folder):
        make_private_folder(each)
    with flocked(beside(path, "flock"), _LOCK_SECONDS) as is_taken:
        if not is_taken:
            raise Refusal(ErrorCode.LOCK_TIMEOUT, f"Another process has held {path} for too long.")
        before = require_checkpoints(folder)
        after = Record(file or before.file, [*before.checkpoints], [*before.approvals])
        yield after
        if replace(after, file=before.file) != before:
            data = json.dumps(msgspec.to_builtins(after), separators=(",", ":")).encode()
            if after.approvals == before.approvals:
                write_disposable(path, data)
            else:
                write_durably(path, data, mode=PRIVATE)


class Landing(Struct, frozen=True):
    """The landing state of a piece of work's approvals. It is computed, and never stored."""

    approval: Approval  # the oldest that waits to land, or else the last
    is_waiting: bool
    commit: str = ""  # the commit on the branch that has the patch
    settled: Approval | None = None  # the work's next patch begins after this one
