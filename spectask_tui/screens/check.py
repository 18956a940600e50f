"""Rerunning an agent's commands: they are shown first, then run with their output streaming."""

import asyncio
import threading

from spectask_core.errors import Refusal
from spectask_core.supervision import checks
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.checks import CheckResult
from spectask_core.supervision.same_code import require_code_in_place
from spectask_tui.screens.confirm import Confirm, Job, Result
from spectask_tui.text import clean, short_path
from spectask_tui.views.blocks import GAP, Block, Para, text

SHOWN_OUTPUT = 8_000  # characters
REDRAW_EVERY = 0.1


class Check(Confirm):
    def __init__(self, job: Job) -> None:
        super().__init__(job, lambda width: self.page())
        self.add_class("-large")
        self.item = job.targets[0].item
        self.commands = self.item.commands
        self.done: list[CheckResult] = []
        self.output = ""
        self.stop = threading.Event()
        self.results: list[Result] | None = None

    def page(self) -> list[Block]:
        asks = (
            "An agent wrote these commands. They run in "
            f"{short_path(self.item.command_folder())}, as you, "
            f"for up to {checks.TIME_LIMIT / 60:.0f} minutes each."
        )
        page: list[Block] = [text(asks, "warn"), GAP]
        for number, command in enumerate(self.commands):
            page.append(Para([(checks.spelled_out(command), "bold")], [("$ ", "accent")]))
            result = self.done[number] if number < len(self.done) else None
            is_running = self.is_busy and number == len(self.done)
            output = result.output if result else self.output if is_running else ""
            page += [
                text(line, "muted", "│ ", "faint")
                for line in clean(output).rstrip().splitlines()[-100:]
            ]
            if result:
                glyph, style = ("✓", "good") if result.passed else ("✗", "bad")
                page += [
                    text(f"{glyph} {checks.outcome_in_words(result.outcome)}", f"{style} bold"),
                    GAP,
                ]
        return page

    def keys(self) -> dict[str, str]:
        if self.results is not None:
            return {"Enter": "close"}
        return {"Esc": "stop"} if self.is_busy else {"Enter": "run them", "Esc": "back"}

    def action_back(self) -> None:
        self.stop.set()
        if self.results is None:
            super().action_back()
        else:
            self.close(self.results)

    def action_confirm(self) -> None:
        if self.results is None:
            super().action_confirm()
        else:
            self.close(self.results)

    def on_unmount(self) -> None:
        self.stop.set()

    async def finish(self, request: Request) -> None:
        try:
            await asyncio.to_thread(require_code_in_place, self.item)
        except Refusal as refusal:
            self.close([Result(self.item, refusal.message, refusal.code)])
            return
        timer = self.set_interval(REDRAW_EVERY, self.follow_output)
        for command in self.commands:
            if not self.stop.is_set():
                self.output = ""
                self.done.append(
                    await asyncio.to_thread(
                        checks.run_command,
                        command,
                        self.item.command_folder(),
                        self.take,
                        self.stop,
                        checks.TIME_LIMIT,
                    )
                )
        timer.stop()
        self.output = ""
        self.results = await self.carried_out(Request(request.comment, checks=tuple(self.done)))
        self.follow_output()
        self.warn("")

    def take(self, output: str) -> None:
        self.output = (self.output + output)[-SHOWN_OUTPUT:]

    def follow_output(self) -> None:
        self.body.rebuild()
        self.body.move(len(self.body.lines))
        self.hints.redraw()
