"""The dialog that chooses who gets a piece of work, and shows what will be run."""

from collections.abc import Callable
from typing import NamedTuple

from textual.binding import Binding
from textual.widget import Widget

from spectask_core.errors import as_refusal
from spectask_core.supervision.checks import Progress
from spectask_tui.screens.choose import Choices
from spectask_tui.screens.dialog import Dialog
from spectask_tui.screens.output import Output
from spectask_tui.text import Line
from spectask_tui.views.blocks import Block, text


class Way(NamedTuple):
    """One way to hand the work out."""

    row: Line
    page: list[Block]
    verb: str
    carry_out: Callable[[Progress], str] | None  # None if the page says why it cannot be


class HandOut(Dialog[str]):
    """The result is what was done, in words."""

    BINDINGS = [
        Binding("enter", "confirm", priority=True),
        Binding("down,j", "pick(1)", priority=True),
        Binding("up,k", "pick(-1)", priority=True),
    ]

    def __init__(self, heading: str, ways: list[Way]) -> None:
        self.ways = ways
        self.choices = Choices("choices")
        self.failure = ""
        self.is_busy = False
        self.output = Output()
        super().__init__(heading, self.page)
        self.add_class("-hand-out")

    @property
    def way(self) -> Way:
        return self.ways[self.choices.place]

    def page(self, width: int) -> list[Block]:
        if self.failure:
            return [*self.output.lines(), text(self.failure, "bad")]
        return self.output.lines() if self.is_busy else self.way.page

    def fields(self) -> list[Widget]:
        return [self.choices, self.body]

    def keys(self) -> dict[str, str]:
        if self.is_busy:
            return {"Esc": "stop"}
        choosing = {"↑↓": "choose"} if len(self.ways) > 1 else {}
        confirming = (
            {"Enter": "try again" if self.failure else self.way.verb} if self.way.carry_out else {}
        )
        return {**choosing, **confirming, "Esc": "back"}

    def on_mount(self) -> None:
        self.choices.fill([(way.row, []) for way in self.ways])
        self.set_focus(self.choices)

    def action_pick(self, rows: int) -> None:
        if not self.is_busy:
            self.choices.move(rows)
            self.show_way()

    def on_rows_clicked(self) -> None:
        self.show_way()

    def show_way(self, failure: str = "") -> None:
        self.failure = failure
        self.body.rebuild()
        self.warn("")
        if failure:
            self.show_end()

    def action_back(self) -> None:
        self.output.progress.stop.set()
        if not self.is_busy:
            self.close(None)

    def on_unmount(self) -> None:
        self.output.progress.stop.set()

    def action_confirm(self) -> None:
        if self.way.carry_out and not self.is_busy:
            self.is_busy = True
            self.output = Output()
            self.show_way()
            self.run_worker(self.finish(self.way.carry_out))

    async def finish(self, carry_out: Callable[[Progress], str]) -> None:
        try:
            self.close(await self.output.follow(self, lambda: carry_out(self.output.progress)))
        except Exception as error:
            self.is_busy = False
            self.show_way(as_refusal(error).message)
