"""The base widgets: one line of styled text, and a view that repaints only what changed."""

from collections.abc import Callable

from textual.events import Click
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from spectask_tui.text import Line, fit_line, width_of
from spectask_tui.widgets.painter import painter_of, title


class Bar(Widget):
    """A widget of one line, which a callback draws for its width."""

    ALLOW_SELECT = False

    def __init__(self, draw: Callable[[int], Line], id: str = "") -> None:
        super().__init__(id=id or None)
        self.draw = draw
        self.shown: Line = []

    def redraw(self) -> None:
        if self.draw(self.size.width) != self.shown:
            self.refresh()

    def render_line(self, y: int) -> Strip:
        self.shown = self.draw(self.size.width)
        return painter_of(self.app).strip(fit_line(self.shown, self.size.width))

    def text_under(self, click: Click) -> str:
        """Returns the text of the span that was clicked."""
        right_edge = self.gutter.left
        for span in self.shown:
            right_edge += width_of([span])
            if click.x < right_edge:
                return span[0].strip()
        return ""


class Lines(ScrollView, inherit_bindings=False):
    """A scrolling view of lines that repaints only those that changed.

    It has no bindings: the screen calls `move`, `move_pages` and `shift`.
    """

    ALLOW_SELECT = False

    def __init__(self, id: str = "") -> None:
        super().__init__(id=id or None)
        self.painted: dict[int, Strip] = {}
        self.subtitle = ""

    def set_subtitle(self, words: str) -> None:
        if words != self.subtitle:  # setting it repaints the whole pane
            self.subtitle = words
            self.border_subtitle = title(words)

    @property
    def visible_size(self) -> Size:
        """Returns the size of the part that shows content, without borders and scrollbars."""
        return self.scrollable_content_region.size

    def get_line_filters(self) -> list[LineFilter]:
        """Returns Textual's filters without the conversion to true colour.

        The theme's colours are true colours already, and converting copies every line.
        """
        return [
            each for each in super().get_line_filters() if not isinstance(each, ANSIToTruecolor)
        ]

    def line_at(self, row: int) -> Strip:
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        self.painted[y] = strip = self.line_at(self.scroll_offset.y + y)
        return strip.adjust_cell_length(self.visible_size.width, painter_of(self.app).base)

    def redraw(self) -> None:
        top = self.scroll_offset.y
        changed = [
            y
            for y in range(self.visible_size.height)
            if self.painted.get(y) != self.line_at(top + y)
        ]
        if changed:
            self.refresh(*(Region(0, y, self.size.width, 1) for y in changed))

    def jump(self, x: float | None = None, y: float | None = None) -> None:
        if x not in (None, self.scroll_x) or y not in (None, self.scroll_y):
            self.scroll_to(x, y, animate=False, immediate=True, force=True)

    # Textual moves a scrollbar only while it is shown, so a new one would stand at the start.

    def watch_show_vertical_scrollbar(self, is_shown: bool) -> None:
        if is_shown:
            self.vertical_scrollbar.position = self.scroll_y

    def watch_show_horizontal_scrollbar(self, is_shown: bool) -> None:
        if is_shown:
            self.horizontal_scrollbar.position = self.scroll_x

    def move(self, rows: int) -> None:
        self.jump(y=self.scroll_offset.y + rows)

    def move_pages(self, pages: int) -> None:
        self.move(pages * max(1, self.visible_size.height - 1))

    def shift(self, steps: int) -> None:
        self.jump(x=self.scroll_offset.x + 8 * steps)
