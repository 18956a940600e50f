"""The pieces that a page is made of."""

import os
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from spectask_core.event_words import event_in_words
from spectask_core.items.base import Check, InboxItem, InboxKind, Item, Supervised, Work
from spectask_core.sessions.receipts import NEVER
from spectask_core.storage.documents import Document, read_document
from spectask_core.storage.events import CHECK_PASSED, LineComment, line_comments_at
from spectask_core.supervision import checks
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.waking import wake_of
from spectask_core.wording import abridged, counted, printable_command
from spectask_core.workflows.review import relative
from spectask_tui.status_styles import INBOX_STYLES, UNDELIVERED_STYLES, style_of_status
from spectask_tui.text import Line, Span, age, ago, clean
from spectask_tui.views.board import Board
from spectask_tui.views.invisible import revealed

BEFORE_CHANGE = "before the last change"
MOST_LINES = 5_000
_LONGEST_TEXT = 4_000
_LATEST_DECISIONS = 5
_MOST_COMMENT_LINES = 200


class Para(NamedTuple):
    """A paragraph whose body wraps beside its `lead`, a prefix such as a label or a bullet."""

    body: Line
    lead: Line = []
    wraps: bool = True


class Prose(NamedTuple):
    markdown: str


class FileText(NamedTuple):
    """A document, which the page shows rendered or as its source."""

    name: str
    text: str


Block = Para | FileText
GAP = Para([])


def text(words: str, style: str = "", lead: str = "", lead_style: str = "muted") -> Para:
    return Para([(shortened(words), style)], [(lead, lead_style)])


def shortened(words: str, most: int = _LONGEST_TEXT) -> str:
    if len(words) <= most:
        return words
    return f"{words[:most]}… ({counted(len(words) - most, 'more character')})"


def notice(words: str) -> Para:
    return text(words, "warn", "⚠ ", "warn")


def _comment(words: str, style: str = "accent") -> list[Block]:
    """Returns a person's comment: one line in quotes, or several aligned beside a bar."""
    if "\n" not in words:
        return [text(f"“{words}”", style, "  ")] if words else []
    lines: list[Block] = [text(line, style, "  │ ", "faint") for line in words.split("\n")]
    return capped(lines, _MOST_COMMENT_LINES)


def line_comment(each: LineComment, remark: Span = ("", "")) -> Para:
    words, style = remark
    about = [(f"{each.place}  ", "muted"), *([(f"{words}  ", style)] if words else [])]
    return Para([*about, (shortened(each.text), "accent")], [("  ✎ ", "muted")])


def said(item: Item, words: str, time: float, style: str = "accent") -> list[Block]:
    """Returns the comment of the decision made at that time, and its line comments."""
    listed: list[Block] = [line_comment(each) for each in line_comments_at(item.events, time)]
    return _comment(words, style) + capped(listed, _MOST_COMMENT_LINES)


def fact(name: str, value: str, style: str = "") -> list[Block]:
    """Returns a labelled line, or nothing if the value is empty."""
    return [text(value, style, f"{name:<11}")] if value else []


def section(title: str, blocks: Sequence[Block], note: str = "") -> list[Block]:
    return [GAP, Para([(title, "bold"), (f"  {note}", "muted")]), *blocks] if blocks else []


def capped(blocks: list[Block], most: int) -> list[Block]:
    return (
        blocks
        if len(blocks) <= most
        else [*blocks[:most], text(f"… and {len(blocks) - most:,} more", "muted")]
    )


def dotted(*facts: str) -> str:
    """Returns the non-empty facts, each after a dot, to follow other text on a line."""
    return "".join(f" · {each}" for each in facts if each)


def attention(item: Item, inbox_items: list[InboxItem], now: float) -> list[Block]:
    """Returns why the item is in the inbox, and its warnings."""
    blocks: list[Block] = []
    for waiting in inbox_items:
        marker = INBOX_STYLES[waiting.kind]
        facts = []
        if now - waiting.since >= 60:
            facts.append(f"for {age(now - waiting.since)}")
        if waiting.holds_up:
            facts.append(f"holds up {counted(waiting.holds_up, 'task')}")
        reason = [
            (shortened(waiting.in_words), f"{marker.style} bold"),
            (dotted(*facts), "muted"),
        ]
        blocks.append(Para(reason, [(f"{marker.glyph} ", marker.style)]))
        blocks += [text(each, lead=f"  {n}  ") for n, each in enumerate(waiting.options, 1)]
        if waiting.prompt:
            blocks.append(text(_what_to_do(waiting), "muted", "  "))
    return blocks + capped([notice(each) for each in item.warnings()], 8)


