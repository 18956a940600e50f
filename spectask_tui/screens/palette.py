"""The command palette. Textual's own ends the app on keys that come before its list is filled, or as it closes."""

from typing import NamedTuple

from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input

from spectask_tui.screens.choose import Choices
from spectask_tui.screens.dialog import Dialog
from spectask_tui.widgets.field import Field


class Command(NamedTuple):
    name: str
    help: str
    key: str
    action: str


def matching(commands: list[Command], typed: str) -> list[Command]:
    """Every word must occur. A match in the name comes before one in the help."""
    words = typed.casefold().split()
    found = (
        each
        for each in commands
        if all(word in f"{each.name} {each.help}".casefold() for word in words)
    )
    return sorted(found, key=lambda each: not all(word in each.name.casefold() for word in words))


class Palette(Dialog[str]):
    """Its result is the action to run."""

    BINDINGS = [Binding("enter", "choose")]

    def __init__(self, commands: list[Command]) -> None:
        super().__init__("Commands", lambda width: [])
        self.add_class("-palette")
        self.commands = self.shown = commands
        self.typed = Field("", "Type to search", "search")
        self.choices = Choices("choices")
        self.choices.can_focus = False
        self.choices.when_empty = "No match"
        self.choices.opened = self.action_choose

    def fields(self) -> list[Widget]:
        return [self.typed, self.choices]

    def keys(self) -> dict[str, str]:
        return {"↑↓": "choose", "Enter": "run", "Esc": "back"}

    def on_mount(self) -> None:
        self.set_focus(self.typed)
        self.search("")

    def search(self, typed: str) -> None:
        self.shown = matching(self.commands, typed)
        self.choices.fill(
            [
                (
                    [(f"{c.name:<10}", "bold"), (f" {c.help}", "muted")],
                    [(f" {c.key}", "accent bold")],
                )
                for c in self.shown
            ]
        )
        self.choices.go_to(0)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self.search(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if matching(self.commands, event.value) != self.shown:
            self.search(event.value)
        self.action_choose()

    def action_choose(self) -> None:
        if self.choices.has_cursor:
            self.close(self.shown[self.choices.place].action)

    def action_move(self, rows: int) -> None:
        self.choices.move(rows)

    def action_page(self, pages: int) -> None:
        self.choices.move(pages * self.choices.room.height)
