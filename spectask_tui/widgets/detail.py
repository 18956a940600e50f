"""The pane that shows the selected item."""

from collections.abc import Callable
from typing import NamedTuple

from textual.app import ComposeResult
from textual.containers import Vertical

from spectask_core.items.base import Author, Item
from spectask_core.items.workflow import workflow_of
from spectask_core.storage.files import signature
from spectask_core.supervision.news import News
from spectask_core.supervision.queue.backlog import Backlog
from spectask_tui.graph.sources import GraphSource, queue_source, workflow_source
from spectask_tui.presenters.base import CHANGES, DOCUMENTS, GRAPH, OVERVIEW, TIMELINE
from spectask_tui.presenters.registry import presenter_of
from spectask_tui.text import Line, width_of
from spectask_tui.textual_internals import set_border_title
from spectask_tui.views import blocks
from spectask_tui.views.board import Board
from spectask_tui.views.code_facts import changes_page
from spectask_tui.views.empty_page import page_without_item
from spectask_tui.views.news import with_news
from spectask_tui.views.page_head import page_head
from spectask_tui.widgets.base import Bar, Lines
from spectask_tui.widgets.evidence_watch import EvidenceWatch
from spectask_tui.widgets.graph_view import GraphView
from spectask_tui.widgets.page import Page
from spectask_tui.widgets.painter import title
from spectask_tui.widgets.tab_bar import TabBar

_CHANGES_LAST = 5  # seconds; source files are not watched
_TIMELINE_LASTS = 2  # seconds


class Documents(NamedTuple):
    paths: list[str]
    current: str  # the one to show or edit; empty if there is none


