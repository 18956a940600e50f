"""Migrating the checkpoints of version 2, each of which was a whole git tree."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from spectask_core.code.batches import batch_for
from spectask_core.code.capture import OUR_FOLDERS, SnapshotCache
from spectask_core.code.checkpoints import UNHOOKED, Checkpoint, Size
from spectask_core.code.moments import Moment
from spectask_core.code.snapshots import Dirty, TreeSnapshot, save_snapshot
from spectask_core.code.status import changes_between
from spectask_core.code.store import ContentStore
from spectask_core.code.subject import WorkSubject
from spectask_core.code.versions import FileEdit, Version
from spectask_core.tasks.model import Run


class EarlierCheckpoint(Struct):
    moment: Moment
    tree: str
    work_tree: str
    branch: str
    time: float
    task_id: str = ""
    subject: str = ""
    size: Size | None = None
    decision: str = ""


def take_earlier_checkpoints(
    subject: WorkSubject, stored: object, snapshots: SnapshotCache
) -> None:
    """Raises GitFailed or ValidationError."""
    earlier = msgspec.convert(stored, list[EarlierCheckpoint])
    starts = [each for each in earlier if each.moment == Moment.START]
    if starts and isinstance(subject.record, Run):  # only that tree was part of its change
        earlier = [each for each in earlier if each.work_tree == starts[-1].work_tree]
    with batch_for(subject, snapshots) as batch:
        batch.store.create()
        lasts: dict[str, EarlierCheckpoint] = {}
        for each in earlier:
            last = lasts.get(each.work_tree, each)
            batch.append(converted(batch.store, last.tree, each))
            lasts[each.work_tree] = each
        for last in lasts.values():
            if tree := batch.store.home.sibling(last.work_tree):
                now = snapshots.shot(batch.store, tree).snapshot
                then = now if subject.has_ended else as_snapshot(batch.store, last.tree, now)
                name = save_snapshot(batch.store, then)
                look = Checkpoint(Moment.NOW, tree.id, last.time, last.branch)
                batch.append(replace(look, snapshot=name, shot_at=last.time))


def code_between(store: ContentStore, one: str, other: str) -> dict[str, tuple[Version, Version]]:
    changes = changes_between(store, store.home, one, other)
    return {path: each for path, each in changes.items() if not path.startswith(OUR_FOLDERS)}


def converted(store: ContentStore, last_tree: str, each: EarlierCheckpoint) -> Checkpoint:
    changes = code_between(store, last_tree, each.tree)
    store.keep(
        store.home, (side.blob for pair in changes.values() for side in pair if side.has_lines)
    )
    return Checkpoint(
        each.moment,
        each.work_tree,
        each.time,
        each.branch,
        each.task_id,
        each.subject,
        each.decision,
        session=UNHOOKED + each.task_id if each.moment == Moment.START else "",
        edits=tuple(FileEdit(path, *pair) for path, pair in changes.items()),
        is_own=True,
        size=each.size,
    )


def as_snapshot(store: ContentStore, tree: str, now: TreeSnapshot) -> TreeSnapshot:
    """What version 2 did not store is taken as it is now."""
    files = {path: Dirty(*pair) for path, pair in code_between(store, now.head, tree).items()}
    unstored = {
        path: each
        for path, each in now.files.items()
        if each.on_disk.why_not_stored or path in now.nested
    }
    changed = {
        path: each
        for path, each in files.items()
        if path not in unstored or unstored[path].on_disk.blob not in ("", each.on_disk.blob)
    }
    store.keep(
        store.home, (each.on_disk.blob for each in changed.values() if each.on_disk.has_lines)
    )
    return replace(now, files=unstored | changed)
