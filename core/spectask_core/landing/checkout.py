"""Moves the target branch, and updates the work tree that has it checked out."""

import os
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import msgspec

from spectask_core.code.applying import is_blocked
from spectask_core.code.branches import Branch, tip_of
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.hashing import read_again, stats_of
from spectask_core.code.journal import writing_journal
from spectask_core.code.merging import tree_with
from spectask_core.code.patch import files_lacking, has_change, merged_version
from spectask_core.code.reflog import LANDING
from spectask_core.code.status import PATHS_AT_ONCE, Changes, changes_between
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import ABSENT, POINTER, Version, as_json, printable_path
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.landing.plan import Plan, require_no_operation
from spectask_core.storage.files import digest, remove, write_disposable
from spectask_core.storage.git import LONG_SECONDS, GitFailed, git, joined, words_in
from spectask_core.storage.ledger import read_json
from spectask_core.storage.repository import WorkTree, main_checkout
from spectask_core.wording import abridged

_KEPT = "spectask-update"  # in a checkout's git folder, while its files are being written
_UPDATE = "update.json"


class TargetMoved(Refusal):
    pass


class Update(NamedTuple):
    """The changes that a landing makes to a checkout's files and index."""

    written: Changes  # git writes these files
    staged: Changes  # these stay as they are on disk, and only their entries in the index change


def checkout_of(home: WorkTree, branch: Branch) -> WorkTree | None:
    return next((tree for tree in home.all_trees() if tree.branch() == branch.name), None)


def checkout_for(home: WorkTree, branch: Branch | None) -> WorkTree:
    """Returns the work tree in which the person would commit to the branch by hand."""
    return (checkout_of(home, branch) or main_checkout(home)) if branch else home


def plan_update(plan: Plan, tree: WorkTree, result: str, snapshots: SnapshotCache) -> Update:
    """Returns the update that takes the checkout to `result`.

    Raises Refusal if an edit of the person's is in the way.
    """
    assert plan.branch
    changes = changes_between(plan.store, plan.home, plan.branch.tip, result)
    dirty = {
        path: each.on_disk for path, each in snapshots.of(tree).files.items() if path in changes
    }
    dirty |= read_again(tree, dirty, copies=False)
    untracked = {file.path for file in plan.files if file.stays_on_disk} & changes.keys()
    in_index = _staged_versions(tree, [*dirty, *untracked])
    own = [file for file in plan.files if file.work_tree == tree.id and file.path in dirty]
    # A file in the work's current patch counts as its own, even if other work rewrote its lines.
    has_own = {file.path for file in own if file.path in plan.history.current_patch.by_path}
    has_own |= {file.path for file in own}.difference(files_lacking(plan.store, own, dirty))
    deleted = {path for path, (_, new) in changes.items() if not new.mode}
    update = Update({}, {})
    in_the_way = []
    for path, (old, new) in changes.items():
        on_disk, staged = dirty.get(path, old), in_index.get(path, old)
        if path in untracked:
            update.staged[path] = staged, ABSENT
        elif on_disk.is_same(old) and staged.is_same(old):
            update.written[path] = old, new
            if POINTER not in (old.mode, new.mode) and is_blocked(tree, path, changes, deleted):
                in_the_way.append(path)
        elif (path in has_own or on_disk.is_same(new)) and (
            entry := _entry(plan, path, (old, new), staged, on_disk)
        ):
            update.staged[path] = staged, entry
        else:
            in_the_way.append(path)
    if in_the_way:
        names = abridged(map(printable_path, in_the_way))
        message = (
            f"Your edits in {tree.top} are in the way: {names}. "
            "Commit or stash them, and land again. Nothing has moved."
        )
        raise Refusal(ErrorCode.FILE_LOCKED, message)
    return update


def _entry(
    plan: Plan, path: str, change: tuple[Version, Version], staged: Version, on_disk: Version
) -> Version | None:
    """Returns the new index entry: the landed file plus what the person has staged.

    Returns None if the two cannot be combined.
    """
    old, new = change
    if staged.is_same(old) or staged.is_same(new):
        return new
    if staged.is_same(on_disk):
        return staged
    both = merged_version(plan.store, old, new, staged)
    texts = plan.store.lines((on_disk, new, both))
    if not both.is_same(new) and has_change(texts, on_disk, new, both):
        return both
    return new if plan.history.has_written(path, staged) else None


def _staged_versions(tree: WorkTree, paths: list[str]) -> dict[str, Version]:
    found = dict.fromkeys(paths, ABSENT)
    for start in range(0, len(paths), PATHS_AT_ONCE):
        listing = git(tree.top, "ls-files", "-s", "-z", "--", *paths[start : start + PATHS_AT_ONCE])
        for fields, path in (entry.split("\t", 1) for entry in words_in(listing)):
            found[path] = Version(*fields.split()[:2])
    return found


