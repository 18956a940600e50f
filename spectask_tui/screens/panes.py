"""The main screen's panes, and the one selection that they share."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.events import DescendantFocus
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widgets import Input

from spectask_core.supervision.timeline import Timeline, history_of
from spectask_core.workspace.items import Item
from spectask_tui.text import Line, clean
from spectask_tui.views.board import KEPT_EVENTS, Board, header
from spectask_tui.widgets.base import Bar
from spectask_tui.widgets.detail import Detail
from spectask_tui.widgets.lists import Events, Inbox, Tree

Pane = Inbox | Tree | Detail | Events


class Panes(Screen[None], inherit_bindings=False):
    AUTO_FOCUS = ""

    def __init__(self, name: str, read_only: bool, clock: Callable[[], float]) -> None:
        super().__init__()
        self.read_only = read_only
        self.board = Board()
        self.selected = ""
        self.marked: set[str] = set()
        self.is_settled = False  # until then the selection is the first that the loading has found
        self.history = Timeline(KEPT_EVENTS)
        self.header = Bar(lambda width: header(self.board, width, name, read_only), id="header")
        self.footer = Bar(self.footer_line, self.footer_clicked, id="footer")
        self.needs = Inbox(self.marked, clock)
        self.tasks = Tree(self.marked)
        self.details = Detail(self.select, clock)
        self.events = Events(clock)
        self.panes: list[Pane] = [self.needs, self.tasks, self.details, self.events]
        self.last_list: Inbox | Tree = self.tasks
        self.filter_field = Input(
            placeholder="Filter by text, or status:blocked", id="filter", select_on_focus=False
        )
        self.needs.moved = lambda need: self.select(need.item.key)
        self.tasks.moved = lambda row: self.select(row.key)
        self.when_composed: Callable[[], None] = lambda: None

    def on_mount(self) -> None:
        self.when_composed()

    def compose(self) -> ComposeResult:
        yield self.header
        yield Horizontal(Vertical(self.needs, self.tasks, id="left"), self.details, id="middle")
        yield from (self.events, self.filter_field, self.footer)

    def footer_line(self, width: int) -> Line:
        raise NotImplementedError

    def footer_clicked(self, words: str) -> None:
        raise NotImplementedError

    @property
    def item(self) -> Item | None:
        return self.details.item

    @property
    def pane(self) -> Pane:
        return next((each for each in self.panes if each is self.focused), self.last_list)

    def tell(self, words: str, severity: SeverityLevel = "information") -> None:
        self.app.clear_notifications()
        self.app.notify(
            clean(words)[:600],
            severity=severity,
            timeout=3 if severity == "information" else 7,
            markup=False,
        )

    def enter(self, pane: Pane) -> None:
        self.set_focus(pane, scroll_visible=False)
        self.last_list = pane if isinstance(pane, Inbox | Tree) else self.last_list

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        if isinstance(self.focused, Inbox | Tree):
            self.last_list = self.focused
        self.footer.redraw()

    def show(self, board: Board, *, amid_keys: bool = False) -> None:
        """A refresh moves nothing, unless the selected item has gone."""
        is_news, self.board = board.snapshot is not self.board.snapshot, board
        self.marked.intersection_update([key for key in self.marked if board.snapshot.find(key)])
        # A shrinking inbox would pull the tree from under the person's eyes, and repaint the whole screen.
        self.needs.least_height = self.needs.room.height if amid_keys else 0
        self.needs.show(board, self.tasks.outline.filter)
        if is_news:
            self.tasks.show(board.snapshot)
        if not self.is_settled or not self.selected:
            self.select_first()
        elif self.tasks.has_cursor or board.snapshot.find(self.selected):
            self.select(self.selected, by_person=False)
        else:
            self.select_neighbour()
        self.show_events()

    def select_first(self) -> None:
        first = next(
            (row for row in self.tasks.rows if row.item), next(iter(self.tasks.rows), None)
        )
        key = self.needs.rows[0].item.key if self.needs.rows else first.key if first else ""
        if not self.is_settled:
            self.enter(self.needs if self.needs.rows else self.tasks)
        is_loading = self.board.snapshot.mode == "loading" and not self.is_settled
        self.select(key)
        self.is_settled = not is_loading

    def select_neighbour(self) -> None:
        if self.last_list is self.needs and self.needs.rows:
            self.needs.go_to(self.needs.place)
        elif self.tasks.rows:
            self.tasks.go_to(self.tasks.place)
        else:
            self.select("")

    def select(self, key: str, *, by_person: bool = True) -> None:
        has_moved, self.selected = key != self.selected, key
        self.is_settled |= by_person
        self.needs.follow(key)
        if by_person or has_moved:
            self.tasks.follow(key)
            self.tasks.keep_in_view()
            self.needs.keep_in_view()
        self.details.show(
            self.board.snapshot.find(key), self.board, bool(self.tasks.outline.filter)
        )
        if self.events.of_selection and has_moved:
            self.show_events(afresh=True)
        self.header.redraw()
        self.footer.redraw()

    def show_events(self, *, afresh: bool = False) -> None:
        snapshot = self.board.snapshot
        self.events.roots = [each.root for each in snapshot.workspaces]
        if self.events.of_selection:
            self.events.show(
                self.history.of(history_of(snapshot, self.item) if self.item else []), afresh=afresh
            )
        else:
            self.events.show(self.board.entries, afresh=afresh)
