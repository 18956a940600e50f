"""A task, a workflow and a workspace in brief, for agents and scripts alike."""

from msgspec.structs import asdict

from spectask_core.storage.fields import Doc
from spectask_core.tasks.artifacts import Requirements
from spectask_core.tasks.model import ENDED
from spectask_core.workspace.items import RunItem, WorkflowItem
from spectask_core.workspace.roots import holds_tasks
from spectask_core.workspace.snapshot import WorkspaceView


def run_summary(item: RunItem) -> Doc:
    return {
        "target": item.target,
        "title": item.title,
        "status": item.status,
        "run_id": item.run.run_id or None,
        "progress": asdict(item.run.progress),
        "dir": item.folder,
    }


def workflow_summary(item: WorkflowItem) -> Doc:
    return {
        "target": item.target,
        "name": item.workflow.name,
        "current_phase": item.workflow.current_phase,
        "status": item.status,
        "dir": item.folder,
    }


def active_runs(workspace: WorkspaceView) -> list[RunItem]:
    return [
        each
        for each in workspace.live_runs
        if isinstance(each, RunItem) and each.status not in ENDED
    ]


def level_of(workspace: WorkspaceView) -> str:
    if not holds_tasks(workspace.root):
        return "none"
    if not workspace.tasks:
        return "empty"
    if not (active := active_runs(workspace)):
        return "all_done"
    required = Requirements(workspace.root, workspace.config.tracking.required)
    return "skeleton" if any(required.missing(each.task_dir) for each in active) else "in_progress"
