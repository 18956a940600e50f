"""One line each for an inbox item, a tree item and an event."""

from collections.abc import Collection
from typing import NamedTuple

from rich.cells import cell_len

from spectask_core.items.agent import AgentItem
from spectask_core.items.base import InboxItem, InboxKind, Item, LogEntry
from spectask_core.sessions.activity import AT_WORK
from spectask_core.storage.checkpoints import Size
from spectask_core.tasks.model import RunStatus
from spectask_core.wording import abridged
from spectask_tui.presenters.registry import presenter_of
from spectask_tui.status_styles import (
    DECISION_STYLES,
    UNDELIVERED_STYLES,
    StatusStyle,
    bar,
    shown_status,
    style_of_inbox_item,
)
from spectask_tui.text import Line, Span, age, clock_time, fit, fit_line, one_line, spread, width_of
from spectask_tui.views.names import Names

_ROOMY = 44  # cells; a narrower pane drops what the detail pane repeats
_WIDE = 110
_GAUGE_WIDTH = 12
_SIZE_WIDTH = 10
NEW = (" •", "accent bold")
_SILENT_KINDS = (InboxKind.STALE, InboxKind.LOST)
_LEAST_PLACE = 6  # cells of a workspace's name
_LEAST_REASON = 12  # cells; in fewer, one whole word says more than the start of a sentence


class AtWork(NamedTuple):
    """The live agent of a row, and its change so far."""

    agent: AgentItem
    size: Size


