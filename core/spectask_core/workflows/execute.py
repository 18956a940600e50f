"""Moving execute tasks, and the file locks that they hold."""

import os
from collections.abc import Iterable

from spectask_core.errors import Refusal
from spectask_core.storage.fields import Doc, list_at, map_at, mapping, text
from spectask_core.workflows import guards
from spectask_core.workflows.graph import Graph, abridged
from spectask_core.workflows.judging import person_mark
from spectask_core.workflows.model import BROKEN, FlowEdit, FlowSettings, Node, Workflow, phase_entry
from spectask_core.workflows.review import relative


def find_node(flow: Workflow, task_id: str) -> Node:
    if task_id not in flow.nodes:
        known = abridged(flow.nodes) or "none yet; load them with init_execute"
        raise Refusal("TASK_NOT_FOUND", f"The workflow has no task {task_id}. Its tasks: {known}.")
    return flow.nodes[task_id]


def task_entry(edit: FlowEdit, task_id: str) -> Doc:
    execute = phase_entry(edit, "execute")
    execute["updated_at"] = edit.now
    return map_at(execute["tasks"], task_id)


def update_task(edit: FlowEdit, settings: FlowSettings, task_id: str, status: str, given: Doc) -> None:
    """An agent's change. `given` holds the optional fields of the call."""
    node = find_node(edit.before, task_id)
    guards.require_may_move(edit, settings, node, status)
    move(edit, node, status, given.get("last_error", ""))
    files = given.pop("files_locked", None)
    if files:
        lock_files(edit, settings.root, task_id, files)
    elif files is not None:
        free_files(edit, task_id)
    task_entry(edit, task_id).update(given)


def start_refusal(flow: Workflow, node: Node, to: str) -> Refusal | None:
    if to == "running" != node.status and (unmet := Graph(flow.nodes).unmet(node.id)):
        return Refusal("DEPENDENCY_NOT_MET", f"{node.id} cannot start until these are done: {abridged(unmet)}.")
    return None


def move(edit: FlowEdit, node: Node, to: str, detail: str = "") -> None:
    if refusal := start_refusal(edit.before, node, to):
        raise refusal
    entry = task_entry(edit, node.id)
    entry["status"] = to
    if to == node.status:
        return
    if to == "running":
        entry["started_at"] = edit.now
        phase_entry(edit, "execute")["current_task"] = node.id
        set_mark(edit, node.id, None)  # a rejection is answered by doing the work again
    if to in ("done", "failed", "running", "pending"):
        entry["completed_at"] = edit.now if to in ("done", "failed") else None
    edit.record("task", f"{node.status} → {to}" + (f": {detail}" if detail else ""), task_id=node.id, result=to)


def settle(edit: FlowEdit, node: Node, to: str, mark: str = "", comment: str = "") -> None:
    """A person's verdict on a task: it moves, lets go of its files, and carries their mark or none."""
    move(edit, node, to)
    free_files(edit, node.id)
    set_mark(edit, node.id, person_mark(edit, mark, comment) if mark else None)
    task_entry(edit, node.id)["reviewed"] = to == "reviewed"


def set_mark(edit: FlowEdit, task_id: str, mark: Doc | None) -> None:
    """Marks lie apart from the tasks, so that dropping a task and adding it again does not shed one."""
    execute = phase_entry(edit, "execute")
    marks = {key: value for key, value in mapping(execute, "person_marks").items() if key != task_id}
    execute["person_marks"] = marks | ({task_id: mark} if mark else {})
    if not execute["person_marks"]:
        del execute["person_marks"]


def lock_key(file: str, root: str) -> str:
    return relative(os.path.normpath(os.path.join(root, file)), root)


def holders(flow: Workflow, root: str) -> dict[str, str]:
    return {lock_key(lock.file, root): lock.locked_by for lock in flow.locks}


def contested(held: dict[str, str], root: str, task_id: str, files: Iterable[str]) -> dict[str, str]:
    """Those of the files that another task holds, with their holders."""
    keys = (lock_key(file, root) for file in files)
    return {key: held[key] for key in keys if held.get(key, task_id) != task_id}


def lock_files(edit: FlowEdit, root: str, task_id: str, files: Iterable[str]) -> None:
    held = holders(edit.before, root)
    if taken := contested(held, root, task_id, files):
        names = abridged(f"{file} (held by {holder})" for file, holder in taken.items())
        raise Refusal("FILE_LOCKED", f"Locked by another task: {names}. Take other work, or try again later.")
    new = [key for key in dict.fromkeys(lock_key(file, root) for file in files) if key not in held]
    locks = list_at(phase_entry(edit, "execute"), "file_locks")
    locks += [{"file": file, "locked_by": task_id, "locked_at": edit.now} for file in new]
    task_entry(edit, task_id)["files_locked"] = [*edit.before.locks_of(task_id), *new]


def free_files(edit: FlowEdit, task_id: str) -> None:
    locks = list_at(phase_entry(edit, "execute"), "file_locks")
    locks[:] = [lock for lock in locks if text(lock, "locked_by") != task_id]
    task_entry(edit, task_id)["files_locked"] = []


def claim_next(edit: FlowEdit, settings: FlowSettings, agent: str | None) -> Doc | None:
    guards.require_may_start(edit, settings)
    flow, root = edit.before, settings.root
    graph, held = Graph(flow.nodes), holders(flow, root)
    ready = (flow.nodes[each] for each in graph.ready())
    free = [node for node in ready if not node.cancelled and not contested(held, root, node.id, node.files_write)]
    if not free:
        edit.discard()
        return None
    node = max(free, key=lambda each: graph.holds_up_counts[each.id])
    move(edit, node, "running")
    lock_files(edit, root, node.id, node.files_write)
    entry = task_entry(edit, node.id)
    entry["claimed_by"] = agent
    return {**entry, "id": node.id}


def why_nothing_to_claim(flow: Workflow, root: str) -> str:
    graph, held = Graph(flow.nodes), holders(flow, root)
    for node in (flow.nodes[each] for each in graph.ready() if not flow.nodes[each].cancelled):
        for file, holder in contested(held, root, node.id, node.files_write).items():
            how = f"If {holder} is yours and finished, free its locks with files_locked: []; else try again later."
            return f"{node.id} is ready, but {holder} holds {file}. {how}"
    if not flow.nodes:
        return "There is no graph yet. Load it with init_execute."
    unfinished = [flow.nodes[each] for each in flow.nodes if graph.is_unfinished(each)]
    if busy := [node.id for node in unfinished if node.status not in ("pending", *BROKEN)]:
        return f"The graph is not finished. Under way: {abridged(busy)}. Finish what is yours, and try again later."
    if unfinished:
        return f"Failed, or held up: {abridged(node.id for node in unfinished)}. Call task_wait for the person."
    return "Every task is finished. Set execute to done, and go on to the next phase."
