"""The dialog in which a person writes a new task."""

from collections.abc import Awaitable, Callable

from textual.binding import Binding
from textual.widget import Widget

from spectask_core.errors import as_refusal
from spectask_tui.keyboard import TakesText
from spectask_tui.screens.dialog import Dialog
from spectask_tui.views.blocks import Block, Para, text
from spectask_tui.widgets.comment_editor import CommentEditor


def title_and_brief(typed: str) -> tuple[str, str]:
    title, _, brief = typed.strip().partition("\n")
    return title, brief.strip("\n")


class NewTask(Dialog[str], TakesText):
    """One field, as for a commit: its first line is the title. The result is the task's folder."""

    BINDINGS = [Binding("enter", "confirm", priority=True)]

    def __init__(
        self,
        heading: str,
        draft: str,
        name_for: Callable[[str], str],
        create: Callable[[str, str], Awaitable[str]],
    ) -> None:
        self.name_for = name_for
        self.create = create
        self.failure = ""
        self.field = CommentEditor(draft, "What is to be done?", "comment")
        super().__init__(heading, self.page)

    def page(self, width: int) -> list[Block]:
        if self.failure:
            return [text(self.failure, "bad")]
        title, _ = title_and_brief(self.field.text)
        name = self.name_for(title) if title else "–"
        return [
            text("The first line is the title. Any further lines are the brief."),
            Para([(name, "bold")], [("Name  ", "muted")]),
        ]

    def fields(self) -> list[Widget]:
        return [self.body, self.field]

    def keys(self) -> dict[str, str]:
        return {"Enter": "create", "Esc": "back"}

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
        """It is awaited here, so that a key typed behind Enter acts on the new task."""
        title, brief = title_and_brief(self.field.text)
        if not title:
            self.warn("Write a title first.")
            return
        if self.field.read_only:
            return
        self.field.read_only = True
        try:
            self.close(await self.create(title, brief))
        except Exception as error:
            self.field.read_only = False
            self.failure = as_refusal(error).message
            self.body.rebuild()
