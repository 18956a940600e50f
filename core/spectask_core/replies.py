"""An agent's answers to a person's comments on lines. They are stored as events."""

from collections.abc import Mapping, Sequence
from typing import Any

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.events import Event, LineComment
from spectask_core.storage.transaction import Edit
from spectask_core.wording import abridged

_REPLY = "reply"


def record_replies(edit: Edit[Any], replies: Mapping[str, str], task_id: str = "") -> None:
    """Records the replies, which are keyed by the place of the comment that they answer.

    Raises Refusal for a place that has no comment.
    """
    comments = [
        each for event in edit.before.events if event.is_decision for each in event.comments
    ]
    places = {
        name: each.place for each in comments for name in (f"{each.path}:{each.line}", each.place)
    }
    for place, words in replies.items():
        if place not in places:
            known = abridged(dict.fromkeys(places.values())) or "none"
            raise Refusal(
                ErrorCode.INVALID_PARAMS, f"replies: {place} has no comment. These have: {known}."
            )
        edit.record(
            _REPLY,
            f"answered your comment on {places[place]}",
            subject=places[place],
            comment=words,
            task_id=task_id,
        )


def reply_to(comment: LineComment, decision: Event, events: Sequence[Event]) -> str:
    """Returns the agent's latest reply to a comment of this decision, or an empty string."""
    later = (each for each in reversed(events) if each.time >= decision.time)
    return next(
        (each.comment for each in later if (each.action, each.subject) == (_REPLY, comment.place)),
        "",
    )
