"""The steps that a change is made of: a subject's checkpoints, and the way from the last to now."""

import time
from collections.abc import Sequence

from msgspec.structs import replace

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.checkpoints import Checkpoint, Lanes, lanes_of, path_of, read_stored
from spectask_core.code.lanes import REPLACED, advance
from spectask_core.code.moments import Moment
from spectask_core.code.store import ContentStore
from spectask_core.code.subject import Subject

MERGING = "A merge is under way in its work tree, so the files of that are shown too."
NO_END = "Its end has no checkpoint, so later edits are shown too."


def trail_of(
    subject: Subject,
    snapshots: SnapshotCache,
    checkpoints: Sequence[Checkpoint] | None = None,
    until: float = 0.0,
) -> Lanes:
    """`checkpoints` stand in for the stored ones. Raises GitFailed, LedgerDamage or OSError.

    It goes up to the time `until`, or else to the subject's end, or else to now.
    """
    home = subject.home
    assert home is not None
    if checkpoints is None:
        checkpoints = read_stored(path_of(home, subject.id)).checkpoints
    end = subject.end_among(checkpoints)
    if end and not (until or subject.landing.has_moved):
        until = end.time
    lanes: Lanes = {}
    for attempt in subject.earlier_attempts():
        for tree_id, lane in lanes_of(attempt.all_checkpoints).items():
            ended_at = attempt.ended_at()
            lanes.setdefault(tree_id, []).extend(each for each in lane if each.time <= ended_at)

    whole = lanes_of(checkpoints)
    starts = {tree_id: first_of(subject, lane) for tree_id, lane in whole.items()}
    if subject.started and all(start is None for start in starts.values()):
        whole = {home.id: [Checkpoint(Moment.START, home.id, subject.started)]}
        starts, until = {home.id: 0}, 0.0
    for tree_id, start in starts.items():
        if start is None:
            continue
        lane = whole[tree_id]
        own = [replace(lane[start], edits=(), doubt=""), *lane[start + 1 :]] if start else lane
        if until:
            own = [each for each in own if each.time <= until]
        else:
            own = [*own, up_to_now(subject, snapshots, lane)]
        lanes.setdefault(tree_id, []).extend(own)
    return lanes


def first_of(subject: Subject, lane: Sequence[Checkpoint]) -> int | None:
    """Returns where the subject's part of a lane begins.

    Whoever wrote a task down for another agent has not worked on it.
    """
    begins = (Moment.START, Moment.TURN)
    if subject.part:
        own = (at for at, each in enumerate(lane) if each.task_id == subject.part)
        return next((at for at in own if lane[at].moment in begins), None)
    start = next(iter(subject.marks(Moment.START)), None)
    if start is None or not start.session:
        return 0
    its = (
        at
        for at, each in enumerate(lane)
        if each.session == start.session or each.time >= start.time
    )
    return next(its, None)


def up_to_now(subject: Subject, snapshots: SnapshotCache, lane: Sequence[Checkpoint]) -> Checkpoint:
    home = subject.home
    assert home is not None
    blank = Checkpoint(Moment.NOW, lane[0].work_tree, time.time())
    tree = home.sibling(blank.work_tree)
    if tree is None:
        return replace(blank, doubt=REPLACED.format(blank.work_tree))
    store = ContentStore(home)
    shot = snapshots.shot(store, tree)
    now, _ = advance(store, tree, lane, blank, shot, is_handed_over=subject.is_handed_over)
    doubt = now.doubt or (NO_END if subject.has_ended and not subject.end_among() else "")
    return replace(now, doubt=doubt or (MERGING if now.is_own and shot.snapshot.is_merging else ""))