def inbox_row(waiting: InboxItem, width: int, now: float, name_width: int, names: Names) -> Line:
    marker = style_of_inbox_item(waiting)
    *place, (target, style) = names.of(waiting.item.heading, waiting.item.root)
    column = min(name_width, width * 3 // 5 + 1 if place else width * 2 // 5 + 3)
    spare = max(_LEAST_PLACE, column - cell_len(one_line(target)) - 3)  # the target matters more
    place = [
        (fit(words.removesuffix(" › "), spare).rstrip() + " › ", look) for words, look in place
    ]
    name = [*place, (names.cut(target, column - width_of(place)), style)]
    glyph = [(f"{marker.glyph} ", marker.style)]
    holds_up = f" +{waiting.holds_up}" if waiting.holds_up and width >= _ROOMY else ""
    age_style = marker.style if waiting.kind in _SILENT_KINDS else "muted"
    right = [(holds_up, "bold"), (f" {age(now - waiting.since):>3}", age_style)]
    reason = one_line(waiting.in_words)
    free_width = width - width_of(glyph + right) - 1
    if free_width - column < min(len(reason), _LEAST_REASON):
        reason = marker.word
    elif cell_len(reason) > free_width - column:  # it takes the name's padding before it is cut
        column = min(column, max(width_of(name), free_width - cell_len(reason)))
    return spread([*glyph, *fit_line(name, column), (f" {reason}", marker.style)], right, width)


def item_row(
    item: Item,
    lead: str,
    width: int,
    at_work: AtWork | None,
    instead: StatusStyle | None,
    *,
    is_new: bool,
    among_agents: bool,
    names: Names,
    with_workspace: bool,
    conflicts: Collection[str] = (),
) -> Line:
    """Returns an item's line in the tree.

    `instead` replaces its status, which might not show that it needs a person.
    """
    presenter = presenter_of(item)
    marker = instead or presenter.row_style(item)
    (name, name_style), *rest = presenter.row_name(item)
    *place, (name, _) = names.of(name, item.root)
    start = [
        (lead, "muted"),
        (f"{marker.glyph} ", marker.style),
        *(place if with_workspace else ()),
    ]
    rest += [(f" ⚠ {abridged(conflicts, most=2)}", "warn")] if conflicts else []

    def row(right: Line) -> Line:
        room = width - width_of([*start, *right, *([NEW] if is_new else [])])
        return _marked([*start, (names.cut(name, room), name_style), *rest], right, width, is_new)

    if width < _ROOMY:
        spare = width - width_of([*start, (name, ""), *rest, NEW])  # the name matters more
        return row([(f" {fit(marker.word, max(10, spare)).rstrip()}", marker.style)])
    words, style = marker.word, marker.style
    if (
        at_work
        and not instead
        and (item is at_work.agent or shown_status(item) == RunStatus.RUNNING)
    ):
        words, style = _doing_of(at_work.agent)
    words_width = max(10, (width - _GAUGE_WIDTH - _SIZE_WIDTH) // 2 - 5) if among_agents else 10
    done, total = presenter.progress(item)
    right = [(f" {fit(words, words_width)}", style), *_gauge(done, total)]
    if instead and not at_work and cell_len(words) > words_width:  # it says more than a gauge
        return row([(f" {fit(words, words_width + _GAUGE_WIDTH)}", style)])
    if at_work:
        return row(_size_of(at_work.size) + right)
    holder = presenter.named_agent(item)
    if holder and item.is_live:
        if not total:  # in the gauge's place
            right[1:] = [(f" {fit(holder, _GAUGE_WIDTH - 1)}", "muted")]
        elif width_of([*start, (name + holder, ""), *rest, *right]) + 2 * is_new < width:
            right.insert(0, (f" {holder}", "muted"))
    return row(right)


def _doing_of(agent: AgentItem) -> Span:
    look = presenter_of(agent).row_style(agent)
    is_busy = look.word in AT_WORK and agent.activity.doing
    return (agent.activity.doing, "muted") if is_busy else (look.word, look.style)


def _size_of(size: Size) -> Line:
    if not size.files:
        return []
    added, removed = (str(n) if n < 1_000 else f"{n // 1_000}k" for n in (size.added, size.removed))
    return [(f"{f'+{added}':>5}", "good"), (fit(f" −{removed}", _SIZE_WIDTH - 5), "bad")]


def _marked(left: Line, right: Line, width: int, is_new: bool) -> Line:
    """Lays out a row, with the mark for news if it is new. The name is cut before the mark is."""
    if is_new:
        free_width = max(0, width - width_of([NEW, *right]))
        left = [*fit_line(left, min(free_width, width_of(left))), NEW]
    return spread(left, right, width)


def _gauge(done: int, total: int) -> Line:
    if not total:
        return [(" " * _GAUGE_WIDTH, "")]
    count = f"{done}/{total}" if total < 100 else f"{100 * done // total}%"
    return [(" ", ""), *bar(done, total, 5), (f"{count:>6}", "muted")]


def entry_words(entry: LogEntry) -> Line:
    if entry.delivered is None:
        return [(entry.in_words, "")]
    style = DECISION_STYLES[entry.action].style if entry.action in DECISION_STYLES else "accent"
    line = [(entry.in_words, style), (_quoted(entry.comment), "")]
    for each in entry.comments:
        line += [(f" {each.place}", "muted"), (_quoted(each.text), "")]
    return [*line, (" ", ""), _delivery(entry)]


def _quoted(comment: str) -> str:
    in_one_line = " ↵ ".join(filter(None, map(str.strip, comment.split("\n"))))
    return f" “{in_one_line}”" if in_one_line else ""


def _delivery(entry: LogEntry) -> Span:
    if entry.is_history:
        return ("· history", "muted")
    if entry.delivered:
        return ("✓ delivered", "good")
    if entry.asks_nothing:
        return ("", "")
    glyph, word, style = UNDELIVERED_STYLES[entry.wake]
    return (f"{glyph} {word}", style)


def entry_row(entry: LogEntry, width: int, now: float, root: str, names: Names) -> Line:
    """Returns an event's line in the log. `root` is empty if there is only one workspace."""
    is_wide = width >= _WIDE
    *place, (target, _) = names.of(entry.target, root) if root else [(entry.target, "")]
    place = place if is_wide else []
    target_width = 30 if root and is_wide else 24 if is_wide else 16
    name = [*place, (names.cut(target, target_width - width_of(place)), "bold")]
    actor_style = "muted" if entry.delivered is None else "accent bold"
    line = [
        (clock_time(entry.time, now) + " ", "muted"),
        (fit(entry.actor, 12 if is_wide else 8) + " ", actor_style),
        *fit_line(name, target_width),
        (" ", ""),
        *entry_words(entry),
    ]
    if entry.delivered is not None and width_of(line) > width:  # its delivery stays in view
        return spread(line[:-1], [(" ", ""), line[-1]], width)
    return line
