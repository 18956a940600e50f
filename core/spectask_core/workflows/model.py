"""A workflow and its parts, as typed views of `state.json`."""

from enum import StrEnum, auto

from msgspec import Struct

from spectask_core.assessment import Hold
from spectask_core.questions import open_questions
from spectask_core.storage.documents import Document
from spectask_core.storage.events import PERSON_CHANNELS, Event, View, effects_of, in_force, quoted
from spectask_core.storage.fields import Doc, map_at
from spectask_core.storage.transaction import Edit
from spectask_core.wording import plain_names


class PhaseStatus(StrEnum):
    PENDING = auto()
    RUNNING = auto()
    ASKING = "pending_user_confirmation"
    DONE = auto()
    BLOCKED = auto()
    SKIPPED = auto()


class TaskStatus(StrEnum):
    """The stored status of an execute task."""

    PENDING = auto()
    RUNNING = auto()
    EXECUTED = auto()
    REVIEWED = auto()
    DONE = auto()
    FAILED = auto()
    HUMAN_REVIEW = auto()


class Verdict(StrEnum):
    """A verdict on a phase."""

    APPROVED = auto()
    REJECTED = auto()
    REVISED = auto()


# A file may hold a status that is none of these, so the fields that hold one are plain text.
PHASE_STATUSES = tuple(status.value for status in PhaseStatus)
TASK_STATUSES = tuple(status.value for status in TaskStatus)
VERDICTS = tuple(verdict.value for verdict in Verdict)

GATES = ("architecture", "dev_design", "plan")
EXECUTE = "execute"
PHASES = (*GATES, EXECUTE, "build", "verify", "doc")
COMPLETED = "completed"  # in place of the current phase
WHOLE_WORK = "the work"  # the subject of a judgement that is on no single phase
TASK_SUMMARY = "summary"  # the action of an event
HAND_OVER = "hand-over"  # the event with which an agent asks for the sign-off
CLOSED_PHASE = (PhaseStatus.DONE, PhaseStatus.SKIPPED)
MET = (TaskStatus.DONE, TaskStatus.REVIEWED)
BROKEN = (TaskStatus.FAILED, TaskStatus.HUMAN_REVIEW)
STARTED = (TaskStatus.RUNNING, TaskStatus.EXECUTED, *MET)


class WorkflowSettings(Struct, frozen=True):
    root: str
    require_human: bool  # at the gates
    needs_sign_off: bool = False

    def signs_off(self, workflow: "Workflow") -> bool:
        """Returns whether only a person can complete this workflow."""
        return self.needs_sign_off or workflow.signoff_required


class Rejection(View, frozen=True):
    """A person's rejection of an execute task, kept until the task is started again."""

    by: str
    comment: str
    time: float

    @property
    def quote(self) -> str:
        return quoted(self.by, self.comment)


class Phase(View, frozen=True):
    name: str
    status: str
    outputs: tuple[str, ...]
    approval: str | None  # None where the file has no approval field
    blocked_by: tuple[str, ...]
    work_tree: str | None  # the id of the work tree with its documents, if not the file's own
    asked_with: str = ""  # the gate in whose review it is judged, if the agent asked for several

    @property
    def obstacles(self) -> tuple[str, ...]:
        """Returns what blocks it, apart from missing approvals."""
        return tuple(each for each in self.blocked_by if not each.endswith("_approval"))

    @property
    def is_obstructed(self) -> bool:
        return self.status == PhaseStatus.BLOCKED and bool(self.obstacles or not self.blocked_by)


class TaskShape(View, frozen=True):
    """The parts of an execute task that a person approves with the plan."""

    depends: tuple[str, ...]
    files_write: tuple[str, ...]


GraphShape = dict[str, TaskShape]


class Reviewed(View, frozen=True):
    """The documents and the graph that a person reviews at a gate."""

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
    reported_by: str = ""

    @property
    def by_person(self) -> bool:
        return self.via in PERSON_CHANNELS

    @property
    def in_words(self) -> str:
        return f"{self.by or 'someone'} {plain_names(f'{self.decision} {self.phase}')}"


