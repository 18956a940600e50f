"""The tabs of the detail pane."""

from textual.events import Click

from spectask_tui.presenters.base import DOCUMENTS
from spectask_tui.text import Line, width_of
from spectask_tui.widgets.base import Bar
from spectask_tui.widgets.messages import TabClicked

_DOCS = "Docs"  # where there is no room for the whole word


class TabBar(Bar):
    """The tabs, drawn as one line.

    Textual's `Tabs` has a widget for each tab. With it, a change of tab takes 17 ms of CPU in place
    of 6, and the start 0.1 s more.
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
        line = self.labels(padding=" ")
        if width_of(line) > width:
            line = self.labels(padding="")
        if width_of(line) > width:
            tight = ((words.strip().replace(DOCUMENTS, _DOCS), style) for words, style in line)
            line = [span for label in tight for span in ((" ", ""), label)][1:]
        is_in_second_half = self.active in self.tabs[len(self.tabs) // 2 + 1 :]
        if width_of(line) > width and is_in_second_half:
            while len(line) > 1 and width_of(line) >= width and _tab_of(line[0][0]) != self.active:
                del line[0]
            line.insert(0, ("…", "muted"))
        if self.legend and width_of([*line, (self.legend, "")]) + 2 <= width:
            line.append((f"  {self.legend}", "faint"))
        return line

    def labels(self, padding: str) -> Line:
        return [
            (f" {tab} ", "active reverse bold")
            if tab == self.active
            else (f" {tab}{padding}", "muted")
            for tab in self.tabs
        ]

    def on_click(self, event: Click) -> None:
        if (tab := _tab_of(self.text_under(event))) in self.tabs:
            self.post_message(TabClicked(tab))


def _tab_of(label: str) -> str:
    return label.strip().replace(_DOCS, DOCUMENTS)
