"""Running the checks: they are shown first, then run with their output streaming."""

import asyncio
from functools import partial

from spectask_core.errors import Refusal
from spectask_core.project.settings import keep_check
from spectask_core.storage.events import STOPPED
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.checks import (
    NOT_FOUND,
    TIME_LIMIT,
    CheckResult,
    commands_for,
    outcome_in_words,
)
from spectask_core.supervision.same_code import require_code_in_place
from spectask_core.wording import spelled_out
from spectask_tui.screens.confirm import Confirm, Job, Result
from spectask_tui.screens.output import Output, output_lines
from spectask_tui.text import short_path
from spectask_tui.views.blocks import GAP, Block, Para, text


class Check(Confirm):
    """Where there is nothing to run, the field takes a command, which becomes the project's."""

    def __init__(self, job: Job) -> None:
        super().__init__(job, lambda width: self.page())
        self.add_class("-large")
        self.item = job.targets[0].item
        self.commands = commands_for(self.item)
        self.asks_for_command = not self.commands
        if self.asks_for_command:
            self.comment.load_text("")
            self.comment.placeholder = "A command, such as pytest -q"
        self.done: list[CheckResult] = []
        self.output = Output()
        self.results: list[Result] | None = None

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
        for number, command in enumerate(self.commands):
            whose = "  an agent wrote this" if command in recorded else ""
            page.append(Para([(spelled_out(command), "bold"), (whose, "warn")], [("$ ", "accent")]))
            if number < len(self.done):
                result = self.done[number]
                glyph, style = ("✓", "good") if result.passed else ("✗", "bad")
                verdict = text(f"{glyph} {outcome_in_words(result.outcome)}", f"{style} bold")
                page += [*output_lines(result.output), verdict, GAP]
            elif self.is_busy and number == len(self.done):
                page += self.output.lines()
        return page

    def keys(self) -> dict[str, str]:
        if self.results is not None:
            return {"Enter": "close"}
        does = "run and keep it" if self.asks_for_command else "run them"
        return {"Esc": "stop"} if self.is_busy else {"Enter": does, "Esc": "back"}

    def request(self) -> Request | str:
        if self.asks_for_command and not self.comment.comment:
            return "Type a command first."
        return super().request()

    def action_back(self) -> None:
        self.output.progress.stop.set()
        if self.results is not None or (self.asks_for_command and not self.is_busy):
            self.close(self.results)
        else:
            super().action_back()

    def action_confirm(self) -> None:
        if self.results is None:
            super().action_confirm()
        else:
            self.close(self.results)

    def on_unmount(self) -> None:
        self.output.progress.stop.set()

    async def finish(self, request: Request) -> None:
        try:
            await asyncio.to_thread(require_code_in_place, self.item)
            if self.asks_for_command:
                self.commands, request = [request.comment], Request()
            await self.run_commands()
            if self.asks_for_command and self.done[0].outcome not in (STOPPED, *NOT_FOUND):
                await asyncio.to_thread(keep_check, self.item.root, self.commands[0])
        except Refusal as refusal:
            self.close([Result(self.item, refusal.message, refusal.code)])
            return
        self.results = await self.carried_out(Request(request.comment, checks=tuple(self.done)))
        self.show_end()
        self.warn("")

    async def run_commands(self) -> None:
        progress = self.output.progress
        for command in self.commands:
            if not (self.done and progress.stop.is_set()):
                self.output.text = ""
                run = partial(progress.run_quietly, command, self.item.command_folder())
                self.done.append(await self.output.follow(self, run))
