"""A list with a cursor that is kept by key, so that a refresh never slides it to another row."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Generic, TypeVar

from textual.dom import NoScreen
from textual.events import Click
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip

from spectask_tui.text import Line, fit_line
from spectask_tui.widgets.base import Lines
from spectask_tui.widgets.messages import ItemClicked
from spectask_tui.widgets.painter import painter_of

T = TypeVar("T")


class Rows(Lines, Generic[T]):
    class Clicked(Message):
        """A click has moved the cursor."""

    class DoubleClicked(Message):
        """The row at the cursor is to be opened."""

    def __init__(self, id: str = "") -> None:
        super().__init__(id)
        self.rows: Sequence[T] = ()
        self.keys: list[str] = []
        self.cursor = ""
        self.place = 0  # where the cursor is, or was when its row disappeared
        self.when_empty = ""
        self.least_height = 0
        self.drawn: dict[int, tuple[object, Strip]] = {}  # until the rows are next set

    def draw(self, row: T, width: int) -> Line:
        raise NotImplementedError

    def is_marked(self, row: T) -> bool:
        return False

    @property
    def key_to_select(self) -> str:
        """The key of the item that the cursor selects, or an empty string."""
        return ""

    @property
    def has_cursor(self) -> bool:
        return self.place < len(self.keys) and self.keys[self.place] == self.cursor

    @property
    def is_in_focus(self) -> bool:
        """Whether the list has the focus. Unlike `has_focus`, it does not lag a message behind."""
        # A dialog's list may be drawn once more after it has left its screen.
        with suppress(NoScreen):
            return self.screen.focused is self
        return False

    @property
    def current(self) -> T | None:
        return self.rows[self.place] if self.has_cursor else None

    def set_rows(self, rows: Sequence[T], keys: list[str]) -> None:
        """Replaces the rows, and keeps those that are in view where they are."""
        old = self.keys
        top = self.scroll_offset.y
        self.rows = rows
        self.keys = keys
        self.drawn = {}
        self.virtual_size = Size(0, max(len(keys), self.least_height))
        if keys != old:
            places = dict(zip(keys, range(len(keys)), strict=True))
            in_view = top <= self.place < top + self.visible_size.height and self.cursor in places
            anchor = self.place if in_view and top else top
            neighbours = (
                places[key]
                for key in (*old[self.place :], *reversed(old[: self.place]))
                if key in places
            )
            self.place = places[self.cursor] if self.cursor in places else next(neighbours, 0)
            if top and anchor < len(old) and old[anchor] in places:
                self.scroll_rows_to(top + places[old[anchor]] - anchor)
            elif in_view:
                self.keep_in_view()
        self.redraw()

    def scroll_rows_to(self, top: int) -> None:
        self.jump(y=max(0, min(top, len(self.keys) - self.visible_size.height)))

    def point_at(self, key: str) -> None:
        self.cursor = key
        if not self.has_cursor and key in self.keys:
            self.place = self.keys.index(key)
        self.redraw()

    def keep_in_view(self) -> None:
        if self.has_cursor and self.visible_size.height:
            self.scroll_rows_to(
                max(
                    min(self.scroll_offset.y, self.place), self.place - self.visible_size.height + 1
                )
            )

    def on_resize(self) -> None:
        self.keep_in_view()

    def go_to(self, place: int) -> None:
        if self.keys:
            self.place = max(0, min(place, len(self.keys) - 1))
            self.point_at(self.keys[self.place])
            self.keep_in_view()

    def move(self, rows: int) -> None:
        if rows > 0 and not self.has_cursor:
            rows -= 1  # the row at `place` is already the next one
        self.go_to(self.place + rows)

    def on_click(self, event: Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (place := self.scroll_offset.y + offset.y) < len(self.keys):
            row = self.rows[place]
            self.go_to(place)
            self.click_row(row, offset.x, event.chain)
            if event.chain > 1:
                self.post_message(self.DoubleClicked())

    def click_row(self, row: T, column: int, clicks: int) -> None:
        self.post_message(self.Clicked())

    def on_focus(self) -> None:
        self.redraw()

    def on_blur(self) -> None:
        self.redraw()

    def line_at(self, row: int) -> Strip:
        painter = painter_of(self.app)
        width = self.visible_size.width
        if row >= len(self.rows):
            text = f" {self.when_empty}" if row == 0 else ""
            return painter.strip(fit_line([(text, "muted")], width))
        shown = self.rows[row]
        is_marked = self.is_marked(shown)
        highlight = ""
        if row == self.place and self.has_cursor:
            highlight = "cursor" if self.is_in_focus else "blurred_cursor"
        state = (shown, highlight, is_marked, width, painter)
        if row not in self.drawn or self.drawn[row][0] != state:
            gutter = ("✚", "accent bold") if is_marked else ("▌" if highlight else " ", "active")
            line = [gutter, *fit_line(self.draw(shown, width - 2), width - 2), (" ", "")]
            self.drawn[row] = (state, painter.strip(line, highlight))
        return self.drawn[row][1]


class ItemRows(Rows[T]):
    """A list whose rows can be selected and marked."""

    def __init__(self, id: str) -> None:
        super().__init__(id)
        self.marked: frozenset[str] = frozenset()

    def item_key(self, row: T) -> str:
        raise NotImplementedError

    @property
    def key_to_select(self) -> str:
        return "" if self.current is None else self.item_key(self.current)

    def is_marked(self, row: T) -> bool:
        return self.item_key(row) in self.marked

    def show_marks(self, marked: frozenset[str]) -> None:
        self.marked = marked
        self.redraw()

    def click_row(self, row: T, column: int, clicks: int) -> None:
        self.post_message(ItemClicked(self.item_key(row)))