class Detail(Vertical, inherit_bindings=False):
    can_focus = True
    can_focus_children = False
    ALLOW_SELECT = False

    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__(id="detail")
        self.clock = clock
        self.item: Item | None = None
        self.board = Board()
        self.news: News | None = None
        self.is_filtered = False
        self.chosen_tabs: dict[str, str] = {}  # by `tab_group`
        self.chosen_document = ""
        self.heading = ""
        self.drawn_queue: tuple[Backlog, GraphSource] | None = None
        self.status_bar = Bar(self.status_line, id="status")
        self.tab_bar = TabBar()
        self.graph = GraphView()
        self.page = Page("page", is_height_fixed=True)
        self.evidence = EvidenceWatch(self.redraw)

    def compose(self) -> ComposeResult:
        yield self.status_bar
        yield self.tab_bar
        yield self.graph
        yield self.page

    def on_unmount(self) -> None:
        self.evidence.stop()

    @property
    def tabs(self) -> list[str]:
        if self.item is None:
            return []
        tabs = presenter_of(self.item).tabs(self.item)
        return [tabs[0], GRAPH, *tabs[1:]] if self.is_in_queues_graph else tabs

    @property
    def queues_graph(self) -> GraphSource:
        board = self.board
        if self.drawn_queue is None or self.drawn_queue[0] is not board.backlog:
            self.drawn_queue = board.backlog, queue_source(board.snapshot, board.backlog)
        return self.drawn_queue[1]

    @property
    def is_in_queues_graph(self) -> bool:
        if not self.board.backlog.waiting or self.item is None or workflow_of(self.item):
            return False
        return self.queues_graph.node_of(self.item.key) is not None

    @property
    def tab(self) -> str:
        offered = self.tabs
        chosen = self.chosen_tabs.get(_tab_group(self.item))
        if chosen in offered:
            return chosen
        return offered[0] if offered else ""

    @property
    def invites_editing(self) -> bool:
        if self.item and presenter_of(self.item).is_fixed_by_editing:
            return True
        return self.tab == DOCUMENTS

    @property
    def key_to_select(self) -> str:
        """The key of the box that the graph's cursor has moved to, or an empty string."""
        key = self.graph.cursor_key if self.tab == GRAPH else ""
        return "" if self.item and key == self.item.key else key

    @property
    def moving_part(self) -> Lines:
        return self.graph if self.tab == GRAPH else self.page

    def status_line(self, width: int) -> Line:
        return (
            presenter_of(self.item).status_line(self.item, width, self.clock()) if self.item else []
        )

    def move(self, rows: int) -> None:
        self.moving_part.move(rows)

    def move_pages(self, pages: int) -> None:
        self.page.move_pages(pages)

    def shift(self, steps: int) -> None:
        if self.tab == DOCUMENTS:
            self.action_next_document(steps)
        else:
            self.moving_part.shift(steps)

    def action_scroll_page(self, rows: int) -> None:
        self.page.move(rows)

    def action_next_tab(self, steps: int) -> None:
        if offered := self.tabs:
            self.show_tab(offered[(offered.index(self.tab) + steps) % len(offered)])

    def action_next_document(self, steps: int) -> None:
        paths, current = self.documents()
        if paths and self.tab == DOCUMENTS:
            self.chosen_document = paths[(paths.index(current) + steps) % len(paths)]
        self.show_tab(DOCUMENTS)

    def documents(self) -> Documents:
        """Returns the item's documents and the current one.

        That is the person's choice, else the open gate's, else the first.
        """
        if self.item is None:
            return Documents([], "")
        paths = self.item.documents()
        preferred = [
            self.chosen_document,
            *presenter_of(self.item).due_documents(self.item),
            *paths,
        ]
        return Documents(paths, next((path for path in preferred if path in paths), ""))

    def show_tab(self, tab: str) -> None:
        if tab in self.tabs:
            self.chosen_tabs[_tab_group(self.item)] = tab
            self.redraw()

    def show_reason(self) -> None:
        """Shows why the item needs the person, at the top of its overview or its first tab."""
        if self.tabs and self.tab != OVERVIEW:
            self.show_tab(self.tabs[0])
        self.page.jump(0, 0)

    def show(self, item: Item | None, board: Board, is_filtered: bool) -> None:
        # Keep the news as first shown, so it stays readable once marked seen and no line moves.
        news = board.news.get(item.key) if item else None
        is_same = item and self.item and item.key == self.item.key
        if not is_same or self.board.snapshot.mode == "loading" or (news and news.is_unreviewed):
            self.news = news
        self.item = item
        self.board = board
        self.is_filtered = is_filtered
        self.redraw()

    def redraw(self) -> None:
        heading = _heading_of(self.item, self.board)
        if heading != self.heading:
            self.heading = heading
            set_border_title(self, title(heading))
        tab = self.tab
        shows_graph = tab == GRAPH
        if self.graph.display != shows_graph:
            self.graph.display = shows_graph
        if shows_graph and self.item:
            workflow, names = workflow_of(self.item), self.board.snapshot.holder_names
            source = workflow_source(workflow, names) if workflow else self.queues_graph
            self.graph.show(source, source.node_of(self.item.key))
        self.status_bar.redraw()
        self.tab_bar.show(self.tabs, tab, self.graph.legend if shows_graph else "")
        self.show_page(self.item, tab, self.board)

    def show_page(self, item: Item | None, tab: str, board: Board) -> None:
        if item is None:
            self.page.show(None, lambda width: page_without_item(board, self.is_filtered))
        elif tab == DOCUMENTS:
            paths, current = self.documents()
            self.page.show(
                current,
                lambda width: blocks.documents_page(item, paths, current),
                version=(paths, signature(current)),
            )
        elif tab == CHANGES and isinstance(item, Author):
            version = (len(item.events), self.clock() // _CHANGES_LAST)
            self.page.show((item.key, tab), lambda width: changes_page(item), version=version)
        elif tab == TIMELINE:
            from spectask_tui.views.timeline_page import timeline_page

            self.page.show(
                (item.key, tab),
                lambda width: timeline_page(item, board, width, self.clock()),
                version=(len(item.events), item.status, self.clock() // _TIMELINE_LASTS),
            )
        else:
            outdated = self.evidence.outdated_of(item, self.clock())

            def build(width: int) -> list[blocks.Block]:
                page = presenter_of(item).page(item, tab, board, self.clock(), outdated)
                if tab in (OVERVIEW, GRAPH):
                    page = page_head(item, board, self.clock(), outdated) + page
                    page = with_news(page, item, self.news, board, self.clock())
                return self.full_title(item, width) + page

            self.page.show((item.key, tab), build)

    def full_title(self, item: Item, width: int) -> list[blocks.Block]:
        """Returns the title as a line of the page, if the border cuts it short."""
        is_cut = width_of([(self.heading, "")]) > width - 2
        if is_cut and self.tab in (OVERVIEW, GRAPH):
            return [blocks.text(item.title[:300], "bold")]
        return []


def _tab_group(item: Item | None) -> str:
    return presenter_of(item).tab_group if item else ""


def _heading_of(item: Item | None, board: Board) -> str:
    if item is None:
        return ""
    subtitle = presenter_of(item).subtitle(item)
    return f"{board.name_of(item)} · {subtitle}" if subtitle else board.name_of(item)
