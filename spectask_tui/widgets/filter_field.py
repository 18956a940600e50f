"""The line in which a filter is typed."""

from textual.message import Message
from textual.widgets import Input

from spectask_tui.views.outline import Filter
from spectask_tui.widgets.panes import Pane


class FilterField(Input):
    class Edited(Message):
        def __init__(self, pane: Pane, wanted: Filter, *, is_final: bool) -> None:
            super().__init__()
            self.pane = pane
            self.wanted = wanted
            self.is_final = is_final

    def __init__(self, pane: Pane) -> None:
        super().__init__(
            placeholder="Filter by text, or status:blocked", id="filter", select_on_focus=False
        )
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

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self.post_message(self.Edited(self.pane, Filter(event.value), is_final=False))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self.post_message(self.Edited(self.pane, Filter(event.value), is_final=True))

    def on_input_blurred(self) -> None:
        if not self.is_open and self.app.app_focus:
            self.display = False
