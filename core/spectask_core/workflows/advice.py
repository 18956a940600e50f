"""Turns a workflow's assessment into advice for its agents."""

from spectask_core.assessment import Reason, question_advice
from spectask_core.wording import abridged
from spectask_core.workflows.assess import (
    THIS_WORKFLOW,
    ExecuteTaskAssessment,
    WorkflowAssessment,
    is_rejected,
    phases_before,
)
from spectask_core.workflows.execute import claimable_tasks, contested_files, lock_holders
from spectask_core.workflows.graph import Graph
from spectask_core.workflows.model import (
    BROKEN,
    CLOSED_PHASE,
    EXECUTE,
    GATES,
    PhaseStatus,
    TaskStatus,
    Workflow,
)
from spectask_core.workflows.review import document_paths, relative

_NAMED_TASKS = 8
_NOT_ITS_TURN = (Reason.APPROVAL, Reason.CHANGED_GATE, Reason.SIGN_OFF, Reason.SUBTASKS)
_HOW_TO_HAND_OVER = (
    "Once it is built, tested and documented as far as it needs, go on to completed with "
    "update_current_phase. Give it your summary, and a commit_message in the repository's style."
)


def progress_in_words(assessment: WorkflowAssessment) -> str:
    """Returns where the workflow stands, in a sentence or two."""
    workflow = assessment.workflow
    if assessment.hold:
        return assessment.hold.advice()
    if assessment.reason in (Reason.APPROVAL, Reason.CHANGED_GATE):
        return f"{assessment.asking_phase} waits for a person's approval. Call task_wait."
    if assessment.reason == Reason.SIGN_OFF:
        return "It waits for a person's sign-off. Call task_wait."
    if assessment.reason == Reason.SUBTASKS:
        return "The person's queue runs its tasks, and hands it over. End your turn."
    phase = workflow.effective_phase
    words = f"{phase} is {workflow.status_of(phase)}."
    if phase != EXECUTE or not workflow.tasks:
        return words
    total = len(workflow.tasks)
    finished = total - len(Graph(workflow.tasks).unfinished())
    ready = abridged(assessment.ready_tasks(), most=_NAMED_TASKS) or "none"
    words += f" {finished}/{total} tasks finished; ready: {ready}."
    broken = [
        each.id for each in workflow.tasks.values() if each.status in BROKEN and not each.hold
    ]
    return f"{words} With the person: {abridged(broken, most=_NAMED_TASKS)}." if broken else words


def next_action(assessment: WorkflowAssessment, root: str, file: str, task_id: str = "") -> str:
    """Returns the advice for the agent of this execute task, or else of the workflow."""
    task = assessment.workflow.tasks.get(task_id)
    is_for_others = (task and task.is_only_task) or assessment.reason == Reason.SUBTASKS
    notice = "" if is_for_others else assessment.unlanded_notice
    return f"{notice} {_next_step(assessment, root, file, task_id)}".lstrip()


def _next_step(assessment: WorkflowAssessment, root: str, file: str, task_id: str = "") -> str:
    workflow = assessment.workflow
    if assessment.hold:
        return assessment.hold.advice(THIS_WORKFLOW)
    if assessment.reason == Reason.FINISHED:
        return "Nothing is left to do."
    if task := workflow.tasks.get(task_id):
        return _next_for_task(assessment.of_task(task)) or _next_step(assessment, root, file)
    if assessment.questions:
        return question_advice(assessment.questions[0])
    if assessment.reason in _NOT_ITS_TURN:
        return progress_in_words(assessment)
    phase = workflow.effective_phase
    if assessment.unlanded_tasks and not Graph(workflow.tasks).unfinished():
        return "Call task_wait."
    if workflow.was_sent_back:
        return (
            "Once it is reworked as the person says, go on to completed with "
            "update_current_phase, and give it your summary, replies and commit_message."
        )
    if gates := assessment.unapproved_gates(phases_before(phase)):
        return _how_to_ask(workflow, gates[0], root, file)
    if workflow.status_of(phase) in CLOSED_PHASE or phase not in workflow.phases:
        return _HOW_TO_HAND_OVER
    if workflow.phases[phase].is_obstructed:
        return f"{phase} is blocked. Set it to running once it is free. Until then, call task_wait."
    if phase in GATES:
        return _how_to_ask(workflow, phase, root, file)
    if phase == EXECUTE:
        return why_none_may_start(assessment) or _how_to_execute(assessment, root)
    return f"Do the work of {phase}, then set it to done with update_phase."


