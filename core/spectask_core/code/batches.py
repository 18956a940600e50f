"""Adding checkpoints to a record. A failure of git is put on record, and raises nothing."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.checkpoints import (
    CHECKPOINTS,
    UNHOOKED,
    Checkpoint,
    Stored,
    lanes_of,
    read_stored,
    write_stored,
)
from spectask_core.code.lanes import advance, last_shot_in
from spectask_core.code.moments import Moment
from spectask_core.code.snapshots import TimedSnapshot, load_snapshot, save_snapshot
from spectask_core.code.store import ContentStore
from spectask_core.code.subject import Subject, WorkSubject
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.faults import log_fault
from spectask_core.storage.files import beside
from spectask_core.storage.flock import flocked
from spectask_core.storage.git import SECONDS, GitFailed
from spectask_core.storage.ledger import ledger_in
from spectask_core.tasks.model import Run


class Batch:
    """The checkpoints that one moment adds to a record, under that record's lock."""

    def __init__(
        self, subject: Subject, snapshots: SnapshotCache, known: Sequence[Checkpoint]
    ) -> None:
        assert subject.home
        self.subject = subject
        self.snapshots = snapshots
        self.store = ContentStore(subject.home)
        self.checkpoints = list(known)
        self.lanes = lanes_of(known)
        self.first_new = len(known)
        self.time = max([time.time(), *(each.time + 1e-6 for each in known[-1:])])
        self.looked_at: dict[str, TimedSnapshot | None] = {}

    def append(self, checkpoint: Checkpoint) -> None:
        self.checkpoints.append(checkpoint)
        self.lanes.setdefault(checkpoint.work_tree, []).append(checkpoint)

    def add(self, blank: Checkpoint, shot: TimedSnapshot | None = None) -> None:
        """Adds it with the step up to this shot, or else up to now."""
        tree = self.store.home.sibling(blank.work_tree)
        blank = replace(blank, time=self.time)
        lane = self.lanes.get(blank.work_tree, [])
        if tree is None or self.looked_at.get(tree.id, ()) is shot:
            is_failed = bool(lane) and lane[-1].time == self.time and lane[-1].has_failed
            self.append(
                replace(blank, branch=lane[-1].branch if lane else "", has_failed=is_failed)
            )
            return
        self.looked_at[tree.id] = shot
        try:
            shot = shot or self.snapshots.shot(self.store, tree)
            is_handed_over = self.subject.is_handed_over
            taken, snapshot = advance(
                self.store, tree, lane, blank, shot, is_handed_over=is_handed_over
            )
            name = save_snapshot(self.store, snapshot) if snapshot else ""
            self.append(replace(taken, snapshot=name))
        except GitFailed as failure:
            log_fault("Taking a checkpoint", failure)
            is_edge = blank.moment in (Moment.TURN, Moment.REST)
            doubt = f"Edits from outside its turns may be shown too, because {failure}."
            self.append(
                replace(
                    blank, branch=tree.branch(), has_failed=True, doubt=doubt if is_edge else ""
                )
            )

    def last_shot(self, tree_id: str) -> TimedSnapshot | None:
        return stored_shot(self.store, self.lanes.get(tree_id, ()))


def stored_shot(store: ContentStore, lane: Sequence[Checkpoint]) -> TimedSnapshot | None:
    last = last_shot_in(lane)
    snapshot = load_snapshot(store, last.snapshot) if last else None
    return TimedSnapshot(snapshot, last.shot_at) if last and snapshot else None


@contextmanager
def batch_for(subject: Subject, snapshots: SnapshotCache) -> Iterator[Batch]:
    """Raises OSError or Refusal."""
    home = subject.home
    assert home is not None
    path = ledger_in(home).path_to_write(f"{subject.id}/{CHECKPOINTS}")
    with flocked(beside(path, "flock"), SECONDS) as is_taken:
        if not is_taken:
            raise Refusal(ErrorCode.LOCK_TIMEOUT, f"Another process has held {path} for too long.")
        batch = Batch(subject, snapshots, read_stored(path).checkpoints)
        yield batch
        if len(batch.checkpoints) > batch.first_new:
            write_stored(path, Stored(subject.stored_name, tuple(batch.checkpoints)))


def note_missing_start(batch: Batch, before: WorkSubject) -> None:
    """Work that began without us has done something already, so no later moment is its start."""
    record = before.record
    starts = (
        [before.started]
        if isinstance(record, Run)
        else [each.started_at for each in record.tasks.values()]
    )
    if not batch.checkpoints and any(starts):
        home = batch.store.home
        batch.append(Checkpoint(Moment.START, home.id, min(filter(None, starts)), session=UNHOOKED))
