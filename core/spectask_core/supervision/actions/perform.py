"""Carrying out an action on what the person saw, or refusing because that has changed."""

import getpass
import subprocess
from contextlib import suppress
from typing import Any

from msgspec.structs import asdict, replace

from spectask_core.code.change import moved_between, whole_change
from spectask_core.code.moments import occasions_of
from spectask_core.code.subject import Subject
from spectask_core.code.take_checkpoints import take_checkpoints
from spectask_core.errors import ErrorCode, Refusal, io_refusal, refuse_if
from spectask_core.items.base import Item, Supervised, Work
from spectask_core.sessions.migration import prepare_ledger
from spectask_core.storage.events import Actor
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.base import Action, Request
from spectask_core.supervision.comments import in_words
from spectask_core.wording import abridged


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
    if request.comments and not action.takes_line_comments:
        raise Refusal(ErrorCode.INVALID_PARAMS, f"{action.label} takes no comments on lines.")
    if request.comments:
        request = replace(request, comment=in_words(request.comment, request.comments))
    if action.needs_comment and not request.comment.strip():
        message = f"{action.label} needs a comment: it is what the agent will read."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    assert isinstance(seen, Supervised)
    is_work = isinstance(seen, Work)
    if action.accepts_code and request.code and isinstance(seen, Work):
        require_same_code(seen, request.code)
    edits: list[Edit[Any]] = []

    def apply(edit: Edit[Any], now: Supervised) -> str:
        if rule.basis(now) != rule.basis(seen):
            raise stale_view(seen, now)
        refuse_if(rule.refusal(now))
        if action.can_be_undone and is_work:
            edit.allow_undo()
        outcome = rule.apply(edit, now, request)
        if outcome.concerns_agent:
            edit.decide(
                action.name,
                outcome.summary,
                subject=outcome.subject,
                result=outcome.result,
                task_id=now.task_id,
                comment=request.comment,
                comments=[asdict(each) for each in request.comments] or "",
            )
        edits.append(edit)
        return outcome.summary

    prepare_ledger(seen.root)
    try:
        summary = rule.change(seen, actor, apply)
    except OSError as error:
        raise io_refusal(error) from None
    except Refusal as refusal:
        if refusal.code in (ErrorCode.TASK_NOT_FOUND, ErrorCode.STATE_NOT_FOUND):
            message = f"{seen.target} no longer exists. Nothing was changed."
            raise Refusal(refusal.code, message) from None
        raise
    for edit in edits if is_work else ():
        if occasions := occasions_of(edit):
            whole = Subject(seen.root, seen.file, edit.current())
            take_checkpoints(whole, occasions, reviewed=request.code)
    return summary


def require_same_code(item: Work, shown: dict[str, str]) -> None:
    if paths := moved_between(item.code, shown, whole_change(item.code).tips):
        message = f"{item.target} changed while you were reading ({abridged(paths)}). Look again."
        raise Refusal(ErrorCode.STALE_VIEW, message)


def stale_view(seen: Item, now: Item) -> Refusal:
    change = f"is now {now.status}" if now.status != seen.status else "has changed"
    message = f"{seen.target} {change} since you looked, so nothing was done. Look again."
    return Refusal(ErrorCode.STALE_VIEW, message)
