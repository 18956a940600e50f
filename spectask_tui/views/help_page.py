"""The keys, with what each would do to the selection or why it cannot."""

from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.workspace.items.base import Item
from spectask_tui.keys import GROUPS, IN_DIALOGS, IN_REVIEW, Key
from spectask_tui.status_styles import AGENT_STYLES, INBOX_STYLES, STATUS_STYLES
from spectask_tui.views.blocks import Block, Para, section, text

PANES = {
    "Needs you": (
        "what waits for you, gates first. "
        "+N is how many tasks it holds up; then how long it has waited."
    ),
    "Agents": "each session of a host, its work, and what it is doing. O goes to its terminal.",
    "Tasks": "every workflow and task. ← and → fold and unfold. • has changed since you looked.",
    "Details": (
        "the selection. In the graph, ← and → follow edges, "
        "and the keys below act on the selected box."
    ),
    "Events": "what the files record. Moving up pauses it; f follows again.",
}


def help_for(pane: str, item: Item | None, read_only: bool, width: int) -> list[Block]:
    page: list[Block] = [text(PANES[pane], "", f"{pane}: ", "active bold")]
    for title, keys in GROUPS.items():
        lines = [key_line(key, item) for key in keys if not (key.writes and read_only)]
        page += section(title, lines, f"on {item.target}" if item and title == "Decide" else "")
    if not read_only:
        page += section("In a dialog", [key_line(key, None) for key in IN_DIALOGS])
    looks = dict.fromkeys([*STATUS_STYLES.values(), *INBOX_STYLES.values(), *AGENT_STYLES.values()])
    return page + section(
        "Signs", [Para([(f"{each.glyph}\u00a0{each.word}   ", each.style) for each in looks])]
    )


def review_help(width: int) -> list[Block]:
    signs = "✓\u00a0seen   ⚠\u00a0not\u00a0declared   ✎\u00a0your\u00a0comments   ↪\u00a0wrapped"
    return [*(key_line(key, None) for key in IN_REVIEW), *section("Signs", [text(signs)])]


def key_line(key: Key, item: Item | None) -> Para:
    action = next((each for each in ACTIONS.values() if each.key == key.shown), None)
    refusal = action.refusal(item) if action and item else None
    name = f"{key.label:<9}" if action else ""
    words = (
        [(key.help, "muted"), (f" ({refusal.message})", "faint")] if refusal else [(key.help, "")]
    )
    return Para(
        words,
        [
            (f"{key.shown:<{2 if action else 11}}", "accent bold"),
            (name, "muted" if refusal else "bold"),
        ],
    )
