"""The main screen: deciding, handing off, and saying which keys work now."""

import os
import shlex
import signal
import subprocess
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial

from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.workspace.items import Item, Unreadable
from spectask_tui import keys
from spectask_tui.graph.mermaid import mermaid
from spectask_tui.screens.acting import Actions
from spectask_tui.screens.confirm import Result, results_page
from spectask_tui.screens.dialog import Reader
from spectask_tui.screens.navigation import Navigation
from spectask_tui.screens.palette import Command, Palette
from spectask_tui.text import Line, one_line, spread, width_of
from spectask_tui.views import help_page
from spectask_tui.views.tabs import tabs_of, workflow_of

PANE_NAMES = ("Needs you", "Tasks", "Details", "Events")


class Main(Navigation):
    BINDINGS = [*keys.bindings()]

    def __init__(
        self, actions: Actions, name: str, read_only: bool, clock: Callable[[], float]
    ) -> None:
        super().__init__(name, read_only, clock)
        self.actions = actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.focused is not self.filter_field or action == "back"

    def targets(self) -> list[Item]:
        marked = [item for key in sorted(self.marked) if (item := self.board.snapshot.find(key))]
        return marked or ([self.item] if self.item else [])

    def may_write(self) -> bool:
        if self.read_only:
            self.tell("The console is read-only.", "warning")
        return not self.read_only

    async def action_act(self, name: str) -> None:
        action, items = ACTIONS[name], self.targets()
        self.is_settled = True
        if not self.may_write():
            return
        refusals = [action.refusal(item) for item in items]
        if not items:
            self.tell("Select a task or a workflow first.", "warning")
        elif len(items) > 1 and not action.in_bulk:
            self.tell(f"{action.label} takes one item at a time. Esc clears the marks.", "warning")
        elif all(refusals):
            whom = items[0].target if len(items) == 1 else f"any marked item. {items[0].target}"
            self.tell(f"Cannot {action.name} {whom}: {refusals[0]}", "warning")
        else:
            await self.app.push_screen(
                self.actions.dialog_for(action, items, self.board.name_of), self.acted
            )

    def acted(self, results: list[Result] | None) -> None:
        if not results:
            return
        self.marked.difference_update(each.item.key for each in results if not each.refused)
        if (
            self.last_list is self.needs is self.pane
            and not self.needs.has_cursor
            and self.needs.rows
        ):
            self.needs.go_to(self.needs.place)  # decided, so on to the next
        self.show(self.board)
        self.tasks.redraw()
        if len(results) > 1:
            self.app.push_screen(
                Reader("Results", lambda width: results_page(results, self.board.name_of))
            )
        else:
            self.tell(
                results[0].in_words(self.board.name_of),
                "error" if results[0].refused else "information",
            )

    async def action_console(self, name: str) -> None:
        """By way of this screen, so that it is off while a filter is typed."""
        await self.app.run_action(name)

    def action_mark(self) -> None:
        if self.may_write() and self.item:
            self.marked ^= {self.item.key}
            for part in (self.needs, self.tasks, self.footer):
                part.redraw()

    def action_edit(self) -> None:
        path = self.details.documents()[1]
        if not self.may_write():
            return
        if not path:
            self.tell("There is no document to open.", "warning")
            return
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
        failure = ""
        with nullcontext() if self.app.is_headless else self.app.suspend():
            on_interrupt = signal.signal(
                signal.SIGINT, lambda *_: None
            )  # Ctrl+C is meant for the editor
            try:
                failure = "it ended with an error" * bool(
                    subprocess.call([*shlex.split(editor), path])
                )
            except (OSError, ValueError) as error:
                failure = getattr(error, "strerror", str(error))
            finally:
                signal.signal(signal.SIGINT, on_interrupt)
        self.actions.catch_up(path)
        if failure:
            self.tell(
                f"The editor {editor} failed: {failure}. $VISUAL or $EDITOR chooses one.", "error"
            )

    def action_copy(self) -> None:
        prompt = next(
            (need.prompt for need in self.board.inbox_of(self.selected) if need.prompt), ""
        )
        if self.item:
            self.app.copy_to_clipboard(one_line(prompt or self.item.target))
            self.tell(
                "Copied the prompt. Paste it to the agent."
                if prompt
                else f"Copied {self.item.target}"
            )

    def action_mermaid(self) -> None:
        if (workflow := workflow_of(self.item)) and workflow.workflow.tasks:
            self.app.copy_to_clipboard(mermaid(workflow.graph))
            self.tell(
                f"Copied. `spectask graph {workflow.target} --format mermaid` prints the same."
            )
        else:
            self.tell("Only a workflow with execute tasks has a graph.", "warning")

    async def action_help(self) -> None:
        page = partial(
            help_page.help_for, PANE_NAMES[self.panes.index(self.pane)], self.item, self.read_only
        )
        await self.app.push_screen(Reader("Keys", page, large=True))

    def usable_actions(self) -> list[str]:
        items = [] if self.read_only else self.targets()
        fitting = (each for each in ACTIONS.values() if each.in_bulk or len(items) == 1)
        return [action.key for action in fitting if not all(map(action.refusal, items))]

    def footer_line(self, width: int) -> Line:
        def hints(names: list[str]) -> Line:
            return [
                span
                for name in names
                for span in ((f" {name}", "accent bold"), (f" {keys.KEYS[name].label} ", ""))
            ]

        if self.focused is self.filter_field:
            return [
                (" Enter", "accent bold"),
                (" keep  ", ""),
                ("Esc", "accent bold"),
                (" clear", ""),
            ]
        if self.pane is self.events:
            looking = ["f", "w", "/", "z"]
        else:
            looking = ["n"] * (len(self.needs.rows) > self.needs.has_cursor) + ["g"] * (
                "Graph" in tabs_of(self.item)
            )
            editable = isinstance(self.item, Unreadable) or self.details.tab == "Documents"
            looking += ["e"] * (editable and not self.read_only) + ["[ ]"] * (
                len(tabs_of(self.item)) > 1
            )
            looking += ["z"] * (self.pane is self.details) + ["/"] * bool(self.selected)
        marks = [(f" {len(self.marked)} marked:", "warn bold")] * bool(self.marked)
        names, always = self.usable_actions() + looking, hints(["?", "q"])
        while names and width_of(marks + hints(names) + always) > width:
            names.pop()
        return spread(marks + hints(names), always, width)

    def footer_clicked(self, words: str) -> None:
        for key in keys.KEYS.values():
            if words.strip() and words.strip() in (key.shown, key.label):
                self.app.call_later(self.run_action, [*key.actions.values()][-1])

    async def action_palette(self) -> None:
        async def run(action: str | None) -> None:
            if action:
                await self.run_action(action)

        offered = (
            key for key in keys.KEYS.values() if key.label and not (key.writes and self.read_only)
        )
        commands = [
            Command(key.label.capitalize(), key.help, key.shown, [*key.actions.values()][-1])
            for key in offered
        ]
        commands += [
            Command("Theme", name, "", f"app.use_theme({name!r})")
            for name in self.app.available_themes
        ]
        await self.app.push_screen(Palette(commands), run)
