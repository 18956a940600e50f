"""One-line text fields. The code that uses one must bind Enter, with priority."""

from dataclasses import replace

from textual.binding import Binding
from textual.widgets import Input

from spectask_tui.keyboard import TakesText
from spectask_tui.text import without_controls
from spectask_tui.views.outline import Filter
from spectask_tui.widgets.panes import Pane


class Field(Input, TakesText, inherit_bindings=False):
    # With priority, a key is done before the next is read, so none is overtaken by Enter.
    BINDINGS = [
        replace(each, priority=True)
        for each in Binding.make_bindings(Input.BINDINGS)
        if each.key != "enter"
    ]

    def __init__(self, placeholder: str, id: str) -> None:
        super().__init__(placeholder=placeholder, id=id, select_on_focus=False)
        self.cursor_blink = False

    def take_text(self, text: str) -> None:
        self.replace(without_controls(" ".join(text.splitlines())), *self.selection)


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
