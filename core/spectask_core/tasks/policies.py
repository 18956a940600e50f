"""What follows a failed verification, a retried step and a block.

Each function returns the `policy` of the tool's answer.
"""

from spectask_core.storage.events import Event, effects_of
from spectask_core.storage.fields import Doc
from spectask_core.tasks.advice import next_action
from spectask_core.tasks.machine import assess_current, hand_to_supervisor, transition
from spectask_core.tasks.model import Result, Run, RunEdit, RunStatus
from spectask_core.tasks.settings import TaskSettings


def after_failed_verification(edit: RunEdit, settings: TaskSettings, failed: list[str]) -> Doc:
    policy = settings.failure_policy.verify_failed
    earlier = [
        each for each in _since_restart(edit.before, "finalize") if each.result == Result.FAILED
    ]
    cause = f"Verification failed: {'; '.join(failed)}"
    if policy.strategy == "escalate":
        return _give_up(edit, settings, "escalate", cause)
    attempts_left = policy.max_retries - len(earlier)
    if attempts_left <= 0:
        return _give_up(edit, settings, policy.on_exhausted, f"{cause} (no retries left)")
    repeated = [
        name for name in failed if earlier and f"\n{name}\n" in f"\n{earlier[-1].subject}\n"
    ]
    if policy.strategy == "adaptive" and repeated:
        advice = (
            "The same criterion failed again. "
            "Move to revised, change the plan and the steps, then run again."
        )
        return {
            "action": "replan",
            "attempts_left": attempts_left,
            "repeated": repeated,
            "advice": advice,
        }
    advice = "Fix what failed, and finalize again with those criteria."
    return {"action": "retry", "attempts_left": attempts_left, "advice": advice}


def after_retry(edit: RunEdit, settings: TaskSettings, step: str, lifetime_count: int) -> Doc:
    policy = settings.failure_policy
    restarted = _restart_of(edit.before) > 0
    retries = (
        1 + sum(each.subject == step for each in _since_restart(edit.before, "retry"))
        if restarted
        else lifetime_count
    )
    if policy.soft_block.strategy == "escalate":
        return _give_up(edit, settings, policy.on_exhausted, f"Step {step} needs a retry")
    if retries > policy.soft_block.max_retries:
        return _give_up(
            edit,
            settings,
            policy.on_exhausted,
            f"Step {step} still fails after {retries - 1} retries",
        )
    return {
        "action": "retry",
        "attempts_left": policy.soft_block.max_retries - retries,
        "advice": "Try it again.",
    }


def after_block(edit: RunEdit, settings: TaskSettings, task: str, reason: str) -> Doc:
    policy = settings.failure_policy.hard_block
    cause = f"Blocked by {task}: {reason}"
    if policy.strategy != "adapt":
        return _give_up(edit, settings, policy.strategy, cause)
    last_revised = max(
        (each.id for each in edit.before.revisions if each.status_after == RunStatus.REVISED),
        default=0,
    )
    if any(
        each.subject == task and each.revision < last_revised
        for each in _since_restart(edit.before, "add-block")
    ):
        return _give_up(
            edit, settings, policy.on_adapt_failed, f"{cause} (again, after a new plan)"
        )
    advice = "Move to revised and work around the block, or move to blocked and call task_wait."
    if not _can_move(edit, settings):
        advice = next_action(assess_current(edit, settings))
    return {
        "action": "adapt",
        "attempts_left": 1,
        "adapt_modifies": list(policy.adapt_modifies),
        "advice": advice,
    }


def _can_move(edit: RunEdit, settings: TaskSettings) -> bool:
    """Returns whether a policy may move the run: it is running, and no hold stops the actor."""
    if edit.before.status != RunStatus.RUNNING:
        return False
    return edit.actor.is_person or not assess_current(edit, settings).hold


def _give_up(edit: RunEdit, settings: TaskSettings, how: str, cause: str) -> Doc:
    applied = _can_move(edit, settings)
    if not applied:
        advice = f"The run was not moved. {next_action(assess_current(edit, settings))}"
    elif how == "escalate":
        hand_to_supervisor(edit, settings, cause, trigger="failure_policy")
        advice = "The run is now blocked until a person lifts it. Call task_wait."
    else:
        transition(
            edit,
            settings,
            RunStatus.FAILED,
            trigger="failure_policy",
            summary=f"running → failed: {cause}",
        )
        advice = "The run has failed. Tell the person, and call task_wait."
    return {"action": how, "attempts_left": 0, "applied": applied, "cause": cause, "advice": advice}


def _restart_of(run: Run) -> int:
    """Returns the id of the event at which a person last gave the run a fresh start, or 0."""
    fresh = (each.id for each in run.events if each.traits.lifts)
    return max(fresh, default=0)


def _since_restart(run: Run, action: str) -> list[Event]:
    restart = _restart_of(run)
    return [effect for effect, event in effects_of(run.events, action) if event.id > restart]
