"""Loading the execute graph, for the first time or over an earlier one."""

from msgspec.structs import replace

from spectask_core.assessment import HoldKind
from spectask_core.errors import Damaged, ErrorCode, Refusal, refuse_if
from spectask_core.storage.fields import Doc, list_at, mapping, text
from spectask_core.storage.limits import MAX_GRAPH_TASKS
from spectask_core.wording import abridged, counted
from spectask_core.workflows import phases
from spectask_core.workflows.assess import (
    WorkflowAssessment,
    assess_edit,
    assess_workflow_file,
    unmet_dependencies,
)
from spectask_core.workflows.graph import Graph
from spectask_core.workflows.model import (
    EXECUTE,
    STARTED,
    TASK_STATUSES,
    ExecuteTask,
    PhaseStatus,
    TaskStatus,
    WorkflowEdit,
    WorkflowSettings,
    approval_block,
    phase_entry,
)
from spectask_core.workflows.store import TOO_MANY_TASKS, read_execute_tasks

_NOT_STARTED: Doc = {
    "status": TaskStatus.PENDING,
    "retry_count": 0,
    "last_error": None,
    "reviewed": False,
    "build_verified": False,
    "build_error_type": None,
    "started_at": None,
    "completed_at": None,
    "files_locked": [],
    "files_changed": [],
}
_DEFINITION = (
    "name",
    "description",
    "depends",
    "files_write",
    "files_read",
    "acceptance_criteria",
    "test_commands",
)


def init_execute(
    edit: WorkflowEdit, settings: WorkflowSettings, dag: Doc, given: dict[str, Doc]
) -> WorkflowAssessment:
    """Loads the execute graph, and returns the assessment of the workflow with it."""
    before = assess_edit(edit, settings)
    refuse_if(before.hold_refusal())
    tasks = _checked_tasks(dag, given)
    for task in edit.before.tasks.values():
        if task.id not in tasks and not task.cancelled:  # dropping a task is a move too
            refuse_if(before.of_task(task).agent_refusal(TaskStatus.PENDING))
    _store_graph(edit, before, tasks, given)
    after = assess_workflow_file(edit.path, edit.current(), settings)
    _require_free_to_start(after, edit.before.tasks)
    edit.record("graph", f"loaded a graph of {counted(len(tasks), 'task')}")
    awaited = after.awaited_gates
    named = [gate for gate in awaited if gate in phases.EXECUTE_WAITS_FOR] or awaited
    phase_entry(edit, EXECUTE)["blocked_by"] = [approval_block(gate) for gate in named]
    status = PhaseStatus.BLOCKED if awaited else phases.unblocked_status(after.workflow, EXECUTE)
    phases.set_status(edit, EXECUTE, status)
    return after


def _store_graph(
    edit: WorkflowEdit,
    before: WorkflowAssessment,
    tasks: dict[str, ExecuteTask],
    given: dict[str, Doc],
) -> None:
    """Writes the new graph into the document.

    A task that stays keeps its progress and locks, unless the call gives it a status.
    """
    execute = phase_entry(edit, EXECUTE)
    stored = mapping(execute, "tasks")
    marks = mapping(execute, "person_marks")
    entries = {}
    kept = set()
    for task in tasks.values():
        fields = given[task.id]
        earlier = {k: v for k, v in mapping(stored, task.id).items() if k not in _DEFINITION}
        if task.id in stored and (task.id in marks or not fields.get("status")):
            kept.add(task.id)
            progress = {key: earlier.get(key, value) for key, value in _NOT_STARTED.items()}
        else:
            progress = _given_progress(before, task, fields, mapping(marks, task.id))
        definition = {"id": task.id, **fields, "depends": list(task.depends)}
        # What other programs have put on the task stays.
        others = {key: value for key, value in earlier.items() if key not in definition}
        entries[task.id] = definition | others | progress
    locks = [lock for lock in list_at(execute, "file_locks") if text(lock, "locked_by") in kept]
    execute.update(
        dag={task.id: list(task.depends) for task in tasks.values()},
        tasks=entries,
        file_locks=locks,
        updated_at=edit.now,
        blocked_by=[],
    )


def _require_free_to_start(after: WorkflowAssessment, earlier: dict[str, ExecuteTask]) -> None:
    """Raises Refusal if the call starts or finishes a task that its new graph holds back."""
    graph = Graph(after.workflow.tasks)
    for task in after.workflow.tasks.values():
        was = earlier.get(task.id)
        if task.status not in STARTED or (was and was.status == task.status):
            continue
        if was and task.status == TaskStatus.RUNNING and (unmet := graph.unmet(task.id)):
            raise unmet_dependencies(task.id, unmet)
        if after.gates_to_approve_again():
            raise Refusal(
                ErrorCode.APPROVAL_REQUIRED,
                f"A person must approve this graph before {task.id} can be {task.status}. "
                "Load it without statuses, then call task_wait.",
            )


def _given_progress(before: WorkflowAssessment, task: ExecuteTask, fields: Doc, mark: Doc) -> Doc:
    """Returns the progress fields of a task that is new or is given a status.

    Giving it a status in the graph is checked like any other move.
    """
    if mark:
        is_cancelled = mark.get("action") == HoldKind.CANCEL
        return {**_NOT_STARTED, "status": TaskStatus.FAILED if is_cancelled else TaskStatus.PENDING}
    start = before.workflow.tasks.get(task.id) or replace(task, status=TaskStatus.PENDING)
    refuse_if(before.of_task(start).agent_refusal(task.status))
    progress = {key: fields.get(key, value) for key, value in _NOT_STARTED.items()}
    return {**progress, "status": task.status, "files_locked": []}


def _checked_tasks(dag: Doc, given: dict[str, Doc]) -> dict[str, ExecuteTask]:
    if len(given) > MAX_GRAPH_TASKS:
        raise Refusal(ErrorCode.INVALID_DAG, f"The graph {TOO_MANY_TASKS}. Split the workflow.")
    try:
        tasks = read_execute_tasks({"dag": dag, "tasks": given})
    except Damaged as error:
        raise Refusal(ErrorCode.INVALID_PARAMS, f"{error}.") from None
    for task in tasks.values():
        if task.status not in TASK_STATUSES:
            message = f"tasks.{task.id}.status: accepted are {', '.join(TASK_STATUSES)}."
            raise Refusal(ErrorCode.INVALID_PARAMS, message)
        if str(given[task.id].get("id") or task.id) != task.id:
            message = f"tasks.{task.id}.id: should be {task.id}, the same as its key."
            raise Refusal(ErrorCode.INVALID_PARAMS, message)
    problems = [f"dag names {key}, which is no task" for key in dag if key not in tasks]
    problems += Graph(tasks).problems
    if problems:
        message = f"The graph was not loaded: {abridged(problems, '; ', 5)}."
        raise Refusal(ErrorCode.INVALID_DAG, message)
    return tasks
