"""What a workflow and its execute tasks are waiting for, and which moves that allows."""

from collections.abc import Iterable

from msgspec.structs import replace

from spectask_core.assessment import Assessment, Reason, reason_under, strongest
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.questions import Question, open_questions
from spectask_core.storage.checkpoints import read_checkpoints
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.queue import read_queue
from spectask_core.storage.repository import work_tree_of
from spectask_core.wording import abridged
from spectask_core.workflows.graph import Graph
from spectask_core.workflows.model import (
    CLOSED_PHASE,
    COMPLETED,
    EXECUTE,
    GATES,
    MET,
    PHASES,
    STARTED,
    ExecuteTask,
    PhaseStatus,
    TaskStatus,
    Verdict,
    Workflow,
    WorkflowEdit,
    WorkflowSettings,
    position,
)
from spectask_core.workflows.review import GateChange, changed_gates
from spectask_core.workflows.store import WORKFLOW_STORE

THIS_WORKFLOW = "This workflow"
_REASON_BY_TASK_STATUS: dict[str, Reason] = {
    TaskStatus.RUNNING: Reason.WORK,
    TaskStatus.EXECUTED: Reason.WORK,
    TaskStatus.REVIEWED: Reason.FINISHED,
    TaskStatus.DONE: Reason.FINISHED,
    TaskStatus.FAILED: Reason.FAILED,
    TaskStatus.HUMAN_REVIEW: Reason.REVIEW,
}


