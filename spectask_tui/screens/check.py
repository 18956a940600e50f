"""The dialog that shows the checks before they run, and lets the person add one."""

from textual.binding import Binding
from textual.widget import Widget

from spectask_core.items.base import Item
from spectask_core.supervision.checks import TIME_LIMIT
from spectask_core.wording import printable_command
from spectask_tui.keyboard import TakesText
from spectask_tui.screens.dialog import Dialog
from spectask_tui.text import short_path
from spectask_tui.views.blocks import GAP, Block, Para, text
from spectask_tui.widgets.comment_editor import CommentEditor


class Check(Dialog[str], TakesText):
    """Confirms running the checks. Its result is the added command, or an empty string."""

    AUTO_FOCUS = "#comment"
    BINDINGS = [Binding("enter", "confirm", priority=True)]

    def __init__(self, heading: str, item: Item, commands: list[str]) -> None:
        super().__init__(heading, lambda width: self.page())
        self.item = item
        self.commands = commands
        asks = "One more, to keep (optional)" if commands else "A command, such as pytest -q"
        self.field = CommentEditor("", asks, "comment")

    def fields(self) -> list[Widget]:
        return [self.body, self.field]

    def page(self) -> list[Block]:
        if not self.commands:
            words = (
                "This project has no checks yet. Type one: it is run here, and kept in the config."
            )
            return [text(words)]
        where = (
            f"run in {short_path(self.item.command_folder())}, as you, "
            f"for up to {TIME_LIMIT / 60:.0f} minutes each."
        )
        recorded = set(self.item.commands)
        if recorded.issuperset(self.commands):
            page: list[Block] = [text(f"An agent wrote these commands. They {where}", "warn"), GAP]
            recorded = set()
        else:
            page = [text(f"These {where}"), GAP]
        for command in self.commands:
            whose = "  an agent wrote this" if command in recorded else ""
            page.append(
                Para([(printable_command(command), "bold"), (whose, "warn")], [("$ ", "accent")])
            )
        return page

    def keys(self) -> dict[str, str]:
        return {"Enter": "run them" if self.commands else "run and keep it", "Esc": "back"}

    def take_text(self, text: str) -> None:
        self.field.take_text(text)
        self.warn("")

    def action_confirm(self) -> None:
        if self.commands or self.field.comment:
            self.close(self.field.comment)
        else:
            self.warn("Type a command first.")
