"""Turns a run's assessment into advice for its agent."""

from spectask_core.assessment import Reason, question_advice
from spectask_core.storage.events import in_force
from spectask_core.tasks.assess import RunAssessment
from spectask_core.tasks.model import FINISHED_STEP, Run, RunStatus
from spectask_core.wording import abridged

_HOW_TO_START = "Start it with task_resume and start: true."
_HOW_TO_FINISH = (
    "When it is done, check it, and finalize in task_verify with all_steps_done, your criteria, "
    "a summary and a commit_message in the repository's style."
)
NO_STEPS = f"If it is long, plan steps with steps_update. {_HOW_TO_FINISH}"
_NAMED_STEPS = 3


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
            return _HOW_TO_START + reworks
        case Reason.WORK:
            return next_steps(run) if run.steps else NO_STEPS
        case Reason.VERIFICATION | Reason.REWORK:
            return _how_to_finalize(run)
        case Reason.SUBTASKS:
            return f"End its subtasks first: {abridged(assessment.active_subtasks)}."
        case Reason.SIGN_OFF:
            return "It waits for a person's sign-off. Call task_wait."
        case Reason.COMPLETION:
            return "Move it to completed with task_transition."
        case Reason.BLOCKED:
            return _way_out_of_block(run)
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


def _how_to_finalize(run: Run) -> str:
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
    named = "; ".join(f"{step.id} {step.title}" for step in waiting[:_NAMED_STEPS])
    return f"Next: {named}. On long work, tick each with steps_update. {_HOW_TO_FINISH}"


def _way_out_of_block(run: Run) -> str:
    causes = "; ".join(f"{block.task}: {block.reason}" for block in run.blocks)
    blocked = f"Blocked ({causes or 'no cause given'})."
    if run.supervisor_block:
        return f"{blocked} Call task_wait."
    way_out = "Once that is gone, remove the block and move it to pending."
    return f"{blocked} {way_out} Until then, call task_wait."