class WorkflowAssessment(Assessment, frozen=True):
    workflow: Workflow
    require_human: bool
    changed: dict[str, GateChange]
    asking_phase: str  # the first phase at which the agent waits for a person
    phase_to_judge: str  # the first that lacks its approval, has changed or asks
    obstructed_phase: str  # the first that is blocked by more than a missing approval
    questions: tuple[Question, ...]  # about the workflow as a whole
    task_questions: tuple[Question, ...]
    unlanded_tasks: dict[
        str, str
    ]  # by finished task, the other work tree in which its code still lies

    @property
    def gates_to_judge(self) -> list[str]:
        """Returns `phase_to_judge`, after the gates that were asked for together with it."""
        return _gates_asked_with(self.workflow, self.changed, self.phase_to_judge) or [
            self.phase_to_judge
        ]

    def unapproved_gates(self, phases: Iterable[str] = GATES) -> list[str]:
        """Returns the phases that still need a person. In any workspace, a rejected one does."""
        needs_person = lacks_approval if self.require_human else is_rejected
        return [phase for phase in phases if needs_person(self.workflow, phase)]

    def gates_to_approve_again(self, phases: Iterable[str] = GATES) -> list[str]:
        return [phase for phase in phases if self.require_human and phase in self.changed]

    @property
    def awaited_gates(self) -> list[str]:
        """Returns the gates that a person must approve before an execute task may start."""
        return self.unapproved_gates() + self.gates_to_approve_again()

    @property
    def gate_that_stops_edits(self) -> str:
        """Returns the gate at which the agent must wait, or an empty string.

        While it waits there, only the workflow's own folder may change.
        """
        if not self.require_human or self.workflow.ended or self.asking_phase not in GATES:
            return ""
        asking = (gate for gate in GATES if self.workflow.status_of(gate) == PhaseStatus.ASKING)
        if gate := next(asking, ""):
            return gate
        # After a change to an approved gate, the tasks that are running may finish.
        is_told_to_wait = self.workflow.status_of(EXECUTE) == PhaseStatus.BLOCKED
        return self.asking_phase if is_told_to_wait and not self.workflow.has_running_task else ""

    def hold_refusal(self) -> Refusal | None:
        return self.hold.agent_refusal(THIS_WORKFLOW) if self.hold else None

    def cancel_refusal(self) -> Refusal | None:
        """Refuses only under a cancel. It guards what an agent may still record during a pause."""
        return self.hold_refusal() if self.workflow.cancelled else None

    def gate_refusal(self, phases: Iterable[str] = GATES) -> Refusal | None:
        if gates := self.unapproved_gates(phases):
            return Refusal(
                ErrorCode.APPROVAL_REQUIRED,
                f"Only a person can approve {gates[0]}. "
                f"Set it to {PhaseStatus.ASKING} with update_phase, then call task_wait.",
            )
        return None

    def change_refusal(self, phases: Iterable[str] = GATES) -> Refusal | None:
        if changed := self.gates_to_approve_again(phases):
            return Refusal(
                ErrorCode.APPROVAL_REQUIRED,
                f"{changed[0]} has changed since a person approved it, so they must approve it "
                "again. It is in their inbox; call task_wait.",
            )
        return None

    def start_refusal(self) -> Refusal | None:
        """Returns the refusal that keeps an agent from starting any execute task, or None."""
        return self.hold_refusal() or self.gate_refusal() or self.change_refusal()

    def close_refusal(self, phase: str) -> Refusal | None:
        return self.gate_refusal([phase]) or self.change_refusal([phase])

    def agent_phase_refusal(self, phase: str, to: str, *, approving: bool) -> Refusal | None:
        if refusal := self.hold_refusal():
            return refusal
        closes = approving or to in CLOSED_PHASE
        is_work = to in (PhaseStatus.RUNNING, PhaseStatus.ASKING, PhaseStatus.DONE)
        needs_earlier_gates = is_work or (closes and phase in GATES)
        if needs_earlier_gates and (refusal := self.gate_refusal(phases_before(phase))):
            return refusal
        return self.close_refusal(phase) if closes else None

    def current_phase_refusal(self, phase: str) -> Refusal | None:
        if refusal := self.hold_refusal() or self.gate_refusal(phases_before(phase)):
            return refusal
        return self.change_refusal() or self.stranded_refusal() if phase == COMPLETED else None

    @property
    def unlanded_notice(self) -> str:
        """Returns a sentence on the finished tasks that have not landed, or an empty string."""
        places = abridged(
            (f"{task}'s in {folder}" for task, folder in self.unlanded_tasks.items()), most=5
        )
        return places and (
            f"Finished code is not in the workflow's work tree until the person lands it: {places}."
        )

    def stranded_refusal(self) -> Refusal | None:
        message = f"{self.unlanded_notice} Call task_wait."
        return Refusal(ErrorCode.APPROVAL_REQUIRED, message) if self.unlanded_tasks else None

    def person_phase_refusal(self, phase: str, to: str) -> Refusal | None:
        if self.hold:
            return self.hold.person_refusal()
        if to in CLOSED_PHASE and lacks_approval(self.workflow, phase):
            message = f"Closing {phase} is an approval: use approve."
            return Refusal(ErrorCode.APPROVAL_REQUIRED, message)
        return None

    def graph(self) -> Graph:
        return Graph(self.workflow.tasks, may_start=not self.start_refusal())

    def ready_tasks(self) -> list[str]:
        return self.graph().ready()

    def of_task(self, task: ExecuteTask) -> "ExecuteTaskAssessment":
        hold = strongest(task.hold, self.hold.inherited("workflow") if self.hold else None)
        unmet = tuple(Graph(self.workflow.tasks).unmet_of(task))
        if task.status != TaskStatus.PENDING:
            reason = _REASON_BY_TASK_STATUS.get(task.status, Reason.UNKNOWN_STATUS)
        elif unmet or self.awaited_gates:
            reason = Reason.DEPENDENCIES
        else:
            reason = Reason.START
        questions = tuple(each for each in self.task_questions if each.task_id == task.id)
        return ExecuteTaskAssessment(reason_under(hold, reason), hold, task, self, unmet, questions)


