"""A line to type in. Whoever uses it binds Enter, with priority."""

from dataclasses import replace

from textual.binding import Binding
from textual.widgets import Input

from spectask_tui.keyboard import TakesText
from spectask_tui.text import without_controls


class Field(Input, TakesText, inherit_bindings=False):
    # With priority, a key is done before the next is read, so none is lost behind Enter.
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
