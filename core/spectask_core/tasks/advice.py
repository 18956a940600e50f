"""A run's assessment, in words for its agent."""

from spectask_core.assessment import Reason, question_advice
from spectask_core.storage.events import in_force
from spectask_core.tasks.assess import RunAssessment
from spectask_core.tasks.model import FINISHED_STEP, Run, RunStatus
from spectask_core.wording import abridged

HOW_TO_START = "Start it with task_resume and start: true."
NO_STEPS = "It has no steps: plan them with steps_update."
NAMED_STEPS = 3


def next_action(assessment: RunAssessment) -> str:
    run = assessment.run
    if assessment.reason == Reason.LATER_RUN:
        return f"Go on with {assessment.family.later_run}."
    if assessment.hold:
        return assessment.hold.advice()
    if assessment.questions:
        return question_advice(assessment.questions[0])
    match assessment.reason:
        case Reason.START:
            reworks = " Then rework it as you were told." if run.status == RunStatus.REVISED else ""
            return HOW_TO_START + reworks
        case Reason.WORK:
            return next_steps(run) if run.steps else NO_STEPS
        case Reason.VERIFICATION | Reason.REWORK:
            return how_to_finalize(run)
        case Reason.SUBTASKS:
            return f"End its subtasks first: {abridged(assessment.active_subtasks)}."
        case Reason.SIGN_OFF:
            return "It waits for a person's sign-off. Call task_wait."
        case Reason.COMPLETION:
            return "Move it to completed with task_transition."
        case Reason.BLOCKED:
            return way_out_of_block(run)
        case Reason.FAILED:
            return (
                "Move it to running to try again, start a new run with task_create, "
                "or call task_archive."
            )
        case Reason.CANCELLED:
            return "It was cancelled. Do no more work on it."
        case Reason.FINISHED:
            lessons = "" if run.archived else " If it taught you something, call task_archive."
            return f"Nothing is left to do.{lessons}"
    return f"Its status, {run.status}, is unknown. Ask the person."


def how_to_finalize(run: Run) -> str:
    verdicts = [
        each for each in in_force(run.events) if each.traits.objects or each.action == "finalize"
    ]
    is_rework = bool(verdicts) and verdicts[-1].traits.objects
    first = "Once it is reworked as the person says," if is_rework else "Verification is due:"
    replies = (
        " Answer each comment on a line in replies." if is_rework and verdicts[-1].comments else ""
    )
    then = (
        "check the criteria, and finalize in task_verify with them, your summary and a "
        "commit_message in the repository's style."
    )
    return f"{first} {then}{replies}"


def next_steps(run: Run) -> str:
    waiting = [step for step in run.steps if step.status not in FINISHED_STEP]
    named = "; ".join(f"{step.id} {step.title}" for step in waiting[:NAMED_STEPS])
    return f"Next: {named}. Tick each with steps_update."


def way_out_of_block(run: Run) -> str:
    causes = "; ".join(f"{block.task}: {block.reason}" for block in run.blocks)
    advice = f"Blocked ({causes or 'no cause given'}). Call task_wait"
    if run.supervisor_block:
        return f"{advice}."
    return f"{advice}, or once it is gone, remove the block and move it to pending."
