"""Moving execute tasks, and the file locks that they hold."""

import os
from collections.abc import Iterable

from spectask_core.errors import ErrorCode, Refusal, refuse_if
from spectask_core.storage.fields import Doc, list_at, map_at, mapping, text
from spectask_core.storage.repository import same_place_in, work_tree_of
from spectask_core.wording import abridged
from spectask_core.workflows.assess import WorkflowAssessment, assess_edit
from spectask_core.workflows.graph import Graph
from spectask_core.workflows.model import (
    EXECUTE,
    TASK_SUMMARY,
    ExecuteTask,
    PhaseStatus,
    TaskStatus,
    Workflow,
    WorkflowEdit,
    WorkflowSettings,
    phase_entry,
)
from spectask_core.workflows.review import relative


def find_execute_task(workflow: Workflow, task_id: str) -> ExecuteTask:
    if task_id not in workflow.tasks:
        known = abridged(workflow.tasks) or "none yet; load them with init_execute"
        message = f"The workflow has no task {task_id}. Its tasks: {known}."
        raise Refusal(ErrorCode.TASK_NOT_FOUND, message)
    return workflow.tasks[task_id]


def task_entry(edit: WorkflowEdit, task_id: str) -> Doc:
    """Returns the task's map in the document, and marks the execute phase as updated."""
    execute = phase_entry(edit, EXECUTE)
    execute["updated_at"] = edit.now
    return map_at(execute["tasks"], task_id)


def update_task(
    edit: WorkflowEdit, settings: WorkflowSettings, task_id: str, status: str, given: Doc
) -> None:
    """Applies an agent's update to an execute task. `given` holds the call's optional fields."""
    task = find_execute_task(edit.before, task_id)
    assessment = assess_edit(edit, settings).of_task(task)
    refuse_if(assessment.agent_refusal(status) or assessment.dependency_refusal(status))
    move(edit, task, status, given.get("last_error", ""))
    if summary := given.pop("summary", ""):
        edit.record(TASK_SUMMARY, "gave its summary", task_id=task_id, comment=summary)
    files = given.pop("files_locked", None)
    if files:
        lock_files(edit, settings.root, task_id, files)
    elif files is not None or (status == TaskStatus.DONE and task.is_only_task):
        free_files(edit, task_id)
    task_entry(edit, task_id).update(given, updated_at=edit.now)
    if status == TaskStatus.RUNNING and (task.status != status or not task.claimed_by):
        task_entry(edit, task_id).update(edit.actor.named_as("claimed_by"))


def move(edit: WorkflowEdit, task: ExecuteTask, to: str, detail: str = "") -> None:
    """Sets the task's status and records the move. The caller has checked that it is allowed."""
    entry = task_entry(edit, task.id)
    entry["status"] = to
    if to == task.status:
        return
    if to == TaskStatus.RUNNING:
        entry["started_at"] = edit.now
        phase_entry(edit, EXECUTE)["current_task"] = task.id
        if edit.before.status_of(EXECUTE) == PhaseStatus.PENDING:
            phase_entry(edit, EXECUTE)["status"] = PhaseStatus.RUNNING
        set_mark(edit, task.id, None)  # a rejection is answered by doing the work again
        if edit.before.is_signed_off:  # the sign-off does not cover what is done now
            edit.doc["current_phase"] = EXECUTE
    if to in (TaskStatus.DONE, TaskStatus.FAILED):
        entry["completed_at"] = edit.now
    elif to in (TaskStatus.RUNNING, TaskStatus.PENDING):
        entry["completed_at"] = None
    remark = f": {detail}" if detail else ""
    facts = {"task_id": task.id, "was": task.status, "result": to, "remark": remark}
    edit.record("task", f"{task.status} → {to}{remark}", **facts)


def settle(edit: WorkflowEdit, task: ExecuteTask, to: TaskStatus, mark: Doc | None = None) -> None:
    """Applies a person's verdict: moves the task, frees its files, and sets or clears its mark."""
    move(edit, task, to)
    free_files(edit, task.id)
    set_mark(edit, task.id, mark)
    task_entry(edit, task.id)["reviewed"] = to == TaskStatus.REVIEWED


