"""A listing as rows of the screen: folded, wrapped, and with its comments between the lines."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from rich.cells import chop_cells
from rich.text import Text

from spectask_core.storage.events import LineComment
from spectask_core.wording import counted
from spectask_tui.review.listing import Listing, Place, as_shown
from spectask_tui.text import Line
from spectask_tui.widgets.painter import plain_console

CONTEXT = 3
QUOTED_LINES = 3


class Remark(NamedTuple):
    """A comment as it is shown."""

    place: Place
    label: str
    is_draft: bool


class Row(NamedTuple):
    at: int  # the index of the line that it shows, or follows
    start: int = 0  # the part of that line's text
    end: int = 0
    words: Line | None = None  # in place of a line of the file
    draft: LineComment | None = None  # whose text it shows
    folded: range = range(0)
    goes_on: bool = False  # with the line or the comment of the row above


def lay_out(
    listing: Listing, remarks: Sequence[Remark], opened: Collection[int] | None, width: int
) -> list[Row]:
    """Unchanged lines are folded away unless they are `opened`. None opens all."""
    below: dict[int, list[Remark]] = {}
    for remark in remarks:
        below.setdefault(remark.place.last, []).append(remark)
    rows = []
    if listing.problem or not listing.lines:
        parts = wrapped(listing.problem or "It is empty.", width)
        rows += [Row(-1, words=[(part, "warn" if listing.problem else "muted")]) for part in parts]
    for remark in below.get(-1, ()):
        rows += remark_rows(remark, width)
    following = 0
    for index in shown_lines(listing, remarks, opened):
        if index > following:
            rows.append(fold(following, index))
        text = listing.texts[index]
        if len(text) <= width and text.isascii():
            rows.append(Row(index, 0, len(text)))
        else:
            rows += wrapped_rows(index, text, width)
        for remark in below.get(index, ()):
            rows += remark_rows(remark, width)
        following = index + 1
    if following < len(listing.lines):
        rows.append(fold(following, len(listing.lines)))
    return rows


def shown_lines(
    listing: Listing, remarks: Sequence[Remark], opened: Collection[int] | None
) -> Iterator[int]:
    count = len(listing.lines)
    if opened is None or not listing.is_code:
        yield from range(count)
        return
    commented = (
        index for each in remarks for index in range(each.place.first, each.place.last + 1)
    )
    following = 0
    for index in sorted({*listing.changed, *commented, *opened}):
        start = index - CONTEXT
        end = min(count, index + CONTEXT + 1)
        yield from range(start if start > following + 1 else following, end)  # no fold of one line
        following = end


def fold(start: int, end: int) -> Row:
    words = [(f"⋯ {counted(end - start, 'unchanged line')}", "faint")]
    return Row(start, words=words, folded=range(start, end))


def wrapped_rows(index: int, text: str, width: int) -> Iterator[Row]:
    start = 0
    for part in chop_cells(text, width):
        yield Row(index, start, start + len(part), goes_on=start > 0)
        start += len(part)


def wrapped(text: str, width: int) -> list[str]:
    source = Text("\n".join(map(as_shown, text.split("\n"))))
    return [line.plain for line in source.wrap(plain_console(), width, overflow="fold")]


def remark_rows(remark: Remark, width: int) -> Iterator[Row]:
    place = remark.place
    style = "accent" if remark.is_draft else "muted"
    parts = [(remark.label, "warn" if place.is_gone and remark.is_draft else "muted")]
    if place.is_gone:
        parts += [(f"> {line}", "faint") for line in place.comment.quote.split("\n")[:QUOTED_LINES]]
    parts.append((place.comment.text, "accent bold" if remark.is_draft else ""))
    draft = place.comment if remark.is_draft else None
    texts = [(part, look) for words, look in parts if words for part in wrapped(words, width - 2)]
    for number, text in enumerate(texts):
        yield Row(place.last, words=[("┃ ", style), text], draft=draft, goes_on=number > 0)