class ExecuteTaskAssessment(Assessment, frozen=True):
    task: ExecuteTask
    owner: WorkflowAssessment
    unmet: tuple[str, ...]  # dependencies
    questions: tuple[Question, ...]

    def agent_refusal(self, to: str) -> Refusal | None:
        """Returns the refusal of an agent's move to this status, or None.

        Call `dependency_refusal` too. It is separate because a new graph brings new edges.
        """
        if self.hold and self.hold.is_cancel:
            return self.hold.agent_refusal(self.task.id)
        if to == self.task.status:
            return None
        if self.owner.require_human and self.task.status == TaskStatus.HUMAN_REVIEW:
            message = f"{self.task.id} waits for a person's review. Call task_wait."
            return Refusal(ErrorCode.APPROVAL_REQUIRED, message)
        return self.progress_refusal(to) if to in STARTED else None

    def progress_refusal(self, to: str) -> Refusal | None:
        """Returns the refusal that keeps an agent from starting or advancing the task, or None."""
        task = self.task
        if self.hold:
            return self.hold.agent_refusal(task.id)
        starts = to == TaskStatus.RUNNING or task.status not in STARTED
        # A task that runs may finish although a gate has changed since.
        if refusal := self.owner.start_refusal() if starts else self.owner.gate_refusal():
            return refusal
        if task.rejection and to != TaskStatus.RUNNING:
            return Refusal(
                ErrorCode.APPROVAL_REQUIRED,
                f"{task.id} was rejected by {task.rejection.quote}. "
                "Set it to running and redo the work.",
            )
        return None

    def person_refusal(self, to: str) -> Refusal | None:
        """Returns the refusal of a person's move to this status, or None.

        A person may start nothing that its agent could not go on with.
        """
        hold = self.owner.hold
        if hold and (hold.is_cancel or to == TaskStatus.RUNNING):
            return hold.inherited("workflow").person_refusal()
        if to == TaskStatus.RUNNING and (gates := self.owner.unapproved_gates()):
            return Refusal(ErrorCode.APPROVAL_REQUIRED, f"Approve {gates[0]} first.")
        return self.dependency_refusal(to)

    def dependency_refusal(self, to: str) -> Refusal | None:
        """Refuses a start with unmet dependencies. As in the `state` skill, no other move waits."""
        starts = to == TaskStatus.RUNNING and self.task.status != TaskStatus.RUNNING
        return unmet_dependencies(self.task.id, self.unmet) if starts and self.unmet else None


def unmet_dependencies(task_id: str, unmet: Iterable[str]) -> Refusal:
    message = f"{task_id} cannot start until these are done: {abridged(unmet)}."
    return Refusal(ErrorCode.DEPENDENCY_NOT_MET, message)


def _assess_workflow(
    workflow: Workflow,
    changed: dict[str, GateChange],
    unlanded_tasks: dict[str, str],
    settings: WorkflowSettings,
) -> WorkflowAssessment:
    phases = workflow.phases
    asking = [
        name
        for name, phase in phases.items()
        if phase.status == PhaseStatus.ASKING or name in changed
    ]
    to_judge = [name for name in phases if name in asking or lacks_approval(workflow, name)]
    for names in (asking, to_judge):  # the last gate stands for all that are judged with it
        names[:1] = (
            _gates_asked_with(workflow, changed, names[0])[-1:] or names[:1] if names else []
        )
    obstructed = [name for name, phase in phases.items() if phase.is_obstructed]
    if workflow.ended:
        reason = Reason.FINISHED
    elif asking and phases[asking[0]].status == PhaseStatus.ASKING:
        reason = Reason.APPROVAL
    elif asking:
        reason = Reason.CHANGED_GATE
    elif settings.signs_off(workflow) and workflow.handed_over_at:
        reason = Reason.SIGN_OFF
    else:
        reason = Reason.BLOCKED if obstructed else Reason.WORK
    questions = () if workflow.ended else open_questions(workflow.events)
    return WorkflowAssessment(
        reason=reason_under(workflow.hold, reason),
        hold=workflow.hold,
        workflow=workflow,
        require_human=settings.require_human,
        changed=changed,
        asking_phase=asking[0] if asking else "",
        phase_to_judge=to_judge[0] if to_judge else "",
        obstructed_phase=obstructed[0] if obstructed else "",
        questions=tuple(each for each in questions if not each.task_id),
        task_questions=tuple(each for each in questions if _is_about_open_task(workflow, each)),
        unlanded_tasks=unlanded_tasks,
    )