def _what_to_do(waiting: InboxItem) -> str:
    copying = "y copies a prompt that has an agent resume it."
    if waiting.kind == InboxKind.IDLE:
        return f"A message (m) wakes the agent; {copying}"
    if waiting.kind == InboxKind.LOST and waiting.action:
        return f"{ACTIONS[waiting.action].key} returns it to the pool; {copying}"
    return copying


def hold(item: Work) -> list[Block]:
    """Returns a line about the item's cancel or inherited hold.

    Its own pause is left out, because the inbox's reason already gives it.
    """
    held = item.assessment.hold
    if held is None or not (held.is_cancel or held.inherited_from):
        return []
    marker = style_of_status(held.status)
    what = f"Its {held.inherited_from} is {held.status}" if held.inherited_from else "Cancelled"
    return [text(f"{what} by {held.quote}", "", f"{marker.glyph} ", marker.style)]


def agents(item: Work, board: Board) -> list[Block]:
    """Returns a line that names the live agents that work on the item."""
    names = (
        f"{each.name} ({each.state})"
        for each in board.snapshot.holders.get(item.key, ())
        if each.is_live
    )
    return fact("Agent", abridged(names)) if item.is_live else []


def decisions(item: Supervised, board: Board, now: float) -> list[Block]:
    blocks: list[Block] = []
    latest = [event for event in item.events if event.is_decision][-_LATEST_DECISIONS:]
    for decision in reversed(latest):
        delivery = item.delivered.get(decision.uid)
        if delivery == NEVER:
            glyph = "· "
            state = ("history from another clone", "muted")
        elif delivery:
            glyph = "· "  # a tick would read as the decision's result
            state = (f"delivered to {delivery.agent_name or 'the agent'}", "good")
        elif decision.asks_nothing:
            glyph = "· "
            state = ("nothing for the agent to do", "muted")
        else:
            wake = wake_of(board.snapshot, item.key, decision.time, now, wakes=decision.wakes)
            marker = UNDELIVERED_STYLES[wake]
            glyph = f"{marker.glyph} "
            state = (marker.word, marker.style)
        by = (f" · {decision.actor}, {ago(decision.time, now)} · ", "muted")
        blocks.append(Para([(event_in_words(decision), ""), by, state], [(glyph, state[1])]))
        blocks += said(item, decision.comment, decision.time)
    return section("Decisions", blocks)


def command_with_check(
    command: str, check: Check | None, now: float, outdated: Collection[str], *, with_output: bool
) -> list[Block]:
    indent = [("  ", "")]
    shown = (f"$ {printable_command(shortened(command))}  ", "")
    if check is None:
        return [Para([shown, ("not checked", "muted")], indent)]
    passed = check.outcome == CHECK_PASSED
    words = f"checked {ago(check.time, now)}: {checks.outcome_in_words(check.outcome)}"
    verdict = (f"✓ {words}", "good") if passed else (f"✗ {words}", "bad bold")
    if command in outdated:
        outcome = checks.outcome_in_words(check.outcome)
        verdict = (f"⚠ checked {BEFORE_CHANGE}: {outcome}", "warn" if passed else "bad bold")
    tail = clean(check.output).strip().splitlines()[-8:] if with_output or not passed else []
    return [Para([shown, verdict], indent), *(text(line, "muted", "  │ ") for line in tail)]


def diff(lines: Iterable[str]) -> list[Block]:
    def style_of(line: str) -> str:
        if line.startswith(("=== ", "diff --git")):
            return "bold"
        if line.startswith(("@@", "+++ ", "--- ", "index ")):
            return "muted"
        return {"+": "good", "-": "bad"}.get(line[:1], "")

    page: list[Block] = [
        Para([(revealed(line.removeprefix("=== ")), style_of(line))]) for line in lines
    ]
    return capped(page, MOST_LINES)


def document(read: Document, root: str) -> list[Block]:
    name = relative(read.path, root)
    if read.problem:
        return [notice(f"{name} {read.problem}.")]
    if not read.text.strip():
        return [text(f"{name} is empty.", "muted")]
    return [FileText(name, read.text)]


def documents_page(item: Item, paths: list[str], shown: str) -> list[Block]:
    if not paths:
        return [text("There is no document yet.", "muted")]
    at = paths.index(shown)
    near = paths[max(0, at - 5) : at + 8]
    names = [
        (f" {os.path.basename(path)} ", "reverse bold" if path == shown else "muted")
        for path in near
    ]
    hint = [(f"  d: next of {len(paths)}", "faint")] if len(paths) > 1 else []
    return [Para(names + hint), GAP, *document(read_document(shown), item.root)]


def output_lines(printed: str, most: int) -> list[Block]:
    shown = clean(printed).rstrip().splitlines()[-most:]
    return [text(line, "muted", "│ ", "faint") for line in shown]
