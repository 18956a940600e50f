"""Carrying out an action on what the person saw, or refusing because that has changed."""

import getpass
import subprocess
from contextlib import suppress
from typing import Any

from spectask_core.errors import ErrorCode, Refusal, io_refusal, refuse_if
from spectask_core.storage.events import Actor
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.base import Action, Request
from spectask_core.workspace.items.base import Item, Work
from spectask_core.workspace.migration import prepare_ledger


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
    rule = action.rule_for(seen)
    if action.needs_comment and not request.comment.strip():
        message = f"{action.label} needs a comment: it is what the agent will read."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)

    def apply(edit: Edit[Any], now: Work) -> str:
        if rule.basis(now) != rule.basis(seen):
            raise stale_view(seen, now)
        refuse_if(rule.refusal(now))
        outcome = rule.apply(edit, now, request)
        if outcome.concerns_agent:
            edit.decide(
                action.name,
                outcome.summary,
                subject=outcome.subject,
                result=outcome.result,
                task_id=now.task_id,
                comment=request.comment,
            )
        return outcome.summary

    prepare_ledger(seen.root)
    try:
        return rule.change(seen, actor, apply)
    except OSError as error:
        raise io_refusal(error) from None
    except Refusal as refusal:
        if refusal.code in (ErrorCode.TASK_NOT_FOUND, ErrorCode.STATE_NOT_FOUND):
            message = f"{seen.target} no longer exists. Nothing was changed."
            raise Refusal(refusal.code, message) from None
        raise


def stale_view(seen: Item, now: Item) -> Refusal:
    change = f"is now {now.status}" if now.status != seen.status else "has changed"
    message = f"{seen.target} {change} since you looked, so nothing was done. Look again."
    return Refusal(ErrorCode.STALE_VIEW, message)
