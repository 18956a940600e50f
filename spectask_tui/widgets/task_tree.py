"""The pane "Tasks"."""

from collections.abc import Collection, Mapping

from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Author, InboxKind, Item
from spectask_core.items.snapshot import Snapshot
from spectask_core.storage.checkpoints import Size
from spectask_core.supervision.queue.backlog import Backlog
from spectask_core.supervision.waking import agents_for
from spectask_core.tasks.model import RunStatus
from spectask_tui.status_styles import (
    CHECKING,
    NOT_LANDED,
    NOT_STARTED,
    STARTING,
    UNREVIEWED,
    StatusStyle,
    style_of_inbox_item,
)
from spectask_tui.text import Line, spread, width_of
from spectask_tui.views.board import Board
from spectask_tui.views.names import Names
from spectask_tui.views.news import TreeNews, tree_news
from spectask_tui.views.operations import LANDING
from spectask_tui.views.outline import Filter, Outline, Row
from spectask_tui.views.pull_requests import request_style
from spectask_tui.views.queue import places_in_queue, queue_in_words, queue_styles
from spectask_tui.views.rows import NEW, AtWork, item_row
from spectask_tui.widgets.rows import ItemRows

_FOLD_MARKERS = {None: "  ", True: "▾ ", False: "▸ "}  # by `Row.is_open`
_HIDDEN_BY_STATUS = (
    InboxKind.STALE,
    InboxKind.LOST,
    InboxKind.IDLE,
    InboxKind.QUESTION,
)


