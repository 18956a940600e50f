"""Printing for people: in colour on a terminal, plain in a pipe."""

import os
import sys

from spectask_core.errors import Refusal
from spectask_tui.text import Line, clean, fit_line, one_line, width_of

CODES = {"bold": "1", "dim": "2", "muted": "2", "faint": "2", "reverse": "7"}
CODES |= {"bad": "31", "good": "32", "warn": "33", "accent": "35", "active": "36"}
WIDEST_COLUMN = 48


def say(line: Line | str = "") -> None:
    coloured, parts = sys.stdout.isatty() and not os.environ.get("NO_COLOR"), []
    for text, style in [(line, "")] if isinstance(line, str) else line:
        codes = ";".join(CODES[name] for name in style.split()) if coloured else ""
        parts.append(
            f"\x1b[{codes}m{one_line(text, 100_000)}\x1b[0m" if codes else one_line(text, 100_000)
        )
    print("".join(parts).rstrip())


def table(rows: list[list[Line]], indent: str = "") -> None:
    """The last column is never cut; a longer cell in another pushes its row along."""
    widths = [min(WIDEST_COLUMN, max(map(width_of, column))) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [
            fit_line(cell, max(width, width_of(cell)) + 2)
            for cell, width in zip(row, widths, strict=True)
            if width
        ]
        say([(indent, ""), *(span for cell in cells for span in cell)])


def complain(refusal: Refusal, about: str = "") -> None:
    sys.stdout.flush()
    print(
        clean(f"spectask: {about + ': ' if about else ''}{refusal.message} [{refusal.code}]"),
        file=sys.stderr,
    )
