"""Text for a terminal. What comes from a file passes through `clean`, and is never markup."""

import os
import re
import time

from rich.cells import cell_len, set_cell_size

Span = tuple[str, str]  # text, and the names of its styles
Line = list[Span]

_CONTROLS = re.compile(
    # Whole escape sequences.
    r"\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"
    # Control characters, those that reorder text, and lone surrogates.
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
# Parts of emoji on whose width terminals disagree.
_UNSURE_WIDTH = re.compile(r"[\u200d\ufe0f\U0001f3fb-\U0001f3ff]")


def without_controls(text: str) -> str:
    """Removes escape sequences and control characters, except line feeds and tabs."""
    return _CONTROLS.sub("", re.sub("\r\n?|[\u2028\u2029]", "\n", text))


def clean(text: str) -> str:
    """Returns text that is safe to display, with no control characters but line feeds."""
    return _UNSURE_WIDTH.sub("", without_controls(text)).expandtabs(4)


def one_line(text: str, most: int = 2_000) -> str:
    text = text[:most]
    return text if text.isascii() and text.isprintable() else clean(text).replace("\n", " ")


def fit(text: str, width: int) -> str:
    """Returns the text on one line, padded or cut to exactly `width` cells."""
    text = one_line(text)
    if width <= 0:
        return ""
    return (
        set_cell_size(text, width)
        if cell_len(text) <= width
        else set_cell_size(text, width - 1) + "…"
    )


def width_of(line: Line) -> int:
    return sum(cell_len(one_line(text)) for text, _ in line)


def fit_line(line: Line, width: int) -> Line:
    """Returns the line padded or cut to exactly `width` cells."""
    fitted: Line = []
    is_cut = width_of(line) > width
    for text, style in line:
        text = one_line(text)
        length = cell_len(text)
        if is_cut and length >= width:
            return [*fitted, (fit(text + "  ", width), style)]
        fitted.append((text, style))
        width -= length
    return [*fitted, (" " * width, "")]


def spread(left: Line, right: Line, width: int) -> Line:
    """Returns a line with `left` and `right` at its two ends. Only `left` is cut to fit."""
    return fit_line(left, max(0, width - width_of(right))) + right


def age(seconds: float) -> str:
    for unit, length in (("y", 365 * 86_400), ("d", 86_400), ("h", 3_600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit}"
    return "now"


def ago(then: float, now: float) -> str:
    return "just now" if now - then < 60 else f"{age(now - then)} ago"


def clock_time(then: float, now: float) -> str:
    """Formats a time in eight cells: the time of day if it is today, else the date."""
    moment = time.localtime(then)
    if moment[:3] == time.localtime(now)[:3]:
        return time.strftime("%H:%M:%S", moment)
    return time.strftime("%b %d  ", moment) if then else " " * 8


def until_words(until: float, now: float) -> str:
    """Describes how long an inbox item is dismissed or snoozed."""
    if not until:
        return "dismissed until it changes"
    moment = time.localtime(until)
    is_today = moment[:3] == time.localtime(now)[:3]
    return time.strftime(f"snoozed until {'%H:%M' if is_today else '%b %d %H:%M'}", moment)


def short_path(path: str) -> str:
    home = os.path.expanduser("~").rstrip("/")
    return "~" + path[len(home) :] if home and (path + "/").startswith(home + "/") else path
