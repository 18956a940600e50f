"""The first and the last line of the review: what it is about, and the keys that work now."""

from collections.abc import Sequence

from spectask_core.items.base import Author, Item
from spectask_core.storage.events import LineComment
from spectask_core.supervision.actions.base import Action
from spectask_core.supervision.actions.note import NOTE
from spectask_core.traits import Act
from spectask_core.wording import counted
from spectask_tui.keys import SOURCE, WHOLE
from spectask_tui.review.commenting import finding_at_hand
from spectask_tui.review.material import Material
from spectask_tui.review.panes import ReviewPanes
from spectask_tui.screens.confirm import Job
from spectask_tui.status_styles import DECISION_STYLES
from spectask_tui.text import Line, spread, width_of
from spectask_tui.views.blocks import dotted
from spectask_tui.views.changes import where

_DECISION_KEYS: dict[str, tuple[str, str]] = {
    Act.APPROVE: ("a", "approve"),
    Act.VERIFY: ("a", "verify"),
    Act.REJECT: ("r", "send back"),
    Act.REOPEN: ("r", "reopen"),
    Act.NOTE: ("m", "message"),
}


def header(job: Job, item: Item, material: Material, comments: int, width: int) -> Line:
    place = where(item) if isinstance(item, Author) else ""
    look = DECISION_STYLES.get(job.action.name)
    heading = (
        (f" {job.heading} ", f"{look.style} reverse bold") if look else (f" {job.heading}", "bold")
    )
    hidden = "white space hidden" if material.span.hides_space else ""
    left = [heading, (dotted(hidden), "warn"), (dotted(material.span_in_words), "accent")]
    left.append((dotted(place), "muted"))
    return spread(
        left, [(f" {counted(comments, 'comment')} ", "accent")] if comments else [], width
    )


def hints(keys: dict[str, str], width: int, *, has_help: bool) -> Line:
    """Returns the line of key hints. If they do not all fit, the last are dropped."""
    right = _hint("?", "keys") + _hint("Esc", "later") if has_help else []
    left: Line = []
    for key, does in keys.items():
        if width_of(left + _hint(key, does) + right) > width:
            break
        left += _hint(key, does)
    return spread(left, right, width)


def _hint(key: str, does: str) -> Line:
    return [(f" {key}", "accent bold"), (f" {does} ", "")]


def asks(action: Action, comments: int) -> str:
    """Returns the placeholder of the decision's comment field."""
    if action is NOTE:
        return "Comment for the agent"
    is_needed = action.needs_comment and not comments
    return f"Comment for the agent ({'required, here or on a line' if is_needed else 'optional'})"


def prompt_keys(commented: LineComment | None) -> dict[str, str]:
    if commented:
        return {"Enter": f"keep the comment on {commented.place.rpartition('/')[2]}"}
    return {"Enter": "search", "Esc": "back"}


def comment_keys(action: Action, panes: ReviewPanes, comments: int, does: str) -> dict[str, str]:
    does = does or action.confirm_label or _DECISION_KEYS[action.name][1]
    keys = {
        "Enter": f"{does} with {counted(comments, 'comment')}" if comments else does,
        "Esc": "later",
        "Tab": "comment on lines",
        "PgDn": "more",
    }
    return keys | _source_key(panes)


def _source_key(panes: ReviewPanes) -> dict[str, str]:
    if panes.file and panes.file.can_be_rendered:
        return {SOURCE.shown: "rendered" if panes.in_lines else SOURCE.label}
    has_document = any(each.can_be_rendered for each in panes.material.files)
    is_gate_overview = panes.file is None and not panes.opens_on_code
    return {SOURCE.shown: SOURCE.label} if has_document and is_gate_overview else {}


def reading_keys(
    panes: ReviewPanes, decisions: Sequence[Action], *, can_land: bool
) -> dict[str, str]:
    """Returns the key hints for reading. Empty `decisions` mean a read-only console."""
    code = panes.code
    row = code.row if panes.in_lines else None
    keys: dict[str, str] = {}
    if code.selected_from is not None:
        return {"c": "comment on these lines", "d": "drop them", "↑↓": "more", "v": "unselect"}
    if decisions and finding_at_hand(panes):
        keys |= {"y": "adopt", "x": "dismiss"}
    elif row and row.folded:
        keys["Enter"] = "unfold"
    elif row and row.draft and decisions:
        keys |= {"c": "edit", "x": "delete"}
    elif decisions and panes.material.files:
        keys["c"] = "comment"
    if code.pattern or any(each.has_changed for each in panes.material.files):
        keys["n"] = "next match" if code.pattern else "next change"
    keys |= dict(_DECISION_KEYS[each.name] for each in decisions[:2])
    keys |= {"L": "land"} if can_land else {}
    material = panes.material
    if material.was_reviewed or material.span.turn:
        is_part = material.is_since_review or material.span.turn
        keys[WHOLE.shown] = "whole" if is_part else "since review"
    if material.turn_count:
        keys["< >"] = "turns"
    if decisions and panes.file and panes.file.change:
        keys |= {"e": "edit", "d": "drop the file" if panes.files.is_in_focus else "drop"}
    keys |= _source_key(panes) | {"[ ]": "files"}
    if decisions and row:
        keys["v"] = "select"
    return keys | {"Space": "seen", "/": "search"}
