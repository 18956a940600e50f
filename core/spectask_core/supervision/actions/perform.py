"""Carries out an action, or refuses if the item has changed since the person saw it."""

import getpass
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.moments import occasions_of
from spectask_core.code.subject import SessionSubject, Subject, WorkSubject
from spectask_core.code.take_checkpoints import Review, take_checkpoints
from spectask_core.errors import ErrorCode, Refusal, io_refusal, refuse_if
from spectask_core.event_words import event_in_words
from spectask_core.items.base import Author, Item, Work
from spectask_core.project.documents import documents_of
from spectask_core.sessions.caller import require_person
from spectask_core.sessions.upgrade import upgrade
from spectask_core.storage.events import Actor, read_event
from spectask_core.storage.git import GitFailed, git
from spectask_core.storage.transaction import Edit
from spectask_core.supervision.actions.base import Action, Request
from spectask_core.supervision.actions.check import keep_checks
from spectask_core.supervision.same_code import end_turn_if_cut_off, require_code_as_seen
from spectask_core.traits import Act


class Done(NamedTuple):
    """What an action has done."""

    summary: str  # as it is stored
    in_words: str  # as a person reads it


def person_name(folder: str) -> str:
    with suppress(GitFailed):  # no name is set
        if name := git(folder, "config", "user.name").decode(errors="replace").strip():
            return name
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return "person"


def perform(action: Action, seen: Item, request: Request, actor: Actor) -> Done:
    require_person(seen.root)
    rule = action.rule_for(seen)
    if request.comments and not action.takes_line_comments:
        raise Refusal(ErrorCode.INVALID_PARAMS, f"{action.label} takes no comments on lines.")
    if action.needs_comment and not request.full_comment.strip():
        message = f"{action.label} needs a comment: it is what the agent will read."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    snapshots = SnapshotCache()
    end_turn_if_cut_off(seen)
    review: Review | None = Review()
    if action.accepts_code and isinstance(seen, Author) and all(request.verdicts.values()):
        review = require_code_as_seen(seen, request.code, snapshots)
    doubt = "" if review else " (warning: its change could not be told)"
    edits: list[Edit[Any]] = []

    def apply(edit: Edit[Any], now: Item) -> str:
        if rule.basis(now) != rule.basis(seen):
            raise _stale_view(seen, now)
        refuse_if(rule.refusal(now))
        if action.can_be_undone and isinstance(seen, Author):
            edit.allow_undo()
        if request.checks:
            keep_checks(edit, now, request.checks)
        outcome = rule.apply(edit, now, request)
        outcome = replace(outcome, remark=outcome.remark + doubt)
        summary = outcome.summary + outcome.remark
        if outcome.concerns_agent:
            edit.decide(
                action.name,
                summary,
                **outcome.facts,
                task_id=now.task_id,
                comment=request.comment,
                comments=[asdict(each) for each in request.comments] or "",
            )
        edits.append(edit)
        return summary

    upgrade(seen.root, is_writing=True)
    try:
        summary = rule.change(seen, actor, apply)
    except OSError as error:
        raise io_refusal(error) from None
    except Refusal as refusal:
        if refusal.code in (ErrorCode.TASK_NOT_FOUND, ErrorCode.STATE_NOT_FOUND):
            message = f"{seen.target} no longer exists. Nothing was changed."
            raise Refusal(refusal.code, message) from None
        raise
    if edits and isinstance(seen, Author):
        shown = request.code.patch if request.code else None
        note_code(seen, edits[0], (review or Review())._replace(shown=shown), snapshots)
    if not (edits and edits[0].decision) or action.name == Act.NOTE:
        return Done(summary, summary)
    decision = read_event(
        {**edits[0].decision, "effects": edits[0].effects, "channel": actor.channel}
    )
    return Done(summary, event_in_words(decision) + summary.removeprefix(decision.summary))


def note_code(seen: Author, edit: Edit[Any], review: Review, snapshots: SnapshotCache) -> None:
    """Saves the work's documents after an edit, and takes the checkpoints that it calls for."""
    record = edit.current()
    before = None
    if isinstance(seen, Work):
        documents_of(seen.root, seen.file, record).keep()
        subject: Subject = WorkSubject(seen.root, seen.file, record)
        before = WorkSubject(seen.root, seen.file, edit.before)
    else:
        assert isinstance(seen.code, SessionSubject)
        subject = replace(seen.code, decisions=record.events)
    if occasions := occasions_of(edit):
        decision = next((each.uid for each in reversed(record.events) if each.is_decision), "")
        review = review._replace(decision=decision)
        take_checkpoints(subject, occasions, snapshots, before=before, review=review)


def _stale_view(seen: Item, now: Item) -> Refusal:
    change = f"is now {now.status}" if now.status != seen.status else "has changed"
    message = f"{seen.target} {change} since you looked, so nothing was done. Look again."
    return Refusal(ErrorCode.STALE_VIEW, message)
