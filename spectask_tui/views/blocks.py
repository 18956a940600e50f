"""The pieces that a page is made of."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from spectask_core.storage.documents import Document, read_document
from spectask_core.supervision import checks, evidence
from spectask_core.supervision.inbox import InboxItem
from spectask_core.wording import counted
from spectask_core.workflows.review import relative
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem, Work
from spectask_tui.status_styles import INBOX_STYLES
from spectask_tui.text import Line, age, ago, clean

LONGEST_MARKDOWN = 60_000  # characters; rendering takes about a second for that
MOST_LINES = 5_000
LONGEST_TEXT = 4_000


class Para(NamedTuple):
    """Text that wraps beside its lead."""

    body: Line
    lead: Line = []
    wraps: bool = True


class Prose(NamedTuple):
    markdown: str


Block = Para | Prose
GAP = Para([])


def text(words: str, style: str = "", lead: str = "", lead_style: str = "muted") -> Para:
    words = words if len(words) <= LONGEST_TEXT else words[:LONGEST_TEXT] + "…"
    return Para([(words, style)], [(lead, lead_style)])


def fact(name: str, value: str, style: str = "") -> list[Block]:
    return [text(value, style, f"{name:<11}")] if value else []


def section(title: str, blocks: Sequence[Block], note: str = "") -> list[Block]:
    return [GAP, Para([(title, "bold"), (f"  {note}", "muted")]), *blocks] if blocks else []


def capped(blocks: list[Block], most: int) -> list[Block]:
    return (
        blocks
        if len(blocks) <= most
        else [*blocks[:most], text(f"… and {len(blocks) - most:,} more", "muted")]
    )


def attention(item: Item, needs: list[InboxItem], now: float) -> list[Block]:
    """Why it is in the inbox, and what does not add up."""
    blocks: list[Block] = []
    for need in needs:
        look = INBOX_STYLES[need.kind]
        facts = [f"for {age(now - need.since)}"] * (now - need.since >= 60)
        facts += [f"holds up {counted(need.holds_up, 'task')}"] * bool(need.holds_up)
        reason = [
            (need.reason[:LONGEST_TEXT], f"{look.style} bold"),
            ("".join(f" · {x}" for x in facts), "muted"),
        ]
        blocks.append(Para(reason, [(f"{look.glyph} ", look.style)]))
        if need.prompt:
            blocks.append(text(f"Press y to copy this for the agent: {need.prompt}", lead="  "))
    return blocks + capped(
        [text(each, "warn", "⚠ ", "warn") for each in evidence.warnings_of(item)], 8
    )


def decisions(item: Work, now: float) -> list[Block]:
    blocks: list[Block] = []
    for event in [each for each in item.events if each.is_decision][:-6:-1]:
        got = item.delivered.get(event.id)
        reader = (
            got.reader.removeprefix("agent ")
            if got and got.reader.startswith("agent ")
            else "the agent"
        )
        state = (f"delivered to {reader}", "good") if got else ("not delivered yet", "warn")
        what = "message" if event.action == "note" else f"{event.action}: {event.summary}"
        head = [(what, ""), (f" · {event.actor}, {ago(event.time, now)} · ", "muted"), state]
        blocks.append(Para(head, [("✓ " if got else "○ ", state[1])]))
        blocks += [text(f"“{event.comment}”", "accent", "  ")] * bool(event.comment)
    return section("Decisions", blocks)


def command_with_check(
    item: RunItem | ExecuteTaskItem, command: str, now: float, *, with_output: bool
) -> list[Block]:
    result, event = checks.latest_checks(item).get(command, (None, None))
    line = [(f"$ {checks.spelled_out(command[:LONGEST_TEXT])}  ", "")]
    if result is None or event is None:
        return [Para([*line, ("not checked", "muted")], [("  ", "")])]
    passed = result.result == "0"
    verdict = f"{'✓' if passed else '✗'} checked {ago(event.time, now)}: {checks.outcome_in_words(result.result)}"
    tail = clean(result.output).strip().splitlines()[-8:] if with_output or not passed else []
    return [
        Para([*line, (verdict, "good" if passed else "bad bold")], [("  ", "")]),
        *(text(x, "muted", "  │ ") for x in tail),
    ]


def diff(lines: Iterable[str]) -> list[Block]:
    def style_of(line: str) -> str:
        if line.startswith(("=== ", "diff --git")):
            return "bold"
        if line.startswith(("@@", "+++ ", "--- ", "index ")):
            return "muted"
        return {"+": "good", "-": "bad"}.get(line[:1], "")

    return capped([text(line.removeprefix("=== "), style_of(line)) for line in lines], MOST_LINES)


def document(read: Document, root: str) -> list[Block]:
    name = relative(read.path, root)
    if read.problem:
        return [text(f"{name} {read.problem}.", "warn", "⚠ ", "warn")]
    if not read.text.strip():
        return [text(f"{name} is empty.", "muted")]
    if read.path.lower().endswith((".md", ".markdown")) and len(read.text) <= LONGEST_MARKDOWN:
        return [Prose(read.text)]
    lines = read.text.split("\n", MOST_LINES)
    rest = [text(f"… {name} is too long to show whole. Open it with e.", "warn")] * (
        len(lines) > MOST_LINES
    )
    return [*(text(line.rstrip("\r")) for line in lines[:MOST_LINES]), *rest]


def documents_page(item: Item, paths: list[str], shown: str) -> list[Block]:
    if not paths:
        return [text("There is no document yet.", "muted")]
    at = paths.index(shown)
    near = paths[max(0, at - 5) : at + 8]
    names = [
        (f" {os.path.basename(path)} ", "reverse bold" if path == shown else "muted")
        for path in near
    ]
    hint = [(f"  d: next of {len(paths)}" * (len(paths) > 1), "faint")]
    return [Para(names + hint), GAP, *document(read_document(shown), item.root)]
