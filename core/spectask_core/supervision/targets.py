"""The item that a person means by `task`, `task/subtask`, `task@002`, `workflow`, `workflow:T004` or a path."""

import os

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.wording import nearest
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem, WorkflowItem
from spectask_core.workspace.roots import absolute
from spectask_core.workspace.snapshot import Snapshot


def resolve(snapshot: Snapshot, typed: str, cwd: str) -> Item:
    items = [item for workspace in snapshot.workspaces for item in workspace.items()]
    path = absolute(typed, cwd)
    for names in (lambda item: [item.target], other_names):
        if matches := [item for item in items if typed in names(item)]:
            break
    else:
        matches = [item for item in items if path in paths_of(item)]
    if len(matches) > 1:
        listed = ", ".join(os.path.relpath(paths_of(item)[0], cwd) for item in matches[:20])
        raise Refusal(
            ErrorCode.INVALID_PARAMS,
            f"{typed} is ambiguous. Give one of these paths instead: {listed}",
        )
    if matches:
        return matches[0]
    hint = (
        nearest(typed, (item.target for item in items)) or " `spectask status` lists what there is."
    )
    raise Refusal(ErrorCode.TASK_NOT_FOUND, f"There is no task or workflow {typed}.{hint}")


def other_names(item: Item) -> list[str]:
    if isinstance(item, ExecuteTaskItem):
        return [item.task.id, *(f"{name}:{item.task.id}" for name in other_names(item.owner))]
    if isinstance(item, WorkflowItem):
        return [os.path.basename(item.folder)]
    if isinstance(item, RunItem) and item.is_latest:
        run_id = os.path.basename(item.folder) if item.folder != item.task_dir else item.run.run_id
        return [os.path.basename(item.task_dir), f"{item.target}@{run_id}"]
    return []


def paths_of(item: Item) -> list[str]:
    if isinstance(item, ExecuteTaskItem):
        return [f"{path}:{item.task.id}" for path in paths_of(item.owner)]
    return [item.file, os.path.dirname(item.file), item.key]
