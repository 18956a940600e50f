"""The numbered lines of one file, with a cursor. Only the rows in view are drawn."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from textual.events import Click
from textual.message import Message
from textual.strip import Strip

from spectask_tui.review.drawing import background_of, drawn_part
from spectask_tui.review.layout import Part, Remark, Row, lay_out
from spectask_tui.review.listing import Listing
from spectask_tui.text import Line, Span
from spectask_tui.textual_internals import set_row_count
from spectask_tui.widgets.base import Lines
from spectask_tui.widgets.painter import painter_of

_BOTH_NUMBERS_FROM = 80  # cells
SIDE_BY_SIDE_FROM = 100
_MARGIN = 3  # rows kept in view around the cursor
READING = Listing("", [], problem="Reading…")


class _KeptPlace(NamedTuple):
    path: str
    number: int  # of the cursor's line
    from_top: int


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
        self.wants_sides = False
        self.kept_place: _KeptPlace | None = None
        self.drawn: dict[object, tuple[object, Strip]] = {}  # until another file is shown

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
        if (place := self.kept_place) and listing is not READING:
            self.kept_place = None
            if listing.path == place.path and listing.new_side:
                self.go_to_line(listing.new_side[min(place.number, len(listing.new_side)) - 1])
                self.jump(y=max(0, self.cursor - place.from_top))

    def keep_place(self) -> None:
        """Remembers the cursor's line, to restore it when the file is shown with other lines."""
        if self.row and self.row.at >= 0:
            number = self.listing.nearest_number(self.row.at)
            from_top = self.cursor - self.scroll_offset.y
            self.kept_place = _KeptPlace(self.listing.path, number, from_top)

    def on_resize(self) -> None:
        if self.size.width != self.laid_out_for:
            self.lay_out()
        self.keep_in_view()

    @property
    def digits(self) -> int:
        return max(2, len(str(len(self.listing.lines))))

    @property
    def has_both_numbers(self) -> bool:
        is_wide = self.laid_out_for >= _BOTH_NUMBERS_FROM
        return self.listing.is_code and is_wide and not self.side_width

    @property
    def side_width(self) -> int:
        """Returns the cells of one side with its gutter, or 0 if there is only one column."""
        listing = self.listing
        has_sides = listing.changed and listing.old_side and listing.new_side
        is_split = self.wants_sides and has_sides and self.laid_out_for >= SIDE_BY_SIDE_FROM
        return (self.laid_out_for - 2) // 2 if is_split else 0

    @property
    def gutter_width(self) -> int:
        return (self.digits + 1) * (2 if self.has_both_numbers else 1) + 3

    def lay_out(self) -> None:
        """Rebuilds the rows for the current width, and keeps the cursor on its line."""
        at = self.row.at if self.row else -1
        self.laid_out_for = self.size.width or self.laid_out_for or _BOTH_NUMBERS_FROM
        width = max(10, self.laid_out_for - self.gutter_width - 1)
        opened = None if self.is_unfolded else self.opened
        side = self.side_width and self.side_width - self.gutter_width
        self.rows = lay_out(self.listing, self.remarks, opened, width, side)
        set_row_count(self, len(self.rows))
        self.go_to(self.row_of(at))

    @property
    def row(self) -> Row | None:
        return self.rows[self.cursor] if self.cursor < len(self.rows) else None

    @property
    def chosen(self) -> tuple[int, int] | None:
        """The indexes of the selection's first and last line, or else of the cursor's line."""
        row = self.row
        if row is None or (row.words and self.selected_from is None):
            return None
        other = row.at if self.selected_from is None else self.selected_from
        return max(0, min(row.at, other)), max(row.at, other)

    @property
    def selected_lines(self) -> set[int]:
        """Returns the indexes of the selected rows' lines. Side by side, they may have gaps."""
        if (chosen := self.chosen) is None:
            return set()
        rows = self.rows[self.row_of(chosen[0]) : self.row_of(chosen[1] + 1)]
        return {at for row in rows for at in row.lines}

    def row_of(self, index: int) -> int:
        return bisect_left(self.rows, index, key=lambda row: row.at)

    def go_to(self, row: int) -> None:
        self.cursor = max(0, min(row, len(self.rows) - 1))
        self.keep_in_view()
        self.redraw()

    def go_to_line(self, index: int) -> None:
        """Moves the cursor to a line, unfolds it, and shows as much of its hunk as fits."""
        row = self.row_of(index)
        is_in_hunk = bool(self.listing.hunk_at(index)) and not self.listing.is_generated
        is_shown = is_in_hunk or (row < len(self.rows) and index in self.rows[row].lines)
        if index >= 0 and not is_shown:
            self.opened.add(index)
            self.lay_out()
            row = self.row_of(index)
        height = self.visible_size.height
        end = max(row + 1, self.row_of(self.listing.hunk_at(index).stop))
        if row < self.scroll_offset.y or end + _MARGIN > self.scroll_offset.y + height:
            above = max(_MARGIN, min(height // 3, height - _MARGIN - (end - row)))
            self.jump(y=max(0, row - above))
        self.go_to(row)

    def keep_in_view(self) -> None:
        if height := self.visible_size.height:
            margin = min(_MARGIN, (height - 1) // 2)
            top = min(self.scroll_offset.y, self.cursor - margin)
            top = max(top, self.cursor + margin + 1 - height)
            self.jump(y=max(0, min(top, len(self.rows) - height)))

    def move(self, rows: int) -> None:
        """Moves the cursor.

        A wrapped line or a comment is one step, unless that would skip rows that were not in view.
        """
        row = max(0, min(self.cursor + rows, len(self.rows) - 1))
        step = 1 if rows > 0 else -1
        ahead = range(row, len(self.rows) if rows > 0 else -1, step)[: _MARGIN + 1]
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
            self.wants_sides,
            self.pattern,
            painter,
        )
        # Cache code by its line, so that a new comment above it does not force a redraw.
        key = row if shown.words else (shown.part, shown.old_part)
        if key not in self.drawn or self.drawn[key][0] != state:
            mark = ("▌" if is_cursor else "▎" if is_selected else " ", "active")
            self.drawn[key] = (state, self.draw(shown, mark, is_cursor or is_selected))
        return self.drawn[key][1]

    def draw(self, row: Row, mark: Span, is_chosen: bool) -> Strip:
        """Draws one row, with `mark` in its first cell."""
        if row.words:
            words = [mark, (" " * (self.gutter_width - 3), ""), *row.words]
            return self._filled(words, "cursor" if is_chosen else "", self.laid_out_for)
        if not (side := self.side_width):
            return self._side(row.part, [mark], is_chosen, self.laid_out_for)
        old = self._side(row.old_part, [mark], is_chosen, side + 1, is_old=True)
        return old + self._side(row.part, [], is_chosen, self.laid_out_for - side - 1)

    def _side(
        self, part: Part | None, lead: Line, is_chosen: bool, width: int, *, is_old: bool = False
    ) -> Strip:
        if part is None:
            return self._filled(lead, "cursor" if is_chosen else "", width)
        line = self.listing.lines[part.at]
        one = line.old if is_old else line.new or line.old
        numbers = (line.old, line.new) if self.has_both_numbers else (one,)
        shown = "".join(f"{'' if part.start else each or '':>{self.digits}} " for each in numbers)
        background = "cursor" if is_chosen else background_of(self.listing, part.at)
        spans = drawn_part(self.listing, part, shown, self.pattern)
        return self._filled(lead + spans, background, width)

    def _filled(self, line: Line, background: str, width: int) -> Strip:
        """Paints a line and pads it to the width. A span's own background overrides the line's."""
        painter = painter_of(self.app)
        strip = painter.strip([(text, f"{background} {style}") for text, style in line])
        return strip.adjust_cell_length(width, painter.style(background))
