"""Every action, declared once."""

from typing import Any

from spectask_core.errors import Refusal
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions import on_execute_tasks, on_runs, on_workflows
from spectask_core.supervision.actions.base import Action, Outcome, Request, Rule, no
from spectask_core.supervision.checks import commands_of
from spectask_core.tasks.model import STOPPED
from spectask_core.wording import counted
from spectask_core.workspace.items import ExecuteTaskItem, RunItem, Work


def check_refusal(item: RunItem | ExecuteTaskItem) -> Refusal | None:
    return None if commands_of(item) else no("No command is recorded for it.")


def record_checks(edit: Edit[Any], item: Work, request: Request) -> Outcome:
    for check in request.checks:
        edit.record(
            "checked",
            check.command,
            subject=check.command,
            result=check.outcome,
            output=check.output,
        )
    ran = [check for check in request.checks if check.outcome != STOPPED]
    failed = [check.command for check in ran if check.outcome != "0"]
    parts = [f"{len(ran) - len(failed)} of {counted(len(ran), 'command')} passed"] * bool(ran)
    parts += [f"Failed: {'; '.join(failed)}"] * bool(failed)
    parts += [
        f"Stopped before a result: {check.command}" for check in request.checks if check not in ran
    ]
    return Outcome(". ".join(parts))


NOTE: Rule[Any, Any] = Rule(
    "Sends the agent a message.", lambda edit, item, request: Outcome("message left")
)
CHECK_RUN: Rule[Any, Any] = Rule("Runs the commands of its criteria.", record_checks, check_refusal)
CHECK_NODE: Rule[Any, Any] = Rule("Runs its test commands.", record_checks, check_refusal)

ACTIONS = {
    action.name: action
    for action in (
        Action(
            "approve",
            "a",
            "Approve",
            "approve a gate or an execute task, or sign off a run",
            on_runs.APPROVE,
            on_workflows.APPROVE,
            on_execute_tasks.APPROVE,
        ),
        Action(
            "reject",
            "r",
            "Reject",
            "send a gate, a run or an execute task back, with a comment",
            on_runs.REJECT,
            on_workflows.REJECT,
            on_execute_tasks.REJECT,
            needs_comment=True,
        ),
        Action(
            "unblock",
            "u",
            "Unblock",
            "clear blocks, lift a pause or free file locks",
            on_runs.UNBLOCK,
            on_workflows.UNBLOCK,
            on_execute_tasks.UNBLOCK,
        ),
        Action(
            "retry",
            "t",
            "Retry",
            "let failed or cancelled work go again",
            on_runs.RETRY,
            on_workflows.RETRY,
            on_execute_tasks.RETRY,
        ),
        Action(
            "verify",
            "v",
            "Verify",
            "pass or fail a run's criteria, then finalize",
            on_runs.VERIFY,
            in_bulk=False,
        ),
        Action(
            "check",
            "c",
            "Check",
            "rerun the commands that the agent recorded",
            CHECK_RUN,
            None,
            CHECK_NODE,
            in_bulk=False,
        ),
        Action(
            "pause",
            "p",
            "Pause",
            "stop the work until you unblock it",
            on_runs.PAUSE,
            on_workflows.PAUSE,
        ),
        Action(
            "cancel",
            "x",
            "Cancel",
            "end the work",
            on_runs.CANCEL,
            on_workflows.CANCEL,
            on_execute_tasks.CANCEL,
        ),
        Action(
            "note", "m", "Message", "send the agent a message", NOTE, NOTE, NOTE, needs_comment=True
        ),
        Action(
            "transition",
            "s",
            "Status",
            "set a status",
            on_runs.TRANSITION,
            on_workflows.TRANSITION,
            on_execute_tasks.TRANSITION,
            in_bulk=False,
        ),
        Action(
            "archive",
            "A",
            "Archive",
            "write an ended run's history, lessons and spec",
            on_runs.ARCHIVE,
        ),
    )
}
