"""Giving a new work tree the code that its work builds on.

These functions raise GitFailed, OSError or Refusal.
"""

from collections.abc import Sequence

from spectask_core.code.applying import apply_to_tree, note_bases
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.hashing import read_again
from spectask_core.code.history import History
from spectask_core.code.landed import commit_with_patch
from spectask_core.code.merging import MergeTarget, merged, target_in
from spectask_core.code.patch import FilePatch, save_patch, with_contents
from spectask_core.code.status import versions_at, versions_in
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import printable_path
from spectask_core.items.base import Work
from spectask_core.items.workflow import ExecuteTaskItem
from spectask_core.storage.repository import WorkTree
from spectask_core.supervision.actions.base import not_now
from spectask_core.supervision.checks import Progress
from spectask_core.wording import abridged


def copy_earlier_code(item: Work, tree: WorkTree, progress: Progress) -> list[str]:
    """Copies the work's unlanded edits from a removed work tree, and returns their paths."""
    files = (
        History(item.code, SnapshotCache()).current_patch.landing_files
        if item.code.checkpoints
        else []
    )
    if files := [
        each for each in files if each.work_tree == tree.id or not tree.sibling(each.work_tree)
    ]:
        progress.say("Bringing in its earlier code…")
        target = target_in(tree, SnapshotCache().of(tree), [each.path for each in files])
        apply_to_tree(tree, target, merged(ContentStore(tree), files, target).tree)
    return [each.path for each in files]


def copy_dependencies(item: ExecuteTaskItem, tree: WorkTree, progress: Progress) -> None:
    """Merges the code of the task's dependencies into the tree, unless its HEAD has that code."""
    store = ContentStore(tree)
    for task_id in _ancestors_of(item):
        history = History(item.owner.task_item(task_id).code, SnapshotCache())
        patch = with_contents(history.home, history.patch)
        files = patch.landing_files
        snapshot = SnapshotCache().of(tree)
        if not files or commit_with_patch(
            tree, save_patch(tree, patch), files[0].fork, snapshot.head
        ):
            continue
        progress.say(f"Bringing in the code of {task_id}…")
        paths = [each.path for each in files]
        target = target_in(tree, snapshot, paths)
        if troubled := (result := merged(store, files, target)).troubled:
            whole = _as_in_workflows_tree(item, task_id, history.home, sorted(troubled), target)
            result = merged(
                store, [*(each for each in files if each.path not in troubled), *whole], target
            )
        apply_to_tree(tree, target, result.tree)
        note_bases(tree, versions_at(store, result.tree, paths))


def _as_in_workflows_tree(
    item: ExecuteTaskItem, task_id: str, home: WorkTree, paths: Sequence[str], target: MergeTarget
) -> list[FilePatch]:
    """Returns patches that replace these files with their versions in the workflow's tree.

    This is for files that do not merge: that tree has the edits of all tasks together.
    """
    if task_id in item.owner.assessment.unlanded_tasks:
        names = abridged(map(printable_path, paths))
        raise not_now(
            f"The code of {task_id} does not fit into a new work tree ({names}). Land it first."
        )
    theirs = versions_in(home, SnapshotCache().of(home), paths)
    theirs |= read_again(home, theirs, copies=True)
    ours = versions_at(ContentStore(home), target.tree, paths)
    return [FilePatch(path, ours[path], theirs[path], ours[path]) for path in paths]


def _ancestors_of(item: ExecuteTaskItem) -> list[str]:
    """Returns the ids of the task's direct and indirect dependencies, in dependency order."""
    parents = item.owner.graph.parents
    needed = {item.task.id}
    for task_id in reversed(parents):
        if task_id in needed:
            needed.update(parents[task_id])
    return [each for each in parents if each in needed and each != item.task.id]
