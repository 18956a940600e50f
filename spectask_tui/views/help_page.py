"""The keys, with what each would do to the selection or why it cannot."""

from itertools import zip_longest

from spectask_core.items.base import Item
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.wording import plain_names
from spectask_tui.keys import GROUPS, IN_DIALOGS, IN_REVIEW, KEYS, Key
from spectask_tui.status_styles import AGENT_STYLES, INBOX_STYLES, STATUS_STYLES
from spectask_tui.text import fit_line
from spectask_tui.views.blocks import GAP, Block, Para, section, text

_PANES = {
    "Needs you": (
        "what waits for you, gates first. "
        "+N is how many tasks it holds up; then how long it has waited."
    ),
    "Tasks": (
        "every piece of work, with what its agent is doing. "
        "← and → fold and unfold. • has changed since you looked."
    ),
    "Details": (
        "the selection. In the graph, ← and → follow edges, "
        "and the keys below act on the selected box."
    ),
    "Events": "what the files record. Moving up pauses it; f follows again.",
}

_COLUMN = 25  # cells; three fit 80 columns
_EVERYDAY = {
    "Go to": {
        "n": "what needs you next",
        ".": "what has changed",
        "Tab": "the next pane",
        "/": "search",
        "O": "the agent's terminal",
    },
    "Look": {
        "D": "review the code",
        "[ ]": "change the tab",
        "d": "documents",
        "g": "graph",
        "z": "zoom the pane",
    },
    "Also": {
        "+": "new task",
        "Space": "mark several",
        "-": "dismiss",
        "Z": "snooze",
        "Ctrl+P :": "all commands",
    },
}


def glance(item: Item | None, usable: list[str], read_only: bool, width: int) -> list[Block]:
    """Returns the short help: the selection's actions and the everyday keys. It fits 80 by 24."""
    lines = [
        Para(
            [(KEYS[key].help, "")], [(f"{key} ", "accent bold"), (f"{KEYS[key].label:<9}", "bold")]
        )
        for key in usable
    ]
    page = section(f"On {item.name}", lines) if item else []
    columns = [
        [[(title, "bold")]]
        + [
            [(f"{key.removeprefix('Ctrl+P ')} ", "accent bold"), (words, "")]
            for key, words in keys.items()
            if not (KEYS[key].writes and read_only)
        ]
        for title, keys in _EVERYDAY.items()
    ]
    rows = (
        Para(
            [span for cell in row for span in fit_line(cell, min(_COLUMN, width // 3))], wraps=False
        )
        for row in zip_longest(*columns, fillvalue=[("", "")])
    )
    return [*page, GAP, *rows, GAP][1:]


def help_for(pane: str, item: Item | None, read_only: bool, width: int) -> list[Block]:
    page: list[Block] = [text(_PANES[pane], "", f"{pane}: ", "active bold")]
    for title, keys in GROUPS.items():
        lines = [_key_line(key, item) for key in keys if not (key.writes and read_only)]
        page += section(title, lines, f"on {item.target}" if item and title == "Decide" else "")
    if not read_only:
        page += section("In a dialog", [_key_line(key, None) for key in IN_DIALOGS])
    looks = dict.fromkeys([*STATUS_STYLES.values(), *INBOX_STYLES.values(), *AGENT_STYLES.values()])
    return page + section(
        "Signs", [Para([(f"{each.glyph}\u00a0{each.word}   ", each.style) for each in looks])]
    )


def review_help(width: int) -> list[Block]:
    signs = "✓\u00a0seen   ⚠\u00a0not\u00a0declared   ✎\u00a0your\u00a0comments   ↪\u00a0wrapped"
    return [*(_key_line(key, None) for key in IN_REVIEW), *section("Signs", [text(signs)])]


def _key_line(key: Key, item: Item | None) -> Para:
    action = next((each for each in ACTIONS.values() if each.key == key.shown), None)
    refusal = action.refusal(item) if action and item else None
    name = f"{key.label:<9}" if action else ""
    words = (
        [(key.help, "muted"), (f" ({plain_names(refusal.message)})", "faint")]
        if refusal
        else [(key.help, "")]
    )
    return Para(
        words,
        [
            (f"{key.shown:<{2 if action else 11}}", "accent bold"),
            (name, "muted" if refusal else "bold"),
        ],
    )
