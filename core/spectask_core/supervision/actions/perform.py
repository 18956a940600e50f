"""Carrying out an action on what the person saw, or refusing because that has changed."""

import getpass
import subprocess
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from spectask_core.errors import ErrorCode, Refusal, io_refusal
from spectask_core.storage.events import Actor
from spectask_core.storage.fields import Doc
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions import on_runs, on_workflows
from spectask_core.supervision.actions.base import Action, Outcome, Request, Rule
from spectask_core.supervision.checks import commands_of
from spectask_core.tasks.changes import change_run
from spectask_core.tasks.layout import later_run_files
from spectask_core.tasks.model import RUN_STORE, RunEdit, read_run
from spectask_core.workflows.execute import find_execute_task
from spectask_core.workflows.model import WORKFLOW_STORE
from spectask_core.workflows.review import changed_gates
from spectask_core.workspace.items import (
    ExecuteTaskItem,
    Item,
    RunItem,
    Unreadable,
    Work,
    WorkflowItem,
)

JUDGING = ("approve", "reject", "verify")


def person_name(folder: str) -> str:
    with suppress(OSError):
        asked = subprocess.run(
            ["git", "-C", folder, "config", "user.name"], capture_output=True, check=False
        )
        if name := asked.stdout.decode(errors="replace").strip():
            return name
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return "person"


def perform(action: Action, seen: Item, request: Request, actor: Actor) -> str:
    """Returns what was done, in words."""
    if refusal := action.refusal(seen):
        raise refusal
    assert not isinstance(seen, Unreadable)
    if action.needs_comment and not request.comment.strip():
        raise Refusal(
            ErrorCode.INVALID_PARAMS,
            f"{action.label} needs a comment: it is what the agent will read.",
        )
    try:
        if isinstance(seen, RunItem):
            return on_run(action, seen, request, actor)
        return on_workflow(action, seen, request, actor)
    except OSError as error:
        raise io_refusal(error) from None
    except Refusal as refusal:
        if refusal.code in ("TASK_NOT_FOUND", "STATE_NOT_FOUND"):
            raise Refusal(
                refusal.code, f"{seen.target} no longer exists. Nothing was changed."
            ) from None
        raise


def on_run(action: Action, seen: RunItem, request: Request, actor: Actor) -> str:
    def apply(edit: RunEdit, rule: Rule[Any, Any] | None = action.run) -> Doc:
        key = seen.file if later_run_files(seen.file) else seen.task_dir
        return {
            "summary": carry_out(
                action, rule, edit, seen, replace(seen, run=edit.before, key=key), request
            )
        }

    if action.name == "retry" and seen.status == "cancelled":
        unlocked = Edit(seen.file, *RUN_STORE.read(seen.file), read_run, actor)
        return str(apply(unlocked, replace(on_runs.RETRY, effect=on_runs.start_again))["summary"])
    answer = change_run(seen.root, seen.file, seen.config, actor, apply)
    return ". ".join(answer[key] for key in ("summary", "archive_error") if key in answer)


def on_workflow(
    action: Action, seen: WorkflowItem | ExecuteTaskItem, request: Request, actor: Actor
) -> str:
    owner = seen.owner if isinstance(seen, ExecuteTaskItem) else seen
    with WORKFLOW_STORE.edit(seen.file, actor) as edit:
        changed = changed_gates(edit.before, seen.file, owner.config.for_workflows(seen.root))
        now = replace(owner, workflow=edit.before, changed=changed)
        if isinstance(seen, ExecuteTaskItem):
            return carry_out(
                action,
                action.task,
                edit,
                seen,
                now.task_item(find_execute_task(now.workflow, seen.task.id).id),
                request,
            )
        return carry_out(action, action.workflow, edit, seen, now, request)


def carry_out(
    action: Action,
    rule: Rule[Any, Any] | None,
    edit: Edit[Any],
    seen: Work,
    now: Work,
    request: Request,
) -> str:
    assert rule is not None
    require_fresh(action, seen, now)
    if refusal := action.refusal(now):
        raise refusal
    outcome: Outcome = rule.effect(edit, now, request)
    task_id = now.task.id if isinstance(now, ExecuteTaskItem) else ""
    facts = {
        "subject": outcome.subject,
        "result": outcome.result,
        "task_id": task_id,
        "comment": request.comment,
    }
    edit.decide(action.name, outcome.summary, **facts)
    return outcome.summary


def require_fresh(action: Action, seen: Work, now: Work) -> None:
    if basis(action, seen) != basis(action, now):
        change = f"is now {now.status}" if now.status != seen.status else "has changed"
        raise Refusal(
            ErrorCode.STALE_VIEW,
            f"{seen.target} {change} since you looked, so nothing was done. Look again.",
        )


def basis(action: Action, item: Work) -> object:
    """What the person's choice rests on. An agent that merely goes on working does not change it."""
    if isinstance(item, WorkflowItem):
        gate = on_workflows.gate_of(item) if action.name in JUDGING else ""
        judged = gate and (gate, item.workflow.phases[gate], item.workflow.last_judgement(gate))
        return item.status, item.workflow.current_phase, judged
    if action.name == "check":
        return commands_of(item)
    if isinstance(item, ExecuteTaskItem):
        return (
            item.task
            if action.name in JUDGING
            else (item.task.status, item.task.started_at, item.task.mark)
        )
    run = item.run
    judged_run = (run.verification.criteria, run.steps) if action.name in JUDGING else None
    return (
        run.status,
        run.latest_revision,
        judged_run,
        run.blocks if action.name == "unblock" else None,
    )
