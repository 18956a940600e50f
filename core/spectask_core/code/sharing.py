"""Where runs share a work tree: which files are known to be another's.

A file is another's if that one lists it, or if it changed only while that one was at work.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from spectask_core.code.checkpoints import Checkpoint, Moment, stored_since
from spectask_core.code.diffs import FileChange, paths_between
from spectask_core.code.records import id_of_record, store_of
from spectask_core.code.stretches import Stretch, stretches_of
from spectask_core.code.subject import PathSet, Subject
from spectask_core.errors import Damaged, Refusal
from spectask_core.storage.files import is_within
from spectask_core.storage.repository import MAIN, WorkTree, work_tree_of
from spectask_core.tasks.layout import target_of, task_folder
from spectask_core.tasks.model import Run, RunStatus
from spectask_core.workflows.model import TaskStatus, Workflow

LONGEST_SILENCE = 86_400  # seconds without a checkpoint, after which a record is not at work


class Sharer(NamedTuple):
    name: str
    listed: PathSet
    stretches: list[Stretch]


def owners_of(subject: Subject, files: Sequence[FileChange]) -> dict[str, str]:
    """By path, the target of the other run or execute task. Raises GitFailed."""
    start = subject.last_start()
    if not (files and start and subject.home):
        return {}
    own = sharer_of(subject, subject.checkpoints, start.work_tree)
    since = own.stretches[0].start.time
    until = subject.ended_at()
    others = [
        other
        for other in sharers(subject, subject.home, start.work_tree, since)
        if any(each.until > since and each.start.time < until for each in other.stretches)
    ]
    others.sort(key=lambda other: -other.stretches[-1].start.time)  # a subtask before its parent
    paths = [file.path for file in files if file.path not in own.listed]
    owners = {}
    if others and isinstance(subject.record, Run):
        owners = by_time(subject.home.top, own, others, paths, files[0].tip)
    for other in reversed(others):
        owners |= {path: other.name for path in paths if path in other.listed}
    return owners


def by_time(
    folder: str, own: Sharer, others: list[Sharer], paths: list[str], tip: str
) -> dict[str, str]:
    def changed_in(stretch: Stretch) -> set[str]:
        return paths_between(folder, stretch.start.tree, stretch.stop.tree if stretch.stop else tip)

    since = own.stretches[0].start.time
    left = set(paths).difference(*map(changed_in, own.stretches))
    owners: dict[str, str] = {}
    for other in others:
        for stretch in other.stretches:
            # One that has been running all along may have been abandoned, and tells nothing.
            began_meanwhile = stretch.start.time > since and not any(
                each.start.time < stretch.start.time < each.until for each in own.stretches
            )
            if left and stretch.until > since and (stretch.stop or began_meanwhile):
                found = left & changed_in(stretch)
                owners |= dict.fromkeys(found, other.name)
                left -= found
    return owners


def sharers(subject: Subject, home: WorkTree, tree_id: str, since: float) -> Iterator[Sharer]:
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
                other = Subject(subject.root, *found, task_id)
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


def sharer_of(work: Subject, checkpoints: Sequence[Checkpoint], tree_id: str) -> Sharer:
    record = work.record
    if isinstance(record, Run):
        name = target_of(work.file)
        trees = ((work_tree_of(path), path) for path in record.outputs if os.path.isabs(path))
        listed = PathSet([tree.relative(path) for tree, path in trees if tree])
        is_at_work = record.status == RunStatus.RUNNING and not record.steps_finished
    else:
        task = record.tasks[work.task_id]
        name = f"{record.name or os.path.basename(os.path.dirname(work.file))}:{task.id}"
        listed = work.files_of(task, as_planned=False)
        is_at_work = task.status == TaskStatus.RUNNING
    own = [
        each for each in checkpoints if (each.work_tree, each.task_id) == (tree_id, work.task_id)
    ]
    return Sharer(name, listed, list(stretches_of(own, is_at_work=is_at_work)))
