"""Moving the target branch, together with the work tree that has it checked out."""

from collections.abc import Mapping

from spectask_core.code.arrivals import note_arrivals
from spectask_core.code.branches import Branch, tip_of
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.diffs import printable_path
from spectask_core.code.parcel import read_again
from spectask_core.code.status import PATHS_AT_ONCE, changes_between
from spectask_core.code.versions import ABSENT, Version
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.landing.plan import Plan, require_no_operation
from spectask_core.storage.git import LONG_SECONDS, GitFailed, git, joined, words_in
from spectask_core.storage.repository import WorkTree
from spectask_core.wording import abridged

Changes = Mapping[str, tuple[Version, Version]]


def checkout_of(home: WorkTree, branch: Branch) -> WorkTree | None:
    return next((tree for tree in home.all_trees() if tree.branch() == branch.name), None)


def files_in_place(plan: Plan, result: str) -> dict[str, tuple[Version, Version]]:
    """Returns the files that the checkout has already, with their staged and their landed version.

    Raises Refusal if an edit of the person's is in the way.
    """
    assert plan.branch
    store = plan.parcel.store
    if (tree := checkout_of(plan.home, plan.branch)) is None:
        return {}
    changes = changes_between(store, plan.home, plan.branch.tip, result)
    snapshot = SnapshotCache().shot(store, tree).snapshot
    dirty = {path: each.on_disk for path, each in snapshot.files.items() if path in changes}
    dirty |= read_again(store, tree, dirty, copies=False)
    staged = staged_versions(tree, list(dirty))
    own = {path for part in plan.parcel.within([tree.id]).parts for path in part.pairs}
    steps = (each for each in plan.item.code.all_checkpoints if each.is_own)
    written = {(edit.path, edit.after.blob) for each in steps for edit in each.edits}
    in_place = {}
    in_the_way = []
    for path, on_disk in dirty.items():
        old, new = changes[path]
        in_index = staged.get(path, ABSENT)
        if on_disk.is_same(old) and in_index.is_same(old):
            continue
        is_known = (
            any(map(in_index.is_same, (old, new, on_disk))) or (path, in_index.blob) in written
        )
        if is_known and (path in own or on_disk.is_same(new)):
            in_place[path] = (in_index, new)
        else:
            in_the_way.append(printable_path(path))
    if in_the_way:
        message = (
            f"Your edits in {tree.top} are in the way: {abridged(in_the_way)}. "
            "Commit or stash them, and land again. Nothing has moved."
        )
        raise Refusal(ErrorCode.FILE_LOCKED, message)
    return in_place


def staged_versions(tree: WorkTree, paths: list[str]) -> dict[str, Version]:
    found = {}
    for start in range(0, len(paths), PATHS_AT_ONCE):
        listing = git(tree.top, "ls-files", "-s", "-z", "--", *paths[start : start + PATHS_AT_ONCE])
        for fields, path in (entry.split("\t", 1) for entry in words_in(listing)):
            found[path] = Version(*fields.split()[:2])
    return found


def stage(tree: WorkTree, versions: Mapping[str, Version], no_blob: str) -> None:
    entries = (
        f"{each if each.mode else f'0 {no_blob}'}\t{path}" for path, each in versions.items()
    )
    if versions:
        git(tree.top, "update-index", "-z", "--index-info", given=joined(entries), as_person=True)


def move_branch(plan: Plan, commit: str) -> None:
    """Moves it only from where it was when the plan was made. Raises GitFailed or Refusal."""
    branch = plan.branch
    assert branch is not None
    require_no_operation(plan.home, plan.parcel, branch)
    require_unmoved(plan.home, branch)
    if (tree := checkout_of(plan.home, branch)) is None:
        reason = ("-m", "spectask: land")
        git(plan.home.top, "update-ref", *reason, branch.ref, commit, branch.tip, as_person=True)
        return
    # A fast-forward leaves a file alone that is staged as it will be committed.
    in_place = files_in_place(plan, commit)
    require_unmoved(plan.home, branch)
    no_blob = "0" * len(commit)
    stage(tree, {path: new for path, (_, new) in in_place.items()}, no_blob)
    if in_place:
        note_arrivals(tree, {path: (new, new) for path, (_, new) in in_place.items()})
    settings = ("-c", f"branch.{branch.name}.mergeOptions=", "-c", "submodule.recurse=false")
    options = (
        "-q",
        "--ff-only",
        "--no-autostash",
        "--no-overwrite-ignore",
        "--no-verify-signatures",
    )
    try:
        git(tree.top, *settings, "merge", *options, commit, as_person=True, seconds=LONG_SECONDS)
    except GitFailed as failure:
        if tip_of(plan.home, branch.ref) != commit:
            stage(tree, {path: old for path, (old, _) in in_place.items()}, no_blob)
            raise Refusal(ErrorCode.IO_ERROR, f"{branch.name} has not moved. {failure}") from None


def require_unmoved(home: WorkTree, branch: Branch) -> None:
    if tip_of(home, branch.ref) != branch.tip:
        message = f"{branch.name} has moved meanwhile, so nothing has landed. Land again."
        raise Refusal(ErrorCode.STALE_VIEW, message)
