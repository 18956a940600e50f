"""Foreseeing which changes would conflict, with each other or with their branch."""

import re
import time
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

from spectask_core.code.branches import Branch, refs_version, target_name, tip_of
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.change import Story
from spectask_core.code.diffs import printable_path
from spectask_core.code.merging import Ground, Merged, ground_at, merged
from spectask_core.code.parcel import Parcel, approved_parcel, parcel_of
from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Author
from spectask_core.items.execute_task import ExecuteTaskItem
from spectask_core.items.record import RecordItem
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import WorkflowItem
from spectask_core.sessions.activity import AgentState
from spectask_core.sessions.notices import set_notices
from spectask_core.storage.git import GitFailed
from spectask_core.storage.repository import work_tree_of
from spectask_core.supervision.waking import agents_for
from spectask_core.wording import abridged
from spectask_core.workflows.model import STARTED

UNHOOKED_EVERY = 60  # seconds between looks at work whose agent reports nothing

Conflicts = dict[str, dict[str, tuple[str, ...]]]  # by item: by the other's name, the files


class Contender(NamedTuple):
    """A change as it would land now."""

    item: Author
    parcel: Parcel
    branch: Branch
    ground: Ground
    landed: Merged

    @property
    def troubled(self) -> set[str]:
        return {*self.landed.conflicts, *self.landed.unfounded}


class Foresight:
    """A caller that asks often keeps one, which then runs git only for what has changed."""

    def __init__(self, pause: Callable[[], None] = lambda: None) -> None:
        self.pause = pause  # is called between two runs of git
        self.parcels: dict[str, tuple[object, Parcel]] = {}
        self.contenders: dict[str, tuple[object, Contender | None]] = {}
        self.pairs: dict[tuple[str, ...], tuple[str, ...]] = {}

    def conflicts(self, snapshot: Snapshot, snapshots: SnapshotCache | None = None) -> Conflicts:
        """It also leaves word for each agent that has not been told."""
        snapshots = snapshots or SnapshotCache()
        contenders: list[Contender] = []
        items = with_changes(snapshot)
        for item in items:
            with logged("Foreseeing conflicts", GitFailed, OSError, Refusal):
                contenders += filter(None, [self.contender(snapshot, item, snapshots)])
        for gone in self.parcels.keys() - {item.key for item in items}:
            del self.parcels[gone]
            self.contenders.pop(gone, None)
        found: Conflicts = {}
        for each in contenders:
            if each.landed.conflicts:
                found[each.item.key] = {each.branch.name: each.landed.conflicts}
        known, self.pairs = self.pairs, {}
        for one, other in combinations(contenders, 2):
            with logged("Foreseeing conflicts", GitFailed):
                if paths := self.between(one, other, known):
                    found.setdefault(one.item.key, {})[other.item.target] = paths
                    found.setdefault(other.item.key, {})[one.item.target] = paths
        with logged("Telling agents of conflicts", OSError):
            tell_agents(snapshot, found)
        return found

    def contender(
        self, snapshot: Snapshot, item: Author, snapshots: SnapshotCache
    ) -> Contender | None:
        version = version_of(snapshot, item)
        if item.key not in self.parcels or self.parcels[item.key][0] != version:
            self.parcels[item.key] = version, parcel_now(item, snapshots)
            self.pause()
        parcel = self.parcels[item.key][1]
        if not parcel.parts:
            return None
        home = parcel.store.home
        name = target_name((item.workflow_item or item).code)
        state = (parcel, refs_version(home, name))
        if item.key not in self.contenders or self.contenders[item.key][0] != state:
            contender = None
            if tip := tip_of(home, f"refs/heads/{name}"):
                ground = ground_at(parcel.store, tip)
                contender = Contender(
                    item, parcel, Branch(name, tip), ground, merged(parcel, ground)
                )
            self.contenders[item.key] = state, contender
            self.pause()
        contender = self.contenders[item.key][1]
        return contender._replace(item=item) if contender else None

    def between(
        self, one: Contender, other: Contender, known: dict[tuple[str, ...], tuple[str, ...]]
    ) -> tuple[str, ...]:
        """Changes in one work tree were made on top of each other."""
        if one.ground != other.ground or one.parcel.trees & other.parcel.trees:
            return ()
        if not overlap(one.parcel.paths, other.parcel.paths):
            return ()
        key = (one.landed.tree, other.landed.tree)
        if key not in known:
            both = merged(other.parcel, one.ground._replace(tree=one.landed.tree))
            troubled = one.troubled | other.troubled
            known[key] = tuple(path for path in both.conflicts if path not in troubled)
            self.pause()
        self.pairs[key] = known[key]
        return known[key]


def overlap(one: set[str], other: set[str]) -> bool:
    """A file also meets a folder of its name."""

    def folders(paths: set[str]) -> set[str]:
        return {path[: slash.start()] for path in paths for slash in re.finditer("/", path)}

    return bool(one & other or one & folders(other) or other & folders(one))


def with_changes(snapshot: Snapshot) -> list[Author]:
    """In a repository with one work tree, every change is made on top of the others."""
    trees = {each.root: work_tree_of(each.root) for each in snapshot.workspaces}
    shared = {root for root, tree in trees.items() if tree and tree.has_siblings()}
    if not shared:
        return []
    return [item for item in snapshot.live_authors if item.root in shared and may_have_change(item)]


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
    """It changes whenever the item's code may have."""
    if item.landing and item.landing.is_waiting:
        return item.landing.approved_at
    agents = agents_for(snapshot, item.key)
    signs = [(each.heard_at, each.activity.since) for each in agents]
    return len(item.events), item.status, signs or time.time() // UNHOOKED_EVERY


def parcel_now(item: Author, snapshots: SnapshotCache) -> Parcel:
    subject = item.code
    landing = subject.landing
    if item.waits_to_land:
        return approved_parcel(subject, landing, snapshots)[0]
    since = landing.approved_again(0.0).since
    parcel = parcel_of(Story(subject, snapshots), since)[0]
    home = {parcel.store.home.id}
    if isinstance(item, WorkflowItem):  # its tasks in other trees stand for themselves
        return parcel.within(home if home <= parcel.trees else ())
    return parcel.within(parcel.trees - home) if item.task_id else parcel


def tell_agents(snapshot: Snapshot, conflicts: Conflicts) -> None:
    for agent in (each for each in snapshot.agents if each.is_live):
        notices = {
            f"{key} {name}": (
                f"spectask: your change would conflict with {name}, in "
                f"{abridged(map(printable_path, paths), most=5)}. Keep your edits there small, and go on. "
                "If it still conflicts when it lands, you will be asked to merge."
            )
            for key in (agent.key, *agent.work)
            for name, paths in conflicts.get(key, {}).items()
        }
        set_notices(agent.key, notices)
