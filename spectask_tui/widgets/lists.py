"""The three lists: what needs you, the tree of tasks, and the events."""

import os
from collections.abc import Callable, Sequence

from textual.events import Click, MouseScrollUp

from spectask_core.storage.files import is_within
from spectask_core.supervision.inbox import InboxItem
from spectask_core.supervision.timeline import LogEntry
from spectask_core.workspace.snapshot import Snapshot
from spectask_tui.text import Line, spread, width_of
from spectask_tui.views.board import Board
from spectask_tui.views.outline import Filter, Outline, Row
from spectask_tui.views.rows import ROOMY, entry_row, inbox_row, item_row, qualified
from spectask_tui.widgets.rows import Rows


class Inbox(Rows[InboxItem]):
    def __init__(self, marked: set[str], clock: Callable[[], float]) -> None:
        super().__init__("needs")
        self.border_title = "Needs you"
        self.marked = marked
        self.clock = clock
        self.among_many = False
        self.name_widths: dict[bool, int] = {}  # by whether the workspace is named

    def show(self, board: Board, only: Filter) -> None:
        needs = [
            need
            for need in board.needs
            if not only or only.accepts(need.item, need.kind, need.reason)
        ]
        self.among_many = len(board.snapshot.workspaces) > 1
        self.name_widths = {
            named: max(
                (width_of(qualified(x.item.target, x.item.root, named)) for x in needs[:50]),
                default=0,
            )
            for named in {False, self.among_many}
        }
        self.when_empty = (
            "No match" if board.needs else "Nothing needs you" * (board.snapshot.mode != "loading")
        )
        self.set_rows(needs, [need.identity for need in needs])
        self.set_subtitle(f"{len(needs)} of {len(board.needs)}" * (len(needs) < len(board.needs)))

    def follow(self, key: str) -> None:
        """Put the cursor on an item's row, or on none."""
        if not (self.current and self.current.item.key == key):
            self.point_at(next((need.identity for need in self.rows if need.item.key == key), ""))

    def draw(self, row: InboxItem, width: int) -> Line:
        named = self.among_many and width >= ROOMY
        return inbox_row(row, width, self.clock(), self.name_widths[named], named)

    def is_marked(self, row: InboxItem) -> bool:
        return row.item.key in self.marked


class Tree(Rows[Row]):
    def __init__(self, marked: set[str]) -> None:
        super().__init__("tasks")
        self.border_title = "Tasks"
        self.marked = marked
        self.outline = Outline()
        self.snapshot = Snapshot()

    def show(self, snapshot: Snapshot) -> None:
        self.snapshot, rows = snapshot, self.outline.rows(snapshot)
        self.when_empty = (
            "No match" if self.outline.filter else "No tasks yet" * (snapshot.mode != "loading")
        )
        self.set_rows(rows, [row.key for row in rows])

    def follow(self, key: str) -> None:
        """Put the cursor on a row, unfolding what hides it."""
        before = self.outline.pinned
        self.outline.select(self.snapshot, key)
        self.cursor = key
        if (is_hidden := key not in self.keys) and (item := self.snapshot.find(key)):
            self.outline.reveal(self.snapshot.workspace_of(item), key)
        if is_hidden or self.outline.has_moved(self.snapshot, before):
            self.show(self.snapshot)
        self.point_at(key)

    def fold(self, row: Row, is_open: bool) -> None:
        self.outline.folds[row.key] = is_open
        self.show(self.snapshot)

    def shift(self, steps: int) -> None:
        if not (row := self.current):
            return
        if row.is_open is not None and row.is_open != (steps > 0) and not self.outline.filter:
            self.fold(row, steps > 0)
        elif steps > 0 and row.is_open:
            self.move(1)
        elif steps < 0 and row.depth:
            self.go_to(
                next(at for at in range(self.place, -1, -1) if self.rows[at].depth < row.depth)
            )

    def on_click(self, event: Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (place := self.scroll_offset.y + offset.y) < len(self.rows):
            row = self.rows[place]
            if row.is_open is not None and offset.x <= 2 * row.depth + 2 and event.chain == 1:
                self.go_to(place)
                self.fold(row, not row.is_open)
                event.prevent_default()

    def draw(self, row: Row, width: int) -> Line:
        lead = "  " * row.depth + {None: "  ", True: "▾ ", False: "▸ "}[row.is_open]
        if row.item:
            return item_row(row.item, lead, width)
        label = [(lead, "muted"), (row.label, "accent bold" if row.note else "muted")]
        note = [(f" {row.note}", "muted")]
        return spread(label, note, width) if width_of(label + note) <= width else label + note

    def is_marked(self, row: Row) -> bool:
        return row.key in self.marked


class Events(Rows[LogEntry]):
    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__("events")
        self.border_title = "Events"
        self.when_empty = "Nothing has happened yet"
        self.clock = clock
        self.following = True
        self.of_selection = False
        self.filter = Filter()
        self.roots: list[str] = []
        self.entries: Sequence[LogEntry] = ()
        self.moved = lambda entry: self.set_following(self.place == len(self.rows) - 1)

    def show(self, entries: Sequence[LogEntry], *, afresh: bool = False) -> None:
        """While it is paused, what is new is only counted."""
        self.entries = entries
        if self.filter:
            entries = [
                each
                for each in entries
                if self.filter.finds(each.target, each.actor, each.text, each.comment)
            ]
        state = "following"
        if self.following or afresh:
            self.set_rows(entries, [entry.identity for entry in entries])
            self.to_end()
        if not self.following:
            shown = set(self.keys)
            unseen = sum(entry.identity not in shown for entry in entries)
            state = "paused" + f", {unseen} new" * bool(unseen)
        scope = "selection" if self.of_selection else "all"
        self.set_subtitle(f"/{self.filter.text} · " * bool(self.filter) + f"{scope} · {state}")

    def to_end(self) -> None:
        self.place = max(0, len(self.keys) - 1)
        self.point_at("".join(self.keys[-1:]) if self.is_in_focus else "")
        self.scroll_rows_to(len(self.keys))

    def set_following(self, following: bool) -> None:
        self.following = following
        self.show(self.entries)

    def on_mouse_scroll_up(self, event: MouseScrollUp) -> None:
        self.set_following(False)

    def on_resize(self) -> None:
        if self.following:
            self.to_end()

    def on_focus(self) -> None:
        self.on_resize()

    def on_blur(self) -> None:
        self.on_resize()

    def draw(self, row: LogEntry, width: int) -> Line:
        root = (
            next((each for each in self.roots if is_within(row.key, each)), "")
            if len(self.roots) > 1
            else ""
        )
        return entry_row(row, width, self.clock(), os.path.basename(root))