def move_branch(plan: Plan, commit: str) -> None:
    """Moves the branch to the commit, and updates its checkout. Raises GitFailed or Refusal.

    It refuses if the branch has moved since the plan was made.
    """
    branch = plan.branch
    assert branch is not None
    require_no_operation(plan.home, plan.patch, branch)
    _require_unmoved(plan.home, branch)
    tree = checkout_of(plan.home, branch)
    run = partial(git, (tree or plan.home).top, as_person=True, seconds=LONG_SECONDS)
    move = partial(run, "update-ref", "-m", LANDING, branch.ref, commit, branch.tip)
    if tree is None:
        move()
        return
    with writing_journal(tree, snapshots := SnapshotCache()):  # no step may see half an update
        update = plan_update(plan, tree, commit, snapshots)
        _require_unmoved(plan.home, branch)
        _keep_files(tree, update)
        try:
            _stage(tree, {path: new for path, (_, new) in update.staged.items()})
            _write(plan, tree, update, commit)
            move()
        except GitFailed as failure:
            _put_back(tree, update, {*update.written, *update.staged})
            _require_unmoved(plan.home, branch)
            raise Refusal(ErrorCode.IO_ERROR, f"{branch.name} has not moved. {failure}") from None
        shutil.rmtree(f"{tree.git_dir}/{_KEPT}")


def _write(plan: Plan, tree: WorkTree, update: Update, commit: str) -> None:
    """Has git write the files as in a fast-forward, which leaves the person's other edits alone."""
    run = partial(git, tree.top, as_person=True, seconds=LONG_SECONDS)
    run("update-index", "-q", "--refresh", fine=(0, 1))
    if update.written:
        before = tree_with(
            plan.store, commit, {path: old for path, (old, _) in update.written.items()}
        )
        plan.store.export(before, commit)
        run("read-tree", "-m", "-u", "--no-recurse-submodules", before, commit)


def _stage(tree: WorkTree, versions: Mapping[str, Version]) -> None:
    if versions:
        store = ContentStore(tree)
        store.export_blobs(each.blob for each in versions.values() if each.has_lines)
        no_blob = "0" * len(store.add(b""))
        entries = (
            f"{each if each.mode else f'0 {no_blob}'}\t{path}" for path, each in versions.items()
        )
        git(tree.top, "update-index", "-z", "--index-info", given=joined(entries), as_person=True)


def _keep_files(tree: WorkTree, update: Update) -> None:
    """Saves the update, and hard links to the files that it overwrites, for a rollback.

    git stops half way if a filter fails or the disk is full.
    """
    write_disposable(f"{tree.git_dir}/{_KEPT}/{_UPDATE}", as_json(update))
    for path in update.written:
        with suppress(OSError):  # it is new, or the file system has no links
            os.link(
                tree.absolute(path), f"{tree.git_dir}/{_KEPT}/{digest(path)}", follow_symlinks=False
            )


def _put_back(tree: WorkTree, update: Update, paths: Collection[str]) -> None:
    """Rolls back what an update has done to these paths."""
    written = {path: old for path, (old, _) in update.written.items() if path in paths}
    for path in (
        each for each, old in written.items() if not old.mode and stats_of(tree.absolute(each))
    ):
        remove(tree.absolute(path))
        with suppress(OSError):  # the folder has other files
            os.removedirs(os.path.dirname(tree.absolute(path)))
    for path in written:
        if os.path.lexists(link := f"{tree.git_dir}/{_KEPT}/{digest(path)}"):
            os.makedirs(os.path.dirname(tree.absolute(path)), exist_ok=True)
            os.replace(link, tree.absolute(path))
    with suppress(GitFailed):  # the index is locked, and so has not changed
        _stage(
            tree, written | {path: old for path, (old, _) in update.staged.items() if path in paths}
        )
    shutil.rmtree(f"{tree.git_dir}/{_KEPT}")


def take_back_half_updates(home: WorkTree) -> None:
    """Rolls back the files of a landing that was killed before it moved the branch.

    Whatever the person has edited or committed since stays as it is. The caller holds the lock.
    """
    for tree in home.all_trees():
        if stored := read_json(f"{tree.git_dir}/{_KEPT}/{_UPDATE}"):
            update = msgspec.convert(stored, Update)
            now = SnapshotCache().of(tree).files
            files = {path: now[path] for path in now.keys() & update.written.keys()}
            on_disk = {path: each.on_disk for path, each in files.items()}
            on_disk |= read_again(tree, on_disk, copies=False)
            paths = [
                path
                for path, (old, new) in update.written.items()
                if path in files
                and files[path].committed.is_same(old)
                and on_disk[path].is_same(new)
            ]
            _put_back(tree, update, paths)


def _require_unmoved(home: WorkTree, branch: Branch) -> None:
    if tip_of(home, branch.ref) != branch.tip:
        message = f"{branch.name} has moved meanwhile, so nothing has landed. Land again."
        raise TargetMoved(ErrorCode.STALE_VIEW, message)
