"""A line to type in."""

from textual.events import Key

from spectask_tui.text import clean
from spectask_tui.textual_internals import BaseInput


class Field(BaseInput):
    def __init__(self, value: str, placeholder: str, id: str) -> None:
        super().__init__(value, placeholder, id=id, select_on_focus=False)
        self.cursor_blink = False

    def on_key(self, event: Key) -> None:
        """Input submits by a binding, which would run after the keys typed behind Enter."""
        if event.key == "enter":
            event.stop()
            self.post_message(self.Submitted(self, self.value))

    def text_to_paste(self, pasted: str) -> str:
        """Input would keep only the first line."""
        return " ".join(clean(pasted).split())
