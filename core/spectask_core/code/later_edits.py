"""What has happened to approved files since their approval."""

from collections.abc import Container

from msgspec.structs import replace

from spectask_core.code.batches import batch_for
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.change import Place
from spectask_core.code.checkpoints import Checkpoint, lanes_of
from spectask_core.code.composing import composed
from spectask_core.code.moments import Moment
from spectask_core.code.parcel import Parcel
from spectask_core.code.subject import Subject
from spectask_core.code.trail import up_to_now
from spectask_core.code.versions import Version


def later_versions(
    subject: Subject, parcel: Parcel, since: float, snapshots: SnapshotCache
) -> dict[Place, Version]:
    """Returns the parcel's files that were edited after that time, as they are now.

    What a merge has brought in is no edit. Raises GitFailed.
    """
    lanes = lanes_of(subject.all_checkpoints)
    later: dict[Place, Version] = {}
    for part in parcel.parts:
        if lane := lanes.get(part.work_tree):
            steps = [
                *(each for each in lane if each.time > since),
                up_to_now(subject, snapshots, lane),
            ]
            pairs = composed(parcel.store, (as_own(each, part.pairs) for each in steps))
            later |= {
                (part.work_tree, path): each.new for path, each in pairs.items() if each.is_change
            }
    return later


def as_own(step: Checkpoint, paths: Container[str]) -> Checkpoint:
    edits = tuple(replace(edit, by="") for edit in step.edits if edit.path in paths)
    return replace(step, edits=edits, is_own=True, work="")


def take_in_later_edits(
    subject: Subject, parcel: Parcel, since: float, snapshots: SnapshotCache
) -> None:
    """Makes them part of the change, so that a review shows them. Raises OSError or Refusal."""
    paths = parcel.paths
    with batch_for(subject, snapshots) as batch:
        for tree_id in parcel.trees:
            batch.add(Checkpoint(Moment.NOW, tree_id, 0.0, task_id=subject.part))
        for at, each in enumerate(batch.checkpoints):
            if each.time > since and each.edits and (each.work or not each.is_own):
                batch.checkpoints[at] = as_own(each, paths)
