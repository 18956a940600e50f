"""The pane "Needs you"."""

from collections import Counter
from collections.abc import Callable

from spectask_core.items.base import InboxItem
from spectask_tui.text import Line, width_of
from spectask_tui.views.board import Board
from spectask_tui.views.names import qualified
from spectask_tui.views.outline import Filter
from spectask_tui.views.rows import ROOMY, inbox_row
from spectask_tui.widgets.rows import ItemRows

MEASURED_ROWS = 50  # for the width of the column of names


class InboxList(ItemRows[InboxItem]):
    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__("inbox")
        self.border_title = "Needs you"
        self.clock = clock
        self.has_several_workspaces = False
        self.name_widths: dict[bool, int] = {}  # by whether the name includes the workspace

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
        self.has_several_workspaces = len(board.snapshot.workspaces) > 1
        self.name_widths = {
            with_workspace: widest_name(rows[:MEASURED_ROWS], with_workspace)
            for with_workspace in {False, self.has_several_workspaces}
        }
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
        """Put the cursor on an item's row, or on none."""
        if not (self.current and self.current.item.key == key):
            self.point_at(next((row.identity for row in self.rows if row.item.key == key), ""))

    def draw(self, row: InboxItem, width: int) -> Line:
        with_workspace = self.has_several_workspaces and width >= ROOMY
        return inbox_row(row, width, self.clock(), self.name_widths[with_workspace], with_workspace)


def widest_name(rows: list[InboxItem], with_workspace: bool) -> int:
    names = (qualified(row.item.heading, row.item.root, with_workspace) for row in rows)
    return max(map(width_of, names), default=0)
