"""A change in the form in which it can be put onto other code: each file's old and new version."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.change import Change, Story, why_aside
from spectask_core.code.checkpoints import Checkpoint
from spectask_core.code.composing import Pair
from spectask_core.code.hashing import Hasher, stamp_of, stats_of
from spectask_core.code.store import ContentStore
from spectask_core.code.subject import Subject
from spectask_core.code.versions import Version
from spectask_core.storage.git import LONG_SECONDS
from spectask_core.storage.landings import Landing
from spectask_core.storage.repository import WorkTree


class Part(NamedTuple):
    """What the work has changed in one work tree."""

    work_tree: str  # its id
    pairs: dict[str, Pair]
    start: str  # HEAD when the work began there
    head: str  # and when it stopped


class Parcel(NamedTuple):
    store: ContentStore
    parts: tuple[Part, ...] = ()  # each may build on those before it
    ignored: tuple[str, ...] = ()  # files that a review shows, and that git would not commit
    nested: tuple[str, ...] = ()  # files in repositories of their own

    @property
    def paths(self) -> set[str]:
        return {path for part in self.parts for path in part.pairs}

    @property
    def trees(self) -> set[str]:
        return {part.work_tree for part in self.parts}

    @property
    def is_empty(self) -> bool:
        return not (self.parts or self.nested)

    @property
    def stuck(self) -> list[str]:
        """Returns the files of nested repositories in which the work has committed nothing."""
        folders = tuple(f"{path}/" for path in self.paths)
        return [path for path in self.nested if not path.startswith(folders)]

    def within(self, trees: Collection[str]) -> "Parcel":
        return self._replace(parts=tuple(each for each in self.parts if each.work_tree in trees))


def parcel_of(story: Story, since: float = 0.0) -> tuple[Parcel, Change]:
    """Returns the work's own files, and the same as a person reads them. Raises GitFailed."""
    lanes = {
        tree_id: [each for each in lane if each.time > since]
        for tree_id, lane in story.lanes.items()
    }
    pairs = {
        place: pair
        for place, pair in (story.pairs_in(lanes) if since else story.pairs).items()
        if pair.is_change and not (why_aside(pair) or story.owner_of(place[1], pair))
    }
    home = story.store.home.id
    parts = []
    ignored: list[str] = []
    nested: list[str] = []
    # A workflow's own tree has taken in what its tasks did elsewhere, so it comes last.
    for tree_id in sorted(lanes, key=lambda each: (each == home, first_edit_in(lanes[each]))):
        looks = [each for each in story.lanes[tree_id] if each.shot_at] or story.lanes[tree_id]
        own = {path: pair for (tree, path), pair in pairs.items() if tree == tree_id}
        if not own:
            continue
        folders = tuple(f"{each}/" for each in looks[-1].nested)
        ignored += (path for path in own if path in looks[-1].hidden)
        nested += (path for path in own if path.startswith(folders))
        apart = {*ignored, *nested}
        if own := {path: pair for path, pair in own.items() if path not in apart}:
            parts.append(Part(tree_id, own, looks[0].head, looks[-1].head))
    landing = {place: pair for place, pair in pairs.items() if place[1] not in ignored}
    return Parcel(story.store, tuple(parts), tuple(ignored), tuple(nested)), story.told(
        lanes, landing
    )


def first_edit_in(lane: Sequence[Checkpoint]) -> float:
    return next((each.time for each in lane if each.is_own and each.edits), 0.0)


def approved_parcel(
    subject: Subject, landing: Landing, snapshots: SnapshotCache
) -> tuple[Parcel, Change]:
    """That of an execute task has only what lies outside its workflow's tree.

    Raises GitFailed, LedgerDamage or OSError.
    """
    story = Story(subject, snapshots, until=landing.approved_at)
    parcel, change = parcel_of(story, landing.since)
    return parcel.within(parcel.trees - {story.store.home.id}) if subject.part else parcel, change


def with_contents(parcel: Parcel, *, copies: bool) -> Parcel:
    """Finds the blobs of binary and large files in their work trees. Raises GitFailed."""
    parts = []
    for part in parcel.parts:
        tree = parcel.store.home.sibling(part.work_tree)
        new = {path: pair.new for path, pair in part.pairs.items()}
        found = read_again(parcel.store, tree, new, copies=copies) if tree else {}
        pairs = {path: part.pairs[path]._replace(new=each) for path, each in found.items()}
        parts.append(part._replace(pairs=part.pairs | pairs))
    return parcel._replace(parts=tuple(parts))


def read_again(
    store: ContentStore, tree: WorkTree, versions: Mapping[str, Version], *, copies: bool
) -> dict[str, Version]:
    """Returns those of which the store had too little, as far as the tree still has them."""
    wanted = {
        path: each
        for path, each in versions.items()
        if each.why_not_stored and (copies or not each.blob)
        if (stats := stats_of(tree.absolute(path))) and (each.blob or each.stamp == stamp_of(stats))
    }
    hasher = Hasher(store, tree, time.monotonic() + LONG_SECONDS)
    entries = hasher.entries(list(wanted), {}, stores=copies)
    return {
        path: Version(mode, blob)
        for path, (mode, blob) in entries.items()
        if wanted[path].blob in ("", blob)
    }