class TaskTree(ItemRows[Row]):
    def __init__(self) -> None:
        super().__init__("tasks")
        self.border_title = "Tasks"
        self.outline = Outline()
        self.snapshot = Snapshot()
        self.names = Names(self.snapshot)
        self.news = TreeNews()
        self.news_source: object = None
        self.status_overrides: dict[str, StatusStyle] = {}
        self.backlog: Backlog | None = None
        self.queue_styles: dict[str, StatusStyle] = {}
        self.conflicts: Mapping[str, Collection[str]] = {}
        self.sizes: Mapping[str, Size] = {}
        self.queue_words = ""

    @property
    def filter(self) -> Filter:
        return self.outline.filter

    def item_key(self, row: Row) -> str:
        return row.key

    def first_key(self) -> str:
        """Returns the key of the first item, else of the first group, else an empty string."""
        if not self.rows:
            return ""
        return next((row.key for row in self.rows if row.item), self.rows[0].key)

    def is_current(self, snapshot: Snapshot) -> bool:
        """Returns whether the snapshot has the same rows, as it does after most agent reports."""
        shown = self.snapshot
        has_same_work = snapshot.workspaces is shown.workspaces and snapshot.mode == shown.mode
        return has_same_work and _places_of_agents(snapshot) == _places_of_agents(shown)

    def take_activity(self, board: Board) -> None:
        """Redraws the rows with what agents are doing. It adds and removes none."""
        if board.snapshot.agents is not self.snapshot.agents or board.sizes != self.sizes:
            self.snapshot = board.snapshot
            self.sizes = board.sizes
            self.set_rows(self.rows, self.keys)

    def take_news(self, board: Board) -> bool:
        """Updates the marks for news from the board. Returns whether any row changes."""
        if board.news is self.news_source:
            return False
        before = self.news
        self.news_source = board.news
        self.news = tree_news(board)
        self.outline.unreviewed = self.news.kept
        return self.news != before

    def take_inbox(self, board: Board) -> bool:
        """Updates the shown statuses, conflicts and queue. Returns whether any row changes."""
        before = self.status_overrides, self.conflicts, self.outline.queued, self.queue_words
        if board.backlog is not self.backlog:  # a tick brings the same one, which may be long
            self.backlog = backlog = board.backlog
            self.outline.queued = places_in_queue(backlog)
            self.queue_words, self.queue_styles = queue_in_words(backlog), queue_styles(backlog)
        self.conflicts = board.conflicts
        self.names = board.names
        self.status_overrides = self.queue_styles | {
            key: NOT_STARTED if each.has_failed else STARTING
            for key, each in board.handed_out.items()
        }
        self.status_overrides |= {
            key: request_style(each)
            for key, each in board.pull_requests.items()
            if isinstance(item := board.snapshot.find(key), Author) and item.waits_to_land
        }
        self.outline.starting = board.starting
        self.status_overrides |= {
            each.item.key: style_of_inbox_item(each)
            for each in reversed(board.all_waiting)
            if each.kind in (InboxKind.LAND, InboxKind.UNREVIEWED, InboxKind.VERIFY)
            or (each.kind in _HIDDEN_BY_STATUS and each.item.status == RunStatus.RUNNING)
        } | dict.fromkeys(board.checking, CHECKING)
        self.status_overrides |= dict.fromkeys(board.reading, CHECKING._replace(word="reading"))
        self.status_overrides |= {
            key: CHECKING._replace(word=each.stage) if each.stage else NOT_LANDED
            for key, each in board.operations.items()
            if each.stage or (each.needs_person and each.kind is LANDING)
        }
        return (
            self.status_overrides,
            self.conflicts,
            self.outline.queued,
            self.queue_words,
        ) != before

    def show(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        if self.filter:
            self.when_empty = "No match"
        else:
            self.when_empty = "" if snapshot.mode == "loading" else "No tasks yet"
        summary = " · ".join(filter(None, [self.news.in_words, self.queue_words]))
        self.set_subtitle(f"/{self.filter.text}" if self.filter.text else summary)
        rows = self.outline.rows(snapshot)
        self.set_rows(rows, [row.key for row in rows])

    def set_filter(self, wanted: Filter) -> None:
        self.outline.filter = wanted
        self.outline.selected = ""  # or its row would stay, whether or not it matches
        self.show(self.snapshot)

    def follow(self, key: str) -> None:
        """Puts the cursor on a row, and unfolds what hides it."""
        pinned_before = self.outline.pinned
        self.outline.select(self.snapshot, key)
        self.cursor = key
        is_hidden = key not in self.keys and key not in self.snapshot.agents_by_key
        if is_hidden and (item := self.snapshot.find(key)):
            self.outline.reveal(self.snapshot.workspace_of(item), key)
        if is_hidden or self.outline.has_moved(self.snapshot, pinned_before):
            self.show(self.snapshot)
        self.point_at(key)

    def toggle_fold(self, row: Row) -> None:
        self.outline.folds[row.key] = not row.is_open
        self.show(self.snapshot)

    def shift(self, steps: int) -> None:
        """Unfolds or goes to the first child on right. Folds or goes to the parent on left."""
        row = self.current
        if row is None:
            return
        is_right = steps > 0
        if row.is_open is not None and row.is_open != is_right and not self.filter:
            self.toggle_fold(row)
        elif is_right and row.is_open:
            self.move(1)
        elif not is_right and row.depth:
            above = range(self.place, -1, -1)
            self.go_to(next(place for place in above if self.rows[place].depth < row.depth))

    def click_row(self, row: Row, column: int, clicks: int) -> None:
        super().click_row(row, column, clicks)
        is_on_marker = row.is_open is not None and column <= 2 * row.depth + 2
        if is_on_marker and clicks == 1:
            self.toggle_fold(row)

    def activity_on(self, item: Item) -> AtWork | None:
        agents = agents_for(self.snapshot, item.key) if item.is_live else []
        if not (agents and agents[0].is_live):
            return None
        size = self.sizes.get(item.key)
        if isinstance(item, AgentItem) and item.unreviewed and item.awaits_review:
            size = size or item.unreviewed.size
        return AtWork(agents[0], size or Size())

    def draw(self, row: Row, width: int) -> Line:
        lead = "  " * row.depth + _FOLD_MARKERS[row.is_open]
        news = self.news
        is_new = row.key in news.changed or (row.is_open is False and row.key in news.above)
        if row.item:
            item = self.snapshot.agents_by_key.get(row.key, row.item)
            instead = (
                UNREVIEWED if row.key in news.unreviewed else self.status_overrides.get(row.key)
            )
            return item_row(
                item,
                lead,
                width,
                self.activity_on(item),
                instead,
                is_new=is_new,
                among_agents=bool(
                    self.snapshot.holder_names
                    or self.snapshot.agents_without_work
                    or self.queue_words
                ),
                names=self.names,
                with_workspace=row.depth == 0,  # or a heading above names it
                conflicts=self.conflicts.get(row.key, ()),
            )
        label = [(lead, "muted"), (row.label, "accent bold" if row.note else "muted")]
        label += [NEW] if is_new else []
        note = [(f" {row.note}", "muted")]
        return spread(label, note, width) if width_of(label + note) <= width else label + note


def _places_of_agents(snapshot: Snapshot) -> object:
    return snapshot.holder_names, [each.key for each in snapshot.agents_without_work]
