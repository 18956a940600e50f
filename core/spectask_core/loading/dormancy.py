"""Telling with three `stat` calls that a closed task is still as it was read."""

import os
from contextlib import suppress

import msgspec

from spectask_core.items.run import RunItem
from spectask_core.items.task_folders import Dormant, Task, only_file
from spectask_core.loading.cache import clock_tick_ns
from spectask_core.tasks import layout
from spectask_core.tasks.model import CLOSED, RunStatus
from spectask_core.traits import Act

LANDING_NOTED_WITHIN = 120  # seconds; the ledger learns of a sign-off after the status file does


def change_times(task_dir: str, run_id: str) -> tuple[int, ...]:
    """The folders' change with a new subtask or run. No program can set a ctime back."""
    try:
        file = os.stat(only_file(task_dir, run_id))
        folder = os.stat(task_dir)
        runs = os.stat(f"{task_dir}/{layout.RUNS}")
    except OSError:
        return ()
    return file.st_ctime_ns, folder.st_ctime_ns, runs.st_ctime_ns


def is_unchanged(task_dir: str, stored: Dormant) -> bool:
    return hash(change_times(task_dir, stored.run_id)) == stored.stamp


def dormant_form(task: Task, read_at_ns: int) -> Dormant | None:
    """None if it needs attention, or if it may have changed since the reading began."""
    item = task.runs[0] if len(task.runs) == 1 and not task.is_live else None
    if not isinstance(item, RunItem) or item.status not in CLOSED or item.reversion:
        return None
    if item.run.has_decisions and item.undelivered():
        return None
    is_fresh = read_at_ns / 1e9 - item.mtime < LANDING_NOTED_WITHIN
    if (
        is_fresh
        and item.status == RunStatus.COMPLETED
        and not item.landings
        and any(each.traits.judges or each.action == Act.TRANSITION for each in item.events)
    ):
        return None
    run_id = os.path.basename(item.folder)
    times = change_times(task.folder, run_id)
    if not times or read_at_ns - max(times) <= clock_tick_ns(max(times)):
        return None
    # A folder that is there and empty can be filled unseen.
    if layout.run_ids(task.folder) != [run_id] or os.path.lexists(
        f"{task.folder}/{layout.SUBTASKS}"
    ):
        return None
    with suppress(ValueError, OverflowError):  # half a character, or a huge number
        data = msgspec.msgpack.encode((item.run, item.delivered, item.landings))
        changed = max([item.run.updated, *(each.time for each in item.run.revisions)])
        return Dormant(hash(times), run_id, item.record_id, item.mtime, changed, data)
    return None
