"""The numbered lines of one file, with a cursor. Only the rows in view are drawn."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from textual.events import Click
from textual.message import Message
from textual.strip import Strip

from spectask_core.code.diffs import LineKind
from spectask_tui.review.layout import Remark, Row, lay_out
from spectask_tui.review.listing import Listing
from spectask_tui.text import Line
from spectask_tui.textual_internals import set_row_count
from spectask_tui.widgets.base import Lines
from spectask_tui.widgets.painter import painter_of

SIGNS = {  # with its style, and the line's background
    LineKind.SAME: ("│", "faint", ""),
    LineKind.ADDED: ("+", "good bold", "added"),
    LineKind.REMOVED: ("-", "bad bold", "removed"),
    LineKind.NOTE: ("\\", "muted", ""),
}
BOTH_NUMBERS_FROM = 80  # cells
MARGIN = 3  # rows kept in view around the cursor
READING = Listing("", [], problem="Reading…")


class CodeView(Lines):
    class Clicked(Message):
        def __init__(self, row: int, *, is_double: bool, extends: bool) -> None:
            super().__init__()
            self.row = row
            self.is_double = is_double
            self.extends = extends

    can_focus = False

    def __init__(self) -> None:
        super().__init__("code")
        self.listing = READING
        self.remarks: Sequence[Remark] = ()
        self.opened: set[int] = set()
        self.is_unfolded = False
        self.rows: list[Row] = []
        self.cursor = 0
        self.shows_cursor = False
        self.selected_from: int | None = None  # the index of a line
        self.pattern: re.Pattern[str] | None = None
        self.laid_out_for = 0
        self.drawn: dict[tuple[int, int], tuple[object, Strip]] = {}  # until it is next laid out

    def show(self, listing: Listing, remarks: Sequence[Remark]) -> None:
        if listing is self.listing and remarks == self.remarks and self.rows:
            self.redraw()
            return
        self.remarks = remarks
        if listing is not self.listing:
            self.listing = listing
            self.opened = set()
            self.selected_from = None
            self.rows = []
            self.drawn = {}
            self.cursor = 0
            self.jump(y=0)
        self.lay_out()

    def on_resize(self) -> None:
        if self.size.width != self.laid_out_for:
            self.lay_out()
        self.keep_in_view()

    @property
    def digits(self) -> int:
        return max(2, len(str(len(self.listing.lines))))

    @property
    def has_both_numbers(self) -> bool:
        return self.listing.is_code and self.laid_out_for >= BOTH_NUMBERS_FROM

    @property
    def gutter_width(self) -> int:
        return (self.digits + 1) * (2 if self.has_both_numbers else 1) + 3

    def lay_out(self) -> None:
        """The cursor stays on its line."""
        at = self.row.at if self.row else -1
        self.laid_out_for = self.size.width or self.laid_out_for or BOTH_NUMBERS_FROM
        width = max(10, self.laid_out_for - self.gutter_width - 1)
        opened = None if self.is_unfolded else self.opened
        self.rows = lay_out(self.listing, self.remarks, opened, width)
        set_row_count(self, len(self.rows))
        self.go_to(self.row_of(at))

    @property
    def row(self) -> Row | None:
        return self.rows[self.cursor] if self.cursor < len(self.rows) else None

    @property
    def chosen(self) -> tuple[int, int] | None:
        """The first and the last line of the selection, or else the line at the cursor."""
        row = self.row
        if row is None or (row.words and self.selected_from is None):
            return None
        other = row.at if self.selected_from is None else self.selected_from
        return max(0, min(row.at, other)), max(row.at, other)

    def row_of(self, index: int) -> int:
        return bisect_left(self.rows, index, key=lambda row: row.at)

    def go_to(self, row: int) -> None:
        self.cursor = max(0, min(row, len(self.rows) - 1))
        self.keep_in_view()
        self.redraw()

    def go_to_line(self, index: int) -> None:
        """A line that is out of view comes a third of the way down, so that what follows shows."""
        row = self.row_of(index)
        if row == len(self.rows) or self.rows[row].at != index or self.rows[row].folded:
            self.opened.add(index)
            self.lay_out()
            row = self.row_of(index)
        if not 0 <= row - self.scroll_offset.y < self.visible_size.height - MARGIN:
            self.jump(y=max(0, row - self.visible_size.height // 3))
        self.go_to(row)

    def keep_in_view(self) -> None:
        if height := self.visible_size.height:
            margin = min(MARGIN, (height - 1) // 2)
            top = min(self.scroll_offset.y, self.cursor - margin)
            top = max(top, self.cursor + margin + 1 - height)
            self.jump(y=max(0, min(top, len(self.rows) - height)))

    def move(self, rows: int) -> None:
        """A line that is wrapped, or a comment, is one step, unless it would leave rows unseen."""
        row = max(0, min(self.cursor + rows, len(self.rows) - 1))
        step = 1 if rows > 0 else -1
        ahead = range(row, len(self.rows) if rows > 0 else -1, step)[: MARGIN + 1]
        self.go_to(next((each for each in ahead if self.rows and not self.rows[each].goes_on), row))

    def move_pages(self, pages: int) -> None:
        rows = pages * max(1, self.visible_size.height - 1)
        self.jump(y=self.scroll_offset.y + rows)
        self.move(rows)

    def unfold(self, lines: range) -> None:
        self.opened.update(lines)
        self.lay_out()

    def on_click(self, event: Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            row = self.scroll_offset.y + offset.y
            self.post_message(self.Clicked(row, is_double=event.chain > 1, extends=event.shift))

    def line_at(self, row: int) -> Strip:
        painter = painter_of(self.app)
        if row >= len(self.rows):
            return painter.strip([])
        shown = self.rows[row]
        is_cursor = self.shows_cursor and row == self.cursor
        chosen = self.chosen if self.selected_from is not None else None
        is_selected = bool(chosen and chosen[0] <= shown.at <= chosen[1] and not shown.words)
        has_colours = self.listing.colours is not None
        state = (
            shown,
            self.laid_out_for,
            is_cursor,
            is_selected,
            has_colours,
            self.pattern,
            painter,
        )
        # By its line, so that a new comment above it does not have it drawn again.
        key = (shown.at, -row - 1 if shown.words else shown.start)
        if key not in self.drawn or self.drawn[key][0] != state:
            line, background = self.draw(shown, is_cursor=is_cursor, is_selected=is_selected)
            strip = painter.strip(line, background)
            strip = strip.extend_cell_length(self.laid_out_for, painter.style(background))
            self.drawn[key] = (state, strip)
        return self.drawn[key][1]

    def draw(self, row: Row, *, is_cursor: bool, is_selected: bool) -> tuple[Line, str]:
        """With its background."""
        mark = ("▌" if is_cursor else "▎" if is_selected else " ", "active")
        if row.words:
            line = [mark, (" " * (self.gutter_width - 3), ""), *row.words]
            background = ""
        else:
            sign, style, background = SIGNS[self.listing.lines[row.at].kind]
            sign = "↪" if row.start else sign
            line = [mark, (self.numbers(row), "faint"), (f"{sign} ", style), *self.spans(row)]
        return line, "cursor" if is_cursor or is_selected else background

    def numbers(self, row: Row) -> str:
        line = self.listing.lines[row.at]
        numbers = (line.old, line.new) if self.has_both_numbers else (line.new or line.old,)
        return "".join(f"{'' if row.start else each or '':>{self.digits}} " for each in numbers)

    def spans(self, row: Row) -> Line:
        text = self.listing.texts[row.at]
        line = (self.listing.colours or {}).get(row.at) or [(text, "")]
        spans: Line = []
        start = row.start
        for found in self.pattern.finditer(text, row.start) if self.pattern else ():
            if found.start() >= row.end:
                break
            end = min(found.end(), row.end)
            spans += [*part_of(line, start, found.start()), (text[found.start() : end], "match")]
            start = end
        return spans + part_of(line, start, row.end)


def part_of(line: Line, start: int, end: int) -> Line:
    """By characters."""
    part = []
    offset = 0
    for text, style in line:
        if offset < end and offset + len(text) > start:
            part.append((text[max(0, start - offset) : end - offset], style))
        offset += len(text)
    return part