def _next_for_task(assessment: ExecuteTaskAssessment) -> str:
    """Returns the advice for the task's agent, or an empty string if it has nothing to do there."""
    task = assessment.task
    if assessment.hold:
        return assessment.hold.advice(task.id)
    if assessment.questions:
        return question_advice(assessment.questions[0])
    match assessment.reason:
        case Reason.WORK:
            work = "Do" if task.status == TaskStatus.RUNNING else "Review"
            then = "a summary" if task.is_only_task else "a summary and claim_next: true"
            return f"{work} {task.id}, then set it to done with update_task, {then}."
        case Reason.REVIEW | Reason.FAILED:
            wait = "Call" if task.is_only_task else "Take other work with claim_next, or call"
            return f"{task.id} is with the person. {wait} task_wait."
        case Reason.START if task.is_only_task:
            return f"Start {task.id} again with claim_next and its task_id."
        case Reason.FINISHED if task.is_only_task:
            return f"{task.id} is finished, and it was your only task. End your turn."
    return ""


def _how_to_ask(workflow: Workflow, phase: str, root: str, file: str) -> str:
    """Returns how to ask for the gate's approval.

    It is worded as a condition, because the agent may have written the document already.
    """
    together = workflow.phases[phase].asked_with if phase in workflow.phases else ""
    if workflow.tasks and not workflow.approvals and workflow.effective_phase == GATES[0]:
        together = "plan"  # it has loaded the graph first, so all gates share one review
    phase = together or phase
    paths = document_paths(workflow, phase, file, root)
    documents = abridged(relative(path, root) for path in paths) or phase
    words = f"Once you have written {documents}"
    if is_rejected(workflow, phase):
        words = f"Once {documents} meets the person's comment"
    if phase == "plan" and not workflow.tasks:
        words += ", load the graph with init_execute"
    how = "update_phase and with_earlier" if together else "update_phase"
    words += f", set {phase} to {PhaseStatus.ASKING} with {how}."
    if phase == GATES[0] and not (workflow.approvals or workflow.tasks):
        words += " For a small feature, load the graph and ask for plan with with_earlier instead."
    return words


def _how_to_execute(assessment: WorkflowAssessment, root: str) -> str:
    if claimable_tasks(assessment, root):
        return "Take a task with claim_next."
    return why_nothing_to_claim(assessment, root)


def why_none_may_start(assessment: WorkflowAssessment) -> str:
    """Returns advice on the hold or gate that keeps every execute task from starting.

    It is empty if nothing but their dependencies and locks keeps them back.
    """
    if assessment.hold:
        return assessment.hold.advice(THIS_WORKFLOW)
    if not assessment.awaited_gates:
        return ""
    gate = assessment.awaited_gates[0]
    words = "No task may start until a person approves."
    if gate not in assessment.changed and assessment.workflow.status_of(gate) != PhaseStatus.ASKING:
        if gate == GATES[0] and assessment.workflow.tasks and not assessment.workflow.approvals:
            return f"{words} Write the plan, and set plan to {PhaseStatus.ASKING} with_earlier."
        return f"{words} Once {gate} is written, set it to {PhaseStatus.ASKING}."
    return f"{words} Call task_wait."


def _how_to_free(workflow: Workflow, task_id: str) -> str:
    """Returns advice on freeing a task's files, for its own agent or another that waits for it."""
    task = workflow.tasks.get(task_id)
    if task is None or task.status in BROKEN:
        return "That is with the person. Call task_wait."
    status = task.status if task.status == TaskStatus.PENDING else TaskStatus.DONE
    return (
        f"If {task_id} is yours and {status}, say so with update_task and files_locked: []; "
        "else try again later."
    )


def why_nothing_to_claim(assessment: WorkflowAssessment, root: str) -> str:
    workflow = assessment.workflow
    if not workflow.tasks:
        return "There is no graph yet. Load it with init_execute."
    holders = lock_holders(workflow, root)
    for task_id in assessment.ready_tasks():
        files = workflow.tasks[task_id].files_write
        for file, holder in contested_files(holders, root, task_id, files).items():
            return (
                f"{task_id} is ready, but {holder} holds {file}. {_how_to_free(workflow, holder)}"
            )
    unfinished = Graph(workflow.tasks).unfinished()
    idle = (TaskStatus.PENDING, *BROKEN)
    if busy := [each for each in unfinished if workflow.tasks[each].status not in idle]:
        way_out = _how_to_free(workflow, busy[0])
        return f"The graph is not finished. Under way: {abridged(busy)}. {way_out}"
    if unfinished:
        return (
            f"Failed, or held up: {abridged(unfinished)}. That is with the person. Call task_wait."
        )
    if refusal := assessment.stranded_refusal():
        return refusal.message
    return f"Every task is finished. {_HOW_TO_HAND_OVER}"
