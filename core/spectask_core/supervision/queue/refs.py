"""Finds the work that a queue entry refers to."""

import os

from spectask_core.items.base import Work
from spectask_core.items.run import RunItem
from spectask_core.items.snapshot import Snapshot, WorkspaceView
from spectask_core.project.roots import ledger_of
from spectask_core.storage.queue import Entry, Ref, read_queue


def ref_of(item: Work) -> Ref:
    folder = os.path.relpath(item.task_dir, item.root) if isinstance(item, RunItem) else ""
    return Ref(item.record_id, folder, item.task_id)


def find_work(snapshot: Snapshot, ref: Ref) -> Work | None:
    """Returns the work that the reference names, or None. For a task, that is its latest run."""
    found = next(filter(None, (_find_in(each, ref) for each in snapshot.workspaces)), None)
    if found or not ref.folder:
        return found
    runs = (run for each in snapshot.workspaces for run in each.active_runs)  # it may be renamed
    return next((each for each in runs if each.record_id == ref.record), None)


def _find_in(workspace: WorkspaceView, ref: Ref) -> Work | None:
    if ref.folder:
        task = workspace.task_holding(f"{workspace.root}/{ref.folder}")
        runs = task.runs if task else ()
        is_it = any(each.record_id == ref.record for each in runs)
        return runs[-1] if is_it and isinstance(runs[-1], Work) else None
    for workflow in workspace.readable_workflows():
        if workflow.record_id == ref.record:
            found = workflow.part(ref.task_id) if ref.task_id else workflow
            return found if isinstance(found, Work) else None
    return None


def ledger_folders(snapshot: Snapshot) -> list[str]:
    mains = [each for each in snapshot.workspaces if not each.work_tree] or snapshot.workspaces
    return list(dict.fromkeys(ledger_of(each.root).folder for each in mains))


def entries_of(snapshot: Snapshot) -> list[Entry]:
    return [entry for folder in ledger_folders(snapshot) for entry in read_queue(folder)]
