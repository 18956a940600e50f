"""A person's actions on a task's run."""

from contextlib import suppress

from msgspec.structs import replace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.transaction import event_fields
from spectask_core.supervision import checks
from spectask_core.supervision.actions.base import Outcome, Request, Rule, no
from spectask_core.tasks import archive, creation, machine, verification
from spectask_core.tasks.model import CLOSED, ENDED, MOVES, RUN_STORE, Criterion, Run, RunEdit
from spectask_core.wording import counted
from spectask_core.workspace.items import RunItem


def move(edit: RunEdit, item: RunItem, request: Request, *path: str) -> Outcome:
    for status in path:
        summary = f"{edit.doc['status']} → {status}: {request.comment}" if request.comment else ""
        machine.transition(edit, item.config, status, summary=summary)
    return Outcome(f"{item.status} → {path[-1]}", result=path[-1])


def move_refusal(item: RunItem, to: str) -> Refusal | None:
    return machine.move_refusal(item.file, item.run, item.config, to, by_person=True)


def legal_moves(item: RunItem) -> dict[str, Refusal | None]:
    return {to: move_refusal(item, to) for to in MOVES.get(item.status, ()) if to != item.status}


def unless_running(item: RunItem) -> Refusal | None:
    return None if item.status == "running" else no(f"It is {item.status}, not running.")


def unless_open(item: RunItem) -> Refusal | None:
    return no(f"It is {item.status} already.") if item.status in CLOSED else None


def approve_refusal(item: RunItem) -> Refusal | None:
    if (
        item.status == "running"
        and item.config.completion.requires_verification
        and not item.run.verification.passed
    ):
        return Refusal(
            ErrorCode.VERIFICATION_REQUIRED,
            "There is no passed verification to sign off. Verify it instead.",
        )
    return unless_running(item) or move_refusal(item, "completed")


def approve(edit: RunEdit, item: RunItem, request: Request) -> Outcome:
    return move(edit, item, request, "completed")


def reject(edit: RunEdit, item: RunItem, request: Request) -> Outcome:
    verification.reopen(edit)
    return move(edit, item, request, "revised")


def unblock_refusal(item: RunItem) -> Refusal | None:
    return unless_open(item) or (
        None if item.status == "blocked" or item.run.blocks else no("Nothing blocks it.")
    )


def unblock(edit: RunEdit, item: RunItem, request: Request) -> Outcome:
    for task in dict.fromkeys(block.task for block in item.run.blocks):
        machine.remove_block(edit, task)
    return (
        move(edit, item, request, "pending")
        if item.status == "blocked"
        else Outcome("blocks cleared")
    )


def pause(edit: RunEdit, item: RunItem, request: Request) -> Outcome:
    reason = f"paused by {edit.actor.name}" + (f": {request.comment}" if request.comment else "")
    machine.hand_to_supervisor(edit, item.config, reason)
    return Outcome("running → blocked", result="blocked")


def way_to_cancelled(run: Run) -> tuple[str, ...]:
    return ("pending", "cancelled") if run.status in ("blocked", "revised") else ("cancelled",)


def cancel_refusal(item: RunItem) -> Refusal | None:
    if item.status in ENDED:
        return no(f"It has ended already: it is {item.status}.")
    return move_refusal(item, way_to_cancelled(item.run)[0])


def cancel(edit: RunEdit, item: RunItem, request: Request) -> Outcome:
    """Subtasks go first, under the parent's lock: none can be added meanwhile, and a killed cancel can be repeated."""
    cancelled = 0
    for file in machine.active_subtask_runs(item.task_dir):
        with (
            suppress(Refusal),
            RUN_STORE.edit(file, edit.actor) as inner,
        ):  # an unreadable one is reported apart
            outcome = move(
                inner, replace(item, run=inner.before), request, *way_to_cancelled(inner.before)
            )
            summary = f"{outcome.summary}, with {item.target}"
            inner.decide("cancel", summary, result="cancelled", comment=request.comment)
            cancelled += 1
    outcome = move(edit, item, request, *way_to_cancelled(item.run))
    along = f", with {counted(cancelled, 'subtask')}" if cancelled else ""
    return replace(outcome, summary=outcome.summary + along)


def retry_refusal(item: RunItem) -> Refusal | None:
    if item.status not in ("failed", "cancelled"):
        return no(f"It is {item.status}. Only a failed or cancelled run is retried.")
    return None if item.is_latest else no("A later run exists.")


