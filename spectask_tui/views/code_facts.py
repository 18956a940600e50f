"""Facts about a piece of work's code. Reading them runs git, so do it in a thread."""

from collections.abc import Sequence
from typing import NamedTuple

from spectask_core.assessment import Reason
from spectask_core.code.change import Change, change_while_waiting, outdated_evidence, whole_change
from spectask_core.items.base import Author, Item, Work
from spectask_tui.views import changes
from spectask_tui.views.blocks import GAP, Block, Para, notice, section, text

_LINES_IN_A_DIALOG = 300
_LINES_IN_THE_TAB = 1_000


class CodeFacts(NamedTuple):
    change: Change | None = None  # the code that a sign-off is bound to
    outdated: frozenset[str] = frozenset()  # criteria and commands
    page: Sequence[Block] = ()  # what a dialog shows of the code


def facts_about(item: Author, change: Change) -> CodeFacts:
    return CodeFacts(change, frozenset(outdated_evidence(item.code, change)))


def outdated_now(item: Author) -> frozenset[str]:
    """Returns the criteria claimed, and the commands checked, before the last change."""
    code = item.code
    has_evidence = any(each.subject and each.task_id == item.task_id for each in code.checkpoints)
    return frozenset(outdated_evidence(code, whole_change(code)) if has_evidence else ())


def _wait_of(item: Item) -> str:
    """Returns why nobody should be changing the item's code now, or an empty string."""
    if not isinstance(item, Work) or item.task_id:
        return ""
    if hold := item.assessment.hold:
        return "" if hold.is_cancel or hold.inherited_from else "it was paused"
    return "the gate waited" if item.assessment.reason == Reason.APPROVAL else ""


def while_waiting(item: Author) -> Change:
    """Returns what has changed during the item's current pause or wait at a gate."""
    return change_while_waiting(item.code) if _wait_of(item) else Change()


def _waiting_page(item: Author, most_lines: int) -> list[Block]:
    change = while_waiting(item)
    summary = changes.waiting_summary(change, _wait_of(item))
    return summary + changes.first_lines(change, most_lines) if change.files else []


def facts_for_dialog(item: Author, *, judges_code: bool) -> CodeFacts:
    waiting = _waiting_page(item, _LINES_IN_A_DIALOG)
    if not judges_code:
        return CodeFacts(page=waiting)
    change = whole_change(item.code)
    page = waiting or summary(change) + changes.first_lines(change, _LINES_IN_A_DIALOG)
    return facts_about(item, change)._replace(page=page)


def summary(change: Change) -> list[Block]:
    page: list[Block] = [Para(changes.headline(change))] if change.history else []
    return [*page, *map(notice, change.notices)]


def changes_page(item: Author) -> list[Block]:
    change = whole_change(item.code)
    page = summary(change) + changes.file_list(change)
    if change.files:
        page.append(text("D opens the review, to read all of it and comment on lines.", "muted"))
    lines = changes.first_lines(change, _LINES_IN_THE_TAB)
    waiting = _waiting_page(item, _LINES_IN_THE_TAB)
    if waiting and change.files == while_waiting(item).files:
        return [waiting[0], GAP, *page, *lines]
    return waiting + section("The whole change", page + lines) if waiting else page + lines
