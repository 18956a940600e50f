"""Draws one line of a file: its numbers, its sign, its syntax colours and its highlights."""

import re

from spectask_core.code.diffs import LineKind
from spectask_tui.review.layout import Part
from spectask_tui.review.listing import Listing
from spectask_tui.text import Line

_SIGNS = {  # with its style, and the line's background
    LineKind.SAME: ("│", "faint", ""),
    LineKind.ADDED: ("+", "good bold", "added"),
    LineKind.REMOVED: ("-", "bad bold", "removed"),
    LineKind.NOTE: ("\\", "muted", ""),
}
_MOVED_SIGNS = {LineKind.ADDED: "»", LineKind.REMOVED: "«"}


def background_of(listing: Listing, index: int) -> str:
    return "moved" if index in listing.moved else _SIGNS[listing.lines[index].kind][2]


def drawn_part(listing: Listing, part: Part, numbers: str, pattern: re.Pattern[str] | None) -> Line:
    kind = listing.lines[part.at].kind
    sign, style, background = _SIGNS[kind]
    if part.at in listing.moved:
        sign, style = _MOVED_SIGNS[kind], "accent bold"
    mark = ("✎", "accent bold") if part.at in listing.persons and not part.start else (" ", "")
    text = listing.texts[part.at]
    line = (listing.colours or {}).get(part.at) or [(text, "")]
    spans = _part_of(line, part.start, part.end)
    for start, end in listing.differing_words(part.at):
        spans = _styled(spans, start - part.start, end - part.start, f"{background}_word")
    for found in pattern.finditer(text, part.start) if pattern else ():
        if found.start() >= part.end:
            break
        spans = _styled(spans, found.start() - part.start, found.end() - part.start, "match")
    return [(numbers, "number"), ("↪" if part.start else sign, style), mark, *spans]


def _styled(line: Line, start: int, end: int, style: str) -> Line:
    length = sum(len(text) for text, _ in line)
    if end <= 0 or start >= length:
        return line
    words = "".join(text for text, _ in _part_of(line, start, end))
    return [*_part_of(line, 0, start), (words, style), *_part_of(line, end, length)]


def _part_of(line: Line, start: int, end: int) -> Line:
    """Returns a slice of a styled line, counted in characters."""
    part = []
    offset = 0
    for text, style in line:
        if offset < end and offset + len(text) > start:
            part.append((text[max(0, start - offset) : max(0, end - offset)], style))
        offset += len(text)
    return part