def _gates_asked_with(workflow: Workflow, changed: dict[str, GateChange], gate: str) -> list[str]:
    """Returns the gates of this gate's review that wait for a person, or none if it does not."""
    group = workflow.phases[gate].asked_with if gate in workflow.phases else ""
    waiting = [
        name
        for name, phase in workflow.phases.items()
        if group
        and phase.asked_with == group
        and (phase.status == PhaseStatus.ASKING or name in changed)
    ]
    return waiting if gate in waiting else []


def _is_about_open_task(workflow: Workflow, question: Question) -> bool:
    """Returns whether the question is about a task that still exists and is not finished.

    A new graph, or another program, may have dropped or finished the task without an event.
    """
    task = workflow.tasks.get(question.task_id)
    return task is not None and task.status not in MET


def assess_workflow_file(
    file: str, workflow: Workflow, settings: WorkflowSettings
) -> WorkflowAssessment:
    """Assesses the workflow with the gates' documents as they are on disk."""
    changed = changed_gates(workflow, file, settings)
    assessment = _assess_workflow(workflow, changed, _stranded_tasks(file, workflow), settings)
    if assessment.reason == Reason.WORK and _is_run_by_queue(file, assessment):
        return replace(assessment, reason=Reason.SUBTASKS)
    return assessment


def _is_run_by_queue(file: str, assessment: WorkflowAssessment) -> bool:
    """Returns whether the queue has tasks of it to start or to land, so its own agent is idle."""
    workflow = assessment.workflow
    if not workflow.signoff_required or assessment.awaited_gates:
        return False
    tree = work_tree_of(file)
    if tree is None or not (assessment.unlanded_tasks or Graph(workflow.tasks).unfinished()):
        return False
    record = WORKFLOW_STORE.id_of(file, workflow)
    entries = read_queue(ledger_in(tree).folder)
    return any(each.runs_graph and each.ref.record == record for each in entries)


def _stranded_tasks(file: str, workflow: Workflow) -> dict[str, str]:
    finished = {task.id for task in workflow.tasks.values() if task.status in MET}
    if not finished or workflow.ended or (tree := work_tree_of(file)) is None:
        return {}
    stored = read_checkpoints(f"{ledger_in(tree).folder}/{WORKFLOW_STORE.id_of(file, workflow)}")
    last = {each.task_id: each for each in stored.approvals if each.task_id in finished}
    return {
        task_id: each.folder or "its own work tree"
        for task_id, each in last.items()
        if not (each.has_joined or each.is_empty)
    }


def assess_edit(edit: WorkflowEdit, settings: WorkflowSettings) -> WorkflowAssessment:
    """Assesses the workflow as it was before the edit."""
    return assess_workflow_file(edit.path, edit.before, settings)


def is_approved(workflow: Workflow, gate: str) -> bool:
    phase = workflow.phases.get(gate)
    if phase is None or phase.status == PhaseStatus.SKIPPED:
        return True
    if phase.approval is not None:
        return phase.approval == Verdict.APPROVED
    verdicts = [each.decision for each in workflow.approvals if each.phase == gate]
    return phase.status == PhaseStatus.DONE or verdicts[-1:] == [Verdict.APPROVED]


def is_rejected(workflow: Workflow, phase: str) -> bool:
    judgement = workflow.last_judgement(phase)
    return judgement is not None and judgement.decision == Verdict.REJECTED


def lacks_approval(workflow: Workflow, phase: str) -> bool:
    """Whether it is a gate without an approval, or any phase that a person has rejected."""
    return is_rejected(workflow, phase) or (phase in GATES and not is_approved(workflow, phase))


def phases_before(phase: str) -> tuple[str, ...]:
    return PHASES[: position(phase)]
