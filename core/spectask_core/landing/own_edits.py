"""Lets the person edit a change during review, so that one approval covers the edit too."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.history import History
from spectask_core.code.later_edits import later_edits
from spectask_core.code.moments import Occasion
from spectask_core.code.shifts import writing_for
from spectask_core.code.take_checkpoints import take_checkpoints
from spectask_core.items.base import Author
from spectask_core.landing.approved import ask_for_new_approval
from spectask_core.storage.checkpoints import Moment
from spectask_core.storage.git import as_refusals
from spectask_core.storage.repository import WorkTree


@contextmanager
def editing_change(item: Author, tree: WorkTree, paths: Sequence[str]) -> Iterator[None]:
    """Adds the block's edits of these files to the change, as the person's. Raises Refusal."""
    with as_refusals():
        with writing_for(tree, item.code, paths, by_person=True):
            yield
        snapshots = SnapshotCache()
        if item.landing and item.waits_to_land:
            history = History(item.code, snapshots, is_recorded=True)
            if any(later_edits(history, item.landing.approval)):
                ask_for_new_approval(item, history, item.landing.approval)
        elif not item.code.has_ended:  # a checkpoint updates the change's size
            take_checkpoints(item.code, [Occasion(Moment.CHANGED, item.task_id)], snapshots)
