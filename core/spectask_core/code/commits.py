"""The commits that hold a piece of work's change."""

import os
from typing import NamedTuple

from spectask_core.code.change import Change, whole_change
from spectask_core.code.checkpoints import Moment
from spectask_core.code.diffs import files_between
from spectask_core.code.subject import Subject
from spectask_core.faults import logged
from spectask_core.storage.git import GitFailed, git
from spectask_core.storage.repository import MAIN, WorkTree
from spectask_core.tasks.model import Run

MOST_SEARCHED = 1_000


class Commit(NamedTuple):
    id: str
    time: float
    title: str
    versions: dict[str, str]  # by path, as `FileChange.version` has them


def commits_of(subject: Subject, change: Change) -> list[Commit]:
    """Oldest first: those that changed its own files while it ran.

    Work is often committed after it has ended, so a later one counts if it is the first to hold
    a file as the work left it.
    """
    own = change.own_files
    if subject.home is None or not own:
        return []
    found = []
    with logged("Finding the commits", GitFailed):
        uncommitted = {(file.path, file.version) for file in own}
        # git keeps whole seconds, so a commit from just before the start can seem to be later.
        at_start = {
            (file.path, file.version)
            for base, tip in {(file.base, file.tip) for file in own}
            for file in files_between(change.folder, tip, base)
        }
        paths = {file.path for file in own}
        for commit in log_since(subject.home, tips_of(subject, subject.home), subject.started):
            held = {each for each in commit.versions.items() if each[0] in paths} - at_start
            if held & uncommitted or (held and commit.time <= subject.ended_at()):
                found.append(commit)
                uncommitted -= held
    return found


def commit_lines(root: str, file: str, run: Run) -> list[str]:
    """For the archive."""
    subject = Subject(root, file, run)
    return [f"{each.id} {each.title}" for each in commits_of(subject, whole_change(subject))]


def branches_of(subject: Subject) -> list[str]:
    starts = (each for each in subject.checkpoints if each.moment == Moment.START)
    by_task = {each.task_id: each.branch for each in starts}
    return list(dict.fromkeys(filter(None, by_task.values())))


def tips_of(subject: Subject, home: WorkTree) -> list[str]:
    """A branch that is gone has usually been merged into the record's own."""
    tips = []
    for tree_id in {each.work_tree for each in subject.checkpoints}:
        if home.sibling(tree_id):
            tips.append(f"worktrees/{tree_id}/HEAD" if tree_id != MAIN else "main-worktree/HEAD")
    tips += [f"refs/heads/{branch}" for branch in branches_of(subject)]
    return tips if git(home.top, "rev-list", "-1", "--ignore-missing", *tips, "--") else ["HEAD"]


def log_since(home: WorkTree, tips: list[str], since: float) -> list[Commit]:
    output = git(
        home.top,
        "log",
        *("-z", "--raw", "--no-abbrev", "--no-renames", "--no-merges", "--root"),
        *("--no-show-signature", "--ignore-missing", "--format=%H %ct %s", "--topo-order"),
        *("--reverse", f"--max-count={MOST_SEARCHED}", f"--since={int(since)} +0000"),
        *tips,
        "--",
    )
    commits: list[Commit] = []
    words = iter(os.fsdecode(output).split("\0"))
    for word in filter(None, words):
        if word.lstrip("\n").startswith(":"):
            _, mode, _, blob, _ = word.split()
            commits[-1].versions[next(words)] = f"{mode} {blob}"
        else:
            name, time, title = word.split(" ", 2)
            commits.append(Commit(name[:10], float(time), title, {}))
    return commits
