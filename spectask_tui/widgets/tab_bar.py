"""The tabs of the details."""

from textual.events import Click

from spectask_tui.text import Line
from spectask_tui.widgets.base import Bar
from spectask_tui.widgets.messages import TabClicked

LEGEND_FROM_WIDTH = 63


class TabBar(Bar):
    """Textual's `Tabs` has a widget for each tab, which makes the console slower.

    With it, a change of tab takes 17 ms of CPU in place of 6, and the start 0.1 s more.
    """

    def __init__(self) -> None:
        super().__init__(self.line, id="tabs")
        self.tabs: list[str] = []
        self.active = ""
        self.legend = ""

    def show(self, tabs: list[str], active: str, legend: str) -> None:
        self.tabs = tabs
        self.active = active
        self.legend = legend
        self.redraw()

    def line(self, width: int) -> Line:
        line = [
            (f" {tab} ", "active reverse bold" if tab == self.active else "muted")
            for tab in self.tabs
        ]
        if self.legend and width >= LEGEND_FROM_WIDTH:
            line.append((f"  {self.legend}", "faint"))
        return line

    def on_click(self, event: Click) -> None:
        if (tab := self.text_under(event)) in self.tabs:
            self.post_message(TabClicked(tab))
