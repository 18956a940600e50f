"""The base of every dialog: a title, a page, and a line that says which keys work."""

from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget

from spectask_tui.text import Line, clean
from spectask_tui.widgets.base import Bar
from spectask_tui.widgets.page import Build, Page
from spectask_tui.widgets.painter import title

T = TypeVar("T")


class Dialog(ModalScreen[T], inherit_bindings=False):
    BINDINGS = [
        Binding("escape", "back", priority=True),
        Binding("down,j", "move(1)"),
        Binding("up,k", "move(-1)"),
        Binding("pagedown", "page(1)", priority=True),
        Binding("pageup", "page(-1)", priority=True),
        Binding("shift+right", "shift(1)", priority=True),
        Binding("shift+left", "shift(-1)", priority=True),
    ]

    def __init__(self, heading: str, build: Build, *, large: bool = False) -> None:
        super().__init__(classes="-large" if large else None)
        self.heading = heading
        self.warning = ""
        self.is_closing = False
        self.body = Page("body")
        self.body.can_focus = False
        self.body.show(heading, build, version=heading if large else None)
        self.hints = Bar(self.hint_line, id="hints")

    def compose(self) -> ComposeResult:
        box = Vertical(*self.fields(), self.hints, id="box")
        box.border_title = title(self.heading)
        yield box

    def on_mount(self) -> None:
        for name in ("show_vertical_scrollbar", "scroll_y"):
            self.watch(self.body, name, self.hints.redraw, init=False)

    def fields(self) -> list[Widget]:
        return [self.body]

    def keys(self) -> dict[str, str]:
        return {"Esc": "close"}

    def hint_line(self, width: int) -> Line:
        if self.warning:
            return [(self.warning, "warn bold")]
        scrolls = {}
        if self.has_class("-large"):
            scrolls = {"↑↓ PgDn": "scroll"}
        elif self.body.show_vertical_scrollbar:
            is_at_end = self.body.scroll_offset.y >= self.body.max_scroll_y
            scrolls = {"PgUp": "back to the start"} if is_at_end else {"PgDn": "more"}
        return [
            span
            for key, does in (self.keys() | scrolls).items()
            for span in ((key, "accent bold"), (f" {does}  ", ""))
        ]

    def show_end(self) -> None:
        self.body.rebuild()
        self.body.move(len(self.body.lines))
        self.hints.redraw()

    def warn(self, words: str) -> None:
        self.warning = words
        self.hints.redraw()

    def back_out(self, warning: str) -> None:
        """Closes without a result. A warning stays on the screen behind."""
        if warning:
            self.app.notify(clean(warning), severity="warning", markup=False)
        self.close(None)

    def close(self, result: T | None) -> None:
        if not self.is_closing:
            self.is_closing = True
            self.dismiss(result)

    def action_back(self) -> None:
        self.close(None)

    def action_move(self, rows: int) -> None:
        self.body.move(rows)

    def action_page(self, pages: int) -> None:
        self.body.move_pages(pages)

    def action_shift(self, steps: int) -> None:
        self.body.shift(steps)


class Reader(Dialog[None]):
    BINDINGS = [Binding("enter,q,question_mark", "back", priority=True)]


class Ask(Dialog[bool]):
    """A question that Enter answers with yes."""

    BINDINGS = [Binding("enter", "confirm", priority=True)]

    def __init__(self, heading: str, build: Build, verb: str) -> None:
        super().__init__(heading, build)
        self.verb = verb

    def keys(self) -> dict[str, str]:
        return {"Enter": self.verb, "Esc": "back"}

    def action_confirm(self) -> None:
        self.close(True)
