"""How a file that cannot be read is shown."""

from spectask_core.items.unreadable import BrokenProject, LedgerFault, Unreadable
from spectask_core.workflows.review import relative
from spectask_tui.presenters.base import OVERVIEW, Outdated, Presenter
from spectask_tui.status_styles import badge
from spectask_tui.text import Line
from spectask_tui.views.blocks import GAP, Block, text
from spectask_tui.views.board import Board


class UnreadablePresenter(Presenter[Unreadable]):
    kind: type[Unreadable] = Unreadable
    is_fixed_by_editing = True

    def tabs(self, item: Unreadable) -> list[str]:
        return [OVERVIEW]

    def subtitle(self, item: Unreadable) -> str:
        return ""

    def status_line(self, item: Unreadable, width: int, now: float) -> Line:
        return badge(item.status)

    def advice(self, item: Unreadable) -> str:
        return (
            "spectask has left the file as it is. Press e to fix it; everything else keeps working."
        )

    def page(
        self, item: Unreadable, tab: str, board: Board, now: float, outdated: Outdated
    ) -> list[Block]:
        return [
            text(relative(item.file, item.root), "bold"),
            text(item.cause, "bad"),
            GAP,
            text(self.advice(item), "muted"),
        ]


class LedgerFaultPresenter(UnreadablePresenter):
    kind = LedgerFault
    is_fixed_by_editing = False

    def advice(self, item: Unreadable) -> str:
        assert isinstance(item, LedgerFault)
        return (
            "Where it may have held a pause, the agent stays held. "
            f"Press X to go on without the file. {item.consequence}"
        )


class BrokenProjectPresenter(UnreadablePresenter):
    kind = BrokenProject
    is_fixed_by_editing = False

    def advice(self, item: Unreadable) -> str:
        return item.fix
