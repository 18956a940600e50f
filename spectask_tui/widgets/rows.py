"""A list with a cursor that is kept by key, so that a refresh never slides it to another row."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Generic, TypeVar

from textual.dom import NoScreen
from textual.events import Click
from textual.geometry import Size
from textual.strip import Strip

from spectask_tui.text import Line, fit_line
from spectask_tui.widgets.base import Lines
from spectask_tui.widgets.painter import painter_of

T = TypeVar("T")


class Rows(Lines, Generic[T]):
    def __init__(self, id: str = "") -> None:
        super().__init__(id)
        self.rows: Sequence[T] = ()
        self.keys: list[str] = []
        self.cursor = ""
        self.place = 0  # where the cursor is, or was when its row went
        self.when_empty = ""
        self.least_height = 0
        self.drawn: dict[int, tuple[object, Strip]] = {}  # until the rows are next set
        self.moved: Callable[[T], object] = lambda row: None
        self.opened: Callable[[], object] = lambda: None

    def draw(self, row: T, width: int) -> Line:
        raise NotImplementedError

    def is_marked(self, row: T) -> bool:
        return False

    @property
    def has_cursor(self) -> bool:
        return self.place < len(self.keys) and self.keys[self.place] == self.cursor

    @property
    def is_in_focus(self) -> bool:
        """`has_focus` lags a message behind. A dialog's list may be drawn once more after it has left its screen."""
        with suppress(NoScreen):
            return self.screen.focused is self
        return False

    @property
    def current(self) -> T | None:
        return self.rows[self.place] if self.has_cursor else None

    def set_rows(self, rows: Sequence[T], keys: list[str]) -> None:
        """The rows in view stay in view."""
        old, top = self.keys, self.scroll_offset.y
        self.rows, self.keys, self.drawn = rows, keys, {}
        self.virtual_size = Size(0, max(len(keys), self.least_height))
        if keys != old:
            places = dict(zip(keys, range(len(keys)), strict=True))
            in_view = top <= self.place < top + self.room.height and self.cursor in places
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
        self.jump(y=max(0, min(top, len(self.keys) - self.room.height)))

    def point_at(self, key: str) -> None:
        self.cursor = key
        if not self.has_cursor and key in self.keys:
            self.place = self.keys.index(key)
        self.redraw()

    def keep_in_view(self) -> None:
        if self.has_cursor and self.room.height:
            self.scroll_rows_to(
                max(min(self.scroll_offset.y, self.place), self.place - self.room.height + 1)
            )

    def on_resize(self) -> None:
        self.keep_in_view()

    def go_to(self, place: int) -> None:
        if self.keys:
            self.place = max(0, min(place, len(self.keys) - 1))
            self.point_at(self.keys[self.place])
            self.keep_in_view()
            self.moved(self.rows[self.place])

    def move(self, rows: int) -> None:
        self.go_to(self.place + rows - (rows > 0 and not self.has_cursor))

    def on_click(self, event: Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (place := self.scroll_offset.y + offset.y) < len(self.keys):
            self.go_to(place)
            if event.chain > 1:
                self.opened()

    def on_focus(self) -> None:
        self.redraw()

    def on_blur(self) -> None:
        self.redraw()

    def line_at(self, row: int) -> Strip:
        painter, width = painter_of(self.app), self.room.width
        if row >= len(self.rows):
            return painter.strip(fit_line([(f" {self.when_empty}" * (row == 0), "muted")], width))
        shown, at_cursor = self.rows[row], row == self.place and self.has_cursor
        over = ("cursor" if self.is_in_focus else "trace") if at_cursor else ""
        state, known = (shown, over, self.is_marked(shown), width, painter), self.drawn.get(row)
        if known is None or known[0] != state:
            gutter = (
                ("✚", "accent bold")
                if self.is_marked(shown)
                else ("▌" if at_cursor else " ", "active")
            )
            line = [gutter, *fit_line(self.draw(shown, width - 2), width - 2), (" ", "")]
            known = self.drawn[row] = (state, painter.strip(line, over))
        return known[1]
