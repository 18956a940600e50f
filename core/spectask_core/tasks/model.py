"""A run and its parts, as typed views of `status.yaml`."""

import zlib
from enum import StrEnum, auto
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from spectask_core.assessment import Hold, HoldKind
from spectask_core.questions import open_questions
from spectask_core.storage.events import (
    CHECK_PASSED,
    PERSON_CHANNELS,
    STOPPED,
    Event,
    View,
    effects_of,
    in_force,
)
from spectask_core.storage.transaction import Edit


class RunStatus(StrEnum):
    PENDING = auto()
    ASSIGNED = auto()
    RUNNING = auto()
    BLOCKED = auto()
    REVISED = auto()
    FAILED = auto()
    COMPLETED = auto()
    CANCELLED = auto()


class StepStatus(StrEnum):
    PENDING = auto()
    COMPLETED = auto()
    SKIPPED = auto()


class Result(StrEnum):
    """The result of a criterion, or of a verification as a whole."""

    PENDING = auto()
    PASSED = auto()
    FAILED = auto()


# A file may hold a status that is none of these, so the fields that hold one are plain text.
STATUSES = tuple(status.value for status in RunStatus)
STEP_STATUSES = tuple(status.value for status in StepStatus)
RESULTS = tuple(result.value for result in Result)

MOVES: dict[str, tuple[RunStatus, ...]] = {
    RunStatus.PENDING: (RunStatus.ASSIGNED, RunStatus.CANCELLED),
    RunStatus.ASSIGNED: (RunStatus.RUNNING, RunStatus.CANCELLED),
    RunStatus.RUNNING: (
        RunStatus.COMPLETED,
        RunStatus.FAILED,
        RunStatus.BLOCKED,
        RunStatus.CANCELLED,
        RunStatus.REVISED,
        RunStatus.RUNNING,
    ),
    RunStatus.BLOCKED: (RunStatus.PENDING,),
    RunStatus.REVISED: (RunStatus.RUNNING, RunStatus.PENDING),
    RunStatus.FAILED: (RunStatus.RUNNING,),
}
CLOSED = (RunStatus.COMPLETED, RunStatus.CANCELLED)
ENDED = (*CLOSED, RunStatus.FAILED)
FINISHED_STEP = (StepStatus.COMPLETED, StepStatus.SKIPPED)
# The actions of the events about a list of steps.
PLANNED_STEPS = "steps"
DROPPED_STEP = "dropped-step"
HAND_OUT = "hand-out"  # the trigger of a start that a hook has made for the agent
BECAME_WORKFLOW = "became-workflow"  # the type of the revision that ends a task turned workflow
SUPERVISOR = "supervisor"  # the source of a block that only a person can lift
_KEPT_UNPACKED = 128


class Step(View, frozen=True):
    id: str
    title: str
    content: str
    approach: str
    sources: tuple[str, ...]
    status: str
    completed_at: float
    tags: tuple[str, ...]
    skip_reason: str
    completed_by: str = ""


class Progress(View, frozen=True):
    total: int
    completed: int
    skipped: int
    current_step: str
    percentage: int


class Criterion(View, frozen=True):
    criterion: str
    result: str = ""  # empty for one that is only offered to a person
    evidence: str = ""
    reason: str = ""
    command: str = ""


class Verification(View, frozen=True):
    status: str
    criteria: tuple[Criterion, ...]
    verified_at: float
    verified_by: str

    @property
    def passed(self) -> bool:
        """Whether the verification and each of its criteria have passed.

        The plugin leaves the status at `passed` when a failed criterion is added afterwards.
        """
        return self.status == Result.PASSED and all(
            each.result == Result.PASSED for each in self.criteria
        )


class Block(View, frozen=True):
    task: str
    reason: str


class StepError(View, frozen=True):
    step: str
    message: str
    retry_count: int
    time: float
    agent: str = ""


class Revision(View, frozen=True):
    id: int
    type: str
    time: float
    trigger: str
    summary: str
    status_after: str
    agent: str = ""
    channel: str = ""  # where a person made the task


class Details(View, frozen=True):
    """The large parts of a run, which `Run.packed` compresses."""

    steps: tuple[Step, ...]
    errors: tuple[StepError, ...]
    verification: Verification
    revisions: tuple[Revision, ...]
    events: tuple[Event, ...]


@lru_cache(maxsize=_KEPT_UNPACKED)
def _unpacked(packed: bytes) -> Details:
    return msgspec.msgpack.decode(zlib.decompress(packed), type=Details)


