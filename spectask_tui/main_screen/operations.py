"""Runs slow work that the person has confirmed in the background, with progress in its row."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from textual.notifications import SeverityLevel

from spectask_core.errors import ErrorCode, Refusal, as_refusal
from spectask_core.items.base import Item
from spectask_core.supervision.checks import Progress, Stopped
from spectask_tui.main_screen.board_screen import BoardScreen
from spectask_tui.screens.confirm import Result
from spectask_tui.screens.output import Output, Watch
from spectask_tui.views.operations import LANDING, OperationKind, OperationView

_MOST_AT_ONCE = 8  # of checks and set-ups


class Handled(Refusal):
    """A failure that needs no inbox row, because an agent or another row already deals with it."""


def _needs_person(kind: OperationKind, refusal: Refusal) -> bool:
    """Returns whether a failed operation leaves something for the person to do.

    For example, a hand-out of work that somebody else took first does not.
    """
    is_unfinished = kind is LANDING or refusal.code == ErrorCode.IO_ERROR
    return is_unfinished and not isinstance(refusal, Handled)


class Operation:
    def __init__(self, item: Item, kind: OperationKind, on_stage: Callable[[], None]) -> None:
        self.item = item
        self.kind = kind
        self.output = Output(on_stage)
        self.has_begun = False
        self.has_ended = False
        self.failure: OperationView | None = None

    @property
    def is_under_way(self) -> bool:
        """Whether it is running or queued. One that is stopped while queued never begins."""
        return not self.has_ended and (self.has_begun or not self.output.progress.stop.is_set())

    def view(self) -> OperationView | None:
        stage = (self.output.progress.stage or self.kind.doing) if self.has_begun else "in line"
        return OperationView(self.kind, stage) if self.is_under_way else self.failure


class Operations:
    def __init__(self, screen: BoardScreen) -> None:
        self.screen = screen
        self.by_key: dict[str, Operation] = {}
        self.line_up = ThreadPoolExecutor(1)
        self.others = ThreadPoolExecutor(_MOST_AT_ONCE)

    def under_way(self) -> list[Operation]:
        return [each for each in self.by_key.values() if each.is_under_way]

    def is_busy_with(self, item: Item) -> bool:
        return item.key in self.by_key and self.by_key[item.key].is_under_way

    async def start(
        self, kind: OperationKind, *works: tuple[Item, Callable[[Progress], str]]
    ) -> None:
        """Starts an operation for each item. Each callable returns a message of what it did."""
        for item, work in works:
            operation = self.by_key[item.key] = Operation(item, kind, self.publish)
            self.screen.run_worker(self.follow(operation, work), group="operations")
        await self.show()

    def publish(self) -> None:
        """Puts the state of every operation on the board. Call it in a thread."""
        feed = self.screen.feed
        with feed.making:
            views = {key: each.view() for key, each in list(self.by_key.items())}
            feed.maker.operations = {key: each for key, each in views.items() if each}
            feed.publish_again()

    async def show(self) -> None:
        await asyncio.to_thread(self.publish)
        self.screen.actions.show_news()

    async def follow(self, operation: Operation, work: Callable[[Progress], str]) -> None:
        pool = self.line_up if operation.kind.lines_up else self.others
        words, severity = await asyncio.wrap_future(pool.submit(self.carry_out, operation, work))
        if words and self.screen.panes.is_attached:
            self.screen.actions.show_news()
            told = Result(operation.item, words).in_words(self.screen.board.name_of)
            self.screen.toast(told, severity, seconds=15 if "\n" in words else 0)

    def carry_out(
        self, operation: Operation, work: Callable[[Progress], str]
    ) -> tuple[str, SeverityLevel]:
        if not operation.is_under_way:
            return "", "information"
        operation.has_begun = True
        item, refusal = operation.item, None
        try:
            self.publish()
            words = work(operation.output.progress)
        except Exception as error:
            refusal = as_refusal(error)
            words = refusal.message
        self.screen.actions.catch_up(item.file)
        if refusal and not isinstance(refusal, Stopped):
            now = self.screen.feed.board.snapshot.find(item.key) or item
            operation.failure = OperationView(
                operation.kind,
                failure=words,
                output=operation.output.text,
                needs_person=_needs_person(operation.kind, refusal),
                since=self.screen.actions.clock(),
                events=len(now.events),
            )
        operation.has_ended = True
        self.publish()
        return words, "warning" if refusal else "information"

    async def watch(self, item: Item) -> None:
        operation = self.by_key[item.key]
        heading = f"{operation.kind.doing.capitalize()} {self.screen.board.name_of(item)}"

        async def closed(is_stopped: bool | None) -> None:
            if is_stopped:
                operation.output.progress.stop.set()
                await self.show()

        dialog = Watch(heading, operation.output, lambda: operation.is_under_way)
        await self.screen.app.push_screen(dialog, closed)

    async def stop_all(self) -> None:
        """Stops every operation, and waits until each is at a point where nothing is half done."""
        for each in self.by_key.values():
            each.output.progress.stop.set()
        for pool in (self.line_up, self.others):
            await asyncio.to_thread(pool.shutdown)
