"""The pane that follows the selection."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.geometry import Region

from spectask_core.storage.files import signature
from spectask_core.supervision.actions import on_workflows
from spectask_core.supervision.evidence import document_paths
from spectask_core.workflows import review
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem, Unreadable
from spectask_tui.text import Line, width_of
from spectask_tui.views import blocks, tabs, workflow_pages
from spectask_tui.views.board import Board
from spectask_tui.widgets.base import Bar, Lines
from spectask_tui.widgets.graph_view import GraphView
from spectask_tui.widgets.page import Page
from spectask_tui.widgets.painter import title

DIFF_LASTS = 5  # seconds; source files are not watched


class Detail(Vertical, inherit_bindings=False):
    can_focus = True
    can_focus_children = False
    ALLOW_SELECT = False

    def __init__(self, chosen: Callable[[str], object], clock: Callable[[], float]) -> None:
        super().__init__(id="detail")
        self.clock = clock
        self.item: Item | None = None
        self.board = Board()
        self.is_filtered = False
        self.picked: dict[bool, str] = {}  # the tab, by whether the item is a run
        self.picked_document = ""
        self.heading = ""
        self.standing = Bar(lambda width: tabs.strip_of(self.item, width, clock()), id="standing")
        self.tab_bar = Bar(self.tab_line, lambda name: self.pick(name.strip()), id="tabs")
        self.graph = GraphView(chosen)
        self.page = Page("page", is_height_fixed=True)

    def compose(self) -> ComposeResult:
        yield from (self.standing, self.tab_bar, self.graph, self.page)

    @property
    def tab(self) -> str:
        offered, picked = tabs.tabs_of(self.item), self.picked.get(isinstance(self.item, RunItem))
        return picked if picked in offered else "".join(offered[:1])

    @property
    def moving_part(self) -> Lines:
        return self.graph if self.tab == "Graph" else self.page

    def tab_line(self, width: int) -> Line:
        line = [
            (f" {name} ", "active reverse bold" if name == self.tab else "muted")
            for name in tabs.tabs_of(self.item)
        ]
        chain = "* longest chain" if self.graph.is_compact else "┏━ longest chain"
        return line + [(f"  {chain}", "faint")] * (self.tab == "Graph" and width > 62)

    def pick(self, tab: str) -> None:
        if tab in tabs.tabs_of(self.item):
            self.picked[isinstance(self.item, RunItem)] = tab
            self.redraw()

    def turn(self, steps: int) -> None:
        if offered := tabs.tabs_of(self.item):
            self.pick(offered[(offered.index(self.tab) + steps) % len(offered)])

    def documents(self) -> tuple[list[str], str]:
        """All of them, and the one to show or edit: the person's pick, else the open gate's, else the first."""
        paths = document_paths(self.item) if self.item else []
        workflow = tabs.workflow_of(self.item)
        gate = on_workflows.gate_of(workflow) if workflow else ""
        due = (
            review.document_paths(workflow.workflow, gate, workflow.file, workflow.root)
            if workflow and gate
            else []
        )
        return paths, next(
            (path for path in (self.picked_document, *due, *paths) if path in paths), ""
        )

    def turn_document(self, steps: int) -> None:
        paths, shown = self.documents()
        if paths and self.tab == "Documents":
            self.picked_document = paths[(paths.index(shown) + steps) % len(paths)]
        self.pick("Documents")

    def move(self, rows: int) -> None:
        self.moving_part.move(rows)

    def shift(self, steps: int) -> None:
        if self.tab == "Documents":
            self.turn_document(steps)
        else:
            self.moving_part.shift(steps)

    def show(self, item: Item | None, board: Board, is_filtered: bool) -> None:
        self.item, self.board, self.is_filtered = item, board, is_filtered
        self.redraw()

    def redraw(self) -> None:
        item, tab, board, workflow = self.item, self.tab, self.board, tabs.workflow_of(self.item)
        named = (
            ""
            if item is None or isinstance(item, Unreadable) or item.title in ("", item.target)
            else item.title
        )
        if (
            heading := board.name_of(item) + f" · {named}" * bool(named) if item else ""
        ) != self.heading:
            self.heading, self._border_title = (
                heading,
                title(heading),
            )  # `border_title` would repaint the whole pane
            self.refresh(Region(-self.gutter.left, -1, self.outer_size.width, 1))
        if self.graph.display != (tab == "Graph"):
            self.graph.display = tab == "Graph"
        if workflow and tab == "Graph":
            self.graph.show(workflow, item.task.id if isinstance(item, ExecuteTaskItem) else None)
        self.standing.redraw()
        self.tab_bar.redraw()
        if item is None:
            self.page.show(None, lambda width: tabs.page_without_item(board, self.is_filtered))
        elif tab == "Documents":
            paths, shown = self.documents()
            version = (paths, signature(shown))
            self.page.show(
                shown, lambda width: blocks.documents_page(item, paths, shown), version=version
            )
        elif tab == "Diff" and isinstance(item, ExecuteTaskItem):
            state = (item.task, self.clock() // DIFF_LASTS)
            self.page.show(
                (item.key, tab), lambda width: workflow_pages.execute_task_diff(item), version=state
            )
        else:
            self.page.show(
                (item.key, tab),
                lambda width: (
                    self.titled(item, width) + tabs.page_of(item, tab, board, self.clock())
                ),
            )

    def titled(self, item: Item, width: int) -> list[blocks.Block]:
        """A title that the border has no room for."""
        is_cut = width_of([(self.heading, "")]) > width - 2 and self.tab in ("Overview", "Graph")
        return [blocks.text(item.title[:300], "bold")] * is_cut