class ExecuteTask(View, frozen=True):
    id: str
    name: str
    description: str = ""
    status: str = TaskStatus.PENDING
    depends: tuple[str, ...] = ()
    files_write: tuple[str, ...] = ()
    files_changed: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()
    test_commands: tuple[str, ...] = ()
    retry_count: int = 0
    last_error: str = ""
    started_at: float = 0.0
    completed_at: float = 0.0
    claimed_by: str = ""
    hold: Hold | None = None  # its own, which is always a cancel
    rejection: Rejection | None = None
    updated: float = 0.0  # when an agent last reported on it, even with no change
    is_only_task: bool = False  # its agent was started for this task alone

    @property
    def cancelled(self) -> bool:
        return self.hold is not None

    @property
    def is_handed_over(self) -> bool:
        """Whether its agent considers it done, and a verdict is due."""
        return self.status in (TaskStatus.EXECUTED, TaskStatus.HUMAN_REVIEW)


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
    hold: Hold | None
    held_phase: str  # the phase that the hold has blocked
    status_before_hold: str
    created_by: str = ""
    issue: int = 0  # the issue number of the task that it has replaced
    signoff_required: bool = False  # whatever the config says

    @property
    def has_decisions(self) -> bool:
        return any(event.is_decision for event in self.events)

    @property
    def cancelled(self) -> bool:
        return self.hold is not None and self.hold.is_cancel

    @property
    def handed_over_at(self) -> float:
        """Returns when its agent asked to complete it, or 0 if the work has gone on since."""
        for event in reversed(in_force(self.events)):
            if event.action == HAND_OVER:
                return event.time
            if any(map(_takes_work_up, event.effects if event.is_decision else (event,))):
                break
            if event.traits.objects:
                break
        return 0.0

    @property
    def is_handed_over(self) -> bool:
        """Whether its agent considers it done, and a verdict is due."""
        return not self.ended and bool(self.handed_over_at)

    @property
    def asks_person(self) -> bool:
        return not self.ended and (
            self.is_handed_over
            or any(phase.status == PhaseStatus.ASKING for phase in self.phases.values())
            or any(task.status in BROKEN for task in self.tasks.values())
            or bool(open_questions(self.events))
        )

    @property
    def concerns_person(self) -> bool:
        return self.asks_person

    @property
    def ended(self) -> bool:
        return self.cancelled or self.effective_phase == COMPLETED

    @property
    def effective_phase(self) -> str:
        """Returns the phase that the work is really in, which `current_phase` may not be.

        Calling a workflow completed hides nothing that still runs or waits.
        """
        if self.current_phase != COMPLETED:
            return self.held_phase if self.hold else self._phase_reached
        if self.hold:
            return self.held_phase
        unsettled = (TaskStatus.RUNNING, *BROKEN)
        if any(task.status in unsettled and not task.cancelled for task in self.tasks.values()):
            return EXECUTE
        asking = (name for name, phase in self.phases.items() if phase.status == PhaseStatus.ASKING)
        return next(asking, COMPLETED)

    @property
    def _phase_reached(self) -> str:
        """Returns the current phase, moved past gates that are closed or asked with a later one.

        An agent need not move the current phase past such a gate itself.
        """
        reached = self.current_phase
        for gate, following in zip(GATES, PHASES[1:], strict=False):
            asked_with = self.phases[gate].asked_with if gate in self.phases else ""
            is_asked_with_later = self.status_of(gate) == PhaseStatus.ASKING and (
                position(gate) < position(asked_with or gate)
            )
            is_passed = self.status_of(gate) in CLOSED_PHASE or is_asked_with_later
            if reached == gate and is_passed and following in self.phases:
                reached = following
        has_begun = any(task.status in STARTED for task in self.tasks.values())
        is_idle_gate = reached in GATES and self.status_of(reached) == PhaseStatus.PENDING
        return EXECUTE if has_begun and is_idle_gate else reached

    @property
    def was_sent_back(self) -> bool:
        """Whether a person has refused the sign-off, and nothing has been recorded since."""
        last = next((each for each in reversed(in_force(self.events)) if not each.is_note), None)
        return last is not None and last.traits.objects and last.subject == WHOLE_WORK

    @property
    def is_signed_off(self) -> bool:
        moves = effects_of(in_force(self.events), "current_phase")
        return self.current_phase == COMPLETED and bool(moves) and moves[-1][1].is_decision

    @property
    def has_running_task(self) -> bool:
        return any(task.status == TaskStatus.RUNNING for task in self.tasks.values())

    def status_of(self, phase: str) -> str:
        return self.phases[phase].status if phase in self.phases else PhaseStatus.PENDING

    def locks_of(self, task_id: str) -> list[str]:
        return [lock.file for lock in self.locks if lock.locked_by == task_id]

    def last_judgement(self, phase: str) -> Approval | None:
        """Returns a person's latest approval or rejection of a phase."""
        return next(
            (each for each in reversed(self.approvals) if each.phase == phase and each.by_person),
            None,
        )


def _takes_work_up(effect: Event) -> bool:
    if effect.action == "task":
        return effect.result in (TaskStatus.PENDING, TaskStatus.RUNNING)
    if effect.action == "phase":  # a pause that is lifted sets its phase running again
        is_resumed = effect.was == PhaseStatus.BLOCKED
        return effect.result in (PhaseStatus.RUNNING, PhaseStatus.ASKING) and not is_resumed
    return effect.action in ("graph", "current_phase")


def position(phase: str) -> int:
    """Returns the phase's index in `PHASES`. An unknown phase comes last."""
    return PHASES.index(phase) if phase in PHASES else len(PHASES)


def approval_block(gate: str) -> str:
    """Returns the entry of `blocked_by` that stands for the gate's missing approval."""
    return f"{gate}_approval"


WorkflowEdit = Edit[Workflow]


def phase_entry(edit: WorkflowEdit, name: str) -> Doc:
    """Returns a phase's map in the document, adding it in phase order if the file lacks it."""
    phases = map_at(edit.doc, "phases")
    if name not in phases:
        phases[name] = {"status": PhaseStatus.PENDING}
        for later in [key for key in phases if key in PHASES[position(name) + 1 :]]:
            phases[later] = phases.pop(later)
    return map_at(phases, name)