def retry(edit: RunEdit, item: RunItem, request: Request) -> Outcome:
    return move(edit, item, request, "running")


def start_again(edit: RunEdit, item: RunItem, request: Request) -> Outcome:
    """Retry after a cancel. The decision is recorded in the new run, so `edit` holds no lock and is not written."""
    summary = "a new run, after the cancel"
    decision = event_fields("retry", summary, {"comment": request.comment})
    new = creation.NewRun(assigned_to=item.run.assigned_to or "agent", decision=decision)
    creation.create_run(item.task_dir, new, edit.actor)
    return Outcome(summary)


def offered_criteria(item: RunItem) -> list[Criterion]:
    """Those on record, then the brief's success criteria and the steps that none of them covers."""
    offered = {each.criterion.casefold(): each for each in item.run.verification.criteria}
    for text in (
        *verification.brief_criteria(item.task_dir),
        *verification.uncovered_steps(item.run),
    ):
        offered.setdefault(text.casefold(), Criterion(text, "", "", "", ""))
    return list(offered.values())


def verdicts_of_checks(item: RunItem) -> dict[str, bool]:
    """Where a person's verdict starts: what their own check has failed is failed, until they say otherwise."""
    failed = (
        command
        for command, (result, _) in checks.latest_checks(item).items()
        if result.result != "0"
    )
    commands = item.run.failed_checks.intersection(failed)
    return {
        each.criterion: False for each in item.run.verification.criteria if each.command in commands
    }


def verify(edit: RunEdit, item: RunItem, request: Request) -> Outcome:
    recorded = {each.criterion: each for each in item.run.verification.criteria}
    for text, passed in (verdicts_of_checks(item) | request.verdicts).items():
        criterion, result = (
            recorded.get(text, Criterion(text, "", "", "", "")),
            "passed" if passed else "failed",
        )
        if (
            criterion.result != result or not passed
        ):  # a person's failing counts, even where the agent agrees
            reason = "" if passed else request.comment or criterion.reason
            verification.set_criterion(edit, replace(criterion, result=result, reason=reason))
    verdict = verification.finalize(edit, item.config, edit.actor.name)
    moved = edit.doc["status"] if edit.current().status != item.status else ""
    summary = f"verification {verdict.status}" + (f"; {item.status} → {moved}" if moved else "")
    if verdict.not_completed:
        summary += f", but not completed. {verdict.not_completed}"
    elif failed := [
        each.criterion for each in edit.current().verification.criteria if each.result != "passed"
    ]:
        summary += f". Not met: {'; '.join(failed)}"
    return Outcome(summary, result=moved)


def transition_refusal(item: RunItem) -> Refusal | None:
    return None if legal_moves(item) else no(f"There is no move out of {item.status}.")


def transition(edit: RunEdit, item: RunItem, request: Request) -> Outcome:
    if request.to == "cancelled" and not move_refusal(item, request.to):
        return cancel(edit, item, request)
    return move(edit, item, request, request.to)


def archive_refusal(item: RunItem) -> Refusal | None:
    return archive.archive_refusal(item.run) or (
        no("It is archived already.") if item.run.archived else None
    )


def archive_run(edit: RunEdit, item: RunItem, request: Request) -> Outcome:
    written = archive.archive(edit, item.config, item.root, edit.actor.name)
    return Outcome(f"archived in {counted(len(written), 'file')}")


APPROVE = Rule("Signs off its passed verification: completed.", approve, approve_refusal)
REJECT = Rule(
    "Sends it back as revised. Completing it will then need your sign-off.", reject, unless_running
)
UNBLOCK = Rule("Clears its blocks; a blocked run becomes pending.", unblock, unblock_refusal)
PAUSE = Rule("Blocks it until you unblock it.", pause, unless_running)
CANCEL = Rule("Cancels it and its active subtasks.", cancel, cancel_refusal)
RETRY = Rule("A failed run goes on; after a cancel, a new run starts.", retry, retry_refusal)
VERIFY = Rule("Pass or fail each criterion, then finalize.", verify, unless_open)
TRANSITION = Rule("Makes any legal move.", transition, transition_refusal)
ARCHIVE = Rule("Writes its history, lessons and spec.", archive_run, archive_refusal)