def set_mark(edit: WorkflowEdit, task_id: str, mark: Doc | None) -> None:
    """Stores a person's cancel or rejection of a task, or clears it if `mark` is None.

    Marks are stored apart from the tasks, so that dropping a task and adding it again keeps one.
    """
    execute = phase_entry(edit, EXECUTE)
    marks = mapping(execute, "person_marks")
    marks.pop(task_id, None)
    if mark:
        marks[task_id] = mark
    if marks:
        execute["person_marks"] = marks
    else:
        execute.pop("person_marks", None)


def lock_key(file: str, root: str) -> str:
    """Returns the path under which a file is locked, which is the same in every work tree."""
    path = os.path.normpath(os.path.join(root, file))
    if os.path.isabs(file) and (tree := work_tree_of(root)):
        path = same_place_in(tree, path)
    return relative(path, root)


def lock_holders(workflow: Workflow, root: str) -> dict[str, str]:
    return {lock_key(lock.file, root): lock.locked_by for lock in workflow.locks}


def contested_files(
    holders: dict[str, str], root: str, task_id: str, files: Iterable[str]
) -> dict[str, str]:
    """Returns those of the files that another task has locked, with the id of that task."""
    keys = (lock_key(file, root) for file in files)
    return {key: holders[key] for key in keys if holders.get(key, task_id) != task_id}


def lock_files(edit: WorkflowEdit, root: str, task_id: str, files: Iterable[str]) -> None:
    holders = lock_holders(edit.before, root)
    if taken := contested_files(holders, root, task_id, files):
        names = abridged(f"{file} (held by {holder})" for file, holder in taken.items())
        message = f"Locked by another task: {names}. Take other work, or try again later."
        raise Refusal(ErrorCode.FILE_LOCKED, message)
    keys = dict.fromkeys(lock_key(file, root) for file in files)
    new = [key for key in keys if key not in holders]
    locks = list_at(phase_entry(edit, EXECUTE), "file_locks")
    locks += [{"file": file, "locked_by": task_id, "locked_at": edit.now} for file in new]
    task_entry(edit, task_id)["files_locked"] = [*edit.before.locks_of(task_id), *new]


def free_files(edit: WorkflowEdit, task_id: str) -> None:
    locks = list_at(phase_entry(edit, EXECUTE), "file_locks")
    locks[:] = [lock for lock in locks if text(lock, "locked_by") != task_id]
    task_entry(edit, task_id)["files_locked"] = []


def claimable_tasks(assessment: WorkflowAssessment, root: str) -> list[ExecuteTask]:
    """Returns the tasks that are ready, and whose files no other task has locked."""
    workflow = assessment.workflow
    holders = lock_holders(workflow, root)
    ready = [workflow.tasks[task_id] for task_id in assessment.ready_tasks()]
    return [task for task in ready if not contested_files(holders, root, task.id, task.files_write)]


def claim_next(
    edit: WorkflowEdit,
    assessment: WorkflowAssessment,
    root: str,
    agent: str | None,
    only: str | None = None,
) -> Doc | None:
    """Starts the ready task that most others wait on, or the `only` one. Returns its entry."""
    refuse_if(assessment.start_refusal())
    workflow = edit.before
    free = claimable_tasks(assessment, root)
    if only:
        free = [find_execute_task(workflow, only)]
        own = assessment.of_task(free[0])
        if free[0].status != TaskStatus.PENDING:
            message = f"{only} is {free[0].status}. If it is yours, go on with update_task."
            raise Refusal(ErrorCode.INVALID_TRANSITION, message)
        refuse_if(
            own.agent_refusal(TaskStatus.RUNNING) or own.dependency_refusal(TaskStatus.RUNNING)
        )
    if not free:
        edit.discard()
        return None
    holds_up = Graph(workflow.tasks).holds_up_counts
    task = max(free, key=lambda each: holds_up[each.id])
    move(edit, task, TaskStatus.RUNNING)
    lock_files(edit, root, task.id, task.files_write)
    entry = task_entry(edit, task.id)
    entry["claimed_by"] = agent
    if only:
        entry["only_task"] = True
    else:
        entry.pop("only_task", None)
    return {**entry, "id": task.id}