class Run(View, frozen=True):
    title: str
    status: str
    assigned_to: str
    run_id: str
    created: float
    updated: float
    progress: Progress
    outputs: tuple[str, ...]
    blocks: tuple[Block, ...]
    issue: int  # the number of the issue that it was made from, or 0
    signoff_required: bool  # asked for at its creation, or left by an objection to the run before
    has_decisions: bool
    stored_details: Details | bytes

    def packed(self) -> "Run":
        """Returns the run with its details compressed, for where thousands are kept in memory."""
        try:
            data = zlib.compress(msgspec.msgpack.encode(self.details))
        except (UnicodeEncodeError, OverflowError):  # a lone surrogate, or a huge number
            return self
        return replace(self, stored_details=data)

    @property
    def details(self) -> Details:
        stored = self.stored_details
        return _unpacked(stored) if isinstance(stored, bytes) else stored

    @property
    def is_unread_issue(self) -> bool:
        """Whether it was made of an issue, and the person has yet to unblock it."""
        is_blocked_issue = bool(self.issue) and self.status == RunStatus.BLOCKED
        return is_blocked_issue and all(e.status_after != RunStatus.RUNNING for e in self.revisions)

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.details.steps

    @property
    def errors(self) -> tuple[StepError, ...]:
        return self.details.errors

    @property
    def verification(self) -> Verification:
        return self.details.verification

    @property
    def revisions(self) -> tuple[Revision, ...]:
        return self.details.revisions

    @property
    def events(self) -> tuple[Event, ...]:
        return self.details.events

    @property
    def steps_finished(self) -> bool:
        return bool(self.steps) and all(step.status in FINISHED_STEP for step in self.steps)

    @property
    def is_being_reworked(self) -> bool:
        """Whether a person has sent it back, and no verdict or step has been finished since."""
        for event in reversed(in_force(self.events) if self.has_decisions else ()):
            if event.traits.objects or (event.is_decision and event.result == RunStatus.REVISED):
                return all(step.completed_at <= event.time for step in self.steps)
            if any(each.action == "finalize" for each in (event, *event.effects)):
                break
        return False

    @property
    def is_handed_over(self) -> bool:
        """Whether its agent considers it done, and a verdict is due."""
        is_done = self.status == RunStatus.RUNNING and self.steps_finished
        return is_done and not self.is_being_reworked

    @property
    def asks_person(self) -> bool:
        if self.status in CLOSED:
            return False
        is_stuck = self.status in (RunStatus.BLOCKED, RunStatus.FAILED)
        return is_stuck or self.is_handed_over or bool(open_questions(self.events))

    @property
    def concerns_person(self) -> bool:
        return self.asks_person or self.is_written_by_person

    @property
    def is_written_by_person(self) -> bool:
        return any(each.channel in PERSON_CHANNELS for each in self.revisions[:1])

    @property
    def was_started_for_agent(self) -> bool:
        """Whether it runs because it was handed out, which its agent may not expect."""
        moves = self.revisions[-1:]
        return self.status == RunStatus.RUNNING and any(each.trigger == HAND_OUT for each in moves)

    @property
    def became_workflow(self) -> bool:
        return self.status == RunStatus.CANCELLED and any(
            each.type == BECAME_WORKFLOW for each in self.revisions[-1:]
        )

    @property
    def latest_revision(self) -> int:
        return max((revision.id for revision in self.revisions), default=0)

    @property
    def can_resume(self) -> bool:
        """Whether it is pending again, as after an unblock."""
        has_run = any(each.status_after == RunStatus.RUNNING for each in self.revisions)
        return self.status == RunStatus.PENDING and has_run

    @property
    def supervisor_block(self) -> Block | None:
        return next((block for block in self.blocks if block.task == SUPERVISOR), None)

    @property
    def hold(self) -> Hold | None:
        """Returns its own hold, which is stored as the decision that gave the run its status."""
        if not self.has_decisions or self.status not in (RunStatus.CANCELLED, RunStatus.BLOCKED):
            return None
        moves = (
            event for event in reversed(in_force(self.events)) if event.is_decision and event.result
        )
        last = next(moves, None)
        if last is None or last.result != self.status:
            return None
        if self.status == RunStatus.CANCELLED:
            return Hold(HoldKind.CANCEL, last.actor, last.comment, last.time, last.id)
        if last.action == HoldKind.PAUSE:
            return Hold(HoldKind.PAUSE, last.actor, last.comment, last.time, last.id)
        return None

    @property
    def has_objection(self) -> bool:
        """Whether a person has rejected the run, failed a criterion or seen a check fail.

        A sign-off that was asked for counts the same: an agent can shake off neither.
        """
        events = in_force(self.events)
        return (
            self.signoff_required
            or any(event.traits.objects for event in events)
            or any(
                each.result == Result.FAILED and by.is_decision
                for each, by in effects_of(events, "criterion")
            )
            or bool(self.failed_checks)
        )

    @property
    def failed_checks(self) -> set[str]:
        """Returns the commands that failed when a person last ran them to the end."""
        checked = effects_of(self.events, "checked")
        outcomes = {
            each.subject: each.result
            for each, by in checked
            if by.is_decision and each.result != STOPPED
        }
        return {command for command, outcome in outcomes.items() if outcome != CHECK_PASSED}

    @property
    def archived(self) -> bool:
        return any(
            each.revision == self.latest_revision for each, _ in effects_of(self.events, "archive")
        )


def progress_of(steps: tuple[Step, ...]) -> Progress:
    statuses = [step.status for step in steps]
    total = len(steps)
    completed = statuses.count(StepStatus.COMPLETED)
    current = next((step.id for step in steps if step.status not in FINISHED_STEP), "")
    percentage = (200 * completed + total) // (2 * total) if total else 0  # halves round up
    return Progress(total, completed, statuses.count(StepStatus.SKIPPED), current, percentage)


RunEdit = Edit[Run]
