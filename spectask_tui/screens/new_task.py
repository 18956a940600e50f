"""The dialog in which a person writes a new task."""

import os
from collections.abc import Awaitable, Callable
from enum import Enum, auto

from textual.binding import Binding
from textual.widget import Widget

from spectask_core.errors import as_refusal
from spectask_core.wording import abridged
from spectask_tui.keyboard import TakesText
from spectask_tui.screens.dialog import Dialog
from spectask_tui.views.blocks import Block, fact, text
from spectask_tui.widgets.comment_editor import CommentEditor


def _title_and_brief(typed: str) -> tuple[str, str]:
    title, _, brief = typed.strip().partition("\n")
    return title, brief.strip("\n")


class Placing(Enum):
    UNQUEUED = auto()
    QUEUED = auto()
    AFTER_LAST = auto()  # after the last task that this dialog has queued


class NewTask(Dialog[str], TakesText):
    """Takes a new task in one field, whose first line is the title, as in a commit message.

    Its result is the task's folder.
    """

    BINDINGS = [
        Binding("enter", "confirm", priority=True),
        Binding("tab", "queue(False)", priority=True),
        Binding("shift+tab", "queue(True)", priority=True),
    ]

    def __init__(
        self,
        heading: str,
        draft: str,
        name_for: Callable[[str], str],
        create: Callable[[str, str, Placing], Awaitable[str]],
        host: str,
    ) -> None:
        """Builds the dialog. `host` is the host to queue for, or empty if there is none."""
        self.host = host
        self.queued: list[str] = []  # the names
        self.name_for = name_for
        self.create = create
        self.failure = ""
        self.field = CommentEditor(draft, "What is to be done?", "comment")
        super().__init__(heading, self.page)

    def page(self, width: int) -> list[Block]:
        if self.failure:
            return [text(self.failure, "bad")]
        title, _ = _title_and_brief(self.field.text)
        name = self.name_for(title) if title else "–"
        return [
            text("The first line is the title. Any further lines are the brief."),
            *fact("Name", name, "bold"),
            *fact("Queued", abridged(reversed(self.queued), most=4)),
        ]

    def fields(self) -> list[Widget]:
        return [self.body, self.field]

    def keys(self) -> dict[str, str]:
        queueing = {"Tab": f"queue for {self.host}"} if self.host else {}
        chaining = {"Shift+Tab": "after the last"} if self.queued else {}
        return {"Enter": "create", **queueing, **chaining, "Esc": "back"}

    def on_mount(self) -> None:
        self.set_focus(self.field)  # now, for keys that are typed ahead

    def take_text(self, text: str) -> None:
        self.field.take_text(text)

    def on_text_area_changed(self) -> None:
        self.failure = ""
        self.body.rebuild()
        self.warn("")

    def action_back(self) -> None:
        if not self.field.read_only:
            self.close(None)

    async def action_confirm(self) -> None:
        """Creates the task and closes the dialog.

        It awaits the creation, so that a key typed after Enter acts on the new task.
        """
        if folder := await self.created(Placing.UNQUEUED):
            self.close(folder)

    async def action_queue(self, is_after_last: bool) -> None:
        """Creates and queues the task, and keeps the dialog open for the next one."""
        if not self.host:
            self.warn("The queue needs git, and a host that is connected.")
        elif folder := await self.created(Placing.AFTER_LAST if is_after_last else Placing.QUEUED):
            self.queued.append(os.path.basename(folder))
            self.field.read_only = False
            self.field.clear()

    async def created(self, placing: Placing) -> str:
        """Creates the task and returns its folder, or shows why not and returns an empty string."""
        title, brief = _title_and_brief(self.field.text)
        if not title:
            self.warn("Write a title first.")
        elif not self.field.read_only:
            self.field.read_only = True
            try:
                return await self.create(title, brief, placing)
            except Exception as error:
                self.field.read_only = False
                self.failure = as_refusal(error).message
                self.body.rebuild()
        return ""
