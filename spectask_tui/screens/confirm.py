"""The dialog of an action: what it is about, a comment, and Enter."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input

from spectask_core.supervision.actions.base import Action, Request
from spectask_core.workspace.items.base import Item
from spectask_tui.screens.dialog import Dialog
from spectask_tui.views.blocks import Block, text
from spectask_tui.views.preview import Target
from spectask_tui.widgets.field import Field
from spectask_tui.widgets.page import Build

SLOW_AFTER = 0.4


class Result(NamedTuple):
    item: Item
    message: str
    refused: str = ""  # the code

    def in_words(self, name_of: Callable[[Item], str]) -> str:
        rest = self.message.removeprefix(f"{self.item.target} ")
        separator = ": " if rest == self.message else " "  # unless the message names the item
        words = name_of(self.item) + separator + rest
        return f"{words} ({self.refused})" if self.refused else words


class Job(NamedTuple):
    """One use of an action."""

    action: Action
    targets: list[Target]
    heading: str
    comment: str  # typed earlier, for an attempt that was refused
    carry_out: Callable[[Request], Awaitable[list[Result]]]


def results_page(results: list[Result], name_of: Callable[[Item], str]) -> list[Block]:
    return [
        text(each.in_words(name_of), "", *(("✗ ", "bad") if each.refused else ("✓ ", "good")))
        for each in results
    ]


class Confirm(Dialog[list[Result]]):
    AUTO_FOCUS = "#comment"
    BINDINGS = [Binding("enter", "confirm")]

    def __init__(self, job: Job, build: Build, *, large: bool = False) -> None:
        super().__init__(job.heading, build, large=large)
        self.job = job
        self.is_busy = False
        asks = "Comment for the agent" + (
            " (required)" if job.action.needs_comment else " (optional)"
        )
        self.comment = Field(job.comment, asks, "comment")

    def on_mount(self) -> None:
        self.set_focus(
            self.query_one(self.AUTO_FOCUS or "#comment")
        )  # now, for keys that are typed ahead

    def fields(self) -> list[Widget]:
        return [self.body, self.comment]

    def keys(self) -> dict[str, str]:
        action = self.job.action
        return {"Enter": action.confirm_label or action.name, "Esc": "back"}

    def request(self) -> Request | str:
        """Or what is still missing."""
        comment = self.comment.value.strip()
        if self.job.action.needs_comment and not comment:
            return "Write a comment first: it is what the agent will read."
        return Request(comment)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self.warn("")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if not self.is_busy:
            with self.prevent(Input.Changed):
                self.comment.value = event.value  # without what was typed behind Enter
        self.action_confirm()

    def action_back(self) -> None:
        if not self.is_busy:
            self.close(None)

    def action_confirm(self) -> None:
        request = self.request()
        if isinstance(request, str):
            self.warn(request)
        elif not self.is_busy:
            self.is_busy = True
            self.run_worker(self.finish(request))

    async def finish(self, request: Request) -> None:
        self.close(await self.carried_out(request))

    async def carried_out(self, request: Request) -> list[Result]:
        slow = asyncio.get_running_loop().call_later(
            SLOW_AFTER, self.warn, "Waiting for another writer's lock…"
        )
        try:
            return await self.job.carry_out(request)
        finally:
            slow.cancel()
