"""A workflow's assessment, in words for its agents."""

from spectask_core.assessment import Reason
from spectask_core.wording import abridged
from spectask_core.workflows.assess import THIS_WORKFLOW, WorkflowAssessment
from spectask_core.workflows.execute import contested_files, lock_holders
from spectask_core.workflows.graph import Graph
from spectask_core.workflows.model import BROKEN, EXECUTE, PhaseStatus, TaskStatus

NAMED_TASKS = 8


def standing(assessment: WorkflowAssessment) -> str:
    """Where the workflow stands, in a sentence or two."""
    workflow = assessment.workflow
    if assessment.hold:
        return assessment.hold.advice()
    if assessment.reason in (Reason.APPROVAL, Reason.CHANGED_GATE):
        return f"{assessment.asking_phase} waits for a person's approval. Call task_wait."
    phase = workflow.effective_phase
    words = f"{phase} is {workflow.status_of(phase)}."
    if phase != EXECUTE or not workflow.tasks:
        return words
    total = len(workflow.tasks)
    finished = total - len(Graph(workflow.tasks).unfinished())
    ready = abridged(assessment.ready_tasks(), most=NAMED_TASKS) or "none"
    words += f" {finished}/{total} tasks finished; ready: {ready}."
    broken = [
        each.id for each in workflow.tasks.values() if each.status in BROKEN and not each.hold
    ]
    return f"{words} With the person: {abridged(broken, most=NAMED_TASKS)}." if broken else words


def why_none_may_start(assessment: WorkflowAssessment) -> str:
    """Empty if nothing but their dependencies and locks keeps execute tasks from starting."""
    if assessment.hold:
        return assessment.hold.advice(THIS_WORKFLOW)
    if not assessment.awaited_gates:
        return ""
    gate = assessment.awaited_gates[0]
    words = "No task may start until a person approves."
    if gate not in assessment.changed and assessment.workflow.status_of(gate) != PhaseStatus.ASKING:
        words += f" Set {gate} to {PhaseStatus.ASKING}."
    return f"{words} Call task_wait."


def why_nothing_to_claim(assessment: WorkflowAssessment, root: str) -> str:
    workflow = assessment.workflow
    if not workflow.tasks:
        return "There is no graph yet. Load it with init_execute."
    holders = lock_holders(workflow, root)
    for task_id in assessment.ready_tasks():
        files = workflow.tasks[task_id].files_write
        for file, holder in contested_files(holders, root, task_id, files).items():
            return (
                f"{task_id} is ready, but {holder} holds {file}. If {holder} is yours and "
                "finished, free its locks with files_locked: []; else try again later."
            )
    unfinished = Graph(workflow.tasks).unfinished()
    idle = (TaskStatus.PENDING, *BROKEN)
    if busy := [each for each in unfinished if workflow.tasks[each].status not in idle]:
        return (
            f"The graph is not finished. Under way: {abridged(busy)}. "
            "Finish what is yours, and try again later."
        )
    if unfinished:
        return f"Failed, or held up: {abridged(unfinished)}. Call task_wait for the person."
    return "Every task is finished. Set execute to done, and go on to the next phase."
