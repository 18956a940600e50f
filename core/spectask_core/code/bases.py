"""Finding the base that a work tree's files are compared with: the fork, plus what has landed."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from spectask_core.code.branches import branch_named, is_ancestor, merge_base, remote_tips
from spectask_core.code.landed import branch_landed_on, landed_commit
from spectask_core.code.patch import FilePatch, has_change, load_patch, merged_version
from spectask_core.code.reflog import moves_since
from spectask_core.code.status import versions_at
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import Version
from spectask_core.storage.checkpoints import Approval
from spectask_core.storage.repository import WorkTree


def fork_of(tree: WorkTree, head: str, target: str, start: str = "") -> str:
    """Returns the merge base of `head` and the target branch, but no commit before `start`."""
    if head == start:
        return start
    store = ContentStore(tree)
    branch = branch_named(tree, target)
    if branch is None or branch.tip == head:
        return head if branch else start or head
    shared = merge_base(store, head, branch.tip, *remote_tips(tree, target))
    return start if start and (not shared or is_ancestor(store, shared, start)) else shared


def before_own_commits(tree: WorkTree, fork: str) -> str:
    """Returns the fork, moved back past this tree's own commits that were merged by hand."""
    moves = moves_since(tree, "", 0)
    arrived = {commit for move in moves for commit in move.arrivals}
    is_made = (move for move in moves if move.commit not in arrived and not move.left_branch)
    parents = {move.commit: move.parents[-1] for move in is_made if move.parents and move.message}
    while fork in parents:
        fork = parents[fork]
    return fork


def landed_files(
    tree: WorkTree, fork: str, settled: Iterable[Approval]
) -> Iterator[tuple[FilePatch, bool]]:
    """Yields each file that has landed since the fork, and whether it was reverted there since.

    Both `settled` and the result are ordered newest first.
    """
    store = ContentStore(tree)
    for approval in (each for each in settled if not each.is_empty):
        if not approval.task_id and is_ancestor(store, landed_commit(tree, approval), fork):
            break
        files = [
            each
            for each in load_patch(tree, approval.patch).landing_files
            if each.work_tree == tree.id
        ]
        branch = None if approval.task_id else branch_landed_on(tree, approval)
        reverted = reverted_paths(store, files, branch.tip) if branch else ()
        yield from ((file, file.path in reverted) for file in files)


def reverted_paths(store: ContentStore, files: Collection[FilePatch], tip: str) -> set[str]:
    """Returns the paths of the landed files whose change is reverted at `tip`."""
    now = versions_at(store, tip, [file.path for file in files])
    moved = [file for file in files if not now[file.path].is_same(file.new)]
    texts = store.lines(each for file in moved for each in (now[file.path], file.old, file.new))
    return {file.path for file in moved if has_change(texts, now[file.path], file.new, file.old)}


def with_landed(
    store: ContentStore,
    versions: Mapping[str, Version],
    fork: str,
    landed: Mapping[str, tuple[FilePatch, bool]],
) -> dict[str, Version]:
    """Returns the fork's versions with what has landed from the tree since."""
    found = dict(versions)
    for path in landed.keys() & versions.keys():
        file, is_reverted = landed[path]
        found[path] = file.old if is_reverted else file.new
        if file.fork != fork:
            then = versions_at(store, file.fork, [path])[path]
            found[path] = merged_version(store, then, found[path], versions[path])
    return found
