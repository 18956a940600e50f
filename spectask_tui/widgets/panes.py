"""The panes of the main screen: where they are, which has the focus, and the zoom."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from spectask_tui.widgets.detail import Detail
from spectask_tui.widgets.event_log import EventLog
from spectask_tui.widgets.inbox_list import InboxList
from spectask_tui.widgets.task_tree import TaskTree

ItemList = InboxList | TaskTree
Pane = ItemList | Detail | EventLog


class Panes(Horizontal):
    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__(id="panes")
        self.inbox = InboxList(clock)
        self.tasks = TaskTree()
        self.details = Detail(clock)
        self.events = EventLog(clock)
        self.left_column = Vertical(self.inbox, self.tasks, id="left")
        self.by_number: list[Pane] = [self.inbox, self.tasks, self.details, self.events]
        self.last_list: ItemList = self.tasks  # where Esc goes back to

    def compose(self) -> ComposeResult:
        yield self.left_column
        yield self.details
        yield self.events

    @property
    def active(self) -> Pane:
        """The pane that keys go to."""
        focused = self.screen.focused
        return focused if isinstance(focused, Pane) else self.last_list

    @property
    def is_zoomed(self) -> bool:
        return self.has_class("-zoomed")

    def enter(self, pane: Pane) -> None:
        """Moves the focus at once. `Widget.focus` waits for the keys that are already queued."""
        if self.is_zoomed:
            self.zoom(pane)
        self.screen.set_focus(pane, scroll_visible=False)
        self.remember_list()

    def on_descendant_focus(self) -> None:
        self.remember_list()

    def remember_list(self) -> None:
        if isinstance(self.screen.focused, ItemList):
            self.last_list = self.screen.focused

    def zoom(self, pane: Pane | None) -> None:
        self.set_class(pane is not None, "-zoomed")
        for each in self.by_number:
            each.set_class(pane is not None and pane is not each, "-hidden")
        self.left_column.display = pane is None or isinstance(pane, ItemList)

    def action_zoom(self) -> None:
        self.zoom(None if self.is_zoomed else self.active)

    def action_enter(self, number: int) -> None:
        self.enter(self.by_number[number])

    def action_cycle(self, steps: int) -> None:
        place = self.by_number.index(self.active)
        self.enter(self.by_number[(place + steps) % len(self.by_number)])
