"""The commits that hold a piece of work's change."""

import math
import os
from functools import lru_cache
from typing import NamedTuple

from spectask_core.code.change import Change, whole_change
from spectask_core.code.history import History
from spectask_core.code.subject import WorkSubject
from spectask_core.faults import logged
from spectask_core.storage.checkpoints import Moment
from spectask_core.storage.git import GitFailed, git
from spectask_core.storage.repository import MAIN, WorkTree
from spectask_core.tasks.model import Run

_MOST_SEARCHED = 1_000
_A_DAY = 86_400


class Commit(NamedTuple):
    id: str
    time: float
    title: str
    versions: dict[str, str]  # by path, as `FileChange.version` has them


def commits_of(subject: WorkSubject, change: Change) -> list[Commit]:
    """Returns the commits that changed the work's files while it ran, oldest first.

    Commits that a merge, pull or rebase brought in are left out. Work is often committed after it
    ends, so a later commit counts if it is the first to hold a file as the work left it.
    """
    own = change.own_files
    if subject.home is None or change.history is None or not own:
        return []
    found = []
    with logged("Finding the commits", GitFailed):
        uncommitted = {(file.path, file.version) for file in own}
        # git keeps whole seconds, so a commit from just before the start can seem to be later.
        at_start = {(file.path, str(file.old)) for file in own}
        paths = {file.path for file in own}
        end = subject.end()
        arrived = _arrived_in(change.history, subject.started)
        for commit in _log_since(subject.home, _tips_of(subject, subject.home), subject.started):
            held = {each for each in commit.versions.items() if each[0] in paths} - at_start
            is_meanwhile = (
                commit.time <= (end.time if end else math.inf) and commit.id not in arrived
            )
            if held & uncommitted or (held and is_meanwhile):
                found.append(commit)
                uncommitted -= held
    return found


def _arrived_in(history: History, since: float) -> set[str]:
    """Returns the short ids of the commits that merges, pulls and rebases have brought in."""
    tips = history.arrived_commits()
    options = ("--ignore-missing", f"--since={int(since)} +0000")
    listed = git(history.home.top, "rev-list", *options, *tips, "--") if tips else b""
    return {name[:10] for name in listed.decode().split()}


def commit_lines(root: str, file: str, run: Run) -> list[str]:
    """Returns the id and title of each of the run's commits, for the archive."""
    subject = WorkSubject(root, file, run)
    return [f"{each.id} {each.title}" for each in commits_of(subject, whole_change(subject))]


def branches_of(subject: WorkSubject) -> list[str]:
    marks = (each for each in subject.checkpoints if each.moment != Moment.TURN and each.branch)
    by_task = {each.task_id: each.branch for each in marks}
    return list(dict.fromkeys(filter(None, by_task.values())))


def _tips_of(subject: WorkSubject, home: WorkTree) -> list[str]:
    """Returns the tips of the work's trees and branches, or HEAD if none is left.

    A deleted branch has usually been merged into the branch of the record's own tree.
    """
    tips = []
    for tree_id in {each.work_tree for each in subject.checkpoints if each.work_tree is not None}:
        if home.sibling(tree_id):
            tips.append(f"worktrees/{tree_id}/HEAD" if tree_id != MAIN else "main-worktree/HEAD")
    tips += [f"refs/heads/{branch}" for branch in branches_of(subject)]
    listing = ("rev-list", "--no-walk", "--ignore-missing")
    return (
        (git(home.top, *listing, *tips, "--") or git(home.top, *listing, "HEAD")).decode().split()
    )


def _log_since(home: WorkTree, tips: list[str], since: float) -> list[Commit]:
    """Returns the commits since that time, oldest first.

    The log is read from the start of that day, so a report's many tasks share one cached log.
    """
    day = int(since) // _A_DAY * _A_DAY
    return (
        [each for each in _log_of(home, tuple(tips), day) if each.time >= int(since)]
        if tips
        else []
    )


@lru_cache(maxsize=32)
def _log_of(home: WorkTree, tips: tuple[str, ...], since: int) -> list[Commit]:
    output = git(
        home.top,
        "log",
        *("-z", "--raw", "--no-abbrev", "--no-renames", "--no-merges", "--root"),
        *("--no-show-signature", "--ignore-missing", "--format=%H %ct %s", "--topo-order"),
        *("--reverse", f"--max-count={_MOST_SEARCHED}", f"--since={since} +0000"),
        *tips,
        "--",
    )
    commits: list[Commit] = []
    words = iter(os.fsdecode(output).split("\0"))
    for word in filter(None, words):
        if word.lstrip("\n").startswith(":"):
            _, mode, _, blob, _ = word.split()
            commits[-1].versions[next(words)] = f"{mode} {blob}" if int(mode) else "deleted"
        else:
            name, time, title = word.split(" ", 2)
            commits.append(Commit(name[:10], float(time), title, {}))
    return commits
