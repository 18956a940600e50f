"""The `?` dialog. It shows the keys that matter now, and Tab switches to all of them."""

from textual.binding import Binding

from spectask_tui.screens.dialog import Reader
from spectask_tui.widgets.page import Build


class Help(Reader):
    BINDINGS = [Binding("tab,shift+tab", "switch", priority=True)]

    def __init__(self, brief: Build, whole: Build) -> None:
        super().__init__("Keys", brief)
        self.add_class("-glance")
        self.brief = brief
        self.whole = whole

    def keys(self) -> dict[str, str]:
        return {
            "Tab": "every key and sign" if self.has_class("-glance") else "back",
            "Esc": "close",
        }

    def action_switch(self) -> None:
        self.toggle_class("-glance", "-large")
        is_brief = self.has_class("-glance")
        self.body.show(is_brief, self.brief if is_brief else self.whole)
        self.hints.redraw()
