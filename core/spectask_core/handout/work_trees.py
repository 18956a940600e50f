"""A new work tree and branch for one piece of work, made ready to work in."""

import os
import shutil
from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from spectask_core.code.branches import tip_of
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.journal import writing_journal
from spectask_core.code.made_trees import MadeTree, made_tree, note_made_tree
from spectask_core.code.shifts import note_entry
from spectask_core.code.snapshots import birth_of
from spectask_core.code.versions import ABSENT, GITS_OWN
from spectask_core.code.workers import Worker
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.faults import logged
from spectask_core.handout.local_files import copy_included
from spectask_core.handout.names import name_from, numbered
from spectask_core.items.base import Work
from spectask_core.project.settings import commands_in_force
from spectask_core.storage.git import LONG_SECONDS, GitFailed, git
from spectask_core.storage.ledger import file_name
from spectask_core.storage.repository import (
    WorkTree,
    main_checkout,
    work_tree_at,
    work_tree_of,
)
from spectask_core.supervision.checks import Progress, outcome_in_words
from spectask_core.wording import printable_command


class NewTree(Struct, frozen=True):
    top: str
    branch: str
    source: str  # the top of the tree from whose last commit it starts
    source_branch: str
    is_made: bool = False  # by an earlier try, whose set-up failed or whose agent never began
    start: str = "HEAD"  # the commit, in that tree


def plan_tree(root: str, item: Work) -> NewTree:
    """Returns the folder and branch for the work's tree, reusing one that was made for it.

    A new tree lies beside the main checkout, so that no search or commit there includes it.
    """
    source = work_tree_of(root)
    if source is None:
        raise Refusal(ErrorCode.INVALID_PARAMS, f"A work tree needs git, and {root} has none.")
    if tree := tree_made_for(source, item):
        return NewTree(tree.top, tree.branch(), source.top, source.branch(), is_made=True)
    try:
        taken = _taken_names(source)
        has_commit = git(source.top, "rev-list", "-1", "--ignore-missing", "HEAD", "--")
    except GitFailed as error:
        raise Refusal(ErrorCode.IO_ERROR, str(error)) from None
    if not has_commit:
        message = "A work tree starts from a commit, and there is none yet. Commit first."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    container = f"{main_checkout(source).top}.worktrees"
    name = next(
        each
        for each in numbered(name_from(item.target))
        if each.casefold() not in taken and not os.path.lexists(f"{container}/{each}")
    )
    return NewTree(f"{container}/{name}", name, source.top, source.branch())


def tree_made_for(source: WorkTree, item: Work) -> WorkTree | None:
    for tree in source.all_trees():
        made = made_tree(tree)
        if made and made.work in item.code.file_names:
            return tree
    return None


def _taken_names(source: WorkTree) -> set[str]:
    """Returns the case-folded names that a new branch must not have.

    A tag would hide the branch, a push would meet a remote's, and `a/b` rules `a` out.
    """
    refs = os.fsdecode(git(source.top, "for-each-ref", "--format=%(refname)")).splitlines()
    parts = [ref.casefold().split("/") for ref in refs]
    names = {each[2] for each in parts if len(each) > 2}
    return {"head", *names, *(each[3] for each in parts if each[1] == "remotes" and len(each) > 3)}


def _add_tree(source: WorkTree, top: str, branch: str) -> WorkTree:
    """Adds a work tree for the branch and checks it out. Raises GitFailed or OSError."""
    git(source.top, "worktree", "add", "--quiet", "--no-checkout", top, branch)
    tree = work_tree_at(top)
    assert tree is not None
    check_out(tree, "HEAD", source)
    return tree


def check_out(tree: WorkTree, files_of: str, source: WorkTree) -> None:
    """Checks out the files of `files_of` into an empty work tree. Raises GitFailed or OSError."""
    if os.path.isdir(
        keys := f"{source.common_dir}/git-crypt"
    ):  # git-crypt looks for its keys in the tree's own git folder
        os.symlink(keys, f"{tree.git_dir}/git-crypt")
    checkout = ("read-tree", "-u", "--reset", "--no-recurse-submodules", files_of)
    git(tree.top, *checkout, seconds=LONG_SECONDS)


