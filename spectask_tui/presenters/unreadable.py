"""How a file that cannot be read is shown."""

from spectask_core.items.unreadable import Unreadable
from spectask_core.workflows.review import relative
from spectask_tui.presenters.base import OVERVIEW, Outdated, Presenter
from spectask_tui.status_styles import badge
from spectask_tui.text import Line
from spectask_tui.views.blocks import GAP, Block, text
from spectask_tui.views.board import Board


class UnreadablePresenter(Presenter[Unreadable]):
    kind = Unreadable
    is_fixed_by_editing = True

    def tabs(self, item: Unreadable) -> list[str]:
        return [OVERVIEW]

    def subtitle(self, item: Unreadable) -> str:
        return ""

    def status_line(self, item: Unreadable, width: int, now: float) -> Line:
        return badge(item.status)

    def page(
        self, item: Unreadable, tab: str, board: Board, now: float, outdated: Outdated
    ) -> list[Block]:
        advice = (
            "spectask has left the file as it is. Press e to fix it; everything else keeps working."
        )
        return [
            text(relative(item.file, item.root), "bold"),
            text(item.cause, "bad"),
            GAP,
            text(advice, "muted"),
        ]
