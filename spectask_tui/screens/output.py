"""The end of what slow work has printed, for a dialog that shows it as it comes."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from spectask_core.supervision.checks import Progress
from spectask_tui.screens.dialog import Dialog
from spectask_tui.text import clean
from spectask_tui.views.blocks import Block, text

SHOWN_OUTPUT = 8_000  # characters
SHOWN_LINES = 200
REDRAW_EVERY = 0.1

T = TypeVar("T")


def output_lines(printed: str) -> list[Block]:
    shown = clean(printed).rstrip().splitlines()[-SHOWN_LINES:]
    return [text(line, "muted", "│ ", "faint") for line in shown]


class Output:
    def __init__(self) -> None:
        self.text = ""
        self.progress = Progress(self.take)

    def take(self, more: str) -> None:
        self.text = (self.text + more)[-SHOWN_OUTPUT:]

    def lines(self) -> list[Block]:
        return output_lines(self.text)

    async def follow(self, dialog: Dialog[Any], work: Callable[[], T]) -> T:
        """Runs the work in a thread, and keeps the dialog's last line in view."""
        timer = dialog.set_interval(REDRAW_EVERY, dialog.show_end)
        try:
            return await asyncio.to_thread(work)
        finally:
            timer.stop()
