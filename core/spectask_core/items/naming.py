"""Gives each piece of work a unique target where names collide."""

import os
from collections import Counter
from collections.abc import Sequence

from spectask_core.items.base import Item
from spectask_core.items.snapshot import WorkspaceView
from spectask_core.items.workflow import WorkflowItem
from spectask_core.workflows.review import relative


def distinct_targets(workspaces: Sequence[WorkspaceView]) -> list[dict[str, str]]:
    """Returns each workspace's targets that differ from the name, by task name or workflow file."""
    in_folders = [_workflows_by_folder(workspace) for workspace in workspaces]
    if sum(not workspace.is_empty for workspace in workspaces) < 2:
        return in_folders
    names = [
        {name: name for name in workspace.tasks}
        | {file: workflow_name(item) for file, item in workspace.workflows.items()}
        | by_folder
        for workspace, by_folder in zip(workspaces, in_folders, strict=True)
    ]
    uses = Counter(name for each in names for name in each.values())
    return [
        by_folder | {key: f"{prefix}:{name}" for key, name in own.items() if uses[name] > 1}
        for prefix, own, by_folder in zip(prefixes(workspaces), names, in_folders, strict=True)
    ]


def prefixes(workspaces: Sequence[WorkspaceView]) -> list[str]:
    """Returns the workspaces' names, with a number after each repeated one."""
    uses = Counter[str]()
    numbered = []
    for workspace in workspaces:
        uses[workspace.name] += 1
        number = uses[workspace.name]
        numbered.append(f"{workspace.name}-{number}" if number > 1 else workspace.name)
    return numbered


def _workflows_by_folder(workspace: WorkspaceView) -> dict[str, str]:
    """Returns, by file, the folder to use as the target of each workflow whose name is taken."""
    names = {file: workflow_name(item) for file, item in workspace.workflows.items()}
    uses = Counter(names.values())
    return {
        file: relative(os.path.dirname(file), workspace.root)
        for file, name in names.items()
        if uses[name] > 1 or name in workspace.tasks
    }


def workflow_name(item: Item) -> str:
    name = item.workflow.name if isinstance(item, WorkflowItem) else ""
    return name or os.path.basename(os.path.dirname(item.file))
