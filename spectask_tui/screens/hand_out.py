"""The dialog that chooses who gets a piece of work, and shows what will be run."""

from collections.abc import Callable
from typing import NamedTuple

from textual.binding import Binding
from textual.widget import Widget

from spectask_core.supervision.checks import Progress
from spectask_tui.screens.choose import Choices
from spectask_tui.screens.dialog import Dialog
from spectask_tui.text import Line
from spectask_tui.views.blocks import Block


class Way(NamedTuple):
    """One way to hand the work out."""

    row: Line
    page: list[Block]
    verb: str
    carry_out: Callable[[Progress], str] | None  # None if the page says why it cannot be
    choices: "tuple[Way, ...]" = ()  # the options of the next step


class HandOut(Dialog[Way]):
    BINDINGS = [
        Binding("enter", "confirm", priority=True),
        Binding("down,j", "pick(1)", priority=True),
        Binding("up,k", "pick(-1)", priority=True),
    ]

    def __init__(self, heading: str, ways: list[Way]) -> None:
        self.ways = ways
        self.choices = Choices("choices")
        super().__init__(heading, lambda width: self.way.page)
        self.add_class("-hand-out")

    @property
    def way(self) -> Way:
        return self.ways[self.choices.place]

    def fields(self) -> list[Widget]:
        return [self.choices, self.body]

    def keys(self) -> dict[str, str]:
        choosing = {"↑↓": "choose"} if len(self.ways) > 1 else {}
        confirming = {"Enter": self.way.verb} if self.way.carry_out or self.way.choices else {}
        return {**choosing, **confirming, "Esc": "back"}

    def on_mount(self) -> None:
        self.choices.fill([(way.row, []) for way in self.ways])
        self.set_focus(self.choices)

    def action_pick(self, rows: int) -> None:
        self.choices.move(rows)
        self.on_rows_clicked()

    def on_rows_clicked(self) -> None:
        self.body.rebuild()
        self.warn("")

    def action_confirm(self) -> None:
        if self.way.carry_out or self.way.choices:
            self.close(self.way)
