"""What an agent should do next on a run."""

from spectask_core.tasks.model import FINISHED_STEP, Run
from spectask_core.tasks.settings import TaskSettings

BY_STATUS = {
    "pending": "Move it to assigned and then to running with task_transition.",
    "assigned": "Move it to running with task_transition.",
    "revised": "Rework the plan and the steps, then move it to running with task_transition.",
    "failed": "Move it to running to try again, start a new run with task_create, or call task_archive.",
    "cancelled": "It was cancelled. Do no more work on it.",
}


def next_action(run: Run, settings: TaskSettings) -> str:
    if cancel := run.persons_cancel:
        return f"Cancelled by {cancel.quote}. Do no more work on it."
    if run.status == "completed":
        return "Nothing is left to do." if run.archived else "Record it with task_archive."
    if run.status == "blocked":
        causes = (
            "; ".join(f"{block.task}: {block.reason}" for block in run.blocks) or "no cause given"
        )
        way_out = (
            ""
            if run.supervisor_block
            else ", or once it is gone, remove the block and move to pending"
        )
        return f"Blocked ({causes}). Call task_wait{way_out}."
    if run.status in ("pending", "assigned", "running") and not run.steps:
        return (
            f"It has no steps: plan them with steps_update. {BY_STATUS.get(run.status, '')}".strip()
        )
    if run.status != "running":
        return BY_STATUS.get(run.status, f"Its status, {run.status}, is unknown. Ask the person.")
    if waiting := [step for step in run.steps if step.status not in FINISHED_STEP]:
        return f"Next: {'; '.join(f'{step.id} {step.title}' for step in waiting[:3])}. Tick each with steps_update."
    if settings.completion.requires_verification and not run.verification.passed:
        return "Verification is due: record each criterion with task_verify, then finalize."
    if settings.completion.requires_human or run.needs_signoff:
        return "It waits for a person's sign-off. Call task_wait."
    return "Move it to completed with task_transition once its subtasks have ended."
