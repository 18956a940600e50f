"""The tail of a slow operation's output, and the dialog that shows it live."""

from collections.abc import Callable

from textual.binding import Binding

from spectask_core.supervision.checks import Progress
from spectask_tui.screens.dialog import Dialog
from spectask_tui.views.blocks import Block, output_lines, text

_SHOWN_OUTPUT = 8_000  # characters
_SHOWN_LINES = 200
_REDRAW_EVERY = 0.1


class Output:
    def __init__(self, on_stage: Callable[[], None]) -> None:
        self.text = ""
        self.progress = Progress(self.take)
        self.on_stage = on_stage
        self.stage = ""

    def take(self, more: str) -> None:
        self.text = (self.text + more)[-_SHOWN_OUTPUT:]
        if self.stage != self.progress.stage:
            self.stage = self.progress.stage
            self.on_stage()


class Watch(Dialog[bool]):
    """Shows an operation's output. Its result is whether the person wants it stopped."""

    BINDINGS = [Binding("x", "stop", priority=True), Binding("enter,q", "back", priority=True)]

    def __init__(self, heading: str, output: Output, is_under_way: Callable[[], bool]) -> None:
        super().__init__(heading, lambda width: self.page())
        self.add_class("-large")
        self.output = output
        self.is_under_way = is_under_way
        self.shown = ""

    def on_mount(self) -> None:
        self.set_interval(_REDRAW_EVERY, self.follow)

    def follow(self) -> None:
        """Shows new output, and scrolls to the end unless the person has scrolled up."""
        if self.shown != self.output.text:
            self.shown = self.output.text
            if self.body.scroll_offset.y >= self.body.max_scroll_y:
                self.show_end()
            else:
                self.body.rebuild()
        self.hints.redraw()

    def page(self) -> list[Block]:
        return output_lines(self.output.text, _SHOWN_LINES) or [
            text("Nothing is printed yet.", "muted")
        ]

    def keys(self) -> dict[str, str]:
        return {"x": "stop it", "Esc": "let it run"} if self.is_under_way() else {"Esc": "close"}

    def action_stop(self) -> None:
        self.close(True)
