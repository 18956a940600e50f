"""A listing as rows of the screen: folded, wrapped, and with its comments between the lines."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import chop_cells
from rich.text import Text

from spectask_core.code.diffs import LineKind
from spectask_core.prereview.readings import Finding
from spectask_core.storage.events import LineComment
from spectask_core.wording import counted
from spectask_tui.review.listing import Listing, Place, as_shown
from spectask_tui.text import Line
from spectask_tui.widgets.painter import plain_console

_CONTEXT = 3
_QUOTED_LINES = 3


class Remark(NamedTuple):
    """A comment as it is shown."""

    place: Place
    label: str
    is_draft: bool
    finding: Finding | None = None  # of the second reader


class Part(NamedTuple):
    """The slice of a line that one row shows."""

    at: int  # the line's index
    start: int
    end: int


class Row(NamedTuple):
    at: int  # the index of the last line that it shows, or follows. It never goes down.
    part: Part | None = None  # side by side, that of the new file
    old_part: Part | None = None  # only side by side
    words: Line | None = None  # in place of a line of the file
    remark: Remark | None = None  # whose text it shows
    folded: range = range(0)
    goes_on: bool = False  # whether it continues the line or the comment of the row above

    @property
    def lines(self) -> set[int]:
        return {each.at for each in (self.part, self.old_part) if each}

    @property
    def draft(self) -> LineComment | None:
        return self.remark.place.comment if self.remark and self.remark.is_draft else None


def lay_out(
    listing: Listing,
    remarks: Sequence[Remark],
    opened: Collection[int] | None,
    width: int,
    side_width: int = 0,
) -> list[Row]:
    """Returns the screen rows of a listing and its comments.

    Unchanged lines are folded unless they are in `opened`, and None opens all. With a `side_width`,
    old and new are side by side.
    """
    below: dict[int, list[Remark]] = {}
    for remark in remarks:
        below.setdefault(remark.place.last, []).append(remark)
    rows = []
    if listing.problem or not listing.lines:
        parts = _wrapped(listing.problem or "It is empty.", width)
        rows += [Row(-1, words=[(part, "warn" if listing.problem else "muted")]) for part in parts]
    for remark in below.get(-1, ()):
        rows += _remark_rows(-1, remark, width)
    following = 0
    shown = _shown_lines(listing, remarks, opened)
    for at, old, new in _paired(listing, shown) if side_width else ((i, None, i) for i in shown):
        if (first := min(each for each in (old, new) if each is not None)) > following:
            rows.append(_fold(listing, range(following, first)))
        if side_width:
            pairs = zip_longest(_parts(listing, new, side_width), _parts(listing, old, side_width))
            rows += (Row(at, *pair, goes_on=number > 0) for number, pair in enumerate(pairs))
        else:
            rows += (Row(at, each, goes_on=each.start > 0) for each in _parts(listing, at, width))
        for index in dict.fromkeys((old, new)) if below else ():
            for remark in below.get(index, ()) if index is not None else ():
                rows += _remark_rows(at, remark, width)
        following = at + 1
    if following < len(listing.lines):
        rows.append(_fold(listing, range(following, len(listing.lines))))
    return rows


def _paired(listing: Listing, shown: Iterable[int]) -> Iterator[tuple[int, int | None, int | None]]:
    """Yields for each side-by-side row the highest index so far, its old line and its new line."""
    reached = -1
    for index in shown:
        if index <= reached:
            continue
        if not (hunk := listing.hunk_at(index)):
            yield index, index, index
            continue
        old, new = listing.sides_of(hunk)
        notes = [at for at in hunk if listing.lines[at].kind == LineKind.NOTE]
        for pair in zip_longest(old, new):
            yield (reached := max(reached, *(each for each in pair if each is not None))), *pair
        for at in notes:
            is_old = bool(listing.lines[at - 1].old)
            yield (reached := max(reached, at)), at if is_old else None, None if is_old else at


def _shown_lines(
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
    for index in sorted({*(() if listing.is_generated else listing.changed), *commented, *opened}):
        start = index - _CONTEXT
        end = min(count, index + _CONTEXT + 1)
        yield from range(start if start > following + 1 else following, end)  # no fold of one line
        following = end


def _fold(listing: Listing, lines: range) -> Row:
    """Returns the row that stands for folded lines. It names the next hunk's function."""
    if listing.is_generated:
        words = [(f"⋯ {counted(len(lines), 'line')} of a generated file", "muted")]
        return Row(lines.start, words=words, folded=lines)
    near = range(lines.stop, lines.stop + _CONTEXT + 1)
    function = next((listing.functions[at] for at in near if at in listing.functions), "")
    words = [(f"⋯ {counted(len(lines), 'unchanged line')}  ", "faint"), (function, "active")]
    return Row(lines.start, words=words, folded=lines)


def _parts(listing: Listing, index: int | None, width: int) -> list[Part]:
    """Wraps a line. It breaks after a word, unless that would leave half of the row empty."""
    if index is None:
        return []
    text = listing.texts[index]
    if len(text) <= width and text.isascii():
        return [Part(index, 0, len(text))]
    parts: list[Part] = []
    start = 0
    while start < len(text):
        length = len(chop_cells(text[start : start + 2 * width], width)[0]) or 1
        after_word = text.rfind(" ", start + length // 2, start + length) + 1
        end = after_word if after_word and start + length < len(text) else start + length
        parts.append(Part(index, start, end))
        start = end
    return parts


def _wrapped(text: str, width: int) -> list[str]:
    source = Text("\n".join(map(as_shown, text.split("\n"))))
    return [line.plain for line in source.wrap(plain_console(), width, overflow="fold")]


def _remark_rows(at: int, remark: Remark, width: int) -> Iterator[Row]:
    place = remark.place
    style = "accent" if remark.is_draft else "active" if remark.finding else "muted"
    parts = [
        (
            remark.label,
            "warn"
            if place.is_gone and remark.is_draft
            else "active"
            if remark.finding
            else "muted",
        )
    ]
    if place.is_gone:
        parts += [
            (f"> {line}", "faint") for line in place.comment.quote.split("\n")[:_QUOTED_LINES]
        ]
    parts.append((place.comment.text, "accent bold" if remark.is_draft else ""))
    texts = [(part, look) for words, look in parts if words for part in _wrapped(words, width - 2)]
    for number, text in enumerate(texts):
        yield Row(at, words=[("┃ ", style), text], remark=remark, goes_on=number > 0)
