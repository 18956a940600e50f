"""The dialog that confirms an action: it shows a preview and takes a comment."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from textual import work
from textual.binding import Binding
from textual.events import Key, Paste
from textual.message import Message
from textual.widget import Widget

from spectask_core.items.base import Item
from spectask_core.supervision.actions.base import Action, Request
from spectask_tui.keyboard import TakesText
from spectask_tui.keys import SOURCE
from spectask_tui.screens.dialog import Dialog
from spectask_tui.status_styles import DECISION_STYLES
from spectask_tui.views.blocks import Block, text
from spectask_tui.views.preview import Target, code_facts_for
from spectask_tui.widgets.page import Build

_SLOW_AFTER = 0.4
TIME_TO_SEE = 0.5


class Result(NamedTuple):
    item: Item
    message: str
    refused: str = ""  # the refusal's code
    is_to_land: bool = False  # the person has asked for that with their approval

    def in_words(self, name_of: Callable[[Item], str]) -> str:
        rest = self.message.removeprefix(f"{self.item.target} ")
        separator = ": " if rest == self.message else " "  # unless the message names the item
        return name_of(self.item) + separator + rest


class Job(NamedTuple):
    """One use of an action: its targets, and the callbacks that its dialog needs."""

    action: Action
    targets: list[Target]
    heading: str
    draft: str  # a comment that was typed earlier, and not sent
    keep_draft: Callable[[str], str]  # it returns a warning, if there is one
    carry_out: Callable[[Request], Awaitable[list[Result]]]


def results_page(results: list[Result], name_of: Callable[[Item], str]) -> list[Block]:
    return [
        text(each.in_words(name_of), "", *(("✗ ", "bad") if each.refused else ("✓ ", "good")))
        for each in results
    ]


class Confirm(Dialog[list[Result]], TakesText):
    AUTO_FOCUS = "#comment"
    BINDINGS = [Binding("enter", "confirm", priority=True), *SOURCE.bindings()]

    def __init__(self, job: Job, build: Build, *, large: bool = False) -> None:
        from spectask_tui.widgets.comment_editor import CommentEditor  # slow to import

        super().__init__(job.heading, build, large=large)
        self.job = job
        self.is_busy = False
        self.quiet_since = math.inf  # on the clock of events
        self.is_armed = not job.action.grants
        self.text_at_enter = ""
        asks = "Comment for the agent" + (
            " (required)" if job.action.needs_comment else " (optional)"
        )
        self.comment = CommentEditor(job.draft, asks, "comment")
        self.has_documents = any(target.has_documents for target in job.targets)
        self.take_colour()

    def take_colour(self) -> None:
        """Colours the dialog by its action, so that a yes and a no differ at a glance."""
        look = DECISION_STYLES.get(self.job.action.name)
        for style in ("good", "bad"):
            self.set_class(look is not None and look.style == style, f"-{style}")

    def on_mount(self) -> None:
        self.set_focus(self.first_field())  # now, for keys that are typed ahead
        self.read_code()
        self.call_after_refresh(self.note_appearance)

    def note_appearance(self) -> None:
        self.quiet_since = Message().time

    def ignores(self, event: Key | Paste) -> bool:
        """Returns whether to drop input that was sent before the person could see a grant.

        Each such key starts the wait again, so a key that is held down never gets through.
        """
        if self.is_armed:
            return False
        if event.time < self.quiet_since + TIME_TO_SEE:
            self.quiet_since = max(self.quiet_since, event.time)
            return not (isinstance(event, Key) and event.key in ("escape", "ctrl+c"))
        self.is_armed = True
        return False

    def first_field(self) -> Widget:
        return self.query_one(self.AUTO_FOCUS or "#comment")

    def read_code(self) -> None:
        """Starts reading the code in the background, so that keys do not wait for git.

        A decision is bound to the code once that has been shown.
        """
        self.add_code_facts()

    @work
    async def add_code_facts(self) -> None:
        targets = self.job.targets
        for index, target in enumerate(targets):
            facts = await asyncio.to_thread(code_facts_for, self.job.action, target)
            if facts and not self.is_busy:
                targets[index] = target._replace(code=facts)
                self.show_code_facts()

    def show_code_facts(self) -> None:
        if self.body.version is not None:
            self.body.version = object()
        self.body.rebuild()

    def fields(self) -> list[Widget]:
        return [self.body, self.comment]

    def keys(self) -> dict[str, str]:
        action = self.job.action
        keys = {"Enter": action.confirm_label or action.name, "Esc": "back"}
        if self.has_documents:
            keys[SOURCE.shown] = "rendered" if self.body.shows_source else SOURCE.label
        return keys

    def request(self) -> Request | str:
        """Returns the request to carry out, or a message that says what is still missing."""
        comment = self.comment.comment
        if self.job.action.needs_comment and not comment:
            return "Write a comment first: it is what the agent will read."
        return Request(comment)

    def take_text(self, text: str) -> None:
        """Puts pasted text into the comment, wherever the focus is."""
        self.set_focus(self.comment)
        self.comment.take_text(text)

    def on_text_area_changed(self) -> None:
        if self.comment.text != self.text_at_enter:  # else this edit came before Enter's warning
            self.warn("")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.has_documents or action != "toggle_source"

    def action_toggle_source(self) -> None:
        self.body.toggle_source()
        self.warn("")

    def action_back(self) -> None:
        if not self.is_busy:
            self.back_out(self.job.keep_draft(self.comment.text))

    def action_confirm(self) -> None:
        self.text_at_enter = self.comment.text
        request = self.request()
        if isinstance(request, str):
            self.warn(request)
        elif not self.is_busy:
            self.is_busy = True
            self.comment.read_only = True  # what is typed after Enter is not sent
            self.run_worker(self.finish(request))

    async def finish(self, request: Request) -> None:
        self.close(await self.carried_out(request))

    async def carried_out(self, request: Request) -> list[Result]:
        """Carries out the request, and shows a warning if that takes long."""
        slow = asyncio.get_running_loop().call_later(
            _SLOW_AFTER, self.warn, "Waiting for another writer's lock…"
        )
        try:
            return await self.job.carry_out(request)
        finally:
            slow.cancel()
