"""Where runs share a work tree: which files are known to be another's.

A file is another's if that one lists it, or if it changed only while that one was at work.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.checkpoints import Checkpoint, Lanes, stored_since
from spectask_core.code.moments import Moment
from spectask_core.code.records import id_of_record, store_of
from spectask_core.code.stretches import Stretch, stretches_of
from spectask_core.code.subject import PathSet, WorkSubject
from spectask_core.code.trail import trail_of
from spectask_core.errors import Damaged, LedgerDamage, Refusal
from spectask_core.faults import logged
from spectask_core.storage.files import is_within
from spectask_core.storage.git import GitFailed
from spectask_core.storage.repository import MAIN, WorkTree, work_tree_of
from spectask_core.tasks.layout import target_of, task_folder
from spectask_core.tasks.model import Run, RunStatus
from spectask_core.workflows.model import TaskStatus, Workflow

LONGEST_SILENCE = 86_400  # seconds without a checkpoint, after which a record is not at work


class Sharer(NamedTuple):
    work: WorkSubject
    name: str
    listed: PathSet
    stretches: list[Stretch]


def owners_of(
    subject: WorkSubject, lanes: Lanes, paths: Sequence[str], snapshots: SnapshotCache
) -> dict[str, str]:
    """Returns, by path, the target of the other run or execute task."""
    owners: dict[str, str] = {}
    with logged("Telling whose file is whose", GitFailed, LedgerDamage):
        owners = in_other_records(subject, lanes, paths, snapshots)
    return owners | within_workflow(subject, paths)


def within_workflow(subject: WorkSubject, paths: Sequence[str]) -> dict[str, str]:
    if subject.task is None:
        return {}
    reported = subject.files_of(subject.task, as_planned=False)
    others = {task.id: subject.files_of(task, as_planned=False) for task in subject.neighbours()}
    return {
        path: task_id
        for task_id, listed in reversed(others.items())
        for path in paths
        if path in listed and path not in reported
    }


def in_other_records(
    subject: WorkSubject, lanes: Lanes, paths: Sequence[str], snapshots: SnapshotCache
) -> dict[str, str]:
    is_whole_workflow = not (subject.task or isinstance(subject.record, Run))
    starts = subject.checkpoints[:1] if is_whole_workflow else subject.marks(Moment.START)
    if not (starts and subject.home):
        return {}
    tree_id = starts[-1].work_tree
    own = sharer_of(subject, subject.checkpoints, tree_id)
    since = starts[0].time if is_whole_workflow else own.stretches[0].start.time
    until = subject.ended_at()
    others = [
        other
        for other in sharers(subject, subject.home, tree_id, since)
        if any(each.until > since and each.start.time < until for each in other.stretches)
    ]
    others.sort(key=lambda other: -other.stretches[-1].start.time)  # a subtask before its parent
    unlisted = [path for path in paths if path not in own.listed]
    owners = {}
    if others and isinstance(subject.record, Run):
        left = set(unlisted).difference(*(changed_in(lanes, each) for each in own.stretches))
        owners = by_time(own, others, left, snapshots)
    for other in reversed(others):
        owners |= {path: other.name for path in unlisted if path in other.listed}
    return owners


def changed_in(lanes: Lanes, stretch: Stretch) -> set[str]:
    lane = lanes.get(stretch.start.work_tree, ())
    steps = (
        each for each in lane if each.is_own and stretch.start.time < each.time <= stretch.until
    )
    return {edit.path for each in steps for edit in each.edits}


def by_time(
    own: Sharer, others: list[Sharer], left: set[str], snapshots: SnapshotCache
) -> dict[str, str]:
    """`left` has the files that changed only while the work itself was not at work."""
    since = own.stretches[0].start.time
    owners: dict[str, str] = {}
    for other in others:
        for stretch in other.stretches:
            # One that has been running all along may have been abandoned, and tells nothing.
            began_meanwhile = stretch.start.time > since and not any(
                each.start.time < stretch.start.time < each.until for each in own.stretches
            )
            if left and stretch.until > since and (stretch.stop or began_meanwhile):
                found = left & changed_in(trail_of(other.work, snapshots), stretch)
                owners |= dict.fromkeys(found, other.name)
                left -= found
    return owners


def sharers(subject: WorkSubject, home: WorkTree, tree_id: str, since: float) -> Iterator[Sharer]:
    """A run's subtasks are part of it, and a workflow's tasks know of each other."""
    is_run = isinstance(subject.record, Run)
    for name, stored in stored_since(home, since - LONGEST_SILENCE):
        here = [each for each in stored.checkpoints if each.work_tree == tree_id]
        if name == subject.id or not here or has_ended_before(here, since):
            continue
        if is_run and is_within(stored.file, home.relative(task_folder(subject.file))):
            continue
        if found := find_record(home, tree_id, name, stored.file):
            for task_id in dict.fromkeys(each.task_id for each in here):
                other = WorkSubject(subject.root, *found, task_id)
                if other.task or isinstance(other.record, Run):
                    yield sharer_of(other, here, tree_id)


def has_ended_before(checkpoints: list[Checkpoint], since: float) -> bool:
    """So that the status files of a day's finished runs need not be read."""
    last = checkpoints[-1]
    has_ended = any(
        each.moment == Moment.END and each.time == last.time and not each.task_id
        for each in checkpoints
    )
    return has_ended and last.time < since


def find_record(
    home: WorkTree, tree_id: str, name: str, path: str
) -> tuple[str, Run | Workflow] | None:
    for tree in filter(None, (home.sibling(MAIN), home.sibling(tree_id), home)):
        file = tree.absolute(path)
        with suppress(Damaged, OSError, Refusal):
            record = store_of(file).load(file)[1]
            if id_of_record(file, record) == name:
                return file, record
    return None


def sharer_of(work: WorkSubject, checkpoints: Sequence[Checkpoint], tree_id: str) -> Sharer:
    record = work.record
    if isinstance(record, Run):
        name = target_of(work.file)
        trees = ((work_tree_of(path), path) for path in record.outputs if os.path.isabs(path))
        listed = PathSet([tree.relative(path) for tree, path in trees if tree])
        is_at_work = record.status == RunStatus.RUNNING and not record.steps_finished
    elif work.task is None:
        of_tasks = (work.files_of(task, as_planned=False) for task in record.tasks.values())
        return Sharer(
            work, record.name, PathSet([p for each in of_tasks for p in each.entries]), []
        )
    else:
        task = record.tasks[work.task_id]
        name = f"{record.name or os.path.basename(os.path.dirname(work.file))}:{task.id}"
        listed = work.files_of(task, as_planned=False)
        is_at_work = task.status == TaskStatus.RUNNING
    own = [
        each for each in checkpoints if (each.work_tree, each.task_id) == (tree_id, work.task_id)
    ]
    return Sharer(work, name, listed, list(stretches_of(own, is_at_work=is_at_work)))
