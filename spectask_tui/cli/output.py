"""Printing for people: in colour on a terminal, plain in a pipe."""

import os
import sys

from spectask_core.errors import Refusal
from spectask_tui.text import Line, clean, fit_line, one_line, width_of

_ANSI_CODES = {
    "bold": "1",
    "dim": "2",
    "muted": "2",
    "faint": "2",
    "reverse": "7",
    "bad": "31",
    "good": "32",
    "warn": "33",
    "accent": "35",
    "active": "36",
}
_WIDEST_COLUMN = 48
_LONGEST_TEXT = 100_000


def say(line: Line | str = "") -> None:
    spans = [(line, "")] if isinstance(line, str) else line
    use_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    parts = []
    for text, style in spans:
        shown = one_line(text, _LONGEST_TEXT)
        parts.append(_coloured(shown, style) if use_colour else shown)
    print("".join(parts).rstrip())


def _coloured(text: str, style: str) -> str:
    codes = ";".join(_ANSI_CODES[name] for name in style.split())
    return f"\x1b[{codes}m{text}\x1b[0m" if codes else text


def table(rows: list[list[Line]], indent: str = "") -> None:
    """Prints rows in aligned columns. No cell is cut: a long one pushes the rest of its row."""
    widths = [min(_WIDEST_COLUMN, max(map(width_of, column))) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [
            fit_line(cell, max(width, width_of(cell)) + 2)
            for cell, width in zip(row, widths, strict=True)
            if width
        ]
        say([(indent, ""), *(span for cell in cells for span in cell)])


def complain(refusal: Refusal, about: str = "") -> None:
    """Prints a refusal to standard error."""
    sys.stdout.flush()
    subject = f"{about}: " if about else ""
    print(clean(f"spectask: {subject}{refusal.message} [{refusal.code}]"), file=sys.stderr)


def refused(target: str, refusal: Refusal, *, is_json: bool) -> dict[str, object]:
    """Returns the JSON result for a refused target. Without `--json` it prints the refusal too."""
    if not is_json:
        complain(refusal, target)
    return {"target": target, "success": False, "error": refusal.code, "message": refusal.message}
