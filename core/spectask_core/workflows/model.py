"""A workflow, as read from its `state.json`."""

from msgspec import Struct

from spectask_core.errors import Damaged, ErrorCode
from spectask_core.storage import fields
from spectask_core.storage.documents import Document
from spectask_core.storage.events import PERSON_CHANNELS, Event, View, read_event
from spectask_core.storage.fields import Doc, choice, count, mapping, records, text, texts
from spectask_core.storage.json_dialect import dump_json, parse_json
from spectask_core.storage.limits import MAX_GRAPH_TASKS
from spectask_core.storage.times import parse_time
from spectask_core.storage.transaction import Edit, Store

GATES = ("architecture", "dev_design", "plan")
PHASES = (*GATES, "execute", "build", "verify", "doc")
WAITING = "pending_user_confirmation"
PHASE_STATUSES = ("pending", "running", WAITING, "done", "blocked", "skipped")
TASK_STATUSES = ("pending", "running", "executed", "reviewed", "done", "failed", "human_review")
DECISIONS = ("approved", "rejected", "revised")
MET = ("done", "reviewed")
BROKEN = ("failed", "human_review")
TOO_MANY_TASKS = f"has more tasks than the limit of {MAX_GRAPH_TASKS:,}"

GraphShape = dict[str, tuple[tuple[str, ...], tuple[str, ...]]]  # id: depends, files_write


class NotAWorkflow(Damaged):
    """Other programs keep files named `state.json` too."""


class WorkflowSettings(Struct, frozen=True):
    root: str
    require_human: bool


class Mark(View, frozen=True):
    """A person's pause, cancel or rejection, while it is in force."""

    action: str
    by: str
    time: float
    comment: str
    phase: str
    previous_status: str

    @property
    def quote(self) -> str:
        return f"{self.by}: “{self.comment}”" if self.comment else self.by


class Phase(View, frozen=True):
    name: str
    status: str
    outputs: tuple[str, ...]
    approval: str | None  # None where the file has no approval field
    blocked_by: tuple[str, ...]

    @property
    def obstacles(self) -> tuple[str, ...]:
        """What blocks it apart from missing approvals."""
        return tuple(each for each in self.blocked_by if not each.endswith("_approval"))

    @property
    def is_obstructed(self) -> bool:
        return self.status == "blocked" and bool(self.obstacles or not self.blocked_by)


class Reviewed(View, frozen=True):
    """What a gate asks a person to judge."""

    documents: tuple[Document, ...]
    graph: GraphShape


class Approval(View, frozen=True):
    phase: str
    decision: str
    by: str
    time: float
    summary: str
    via: str
    reviewed: Reviewed | None

    @property
    def by_person(self) -> bool:
        return self.via in PERSON_CHANNELS


class ExecuteTask(View, frozen=True):
    """An execute task."""

    id: str
    name: str
    description: str
    status: str
    depends: tuple[str, ...]
    files_write: tuple[str, ...]
    files_changed: tuple[str, ...]
    criteria: tuple[str, ...]
    test_commands: tuple[str, ...]
    retry_count: int
    last_error: str
    started_at: float
    completed_at: float
    claimed_by: str
    mark: Mark | None

    @property
    def cancelled(self) -> bool:
        return self.mark is not None and self.mark.action == "cancel"


class FileLock(View, frozen=True):
    file: str
    locked_by: str


class Workflow(View, frozen=True):
    name: str
    kb_dir: str
    requirement: str
    current_phase: str
    created: float
    updated: float
    phases: dict[str, Phase]
    tasks: dict[str, ExecuteTask]
    locks: tuple[FileLock, ...]
    approvals: tuple[Approval, ...]
    events: tuple[Event, ...]
    hold: Mark | None

    @property
    def cancelled(self) -> bool:
        return self.hold is not None and self.hold.action == "cancel"

    @property
    def ended(self) -> bool:
        return self.cancelled or self.effective_phase == "completed"

    @property
    def effective_phase(self) -> str:
        """The current phase. Calling a workflow completed does not hide what still runs or waits for a person."""
        if self.current_phase != "completed":
            return self.current_phase
        if self.hold:
            return self.hold.phase
        if any(
            task.status in ("running", *BROKEN) and not task.cancelled
            for task in self.tasks.values()
        ):
            return "execute"
        return next(
            (name for name, phase in self.phases.items() if phase.status == WAITING), "completed"
        )

    def locks_of(self, task_id: str) -> list[str]:
        return [lock.file for lock in self.locks if lock.locked_by == task_id]

    def last_judgement(self, phase: str) -> Approval | None:
        """A person's latest approval or rejection of a phase."""
        return next(
            (each for each in reversed(self.approvals) if each.phase == phase and each.by_person),
            None,
        )


def read_workflow(doc: Doc) -> Workflow:
    if "phases" not in doc:
        raise NotAWorkflow("has no `phases`, so it is not a workflow")
    stored = mapping(doc, "phases")
    with fields.inside("phases"):
        phases = {
            name: read_phase(name, mapping(stored, name)) for name in sorted(stored, key=position)
        }
    execute = mapping(stored, "execute")
    with fields.inside("phases.execute"):
        nodes = read_execute_tasks(execute)
        locks = records(
            execute,
            "file_locks",
            lambda entry: FileLock(text(entry, "file"), text(entry, "locked_by")),
        )
    under_way = next(
        (name for name, each in phases.items() if each.status not in ("done", "skipped")),
        "completed",
    )
    return Workflow(
        name=text(doc, "name") or text(doc, "feature_name"),
        kb_dir=text(doc, "kb_dir"),
        requirement=text(doc, "requirement") or text(doc, "feature_requirement"),
        current_phase=choice(doc, "current_phase", (*PHASES, "completed"), under_way),
        created=parse_time(doc.get("created_at")),
        updated=parse_time(doc.get("updated_at")),
        phases=phases,
        tasks=nodes,
        locks=locks,
        approvals=records(doc, "approval_history", read_approval),
        events=records(doc, "events", read_event),
        hold=read_mark(mapping(doc, "person_hold")),
    )


