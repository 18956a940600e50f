"""Asking the repository whether approved work has landed, through spectask or by hand."""

import os
from collections.abc import Iterator, Sequence
from functools import lru_cache

from spectask_core.code.branches import Branch, branch_named, is_ancestor, is_on_branch, tip_of
from spectask_core.code.cache import cached, recall, remember
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.hashing import read_again
from spectask_core.code.patch import NESTED, PATCHES, Patch, files_lacking, load_patch
from spectask_core.code.status import versions_at, versions_in
from spectask_core.code.store import ContentStore
from spectask_core.errors import LedgerDamage
from spectask_core.faults import logged
from spectask_core.storage.checkpoints import Approval, Landing, Record
from spectask_core.storage.events import Event, in_force
from spectask_core.storage.files import signature
from spectask_core.storage.git import GitFailed, git
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.repository import WorkTree, main_checkout

_MOST_PATHS = 200  # on one command line


def approvals_in_force(
    record: Record, events: tuple[Event, ...], task_id: str
) -> Iterator[Approval]:
    """Yields the latest approval in force, then the chain of earlier ones that it follows."""
    valid = {"", *(each.uid for each in in_force(events) if each.is_decision)}
    wanted = None
    for each in reversed(record.approvals):
        if each.task_id == task_id and each.decision in valid and wanted in (None, each.time):
            yield each
            wanted = each.follows


def landing_of(home: WorkTree, approvals: Iterator[Approval]) -> Landing | None:
    """Returns the landing state of what `approvals_in_force` yields, or None if that is empty.

    If git fails, work that spectask did not land counts as waiting.
    """
    last = waiting = settled = None
    commit = ""
    for each in approvals:
        last = last or each
        if each.is_empty:
            settled = settled or each
        elif _has_joined(home, each) if each.task_id else (commit := landed_commit(home, each)):
            settled = settled or each
            break
        else:
            waiting, settled = each, None
    if last is None:
        return None
    return Landing(waiting or last, bool(waiting), "" if waiting else commit, settled)


def landed_commit(home: WorkTree, approval: Approval) -> str:
    """Returns our commit if the branch has it, or else the first later one with the patch."""
    if approval.merged_as:
        return approval.merged_as
    store = ContentStore(home)
    with logged("Asking whether work has landed", GitFailed, LedgerDamage, OSError):
        branch = branch_named(home, approval.target)
        if branch and is_on_branch(store, approval.commit, branch.tip, approval.tip):
            return approval.commit
        is_kept = os.path.isfile(f"{ledger_in(home).folder}/{PATCHES}/{approval.patch}")
        if is_kept and (branch or not approval.commit):
            # A branch that is gone has usually been merged into the main checkout's.
            tip = (
                branch.tip if branch else tip_of(home, f"refs/heads/{main_checkout(home).branch()}")
            )
            return commit_with_patch(home, approval.patch, approval.tip, tip)
    return approval.commit


def branch_landed_on(home: WorkTree, approval: Approval) -> Branch | None:
    """Returns the target branch, with the remote's merge as its tip if that is not pulled yet."""
    branch = branch_named(home, approval.target)
    merge = approval.merged_as
    if merge and not (branch and is_ancestor(ContentStore(home), merge, branch.tip)):
        return Branch(approval.target, merge)
    return branch


def commit_with_patch(home: WorkTree, patch_id: str, since: str, tip: str) -> str:
    """Returns the first commit from `since` to `tip` that has the patch, even if reverted later."""
    store = ContentStore(home)
    found = recall("has the patch", patch_id, since)
    if not tip or (isinstance(found, str) and is_on_branch(store, found, tip, "")):
        return tip and str(found)

    def search() -> str:
        patch = load_patch(home, patch_id)
        if files_stuck_in_nested(patch):
            return ""
        has_patch = (
            each for each in _candidates(home, patch, since, tip) if _has(store, each, patch)
        )
        return next(has_patch, "")

    if commit := cached(search, "first with the patch", patch_id, since, tip):
        remember(commit, "has the patch", patch_id, since)
    return commit


def _candidates(home: WorkTree, patch: Patch, since: str, tip: str) -> Iterator[str]:
    paths = [file.path for file in patch.landing_files][:_MOST_PATHS]

    def commits(*range_: str) -> list[str]:
        options = ("--first-parent", "--reverse", "--ignore-missing")
        return git(home.top, "rev-list", *options, *range_, "--", *paths).decode().split()

    if is_ancestor(ContentStore(home), since, tip):
        yield from commits("-1", since) or [since]
    if tip != since:
        yield from commits(tip, *([f"^{since}"] if since else []))
        yield tip


def _has(store: ContentStore, commit: str, patch: Patch) -> bool:
    def work_out() -> bool:
        files = patch.landing_files
        return not files_lacking(
            store, files, versions_at(store, commit, [each.path for each in files])
        )

    return cached(work_out, "has", commit, patch.id)


def files_stuck_in_nested(patch: Patch) -> list[str]:
    """Returns the files of nested repositories in which the work has committed nothing."""
    pointers = tuple(f"{file.path}/" for file in patch.landing_files)
    return [path for path in patch.paths_that_stay_out(NESTED) if not path.startswith(pointers)]


def _has_joined(home: WorkTree, approval: Approval) -> bool:
    """Whether an execute task's code is in its workflow's tree. An agent may have merged it."""
    if approval.has_joined:
        return True
    with logged("Looking for a task's code", GitFailed, LedgerDamage, OSError):
        patch = load_patch(home, approval.patch)
        on_disk = tuple(signature(home.absolute(file.path)) for file in patch.files)
        return _tree_has(home, approval.patch, approval.tip, on_disk)
    return False


@lru_cache(maxsize=256)
def _tree_has(tree: WorkTree, patch_id: str, since: str, version: Sequence[object]) -> bool:
    patch = load_patch(tree, patch_id)
    snapshot = SnapshotCache().of(tree)
    versions = versions_in(tree, snapshot, [file.path for file in patch.landing_files])
    versions |= read_again(tree, versions, copies=False)
    if files_stuck_in_nested(patch) or files_lacking(
        ContentStore(tree), patch.landing_files, versions
    ):
        return bool(commit_with_patch(tree, patch_id, since, snapshot.head))
    return True
