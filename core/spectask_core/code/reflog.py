"""Reading HEAD's reflog, to tell the work's own commits from those that it pulled in."""

import os
import re
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from spectask_core.storage.files import digest
from spectask_core.storage.git import git, words_in
from spectask_core.storage.repository import WorkTree

_MOST_MOVES = 2_000
_TAIL_BYTES = 8_192
LANDING = "spectask: land"  # the message of our own move
_START = re.compile(r"[^:]*\(start\)")
_ABORT = re.compile(r"[^:]*\(abort\)")
# HEAD went to a commit that existed before.
_ARRIVAL = re.compile(
    rf"{LANDING}|reset: |clone: |[^:]*\(start\)|(merge|pull)[^\n]*: Fast-forward$"
)


class Move(NamedTuple):
    """One entry of HEAD's reflog."""

    commit: str
    parents: tuple[str, ...]
    time: int
    message: str
    takes_back: str = ""  # for the abort of a rebase, the commit that it had brought in

    @property
    def mark(self) -> str:
        return digest(f"{self.commit} {self.time} {self.message}")

    @property
    def left_branch(self) -> str:
        """Returns the branch or the commit that a switch has left, or an empty string."""
        found = re.match(r"checkout: moving from (\S+)", self.message)
        return found[1] if found else ""

    @property
    def is_commit(self) -> bool:
        return self.message.startswith("commit") and len(self.parents) < 2

    @property
    def is_landing(self) -> bool:
        return self.message == LANDING

    @property
    def arrivals(self) -> tuple[str, ...]:
        """Returns the commits that it brought in from elsewhere."""
        return (self.commit,) if _ARRIVAL.match(self.message) else self.parents[1:]


def last_move_in(tree: WorkTree) -> str:
    """Returns the mark of the latest reflog entry. It reads the file, to avoid starting git."""
    with suppress(OSError, ValueError), open(f"{tree.git_dir}/logs/HEAD", "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _TAIL_BYTES))
        line = os.fsdecode(file.read()).rstrip("\n").rpartition("\n")[2]
        fields, _, message = line.partition("\t")
        _, commit, *_, time, _ = fields.split()
        return Move(commit, (), int(time), message).mark
    return ""


def moves_since(tree: WorkTree, mark: str, since: float) -> list[Move]:
    """Returns the reflog entries after `mark` and from the time `since` on, oldest first.

    The reflog has only whole seconds, so the mark is the more exact limit.
    """
    options = ("-g", "-z", f"-{_MOST_MOVES}", "--date=unix", "--no-show-signature")
    log = git(tree.top, "log", *options, "--format=%H %P%n%gd%n%gs", "HEAD", "--", fine=(0, 128))
    moves = []
    for entry in words_in(log):
        commits, selector, message = entry.split("\n", 2)
        commit, *parents = commits.split()
        moves.append(Move(commit, tuple(parents), int(selector.rpartition("{")[2][:-1]), message))
    recent = list(takewhile(lambda move: move.mark != mark and move.time >= int(since), moves))
    earlier_starts = (each.commit for each in moves[len(recent) :] if _START.match(each.message))
    return _without_aborted(recent[::-1], next(earlier_starts, ""))


def _without_aborted(moves: list[Move], earlier_start: str) -> list[Move]:
    """Returns the moves without the rebases that were started and aborted, which changed nothing.

    The abort of a rebase that began earlier, onto `earlier_start`, is marked as undoing that
    commit.
    """
    kept: list[Move] = []
    for move in moves:
        starts = [at for at, each in enumerate(kept) if _START.match(each.message)]
        if not _ABORT.match(move.message):
            kept.append(move)
        elif starts:
            del kept[starts[-1] :]
        else:
            kept.append(move._replace(takes_back=earlier_start))
    return kept
