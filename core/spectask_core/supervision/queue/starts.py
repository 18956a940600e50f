"""Tracks how far each start of the queue has come, and counts the places taken in all projects.

It reads the files as they are now, so that two consoles agree whatever each shows.
"""

from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum, auto
from functools import lru_cache
from typing import TYPE_CHECKING

from spectask_core.code.records import AnyRecord, store_of
from spectask_core.errors import Damaged, Refusal
from spectask_core.items.base import Work
from spectask_core.project.roots import ledger_of
from spectask_core.project.user_install import own_ledger
from spectask_core.storage.files import signature
from spectask_core.storage.git import as_refusals
from spectask_core.storage.processes import is_alive
from spectask_core.storage.queue import Entry, Start, changing_queue, read_queue
from spectask_core.tasks.model import Run, RunStatus
from spectask_core.traits import Act
from spectask_core.workflows.model import TaskStatus

if TYPE_CHECKING:
    from spectask_core.code.subject import WorkSubject

QUEUES = "queue/ledgers"  # in the person's own ledger: the folders of those that have a queue


class Stage(StrEnum):
    WAITING = auto()
    STARTING = auto()
    CUT_OFF = auto()  # whoever started it was killed, and its host may or may not run
    FAILED = auto()
    AT_WORK = auto()  # also if its agent is lost, so that there is room to resume that
    HANDED_OVER = auto()  # or ended


TAKES_A_PLACE = (Stage.STARTING, Stage.CUT_OFF, Stage.AT_WORK)


def stage_of(entry: Entry, task_id: str) -> Stage:
    if (start := entry.starts.get(task_id)) is None:
        return Stage.WAITING
    work = _work_on_disk(entry, task_id)
    if work is None or work.has_ended or work.is_handed_over:
        return Stage.HANDED_OVER
    if not isinstance(work.record, Run) and work.record.cancelled:  # its tasks keep their status
        return Stage.HANDED_OVER
    if not is_pending(work):
        return Stage.AT_WORK
    host_runs = bool(start.host) and is_alive(start.host) is not False
    if work.started > start.time:  # it was taken up, and has been put back
        decisions = [each for each in work.events if each.is_decision and each.task_id == task_id]
        is_released = any(each.action == Act.RELEASE for each in decisions[-1:])
        return Stage.AT_WORK if host_runs and not is_released else Stage.WAITING
    if start.failure or (start.host and not host_runs):
        return Stage.FAILED
    if host_runs or is_alive(start.starter) is not False:
        return Stage.STARTING
    return Stage.CUT_OFF if start.is_launched else Stage.WAITING


def is_pending(work: "WorkSubject") -> bool:
    if isinstance(work.record, Run):
        status = work.record.status
        return status == RunStatus.PENDING or (status == RunStatus.BLOCKED and not work.started)
    return work.task is not None and work.task.status == TaskStatus.PENDING


def _work_on_disk(entry: Entry, task_id: str) -> "WorkSubject | None":
    from spectask_core.code.subject import WorkSubject  # deferred for a quick start

    record = _record(entry.file, signature(entry.file))
    return WorkSubject("", entry.file, record, task_id) if record else None


@lru_cache(maxsize=64)
def _record(file: str, version: object) -> AnyRecord | None:
    with suppress(Damaged, OSError, Refusal):  # the person sees it in their inbox
        record: AnyRecord = store_of(file).load(file)[1]
        return record
    return None


def queues_everywhere() -> list[str]:
    return list(own_ledger().read(QUEUES) or ())


def stages_everywhere() -> Iterator[tuple[Entry, str, Stage]]:
    """Yields each start of every project, with the id of its execute task."""
    for entry in (each for folder in queues_everywhere() for each in read_queue(folder)):
        for task_id in entry.starts:
            yield entry, task_id, stage_of(entry, task_id)


def places_taken() -> int:
    return sum(stage in TAKES_A_PLACE for *_, stage in stages_everywhere())


def note_start(item: Work, new: Start | None) -> bool:
    """Stores how far the item's start has come, and returns whether it is still queued.

    Raises Refusal.
    """
    if not read_queue(folder := ledger_of(item.root).folder):
        return False
    with as_refusals(), changing_queue(folder) as entries:
        for entry in entries:
            is_its_own = entry.runs_graph or entry.ref.task_id == item.task_id
            if entry.ref.record == item.record_id and is_its_own:
                entry.starts.pop(item.task_id, None)
                entry.starts |= {item.task_id: new} if new else {}
                return True
    return False