def create_tree(new: NewTree, item: Work) -> WorkTree:
    """Creates the planned branch and work tree, or reuses those of an earlier try.

    Raises Refusal, and then leaves neither a new folder nor a new branch.
    """
    source = work_tree_at(new.source)
    if new.is_made and (tree := work_tree_at(new.top)):
        return tree if new.start == "HEAD" else _moved_on(tree, new.start)
    if source is None or os.path.lexists(new.top):
        raise Refusal(ErrorCode.STALE_VIEW, f"{new.top} is no longer free. Try again.")
    commit = ""
    try:
        os.makedirs(os.path.dirname(new.top), exist_ok=True)
        git(source.top, "branch", "--no-track", new.branch, new.start)
        commit = tip_of(source, f"refs/heads/{new.branch}")
        tree = _add_tree(source, new.top, new.branch)
        work = file_name(item.record_id, item.task_id)
        note_made_tree(tree, MadeTree(birth_of(tree), new.branch, new.source_branch, work, commit))
    except (GitFailed, OSError) as error:
        if commit:
            _discard_half_made(source, new, commit)
        raise Refusal(ErrorCode.IO_ERROR, f"The work tree was not made: {error}") from None
    return tree


def _moved_on(tree: WorkTree, commit: str) -> WorkTree:
    """Fast-forwards a tree in which no agent has begun, and marks it to be set up again."""
    made = made_tree(tree)
    if made and commit != tip_of(tree, f"refs/heads/{made.branch}"):
        git(tree.top, "merge", "-q", "--ff-only", commit, seconds=LONG_SECONDS)
        note_made_tree(tree, replace(made, start=commit, is_ready=False))
    return tree


def _discard_half_made(source: WorkTree, new: NewTree, commit: str) -> None:
    with logged("Removing a work tree that was not made", GitFailed, OSError):
        if tree := work_tree_at(new.top):
            for folder in (tree.top, tree.git_dir):
                shutil.rmtree(folder)
        git(source.top, "update-ref", "-d", f"refs/heads/{new.branch}", commit)


def prepare_tree(tree: WorkTree, source: WorkTree, root: str, progress: Progress) -> None:
    """Updates the submodules, copies the included files and runs the set-up commands.

    Every step can be run again. Raises GitFailed, OSError or Refusal.
    """
    submodules = (
        ["git submodule -q update --init --recursive"]
        if os.path.isfile(tree.absolute(".gitmodules"))
        else []
    )
    set_up(submodules, tree.top, progress)
    copy_included(source, tree)
    os.makedirs(folder := workspace_in(tree, root), exist_ok=True)
    set_up(commands_in_force(root).worktrees.setup, folder, progress)


def workspace_in(tree: WorkTree, root: str) -> str:
    """Returns the workspace's folder in another work tree, or in a clone."""
    home = work_tree_of(root)
    return tree.absolute(home.relative(root)) if home else root


def set_up(commands: Iterable[str], folder: str, progress: Progress) -> None:
    for command in commands:
        progress.stage = "setting up"
        result = progress.run(command, folder)
        progress.raise_if_stopped()
        if not result.passed:
            message = (
                f"The set-up of the work tree failed at `{printable_command(command)}` "
                f"({outcome_in_words(result.outcome)}). Mend that, and try again."
            )
            raise Refusal(ErrorCode.IO_ERROR, message)


def note_ready(tree: WorkTree, item: Work, own: Collection[str]) -> None:
    """Marks the tree as set up, so that every later edit in it counts as the work's.

    So do the files in `own`. Raises GitFailed, OSError or Refusal.
    """
    if made := made_tree(tree):
        snapshots = SnapshotCache(LONG_SECONDS)
        snapshot = snapshots.of(tree)
        files = {path: each.on_disk for path, each in snapshot.files.items() if path not in own}
        seeded = {path: each for path, each in files.items() if each.why_not_stored != GITS_OWN}
        seeded |= dict.fromkeys(snapshot.ignored_folders, ABSENT)
        with writing_journal(tree, snapshots) as journal:
            note_made_tree(tree, replace(made, is_ready=True, seeded=seeded))
        note_entry(item.code, tree, journal, Worker(position=journal.position, is_visit=True))
