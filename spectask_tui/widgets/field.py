"""A line to type in."""

from textual.events import Key, Paste
from textual.widgets import Input

from spectask_tui.text import clean


class Field(Input):
    def __init__(self, value: str, placeholder: str, id: str) -> None:
        super().__init__(value, placeholder, id=id, select_on_focus=False)
        self.cursor_blink = False

    def on_key(self, event: Key) -> None:
        """Input submits by a binding, which runs only after the keys that were typed behind Enter."""
        if event.key == "enter":
            event.stop()
            self.post_message(self.Submitted(self, self.value))

    def _on_paste(self, event: Paste) -> None:
        """Input would keep only the first line."""
        event.text = " ".join(clean(event.text).split())
