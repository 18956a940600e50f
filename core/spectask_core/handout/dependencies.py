"""Giving an execute task's new work tree the code of the tasks that it depends on."""

from spectask_core.code.bringing import bring_into
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.change import Story
from spectask_core.code.composing import Pair
from spectask_core.code.diffs import printable_path
from spectask_core.code.landed import commit_holding
from spectask_core.code.merging import Ground, Merged, ground_in, merged, versions_at
from spectask_core.code.parcel import Parcel, Part, parcel_of, read_again, with_contents
from spectask_core.code.status import versions_in
from spectask_core.code.versions import ABSENT
from spectask_core.items.execute_task import ExecuteTaskItem
from spectask_core.storage.repository import WorkTree
from spectask_core.supervision.actions.base import not_now
from spectask_core.supervision.checks import Progress
from spectask_core.wording import abridged


def bring_dependencies(item: ExecuteTaskItem, tree: WorkTree, progress: Progress) -> None:
    """Raises GitFailed, OSError or Refusal."""
    for task_id in ancestors_of(item):
        story = Story(item.owner.task_item(task_id).code, SnapshotCache())
        parcel = with_contents(parcel_of(story)[0], copies=True)
        snapshot = SnapshotCache().shot(parcel.store, tree).snapshot
        if not parcel.parts or commit_holding(parcel, snapshot.head):
            continue
        progress.say(f"Bringing in the code of {task_id}…")
        ground = ground_in(parcel, tree, snapshot, copies=True)
        if not (result := merged(parcel, ground)).is_clean:
            parcel = as_in_workflows_tree(item, task_id, parcel, result, ground)
            result = merged(parcel, ground)
        bring_into(parcel.store, tree, ground, result.tree)


def as_in_workflows_tree(
    item: ExecuteTaskItem, task_id: str, parcel: Parcel, result: Merged, ground: Ground
) -> Parcel:
    """A file that does not merge is taken whole from there, where all have come together."""
    paths = [*result.conflicts, *result.unfounded, *result.lacking]
    store = parcel.store
    if task_id in item.owner.assessment.stranded:
        names = abridged(map(printable_path, paths))
        raise not_now(
            f"The code of {task_id} does not fit into a new work tree ({names}). Land it first."
        )
    theirs = versions_in(store.home, SnapshotCache().shot(store, store.home).snapshot, paths)
    theirs |= read_again(store, store.home, theirs, copies=True)
    ours = versions_at(store, ground.tree, paths)
    whole = {path: Pair(ours.get(path, ABSENT), theirs.get(path, ABSENT)) for path in paths}
    parts = [
        part._replace(pairs={path: pair for path, pair in part.pairs.items() if path not in whole})
        for part in parcel.parts
    ]
    return parcel._replace(parts=(*parts, Part(store.home.id, whole, ground.commit, ground.commit)))


def ancestors_of(item: ExecuteTaskItem) -> list[str]:
    """Each comes after those that it depends on itself."""
    parents = item.owner.graph.parents
    needed = {item.task.id}
    for task_id in reversed(parents):
        if task_id in needed:
            needed.update(parents[task_id])
    return [each for each in parents if each in needed and each != item.task.id]
