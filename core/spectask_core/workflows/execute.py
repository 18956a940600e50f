"""Moving execute tasks, and the file locks that they hold."""

import os
from collections.abc import Iterable

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.fields import Doc, list_at, map_at, mapping, text
from spectask_core.workflows import guards
from spectask_core.workflows.approvals import person_mark
from spectask_core.workflows.graph import Graph, abridged
from spectask_core.workflows.model import (
    BROKEN,
    ExecuteTask,
    Workflow,
    WorkflowEdit,
    WorkflowSettings,
    phase_entry,
)
from spectask_core.workflows.review import relative


def find_execute_task(workflow: Workflow, task_id: str) -> ExecuteTask:
    if task_id not in workflow.tasks:
        known = abridged(workflow.tasks) or "none yet; load them with init_execute"
        raise Refusal(
            ErrorCode.TASK_NOT_FOUND, f"The workflow has no task {task_id}. Its tasks: {known}."
        )
    return workflow.tasks[task_id]


def task_entry(edit: WorkflowEdit, task_id: str) -> Doc:
    execute = phase_entry(edit, "execute")
    execute["updated_at"] = edit.now
    return map_at(execute["tasks"], task_id)


def update_task(
    edit: WorkflowEdit, settings: WorkflowSettings, task_id: str, status: str, given: Doc
) -> None:
    """An agent's change. `given` holds the optional fields of the call."""
    task = find_execute_task(edit.before, task_id)
    guards.require_may_move(edit, settings, task, status)
    move(edit, task, status, given.get("last_error", ""))
    files = given.pop("files_locked", None)
    if files:
        lock_files(edit, settings.root, task_id, files)
    elif files is not None:
        free_files(edit, task_id)
    task_entry(edit, task_id).update(given)


def start_refusal(workflow: Workflow, task: ExecuteTask, to: str) -> Refusal | None:
    if to == "running" != task.status and (unmet := Graph(workflow.tasks).unmet(task.id)):
        return Refusal(
            ErrorCode.DEPENDENCY_NOT_MET,
            f"{task.id} cannot start until these are done: {abridged(unmet)}.",
        )
    return None


def move(edit: WorkflowEdit, task: ExecuteTask, to: str, detail: str = "") -> None:
    if refusal := start_refusal(edit.before, task, to):
        raise refusal
    entry = task_entry(edit, task.id)
    entry["status"] = to
    if to == task.status:
        return
    if to == "running":
        entry["started_at"] = edit.now
        phase_entry(edit, "execute")["current_task"] = task.id
        set_mark(edit, task.id, None)  # a rejection is answered by doing the work again
    if to in ("done", "failed", "running", "pending"):
        entry["completed_at"] = edit.now if to in ("done", "failed") else None
    edit.record(
        "task",
        f"{task.status} → {to}" + (f": {detail}" if detail else ""),
        task_id=task.id,
        result=to,
    )


def settle(
    edit: WorkflowEdit, task: ExecuteTask, to: str, mark: str = "", comment: str = ""
) -> None:
    """A person's verdict on a task: it moves, lets go of its files, and carries their mark or none."""
    move(edit, task, to)
    free_files(edit, task.id)
    set_mark(edit, task.id, person_mark(edit, mark, comment) if mark else None)
    task_entry(edit, task.id)["reviewed"] = to == "reviewed"


def set_mark(edit: WorkflowEdit, task_id: str, mark: Doc | None) -> None:
    """Marks lie apart from the tasks, so that dropping a task and adding it again does not shed one."""
    execute = phase_entry(edit, "execute")
    marks = {
        key: value for key, value in mapping(execute, "person_marks").items() if key != task_id
    }
    execute["person_marks"] = marks | ({task_id: mark} if mark else {})
    if not execute["person_marks"]:
        del execute["person_marks"]


def lock_key(file: str, root: str) -> str:
    return relative(os.path.normpath(os.path.join(root, file)), root)


def holders(workflow: Workflow, root: str) -> dict[str, str]:
    return {lock_key(lock.file, root): lock.locked_by for lock in workflow.locks}


def contested(
    held: dict[str, str], root: str, task_id: str, files: Iterable[str]
) -> dict[str, str]:
    """Those of the files that another task holds, with their holders."""
    keys = (lock_key(file, root) for file in files)
    return {key: held[key] for key in keys if held.get(key, task_id) != task_id}


def lock_files(edit: WorkflowEdit, root: str, task_id: str, files: Iterable[str]) -> None:
    held = holders(edit.before, root)
    if taken := contested(held, root, task_id, files):
        names = abridged(f"{file} (held by {holder})" for file, holder in taken.items())
        raise Refusal(
            ErrorCode.FILE_LOCKED,
            f"Locked by another task: {names}. Take other work, or try again later.",
        )
    new = [key for key in dict.fromkeys(lock_key(file, root) for file in files) if key not in held]
    locks = list_at(phase_entry(edit, "execute"), "file_locks")
    locks += [{"file": file, "locked_by": task_id, "locked_at": edit.now} for file in new]
    task_entry(edit, task_id)["files_locked"] = [*edit.before.locks_of(task_id), *new]


def free_files(edit: WorkflowEdit, task_id: str) -> None:
    locks = list_at(phase_entry(edit, "execute"), "file_locks")
    locks[:] = [lock for lock in locks if text(lock, "locked_by") != task_id]
    task_entry(edit, task_id)["files_locked"] = []


def claim_next(edit: WorkflowEdit, settings: WorkflowSettings, agent: str | None) -> Doc | None:
    guards.require_may_start(edit, settings)
    workflow, root = edit.before, settings.root
    graph, held = Graph(workflow.tasks), holders(workflow, root)
    ready = (workflow.tasks[each] for each in graph.ready())
    free = [
        task
        for task in ready
        if not task.cancelled and not contested(held, root, task.id, task.files_write)
    ]
    if not free:
        edit.discard()
        return None
    task = max(free, key=lambda each: graph.holds_up_counts[each.id])
    move(edit, task, "running")
    lock_files(edit, root, task.id, task.files_write)
    entry = task_entry(edit, task.id)
    entry["claimed_by"] = agent
    return {**entry, "id": task.id}


def why_nothing_to_claim(workflow: Workflow, root: str) -> str:
    graph, held = Graph(workflow.tasks), holders(workflow, root)
    for task in (
        workflow.tasks[each] for each in graph.ready() if not workflow.tasks[each].cancelled
    ):
        for file, holder in contested(held, root, task.id, task.files_write).items():
            how = f"If {holder} is yours and finished, free its locks with files_locked: []; else try again later."
            return f"{task.id} is ready, but {holder} holds {file}. {how}"
    if not workflow.tasks:
        return "There is no graph yet. Load it with init_execute."
    unfinished = [workflow.tasks[each] for each in workflow.tasks if graph.is_unfinished(each)]
    if busy := [task.id for task in unfinished if task.status not in ("pending", *BROKEN)]:
        return f"The graph is not finished. Under way: {abridged(busy)}. Finish what is yours, and try again later."
    if unfinished:
        return f"Failed, or held up: {abridged(task.id for task in unfinished)}. Call task_wait for the person."
    return "Every task is finished. Set execute to done, and go on to the next phase."
