"""Reading `state.json` into a workflow."""

from spectask_core.assessment import Hold, HoldKind
from spectask_core.errors import Damaged, ErrorCode
from spectask_core.storage import fields
from spectask_core.storage.documents import Document
from spectask_core.storage.events import Event, in_force, read_event
from spectask_core.storage.fields import Doc, choice, count, mapping, records, text, texts
from spectask_core.storage.json_dialect import dump_json, parse_json
from spectask_core.storage.limits import MAX_GRAPH_TASKS
from spectask_core.storage.times import parse_time
from spectask_core.storage.transaction import Store
from spectask_core.workflows import layout
from spectask_core.workflows.model import (
    CLOSED_PHASE,
    COMPLETED,
    EXECUTE,
    PHASE_STATUSES,
    PHASES,
    TASK_STATUSES,
    VERDICTS,
    Approval,
    ExecuteTask,
    FileLock,
    Phase,
    Rejection,
    Reviewed,
    TaskShape,
    Workflow,
    position,
)

TOO_MANY_TASKS = f"has more tasks than the limit of {MAX_GRAPH_TASKS:,}"


class NotAWorkflow(Damaged):
    """The file is not a workflow. Other programs keep files named `state.json` too."""


def _read_workflow(doc: Doc) -> Workflow:
    if "phases" not in doc:
        raise NotAWorkflow("has no `phases`, so it is not a workflow")
    stored = mapping(doc, "phases")
    with fields.inside("phases"):
        names = sorted(stored, key=position)
        phases = {name: _read_phase(name, mapping(stored, name)) for name in names}
    events = records(doc, "events", read_event)
    valid = in_force(events)
    stops = _latest_stops(valid)
    execute = mapping(stored, EXECUTE)
    with fields.inside("phases.execute"):
        tasks = read_execute_tasks(execute, stops)
        locks = records(execute, "file_locks", _read_lock)
    open_phases = (name for name, phase in phases.items() if phase.status not in CLOSED_PHASE)
    stored_hold = mapping(doc, "person_hold")
    return Workflow(
        name=text(doc, "name") or text(doc, "feature_name"),
        kb_dir=text(doc, "kb_dir"),
        requirement=text(doc, "requirement") or text(doc, "feature_requirement"),
        current_phase=choice(
            doc, "current_phase", (*PHASES, COMPLETED), next(open_phases, COMPLETED)
        ),
        created=parse_time(doc.get("created_at")),
        updated=parse_time(doc.get("updated_at")),
        phases=phases,
        tasks=tasks,
        locks=locks,
        approvals=_without_undone(records(doc, "approval_history", _read_approval), events, valid),
        events=events,
        hold=_read_hold(stored_hold, stops.get("", 0)) if stored_hold else None,
        held_phase=text(stored_hold, "phase"),
        status_before_hold=text(stored_hold, "previous_status"),
        created_by=text(doc, "created_by"),
        issue=count(doc, fields.ISSUE),
        signoff_required=doc.get("signoff_required") is True,
    )


def _without_undone(
    approvals: tuple[Approval, ...], events: tuple[Event, ...], valid: tuple[Event, ...]
) -> tuple[Approval, ...]:
    """Returns the approvals without those that a person has undone.

    A person's entry is matched by its time, which is that of the decision that made it.
    """
    if len(valid) == len(events):
        return approvals
    void = {event.time for event in events}.difference(event.time for event in valid)
    return tuple(each for each in approvals if not (each.by_person and each.time in void))


def _latest_stops(events: tuple[Event, ...]) -> dict[str, int]:
    """Returns the last pause's or cancel's id, by execute task. The workflow's is under ""."""
    kinds = tuple(HoldKind)
    return {each.task_id: each.id for each in events if each.is_decision and each.action in kinds}


def _read_hold(entry: Doc, decision_id: int) -> Hold:
    kind = HoldKind.CANCEL if text(entry, "action") == HoldKind.CANCEL else HoldKind.PAUSE
    time = parse_time(entry.get("at"))
    return Hold(kind, text(entry, "by"), text(entry, "comment"), time, decision_id)


def _read_lock(entry: Doc) -> FileLock:
    return FileLock(text(entry, "file"), text(entry, "locked_by"))


def _read_phase(name: str, entry: Doc) -> Phase:
    with fields.inside(name):
        approval = mapping(entry, "approval")
        return Phase(
            name,
            choice(entry, "status", PHASE_STATUSES, "pending"),
            texts(entry, "outputs") or texts(entry, "output"),
            choice(approval, "status", VERDICTS, "pending") if approval else None,
            texts(entry, "blocked_by"),
            text(entry, "work_tree") if "work_tree" in entry else None,
            text(entry, "asked_with"),
        )


