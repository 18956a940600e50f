"""The command palette.

Textual's own ends the app on ordinary keys: PgDn or PgUp before its list is filled raises KeyError,
and Enter twice in one burst raises ScreenStackError.
"""

from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple

from textual.binding import Binding
from textual.widget import Widget
from textual.widgets import Input

from spectask_tui.keys import KEYS
from spectask_tui.screens.choose import Choices
from spectask_tui.screens.dialog import Dialog
from spectask_tui.widgets.field import Field


class Command(NamedTuple):
    name: str
    help: str
    key: str
    action: str


def all_commands(themes: Iterable[str], read_only: bool) -> list[Command]:
    commands = [
        Command(key.label.capitalize(), key.help, key.shown, key.main_action)
        for key in KEYS.values()
        if key.label and not (key.writes and read_only)
    ]
    return commands + [Command("Theme", name, "", f"app.use_theme({name!r})") for name in themes]


def _matching(commands: list[Command], typed: str) -> list[Command]:
    """Returns the commands that contain every typed word, with matches in the name first."""
    words = typed.casefold().split()
    found = (
        each
        for each in commands
        if all(word in f"{each.name} {each.help}".casefold() for word in words)
    )
    return sorted(found, key=lambda each: not all(word in each.name.casefold() for word in words))


class Palette(Dialog[None]):
    """Lets the person search for a command and run it.

    It runs the command itself, because keys typed after Enter would be handled before a result.
    """

    BINDINGS = [Binding("enter", "choose", priority=True)]

    def __init__(self, commands: list[Command], run: Callable[[str], Awaitable[None]]) -> None:
        super().__init__("Commands", lambda width: [])
        self.add_class("-palette")
        self.commands = self.shown = commands
        self.run = run
        self.searched: str | None = None
        self.search_field = Field("Type to search", "search")
        self.choices = Choices("choices")
        self.choices.can_focus = False
        self.choices.when_empty = "No match"

    def fields(self) -> list[Widget]:
        return [self.search_field, self.choices]

    def keys(self) -> dict[str, str]:
        return {"↑↓": "choose", "Enter": "run", "Esc": "back"}

    def on_mount(self) -> None:
        self.set_focus(self.search_field)
        self.search()

    def search(self) -> None:
        if self.searched == self.search_field.value:
            return
        self.searched = self.search_field.value
        self.shown = _matching(self.commands, self.searched)
        self.choices.fill(
            [
                (
                    [(f"{each.name:<10}", "bold"), (f" {each.help}", "muted")],
                    [(f" {each.key}", "accent bold")],
                )
                for each in self.shown
            ]
        )
        self.choices.go_to(0)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self.search()

    def on_rows_double_clicked(self) -> None:
        self.app.call_later(self.action_choose)  # so that it runs in order with queued keys

    async def action_choose(self) -> None:
        self.search()
        if self.choices.has_cursor and not self.is_closing:
            self.close(None)
            await self.run(self.shown[self.choices.place].action)

    def action_move(self, rows: int) -> None:
        self.choices.move(rows)

    def action_page(self, pages: int) -> None:
        self.choices.move(pages * self.choices.visible_size.height)
