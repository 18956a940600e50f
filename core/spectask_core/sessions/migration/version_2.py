"""Reading the checkpoints of version 2, each of which was a whole git tree."""

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.ours import is_ours
from spectask_core.code.snapshots import Dirty, TreeSnapshot
from spectask_core.code.status import Changes, changes_between
from spectask_core.code.store import ContentStore
from spectask_core.code.subject import WorkSubject
from spectask_core.sessions.migration.version_3 import UNHOOKED, Conversion, OldCheckpoint, OldEdit
from spectask_core.storage.checkpoints import Size
from spectask_core.tasks.model import Run


class _TreeCheckpoint(Struct):
    moment: str
    tree: str
    work_tree: str
    branch: str
    time: float
    task_id: str = ""
    subject: str = ""
    size: Size | None = None
    decision: str = ""


def take_checkpoints_of_version_2(
    subject: WorkSubject, stored: object, snapshots: SnapshotCache
) -> None:
    """Converts and stores a record's checkpoints. Raises GitFailed or ValidationError."""
    assert subject.home
    (store := ContentStore(subject.home)).create()
    earlier = msgspec.convert(stored, list[_TreeCheckpoint])
    starts = [each for each in earlier if each.moment == "start"]
    if starts and isinstance(subject.record, Run):  # only that tree was part of its change
        earlier = [each for each in earlier if each.work_tree == starts[-1].work_tree]
    checkpoints = []
    lasts: dict[str, _TreeCheckpoint] = {}
    for each in earlier:
        checkpoints.append(_converted(store, lasts.get(each.work_tree, each).tree, each))
        lasts[each.work_tree] = each
    then = {}
    for last in lasts.values():
        if tree := subject.home.sibling(last.work_tree):
            now = snapshots.of(tree)
            then[tree.id] = now if subject.has_ended else _as_snapshot(store, last.tree, now)
    Conversion(subject, checkpoints, then, snapshots).store({})


def _code_between(store: ContentStore, one: str, other: str) -> Changes:
    changes = changes_between(store, store.home, one, other)
    return {path: each for path, each in changes.items() if not is_ours(store.home, path)}


def _converted(store: ContentStore, last_tree: str, each: _TreeCheckpoint) -> OldCheckpoint:
    changes = _code_between(store, last_tree, each.tree)
    store.keep(
        store.home, (side.blob for pair in changes.values() for side in pair if side.has_lines)
    )
    return OldCheckpoint(
        each.moment,
        each.work_tree,
        each.time,
        each.branch,
        each.task_id,
        each.subject,
        each.decision,
        session=UNHOOKED + each.task_id if each.moment == "start" else "",
        edits=tuple(OldEdit(path, *pair) for path, pair in changes.items()),
        is_own=True,
        size=each.size,
    )


def _as_snapshot(store: ContentStore, tree: str, now: TreeSnapshot) -> TreeSnapshot:
    """Returns a snapshot of a version 2 tree. What that did not store is taken as it is now."""
    files = {path: Dirty(*pair) for path, pair in _code_between(store, now.head, tree).items()}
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
