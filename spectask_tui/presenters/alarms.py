"""How a changed config and an unguarded host are shown."""

from spectask_core.items.alarms import Alarm
from spectask_core.supervision.actions.base import Preview
from spectask_tui.presenters.base import OVERVIEW, Outdated, Presenter
from spectask_tui.status_styles import badge
from spectask_tui.text import Line
from spectask_tui.views import blocks
from spectask_tui.views.blocks import GAP, Block, text
from spectask_tui.views.board import Board


class AlarmPresenter(Presenter[Alarm]):
    has_long_evidence = False

    def __init__(self, kind: type[Alarm], keys: str) -> None:
        self.kind = kind
        self.keys = keys

    def tabs(self, item: Alarm) -> list[str]:
        return [OVERVIEW]

    def subtitle(self, item: Alarm) -> str:
        return ""

    def status_line(self, item: Alarm, width: int, now: float) -> Line:
        return badge(item.status)

    def page(
        self, item: Alarm, tab: str, board: Board, now: float, outdated: Outdated
    ) -> list[Block]:
        return [
            text(item.title, "warn bold"),
            text(item.consequence),
            text(self.keys.format(fix=item.fix), "muted"),
            GAP,
            *blocks.diff(item.difference()),
        ]

    def evidence(
        self, item: Alarm, preview: Preview, width: int, now: float, outdated: Outdated
    ) -> list[Block]:
        return blocks.diff(item.difference())
