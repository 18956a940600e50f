"""Predicts which changes would conflict, with each other or with their branch."""

import re
import time
from collections.abc import Callable
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from spectask_core.code.branches import Branch, branch_named
from spectask_core.code.cache import recall, remember
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.history import History
from spectask_core.code.merging import Merged, MergeTarget, merged, target_at
from spectask_core.code.patch import Patch, load_patch
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import printable_path
from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Author
from spectask_core.items.record import RecordItem
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import ExecuteTaskItem
from spectask_core.sessions.activity import AgentState
from spectask_core.sessions.notices import set_notices
from spectask_core.storage.git import GitFailed
from spectask_core.storage.repository import WorkTree, work_tree_of
from spectask_core.supervision.waking import agents_for
from spectask_core.wording import abridged
from spectask_core.workflows.model import STARTED

_LOOK_EVERY = 60  # seconds; no hook reports the person's edits, nor those of some agents

Conflicts = dict[str, dict[str, tuple[str, ...]]]  # by item: by the other's name, the files
Merges = dict[tuple[str, ...], tuple[str, ...]]  # by a tip and the ids of patches, the conflicts


class Contender(NamedTuple):
    """A change, and the branch on which it would land now."""

    item: Author
    home: WorkTree
    patch: Patch
    branch: Branch


class ConflictPredictor:
    """Predicts conflicts, and caches patches and merges so that git runs only for what changed."""

    def __init__(self, pause: Callable[[], None] = lambda: None) -> None:
        self.pause = pause  # is called between two runs of git
        self.patches: dict[str, tuple[object, Patch]] = {}
        self.merges: Merges = {}

    def conflicts(self, snapshot: Snapshot, snapshots: SnapshotCache | None = None) -> Conflicts:
        """Returns the predicted conflicts, and leaves a notice for each agent not yet told."""
        snapshots = snapshots or SnapshotCache()
        contenders: list[Contender] = []
        items = _with_changes(snapshot)
        for item in items:
            with logged("Foreseeing conflicts", GitFailed, OSError, Refusal):
                contenders += filter(None, [self.contender(snapshot, item, snapshots)])
        self.patches = {
            item.key: self.patches[item.key] for item in items if item.key in self.patches
        }
        known, self.merges = self.merges, {}
        found: Conflicts = {}
        for each in contenders:
            with logged("Foreseeing conflicts", GitFailed):
                if paths := self.with_branch(each, known):
                    found[each.item.key] = {each.branch.name: paths}
        for one, other in combinations(contenders, 2):
            with logged("Foreseeing conflicts", GitFailed):
                if paths := self.between(one, other, known):
                    found.setdefault(one.item.key, {})[other.item.target] = paths
                    found.setdefault(other.item.key, {})[one.item.target] = paths
        with logged("Telling agents of conflicts", OSError):
            _tell_agents(snapshot, found)
        return found

    def contender(
        self, snapshot: Snapshot, item: Author, snapshots: SnapshotCache
    ) -> Contender | None:
        version = version_of(snapshot, item)
        if item.key not in self.patches or self.patches[item.key][0] != version:
            self.patches[item.key] = version, _patch_now(item, snapshots)
            self.pause()
        patch = self.patches[item.key][1]
        home = work_tree_of(item.root)
        branch = branch_named(home, patch.target) if home and patch.landing_files else None
        return Contender(item, home, patch, branch) if home and branch else None

    def with_branch(self, one: Contender, known: Merges) -> tuple[str, ...]:
        """Returns the files in which the change conflicts with its branch.

        A change in the branch's own checkout has none, because it is made on top of the branch.
        """
        trees = filter(None, map(one.home.sibling, one.patch.trees))
        if any(tree.branch() == one.branch.name for tree in trees):
            return ()
        return self.merged([one], known)

    def between(self, one: Contender, other: Contender, known: Merges) -> tuple[str, ...]:
        """Returns the files in which the two changes conflict.

        Changes in one work tree have none, because they were made on top of each other.
        """
        if one.branch != other.branch or one.patch.trees & other.patch.trees:
            return ()
        return (
            self.merged([one, other], known)
            if _overlap({*one.patch.by_path}, {*other.patch.by_path})
            else ()
        )

    def merged(self, contenders: list[Contender], known: Merges) -> tuple[str, ...]:
        """Returns the files in which the last would conflict, if the one before it landed first."""
        key = (contenders[0].branch.tip, *(each.patch.id for each in contenders))
        paths = known[key] if key in known else recall("conflicts", *key)
        if not isinstance(paths, list | tuple):
            remember(paths := _conflicts_of(contenders), "conflicts", *key)
            self.pause()
        self.merges[key] = tuple(paths)
        return self.merges[key]