def position(phase: str) -> int:
    return PHASES.index(phase) if phase in PHASES else len(PHASES)


def read_phase(name: str, entry: Doc) -> Phase:
    with fields.inside(name):
        approval = mapping(entry, "approval")
        return Phase(
            name,
            choice(entry, "status", PHASE_STATUSES, "pending"),
            texts(entry, "outputs") or texts(entry, "output"),
            choice(approval, "status", DECISIONS, "pending") if approval else None,
            texts(entry, "blocked_by"),
        )


def read_execute_tasks(execute: Doc) -> dict[str, ExecuteTask]:
    tasks, dag, marks = (
        mapping(execute, "tasks"),
        mapping(execute, "dag"),
        mapping(execute, "person_marks"),
    )
    if len(tasks) > MAX_GRAPH_TASKS:
        raise Damaged(f"tasks {TOO_MANY_TASKS}")
    nodes = {}
    for task_id in tasks:
        try:
            nodes[task_id] = read_execute_task(
                task_id, mapping(tasks, task_id), dag, read_mark(mapping(marks, task_id))
            )
        except Damaged as error:
            raise Damaged(f"tasks.{task_id}: {error}") from None
    return nodes


def read_execute_task(task_id: str, entry: Doc, dag: Doc, mark: Mark | None) -> ExecuteTask:
    edges = (
        texts(dag[task_id], "depends")
        if isinstance(dag.get(task_id), dict)
        else texts(dag, task_id)
    )
    error = entry.get("last_error")
    return ExecuteTask(
        id=task_id,
        name=text(entry, "name"),
        description=text(entry, "description"),
        status=choice(entry, "status", TASK_STATUSES, "pending"),
        depends=tuple(dict.fromkeys(texts(entry, "depends") + edges)),
        files_write=texts(entry, "files_write"),
        files_changed=texts(entry, "files_changed"),
        criteria=prose(entry, "acceptance_criteria"),
        test_commands=prose(entry, "test_commands", "command"),
        retry_count=count(entry, "retry_count"),
        last_error=describe(error) if error else "",
        started_at=parse_time(entry.get("started_at")),
        completed_at=parse_time(entry.get("completed_at")),
        claimed_by=text(entry, "claimed_by"),
        mark=mark,
    )


def prose(entry: Doc, key: str, main: str = "") -> tuple[str, ...]:
    """Models write these lists as texts or as small objects."""
    values = entry[key] if isinstance(entry.get(key), list) else texts(entry, key)
    return tuple(
        text(each, main) if main and isinstance(each, dict) else describe(each)
        for each in values
        if each
    )


def describe(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {describe(each)}" for key, each in value.items())
    return "; ".join(map(describe, value)) if isinstance(value, list) else fields.as_text(value, "")


def read_mark(entry: Doc) -> Mark | None:
    if not entry:
        return None
    action, by, comment = text(entry, "action"), text(entry, "by"), text(entry, "comment")
    return Mark(
        action,
        by,
        parse_time(entry.get("at")),
        comment,
        text(entry, "phase"),
        text(entry, "previous_status"),
    )


def read_approval(entry: Doc) -> Approval:
    return Approval(
        text(entry, "phase"),
        choice(entry, "decision", DECISIONS),
        text(entry, "approved_by"),
        parse_time(entry.get("approved_at")),
        text(entry, "summary"),
        text(entry, "via"),
        read_reviewed(stored) if (stored := mapping(entry, "reviewed")) else None,
    )


def read_reviewed(stored: Doc) -> Reviewed:
    def read_copy(entry: Doc) -> Document:
        return Document(
            text(entry, "path"), text(entry, "digest"), text(entry, "text"), text(entry, "problem")
        )

    graph = mapping(stored, "graph")
    shape = {
        key: (texts(mapping(graph, key), "depends"), texts(mapping(graph, key), "files_write"))
        for key in graph
    }
    return Reviewed(records(stored, "documents", read_copy), shape)


def parse_state(source: str) -> Doc:
    doc = parse_json(source)
    return doc if isinstance(doc, dict) else {}


WORKFLOW_STORE = Store(
    parse_state,
    dump_json,
    read_workflow,
    "updated_at",
    ErrorCode.STATE_NOT_FOUND,
    ErrorCode.STATE_CORRUPT,
    False,
)
WorkflowEdit = Edit[Workflow]


def phase_entry(edit: WorkflowEdit, name: str) -> Doc:
    """A phase's map in the document, added in its place if the file lacks it."""
    phases = fields.map_at(edit.doc, "phases")
    if name not in phases:
        phases[name] = {"status": "pending"}
        for later in [key for key in phases if key in PHASES[position(name) + 1 :]]:
            phases[later] = phases.pop(later)
    return fields.map_at(phases, name)
