"""Loading the execute graph, for the first time or over an earlier one."""

from spectask_core.errors import Damaged, ErrorCode, Refusal
from spectask_core.storage.fields import Doc, choice, list_at, mapping, text
from spectask_core.storage.limits import MAX_GRAPH_TASKS
from spectask_core.wording import counted
from spectask_core.workflows import guards, phases
from spectask_core.workflows.execute import start_refusal
from spectask_core.workflows.graph import Graph, abridged
from spectask_core.workflows.model import (
    TASK_STATUSES,
    TOO_MANY_TASKS,
    ExecuteTask,
    Workflow,
    WorkflowEdit,
    WorkflowSettings,
    phase_entry,
    read_execute_tasks,
)
from spectask_core.workflows.review import changed_gates

NOT_STARTED: Doc = {
    "status": "pending",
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
DEFINITION = (
    "name",
    "description",
    "depends",
    "files_write",
    "files_read",
    "acceptance_criteria",
    "test_commands",
)


def init_execute(
    edit: WorkflowEdit, settings: WorkflowSettings, dag: Doc, tasks: dict[str, Doc]
) -> list[str]:
    """Returns the gates that a person has to approve before a task may start."""
    workflow = edit.before
    guards.require_not_held(workflow)
    nodes = checked_nodes(dag, tasks)
    execute = phase_entry(edit, "execute")
    stored, marks = mapping(execute, "tasks"), mapping(execute, "person_marks")
    for dropped in workflow.tasks.keys() - nodes.keys():
        if not workflow.tasks[dropped].cancelled:
            guards.require_may_move(edit, settings, workflow.tasks[dropped], "pending")
    entries, kept = {}, set()
    for task_id, given in tasks.items():
        before = {
            key: value for key, value in mapping(stored, task_id).items() if key not in DEFINITION
        }
        entry = entries[task_id] = {"id": task_id, **given, "depends": list(nodes[task_id].depends)}
        if task_id in stored and (task_id in marks or not given.get("status")):
            kept.add(task_id)
            progress = {key: before.get(key, value) for key, value in NOT_STARTED.items()}
        else:
            progress = given_progress(
                edit, settings, nodes[task_id], given, mapping(marks, task_id)
            )
        entry.update({**before, **entry, **progress})
    locks = [lock for lock in list_at(execute, "file_locks") if text(lock, "locked_by") in kept]
    execute.update(
        dag={key: list(task.depends) for key, task in nodes.items()},
        tasks=entries,
        file_locks=locks,
    )
    execute.update(updated_at=edit.now, blocked_by=[])
    loaded = edit.current()
    changed = list(changed_gates(loaded, edit.path, settings)) if settings.require_human else []
    require_may_be_under_way(loaded, workflow.tasks, needs_approval=bool(changed))
    edit.record("graph", f"loaded a graph of {counted(len(nodes), 'task')}")
    awaited = guards.closed_gates(workflow, settings) + changed
    execute["blocked_by"] = [
        f"{gate}_approval" for gate in awaited if gate in phases.EXECUTE_WAITS_FOR
    ] or [f"{gate}_approval" for gate in awaited]
    phases.set_status(edit, "execute", "blocked" if awaited else "pending")
    return awaited


def require_may_be_under_way(
    workflow: Workflow, earlier: dict[str, ExecuteTask], *, needs_approval: bool
) -> None:
    """A task that the call starts or finishes must be free to in the graph that the call brings."""
    under_way = (task for task in workflow.tasks.values() if task.status in guards.UNDER_WAY)
    moved = [
        task
        for task in under_way
        if task.id not in earlier or earlier[task.id].status != task.status
    ]
    for task in moved:
        if task.id in earlier and (
            refusal := start_refusal(workflow, earlier[task.id], task.status)
        ):
            raise refusal
    if moved and needs_approval:
        raise Refusal(
            ErrorCode.APPROVAL_REQUIRED,
            f"A person must approve this graph before {moved[0].id} can be {moved[0].status}. "
            "Load it without statuses, then call task_wait.",
        )


def given_progress(
    edit: WorkflowEdit, settings: WorkflowSettings, task: ExecuteTask, given: Doc, mark: Doc
) -> Doc:
    """Giving a task a status in the graph is a move like any other."""
    if mark:
        return {**NOT_STARTED, "status": "failed" if mark.get("action") == "cancel" else "pending"}
    start = edit.before.tasks.get(task.id) or read_execute_tasks({"tasks": {task.id: {}}})[task.id]
    guards.require_may_move(edit, settings, start, task.status)
    progress = {key: given.get(key, value) for key, value in NOT_STARTED.items()}
    return {**progress, "status": task.status, "files_locked": []}


def checked_nodes(dag: Doc, tasks: dict[str, Doc]) -> dict[str, ExecuteTask]:
    if len(tasks) > MAX_GRAPH_TASKS:
        raise Refusal(ErrorCode.INVALID_DAG, f"The graph {TOO_MANY_TASKS}. Split the workflow.")
    try:
        nodes = read_execute_tasks({"dag": dag, "tasks": tasks})
    except Damaged as error:
        raise Refusal(ErrorCode.INVALID_PARAMS, f"{error}.") from None
    for task_id, given in tasks.items():
        if choice(given, "status", TASK_STATUSES, "pending") not in TASK_STATUSES:
            raise Refusal(
                ErrorCode.INVALID_PARAMS,
                f"tasks.{task_id}.status: accepted are {', '.join(TASK_STATUSES)}.",
            )
        if str(given.get("id") or task_id) != task_id:
            raise Refusal(
                ErrorCode.INVALID_PARAMS,
                f"tasks.{task_id}.id: should be {task_id}, the same as its key.",
            )
    problems = [f"dag names {key}, which is no task" for key in dag if key not in tasks] + Graph(
        nodes
    ).problems
    if problems:
        raise Refusal(
            ErrorCode.INVALID_DAG, f"The graph was not loaded: {abridged(problems, '; ', 5)}."
        )
    return nodes
