"""The pane "Needs you"."""

from collections import Counter
from collections.abc import Callable

from spectask_core.items.base import InboxItem
from spectask_tui.text import Line, width_of
from spectask_tui.views.board import Board
from spectask_tui.views.outline import Filter
from spectask_tui.views.rows import inbox_row
from spectask_tui.widgets.rows import ItemRows

_MEASURED_ROWS = 50  # for the width of the column of names


class InboxList(ItemRows[InboxItem]):
    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__("inbox")
        self.border_title = "Needs you"
        self.clock = clock
        self.names = Board().names
        self.name_width = 0

    def item_key(self, row: InboxItem) -> str:
        return row.item.key

    def show(self, board: Board, wanted: Filter) -> None:
        everything = board.inbox
        rows = [
            row
            for row in everything
            if not wanted or wanted.accepts(row.item, row.kind, row.in_words)
        ]
        rows += [
            each.waiting
            for each in board.hidden
            if each.word.startswith(wanted.statuses)
            and wanted.accepts(each.waiting.item, each.word, each.waiting.in_words)
        ]
        self.names = board.names
        shown = (board.names.of(row.item.heading, row.item.root) for row in rows[:_MEASURED_ROWS])
        self.name_width = max(map(width_of, shown), default=0)
        if everything:
            self.when_empty = "No match"
        else:
            self.when_empty = "" if board.snapshot.mode == "loading" else "Nothing needs you"
        self.set_rows(rows, [row.identity for row in rows])
        hidden = Counter(each.word for each in board.hidden)
        notes = [f"{count:,} {word}" for word, count in sorted(hidden.items())]
        if len(rows) < len(everything):
            notes = [f"{len(rows)} of {len(board.all_waiting)}"]
        self.set_subtitle(" · ".join(notes))

    def follow(self, key: str) -> None:
        """Puts the cursor on an item's row, or hides it if the item has none."""
        if not (self.current and self.current.item.key == key):
            self.point_at(next((row.identity for row in self.rows if row.item.key == key), ""))

    def draw(self, row: InboxItem, width: int) -> Line:
        return inbox_row(row, width, self.clock(), self.name_width, self.names)
