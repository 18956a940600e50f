"""A workflow and each task of its graph, as items."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from spectask_core.assessment import Party, Reason
from spectask_core.items.base import (
    Check,
    InboxContext,
    InboxItem,
    InboxKind,
    Item,
    LogEntry,
    Work,
    checks_in,
)
from spectask_core.items.record import RecordItem, question_items
from spectask_core.sessions.receipts import Delivery
from spectask_core.storage.checkpoints import Landing
from spectask_core.storage.events import Actor, Event, effects_of
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import is_within
from spectask_core.storage.ledger import RecordId
from spectask_core.traits import Act
from spectask_core.wording import abridged, plain_names
from spectask_core.workflows import review
from spectask_core.workflows.advice import next_action, progress_in_words
from spectask_core.workflows.assess import ExecuteTaskAssessment, WorkflowAssessment, assess_edit
from spectask_core.workflows.execute import find_execute_task, lock_key
from spectask_core.workflows.graph import Graph
from spectask_core.workflows.model import (
    BROKEN,
    COMPLETED,
    MET,
    ExecuteTask,
    PhaseStatus,
    Reviewed,
    TaskStatus,
    Workflow,
    WorkflowEdit,
)
from spectask_core.workflows.review import GateChange
from spectask_core.workflows.store import WORKFLOW_STORE

if TYPE_CHECKING:
    from spectask_core.code.subject import WorkSubject


class WorkflowItem(RecordItem, frozen=True, dict=True):
    assessment: WorkflowAssessment
    document_times: dict[str, float]  # the mtime of each phase's documents, 0 if one is missing

    noun = "a workflow"
    store = WORKFLOW_STORE

    @property
    def workflow(self) -> Workflow:
        return self.assessment.workflow

    @property
    def record(self) -> Workflow:
        return self.assessment.workflow

    @property
    def work_folder(self) -> str:
        return self.folder

    @property
    def resume_call(self) -> str:
        return "state with action get_state and kb_dir"

    @cached_property
    def graph(self) -> Graph:
        return self.assessment.graph()

    @property
    def title(self) -> str:
        return self.workflow.requirement

    @property
    def status(self) -> str:
        if hold := self.assessment.hold:
            return hold.status
        if self.assessment.reason == Reason.FINISHED:
            return COMPLETED
        return self.workflow.status_of(self.workflow.effective_phase)

    @property
    def is_unfinished(self) -> bool:
        return self.assessment.reason not in (Reason.FINISHED, Reason.CANCELLED)

    @property
    def landing(self) -> Landing | None:
        return self.last_landing if self.assessment.reason == Reason.FINISHED else None

    @property
    def basis(self) -> object:
        return self.status, self.workflow.current_phase

    def task_item(self, task_id: str) -> "ExecuteTaskItem":
        key = self.key.with_task(task_id)
        target = f"{self.target}:{task_id}"
        return ExecuteTaskItem(
            key, self.root, target, self.file, self, self.workflow.tasks[task_id]
        )

    def parts(self) -> "list[ExecuteTaskItem]":
        return [self.task_item(task_id) for task_id in self.workflow.tasks]

    @property
    def part_count(self) -> int:
        return len(self.workflow.tasks)

    def part(self, key: str) -> Item | None:
        return self.task_item(key) if key in self.workflow.tasks else None

    def aliases(self) -> list[str]:
        return [self.workflow.name, os.path.basename(self.folder)]

    def documents_of(self, phase: str) -> list[str]:
        return review.document_paths(self.workflow, phase, self.file, self.root)

    def documents(self) -> list[str]:
        """Returns the documents that exist, and those expected of phases that have begun."""
        phases = self.workflow.phases.values()
        begun = [phase.name for phase in phases if phase.status != PhaseStatus.PENDING]
        due = {path for phase in begun for path in self.documents_of(phase)}
        return [path for path, mtime in self.document_times.items() if mtime or path in due]

    def watched_paths(self) -> list[str]:
        return [self.file, *self.document_times]

    def under_review(self, phase: str) -> Reviewed:
        return review.under_review(self.workflow, phase, self.file, self.root)

    def to_judge(self) -> dict[str, Reviewed]:
        """Returns, by gate, all that the next decision on a gate is about."""
        return {gate: self.under_review(gate) for gate in self.assessment.gates_to_judge}

    def warnings(self) -> list[str]:
        return [*super().warnings(), *(f"Graph: {problem}." for problem in self.graph.problems)]

    def summary(self) -> Doc:
        # Scripts read `status` as that of `current_phase`, even if the work has gone past that.
        phase = self.workflow.current_phase
        is_in_phase = phase != COMPLETED and not self.assessment.hold
        return {
            "target": self.target,
            "name": self.workflow.name,
            "current_phase": phase,
            "status": self.workflow.status_of(phase) if is_in_phase else self.status,
            "dir": self.folder,
            "landed": self.landed,
        }

    def add_to_status(self, report: dict[str, list[Doc]]) -> None:
        workflow = self.workflow
        phases = {name: phase.status for name, phase in workflow.phases.items()}
        tasks = [
            {"id": task.id, "name": task.name, "status": task.status}
            for task in workflow.tasks.values()
        ]
        report["workflows"].append({**self.summary(), "phases": phases, "execute_tasks": tasks})
        report["problems"] += [{"path": self.file, "message": each} for each in self.graph.problems]

    def briefing(self, *, is_own: bool) -> str:
        other = (
            f"{self.workflow.effective_phase} is {self.status}. Join it only if you are asked to."
        )
        words = progress_in_words(self.assessment) if is_own else other
        if is_own and self.assessment.reason == Reason.WORK and not self.workflow.has_running_task:
            words += f" {next_action(self.assessment, self.root, self.file)}"
        return f"Workflow {self.target} (kb_dir {self.folder}): {words}"

    @cached_property
    def last_moves(self) -> dict[tuple[str, str], float]:
        """Returns when each phase, each task and the graph last changed, by phase and task id."""
        return {
            (move.subject, move.task_id): event.time
            for action in ("phase", "task", "graph")
            for move, event in effects_of(self.events, action)
        }

    def last_move(self, *, phase: str = "", task_id: str = "", otherwise: float = 0.0) -> float:
        return (
            self.last_moves.get((phase, task_id))
            or otherwise
            or self.workflow.updated
            or self.mtime
        )

    def waits(self, context: InboxContext) -> Iterator[InboxItem]:
        unfinished = len(self.graph.unfinished())
        for waiting in (*question_items(self), *self.own_inbox_items(context)):
            yield replace(waiting, holds_up=unfinished)
        asking = {question.task_id for question in self.assessment.task_questions}
        for task in self.workflow.tasks.values():
            is_running = task.status == TaskStatus.RUNNING
            is_silent = is_running and self.task_item(task.id).is_silent(context)
            is_due = task.id in asking or task.id in self.assessment.unlanded_tasks
            if is_silent or task.status in BROKEN or is_due:
                yield from self.task_item(task.id).inbox_items(context)
        yield from self.overdue_decision(context)

    def own_inbox_items(self, context: InboxContext) -> Iterator[InboxItem]:
        assessment = self.assessment
        if hold := assessment.hold:
            words = f"paused by {hold.quote}"
            yield InboxItem(InboxKind.BLOCKED, self, words, hold.time, action=Act.UNBLOCK)
            return
        if assessment.reason == Reason.APPROVAL:
            yield self.approval_item()
        elif assessment.reason == Reason.CHANGED_GATE:
            yield self.changed_item()
        elif assessment.reason == Reason.SIGN_OFF:
            words = f"sign off: {self.code_state.sizes.get('') or 'the whole workflow'}"
            since = self.workflow.handed_over_at
            yield InboxItem(InboxKind.VERIFY, self, words, since, action=Act.APPROVE)
        elif self.is_at_work and self.last_sign_of_life < context.silent_before:
            yield InboxItem(InboxKind.STALE, self, "silent", self.last_sign_of_life)
        if phase := assessment.obstructed_phase:
            obstacles = ", ".join(self.workflow.phases[phase].obstacles)
            state = f"blocked: {obstacles}" if obstacles else "blocked"
            words = f"{plain_names(phase)} {state}"
            since = self.last_move(phase=phase)
            yield InboxItem(
                InboxKind.BLOCKED, self, f"{phase} {state}", since, action=Act.UNBLOCK, words=words
            )

    @property
    def is_at_work(self) -> bool:
        """Whether an agent should be working on the workflow outside its execute tasks.

        Each execute task reports its own silence.
        """
        assessment = self.assessment
        if (
            assessment.questions
            or assessment.task_questions
            or assessment.reason == Reason.SUBTASKS
        ):
            return False
        telling = (TaskStatus.RUNNING, *BROKEN)
        has_telling_task = any(task.status in telling for task in self.workflow.tasks.values())
        return self.status == PhaseStatus.RUNNING and not has_telling_task

    @cached_property
    def signs_of_life(self) -> dict[str, float]:
        """Returns the time of the latest event of each execute task, by its id.

        Under "" is when a person last let all of them go on. A decision that ends a wait counts,
        because the silence until then was not the agent's.
        """
        return {
            event.task_id: event.time
            for event in self.events
            if (event.traits.ends_wait if event.is_decision else event.task_id)
        }

    def approval_item(self) -> InboxItem:
        asking = self.assessment.asking_phase
        first = self.assessment.phase_to_judge
        gates = ", ".join(self.assessment.gates_to_judge)
        words = f"approve {gates}" if first == asking else f"approve {gates}, then {asking}"
        since = self.last_move(phase=asking)
        return InboxItem(
            InboxKind.APPROVAL, self, words, since, action=Act.APPROVE, words=plain_names(words)
        )

    def changed_item(self) -> InboxItem:
        gate = self.assessment.asking_phase
        words = f"{gate} changed since approval"
        since = self.last_move()
        match self.assessment.changed[gate]:
            case GateChange.DOCUMENTS:
                since = max(self.document_times.values()) or since
            case GateChange.FIRST_GRAPH:
                words = "approve graph"
            case GateChange.RESTORED:
                words = f"approve {gate} again"
        return InboxItem(
            InboxKind.CHANGED, self, words, since, action=Act.APPROVE, words=plain_names(words)
        )

    def log_entries(self) -> list[LogEntry]:
        """Returns log entries from all that the file records, so other programs' files work too."""
        workflow = self.workflow
        entries = []
        if workflow.created:
            entries.append(
                self.log_entry("created", workflow.created, workflow.created_by, "workflow started")
            )
        for index, approval in enumerate(workflow.approvals):
            if approval.by_person:  # its decision is among the events
                continue
            text = f"says that {approval.in_words}"
            if approval.summary:
                text += f": {approval.summary}"
            entries.append(
                self.log_entry(f"approval {index}", approval.time, approval.reported_by, text)
            )
        logged = {(move.task_id, event.time) for move, event in effects_of(self.events, "task")}
        for task in workflow.tasks.values():
            for time, verb in ((task.started_at, "started"), (task.completed_at, "finished")):
                if time and (task.id, time) not in logged:
                    name = f"{task.id} {verb}"
                    text = f"{verb}: {task.name}"
                    entries.append(
                        self.log_entry(name, time, task.claimed_by, text, self.part(task.id))
                    )
        return entries + [
            self.event_entry(event, self.part(event.task_id)) for event in self.events
        ]

    def change(self, actor: Actor, apply: Callable[[WorkflowEdit, Self], str]) -> str:
        with WORKFLOW_STORE.edit(self.file, actor) as edit:
            assessment = assess_edit(edit, self.config.for_workflows(self.root))
            return apply(edit, replace(self, assessment=assessment))


class ExecuteTaskItem(Work, frozen=True):
    owner: WorkflowItem
    task: ExecuteTask

    noun = "an execute task"

    @property
    def assessment(self) -> ExecuteTaskAssessment:
        return self.owner.assessment.of_task(self.task)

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
        """Returns when it was last active, or its workflow's time if another program kept none."""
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
        def on_workflow(edit: WorkflowEdit, owner: WorkflowItem) -> str:
            task = find_execute_task(owner.workflow, self.task.id)
            return apply(edit, replace(self, owner=owner, task=task))

        return self.owner.change(actor, on_workflow)


def workflow_of(item: Item | None) -> WorkflowItem | None:
    """Returns the workflow that the item is, or is part of."""
    if isinstance(item, ExecuteTaskItem):
        return item.owner
    return item if isinstance(item, WorkflowItem) else None
