"""The line in which a filter is typed."""

from textual.binding import Binding

from spectask_tui.views.outline import Filter
from spectask_tui.widgets.field import Field
from spectask_tui.widgets.panes import Pane


class FilterField(Field):
    BINDINGS = [Binding("enter", "screen.keep_filter", priority=True)]

    def __init__(self, pane: Pane) -> None:
        super().__init__("Filter by text, or status:blocked", "filter")
        self.pane = pane  # from which it was opened

    @property
    def is_open(self) -> bool:
        return self.screen.focused is self

    def open(self, pane: Pane, current: Filter) -> None:
        self.pane = pane
        self.display = True
        self.value = current.text
        self.cursor_position = len(current.text)
        self.screen.set_focus(self, scroll_visible=False)

    def on_input_blurred(self) -> None:
        if not self.is_open and self.app.app_focus:
            self.display = False
