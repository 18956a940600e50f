"""One task of a workflow's graph, as an item."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from spectask_core.assessment import Party, Reason
from spectask_core.items.asking import question_items
from spectask_core.items.base import (
    Check,
    InboxContext,
    InboxItem,
    InboxKind,
    LogEntry,
    Work,
    checks_in,
)
from spectask_core.sessions.receipts import Delivery
from spectask_core.storage.checkpoints import Landing
from spectask_core.storage.events import Actor, Event, effects_of
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import is_within
from spectask_core.storage.ledger import RecordId
from spectask_core.traits import Act
from spectask_core.wording import abridged
from spectask_core.workflows.assess import ExecuteTaskAssessment
from spectask_core.workflows.execute import find_execute_task, lock_key
from spectask_core.workflows.model import MET, ExecuteTask, TaskStatus, WorkflowEdit

if TYPE_CHECKING:
    from spectask_core.code.subject import WorkSubject
    from spectask_core.items.workflow import WorkflowItem


class ExecuteTaskItem(Work, frozen=True):
    owner: "WorkflowItem"
    task: ExecuteTask

    noun = "an execute task"

    @property
    def assessment(self) -> ExecuteTaskAssessment:
        return self.owner.assessment.of_task(self.task)

    @property
    def workflow_item(self) -> "WorkflowItem":
        return self.owner

    @property
    def record_id(self) -> RecordId:
        return self.owner.record_id

    @property
    def task_id(self) -> str:
        return self.task.id

    @property
    def title(self) -> str:
        return self.task.name

    @property
    def status(self) -> str:
        return self.owner.graph.state(self.task.id)

    @property
    def is_live(self) -> bool:
        return self.assessment.waits_for != Party.NOBODY or self.waits_to_land

    @property
    def last_landing(self) -> Landing | None:
        return self.owner.code_state.landings.get(self.task.id)

    @property
    def landing(self) -> Landing | None:
        is_met = self.task.status in MET and not self.owner.workflow.cancelled
        return self.last_landing if is_met else None

    @property
    def is_listed(self) -> bool:
        return False

    @property
    def events(self) -> tuple[Event, ...]:
        return tuple(event for event in self.owner.events if event.task_id == self.task.id)

    @property
    def delivered(self) -> dict[str, Delivery]:
        return self.owner.delivered

    @property
    def code(self) -> "WorkSubject":
        return replace(self.owner.code, task_id=self.task.id)

    @property
    def resume_prompt(self) -> str:
        return f"{self.owner.resume_prompt} Your task there is {self.task.id}."

    @property
    def basis(self) -> object:
        return self.task.status, self.task.started_at, self.task.hold, self.task.rejection

    @property
    def locked_files(self) -> list[str]:
        return self.owner.workflow.locks_of(self.task.id)

    @property
    def commands(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self.task.test_commands)))

    def latest_checks(self) -> dict[str, Check]:
        events = self.events
        moves = effects_of(events, "task")
        starts = [event.id for move, event in moves if move.result == TaskStatus.RUNNING]
        return {
            result.subject: Check(self.root, self.record_id, result, decision)
            for result, decision in checks_in(events)
            if decision.id > max(starts, default=0)
        }

    def aliases(self) -> list[str]:
        return [self.task.id, *(f"{name}:{self.task.id}" for name in self.owner.aliases())]

    def paths(self) -> list[str]:
        return [f"{path}:{self.task.id}" for path in self.owner.paths()]

    def documents(self) -> list[str]:
        return self.owner.documents()

    def warnings(self) -> list[str]:
        allowed = [lock_key(path, self.root) for path in self.task.files_write]
        changed = [lock_key(path, self.root) for path in self.task.files_changed]
        outside = [path for path in changed if not any(is_within(path, each) for each in allowed)]
        return [f"Changed, but not declared: {abridged(outside)}"] if outside else []

    def add_to_status(self, report: dict[str, list[Doc]]) -> None:
        self.owner.add_to_status(report)

    def is_silent(self, context: InboxContext) -> bool:
        return (
            self.task.status == TaskStatus.RUNNING
            and self.last_sign_of_life < context.silent_before
            and self.assessment.waits_for == Party.AGENT
        )

    @property
    def last_sign_of_life(self) -> float:
        """Where another program has kept no time for the task, its workflow's stands in."""
        signs = self.owner.signs_of_life
        own = max(self.task.started_at, self.task.updated, signs.get(self.task.id, 0.0))
        return max(own, signs.get("", 0.0)) if own else self.owner.last_sign_of_life

    def inbox_items(self, context: InboxContext) -> Iterator[InboxItem]:
        task = self.task
        holds_up = self.owner.graph.holds_up_counts[task.id]
        since = self.owner.last_move(task_id=task.id, otherwise=task.completed_at)
        error = f": {task.last_error}" if task.last_error else ""
        yield from question_items(self, holds_up)
        yield from self.landing_items(holds_up)
        match self.assessment.reason:
            case Reason.WORK if self.is_silent(context):
                words = f"{task.claimed_by} is silent" if task.claimed_by else "silent"
                yield InboxItem(InboxKind.STALE, self, words, self.last_sign_of_life, holds_up)
            case Reason.REVIEW:
                size = self.owner.code_state.sizes.get(task.id)
                words = f"review: {size}{error}" if size else f"review{error}"
                yield InboxItem(InboxKind.REVIEW, self, words, since, holds_up, Act.APPROVE)
            case Reason.FAILED:
                yield InboxItem(
                    InboxKind.FAILED, self, f"failed{error}", since, holds_up, Act.RETRY
                )
            case Reason.CANCELLED if holds_up:
                words = "cancelled, but others wait on it"
                yield InboxItem(InboxKind.FAILED, self, words, since, holds_up, Act.RETRY)

    def log_entries(self) -> list[LogEntry]:
        return [entry for entry in self.owner.log_entries() if entry.key == self.key]

    def change(self, actor: Actor, apply: Callable[[WorkflowEdit, Self], str]) -> str:
        def on_workflow(edit: WorkflowEdit, owner: "WorkflowItem") -> str:
            task = find_execute_task(owner.workflow, self.task.id)
            return apply(edit, replace(self, owner=owner, task=task))

        return self.owner.change(actor, on_workflow)