def _conflicts_of(contenders: list[Contender]) -> list[str]:
    """Returns the files in which one change conflicts with its branch, or two with each other.

    For two, a file that either cannot merge onto the branch by itself is left out.
    """
    first, last = contenders[0], contenders[-1]
    store = ContentStore(first.home)
    target, alone = _on_branch(store, first.patch, first.branch.tip)
    if first is last:
        return list(alone.conflicts)
    both = merged(store, last.patch.landing_files, target._replace(tree=alone.tree))
    troubled = alone.troubled | _on_branch(store, last.patch, last.branch.tip)[1].troubled
    return [path for path in both.conflicts if path not in troubled]


@lru_cache(maxsize=128)
def _on_branch(store: ContentStore, patch: Patch, tip: str) -> tuple[MergeTarget, Merged]:
    target = target_at(store, tip)
    return target, merged(store, patch.landing_files, target)


def _overlap(one: set[str], other: set[str]) -> bool:
    """Returns whether the sets share a path, or a file in one is a folder in the other."""

    def folders(paths: set[str]) -> set[str]:
        return {path[: slash.start()] for path in paths for slash in re.finditer("/", path)}

    return bool(one & other or one & folders(other) or other & folders(one))


def _with_changes(snapshot: Snapshot) -> list[Author]:
    """Returns the live items that may have a change, in repositories with several work trees.

    With only one work tree, every change is made on top of the others and cannot conflict.
    """
    trees = {each.root: work_tree_of(each.root) for each in snapshot.workspaces}
    shared = {root for root, tree in trees.items() if tree and tree.has_siblings()}
    if not shared:
        return []
    begun = snapshot.begun_authors
    return [item for item in begun if item.root in shared and may_have_change(item)]


def may_have_change(item: Author) -> bool:
    if item.waits_to_land:
        return True
    if isinstance(item, AgentItem):
        is_busy = item.is_live and not item.work and item.state != AgentState.IDLE
        return not item.parent_key and (is_busy or item.awaits_review)
    if isinstance(item, ExecuteTaskItem):
        return item.task.status in STARTED and item.is_live
    return isinstance(item, RecordItem) and item.is_unfinished and bool(item.code.checkpoints)


def version_of(snapshot: Snapshot, item: Author) -> object:
    """Returns a cache key that changes whenever the item's code may have changed."""
    if item.landing and item.landing.is_waiting:
        return item.landing.approval.time
    agents = agents_for(snapshot, item.key)
    signs = [(each.heard_at, each.activity.since) for each in agents]
    return len(item.events), item.status, signs, time.time() // _LOOK_EVERY


def _patch_now(item: Author, snapshots: SnapshotCache) -> Patch:
    subject = item.code
    assert subject.home
    if item.landing and item.landing.is_waiting and item.landing.approval.patch:
        return load_patch(subject.home, item.landing.approval.patch)
    patch = History(subject, snapshots).current_patch
    # In its workflow's tree, a task's code is part of the workflow's.
    return Patch() if item.task_id and patch.trees <= {subject.home.id} else patch


def _tell_agents(snapshot: Snapshot, conflicts: Conflicts) -> None:
    for agent in (each for each in snapshot.agents if each.is_live):
        notices = {
            f"{key} {name}": (
                f"spectask: your change would conflict with {name}, in "
                f"{abridged(map(printable_path, paths), most=5)}. "
                "You need do nothing about that unless the work is sent back to you."
            )
            for key in (agent.key, *agent.work)
            for name, paths in conflicts.get(key, {}).items()
        }
        set_notices(agent.key, notices)