def read_execute_tasks(execute: Doc, stops: dict[str, int] | None = None) -> dict[str, ExecuteTask]:
    entries = mapping(execute, "tasks")
    dag = mapping(execute, "dag")
    marks = mapping(execute, "person_marks")
    if len(entries) > MAX_GRAPH_TASKS:
        raise Damaged(f"tasks {TOO_MANY_TASKS}")
    tasks = {}
    for task_id in entries:
        stop_id = stops.get(task_id, 0) if stops else 0
        try:
            tasks[task_id] = _read_execute_task(
                task_id, mapping(entries, task_id), dag, mapping(marks, task_id), stop_id
            )
        except Damaged as error:
            raise Damaged(f"tasks.{task_id}: {error}") from None
    return tasks


def _read_execute_task(task_id: str, entry: Doc, dag: Doc, mark: Doc, stop_id: int) -> ExecuteTask:
    has_own_map = isinstance(dag.get(task_id), dict)
    edges = texts(dag[task_id], "depends") if has_own_map else texts(dag, task_id)
    error = entry.get("last_error")
    hold = rejection = None
    if mark and text(mark, "action") == HoldKind.CANCEL:
        hold = _read_hold(mark, stop_id)
    elif mark:
        rejection = Rejection(text(mark, "by"), text(mark, "comment"), parse_time(mark.get("at")))
    return ExecuteTask(
        id=task_id,
        name=text(entry, "name"),
        description=text(entry, "description"),
        status=choice(entry, "status", TASK_STATUSES, "pending"),
        depends=tuple(dict.fromkeys(texts(entry, "depends") + edges)),
        files_write=texts(entry, "files_write"),
        files_changed=texts(entry, "files_changed"),
        criteria=_prose(entry, "acceptance_criteria"),
        test_commands=_prose(entry, "test_commands", "command"),
        retry_count=count(entry, "retry_count"),
        last_error=_describe(error) if error else "",
        started_at=parse_time(entry.get("started_at")),
        completed_at=parse_time(entry.get("completed_at")),
        claimed_by=text(entry, "claimed_by"),
        hold=hold,
        rejection=rejection,
        updated=parse_time(entry.get("updated_at")),
        is_only_task=entry.get("only_task") is True,
    )


def _prose(entry: Doc, key: str, main_key: str = "") -> tuple[str, ...]:
    """Reads a list as strings. Models write its entries as texts or as small objects."""
    values = entry[key] if isinstance(entry.get(key), list) else texts(entry, key)
    return tuple(
        text(each, main_key) if main_key and isinstance(each, dict) else _describe(each)
        for each in values
        if each
    )


def _describe(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_describe(each)}" for key, each in value.items())
    return (
        "; ".join(map(_describe, value)) if isinstance(value, list) else fields.as_text(value, "")
    )


def _read_approval(entry: Doc) -> Approval:
    reviewed = mapping(entry, "reviewed")
    return Approval(
        text(entry, "phase"),
        choice(entry, "decision", VERDICTS),
        text(entry, "approved_by"),
        parse_time(entry.get("approved_at")),
        text(entry, "summary"),
        text(entry, "via"),
        _read_reviewed(reviewed) if reviewed else None,
        text(entry, "reported_by"),
    )


def _read_reviewed(stored: Doc) -> Reviewed:
    graph = mapping(stored, "graph")
    shape = {task_id: _read_shape(mapping(graph, task_id)) for task_id in graph}
    return Reviewed(records(stored, "documents", _read_document_copy), shape)


def _read_shape(entry: Doc) -> TaskShape:
    return TaskShape(texts(entry, "depends"), texts(entry, "files_write"))


def _read_document_copy(entry: Doc) -> Document:
    return Document(
        text(entry, "path"), text(entry, "digest"), text(entry, "text"), text(entry, "problem")
    )


def _parse_state(source: str) -> Doc:
    doc = parse_json(source)
    return doc if isinstance(doc, dict) else {}


WORKFLOW_STORE = Store(
    parse=_parse_state,
    dump=dump_json,
    view=_read_workflow,
    updated_key="updated_at",
    missing_code=ErrorCode.STATE_NOT_FOUND,
    corrupt_code=ErrorCode.STATE_CORRUPT,
    shared_with_plugin=False,
    unit_of=lambda file: file,
    files_of=layout.files_on_disk,
)
