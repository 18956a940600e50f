"""The panes of the main screen: where they are, which has the focus, and the zoom."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from spectask_tui.widgets.agent_list import AgentList
from spectask_tui.widgets.detail import Detail
from spectask_tui.widgets.event_log import EventLog
from spectask_tui.widgets.inbox_list import InboxList
from spectask_tui.widgets.task_tree import TaskTree

ItemList = InboxList | AgentList | TaskTree
Pane = ItemList | Detail | EventLog
CROWDED_ABOVE = 7  # rows


class Panes(Horizontal):
    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__(id="panes")
        self.inbox = InboxList(clock)
        self.agents = AgentList(clock)
        self.tasks = TaskTree()
        self.details = Detail(clock)
        self.events = EventLog(clock)
        self.left_column = Vertical(self.inbox, self.agents, self.tasks, id="left")
        self.by_number: list[Pane] = [
            self.inbox,
            self.tasks,
            self.details,
            self.events,
            self.agents,
        ]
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

    def note_crowding(self) -> None:
        """On a short screen the agents then fold to their count, which leaves the tasks room."""
        self.set_class(len(self.inbox.rows) + len(self.agents.rows) > CROWDED_ABOVE, "-crowded")

    def zoom(self, pane: Pane | None) -> None:
        self.set_class(pane is not None, "-zoomed")
        for each in self.by_number:
            each.set_class(pane is not None and pane is not each, "-hidden")
        self.left_column.display = pane is None or isinstance(pane, ItemList)

    def action_zoom(self) -> None:
        self.zoom(None if self.is_zoomed else self.active)

    def action_enter(self, number: int) -> None:
        pane = self.by_number[number]
        if pane is self.agents and not self.agents.rows:
            self.notify("No agent is at work here.")
        else:
            self.enter(pane)

    def action_cycle(self, steps: int) -> None:
        agents = [self.agents] if self.agents.rows else []
        in_order: list[Pane] = [self.inbox, *agents, self.tasks, self.details, self.events]
        place = in_order.index(self.active) if self.active in in_order else 0
        self.enter(in_order[(place + steps) % len(in_order)])
