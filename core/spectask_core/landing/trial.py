"""A temporary repository with the merged code, in which hooks and checks can do no harm."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from spectask_core.code.store import ContentStore
from spectask_core.handout.work_trees import check_out
from spectask_core.storage.files import list_folder, remove, write_disposable
from spectask_core.storage.flock import flocked
from spectask_core.storage.git import git, words_in
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.repository import WorkTree, work_tree_at
from spectask_core.supervision.checks import Progress

_TRIALS = "trials"  # in the ledger: a lock for each, which is held while it is in use
# These describe the person's own folders, or are resolved already.
_NOT_COPIED = (
    "core.repositoryformatversion",
    "core.bare",
    "core.worktree",
    "core.sparsecheckout",
    "core.fsmonitor",
    "core.hookspath",  # a set-up would install its hooks there
    "extensions.",
    "include",
    "branch.",
)


class MergedCode(NamedTuple):
    """The git tree that would land, with its branch and parent commit."""

    checkout: WorkTree  # whose settings and hooks count
    root: str  # of the workspace
    branch: str
    parent: str  # empty before a branch's first commit
    tree: str
    second_parent: str = ""


@contextmanager
def trial_of(code: MergedCode, progress: Progress) -> Iterator[WorkTree]:
    """Yields a temporary repository with the code staged on top of its parent.

    Raises GitFailed or OSError.
    """
    progress.say("Checking the merged code out…")
    ContentStore(code.checkout).export(code.tree, code.parent)
    remove_dead_trials(code.checkout)
    name = os.urandom(8).hex()
    lock_file = ledger_in(code.checkout).path_to_write(f"{_TRIALS}/{name}.flock")
    with flocked(lock_file, 1):
        os.mkdir(top := _folder_of(name), 0o700)
        try:
            trial = _borrow_repository(code, top)
            _copy_settings(code.checkout, trial)
            check_out(trial, code.tree, code.checkout)
            yield trial
        finally:
            shutil.rmtree(top, ignore_errors=True)
            remove(lock_file)


def _folder_of(name: str) -> str:
    return f"{os.path.realpath(tempfile.gettempdir())}/spectask-landing-{name}"


def remove_dead_trials(home: WorkTree) -> None:
    """Removes the trials that killed landings have left behind."""
    for name in list_folder(folder := f"{ledger_in(home).folder}/{_TRIALS}"):
        with flocked(f"{folder}/{name}", 0) as is_dead:
            if is_dead:
                shutil.rmtree(_folder_of(name.removesuffix(".flock")), ignore_errors=True)
                remove(f"{folder}/{name}")


def _borrow_repository(code: MergedCode, top: str) -> WorkTree:
    """Creates a repository at `top` that shares the checkout's objects and copies its refs.

    Unlike `clone --shared`, it has no remote that leads back, and works for a shallow source too.
    """
    source = code.checkout
    hashing = "sha1" if len(code.tree) == 40 else "sha256"
    formats = {"GIT_DEFAULT_HASH": hashing, "GIT_DEFAULT_REF_FORMAT": "files"}
    git(top, "init", "-q", "--template=", "-b", code.branch or "trial", variables=formats)
    trial = work_tree_at(top)
    assert trial is not None
    objects = os.fsencode(f"{source.common_dir}/objects\n")
    write_disposable(f"{trial.git_dir}/objects/info/alternates", objects)
    kinds = ("refs/heads", "refs/tags", "refs/remotes")
    refs = git(source.top, "for-each-ref", "--format=%(objectname) %(refname)", *kinds)
    write_disposable(f"{trial.git_dir}/packed-refs", refs)
    for name in ("info", "hooks"):
        os.mkdir(f"{trial.git_dir}/{name}")
    for name in ("shallow", "info/exclude", "info/attributes"):
        with suppress(FileNotFoundError):
            shutil.copy(f"{source.common_dir}/{name}", f"{trial.git_dir}/{name}")
    if code.parent:
        git(top, "update-ref", "HEAD", code.parent)
    return trial


def _copy_settings(source: WorkTree, trial: WorkTree) -> None:
    """Copies git's config to the trial, as resolved in the checkout, where `includeIf` applies."""
    theirs, own = (
        words_in(git(each.top, "config", "--list", "-z", as_person=True))
        for each in (source, trial)
    )
    # Skip the system and global settings, which the trial has already.
    shared = len(list(takewhile(bool, map(eq, theirs, own))))
    for entry in (f"lfs.storage\n{source.common_dir}/lfs", *theirs[shared:]):
        key, has_value, value = entry.partition("\n")
        if not key.startswith(_NOT_COPIED):
            git(trial.top, "config", "--add", "--", key, value if has_value else "true")
