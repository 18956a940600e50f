"""The console. This class only wires the parts together."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple

from rich.text import Text
from textual.app import App
from textual.binding import Binding
from textual.events import Event, InputEvent, Key
from textual.message import Message
from textual.screen import Screen
from textual.timer import Timer

from spectask_core.errors import as_refusal
from spectask_tui.alerts import Alerts
from spectask_tui.feed import Feed
from spectask_tui.preferences import DARK, LIGHT, load_preferences
from spectask_tui.screens.acting import Actions
from spectask_tui.screens.main import Main
from spectask_tui.text import clean
from spectask_tui.views.board import Board, aged
from spectask_tui.widgets.strips import free_strips_at_once

REDRAW_EVERY = 0.15  # at most, so that busy agents leave time for keys
LULL, LONGEST_WAIT_FOR_A_LULL = 0.1, 0.6
TICK = 2.0  # work turns stale with no file event
FIRST_FRAME_WAITS = 0.15  # for the files, so that a small workspace does not flash "loading"


class Options(NamedTuple):
    person: str = ""
    read_only: bool = False
    poll: bool = False
    quiet: bool = False
    name: str = ""  # shown in place of the workspace's path
    clock: Callable[[], float] = time.time


class News(Message):
    pass


class Console(App[None]):
    CSS_PATH = "styles.tcss"
    TITLE = "spectask"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [Binding("ctrl+c", "quit", priority=True)]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]

    def __init__(self, places: list[str], options: Options) -> None:
        super().__init__()
        free_strips_at_once()
        self.options = options
        self.preferences = load_preferences()
        for theme in (DARK, LIGHT):
            self.register_theme(theme)
        self.theme = (
            self.preferences.theme if self.preferences.theme in self.available_themes else DARK.name
        )
        self.feed = Feed(places, options.poll, options.clock, lambda: self.post_message(News()))
        self.alerts = Alerts(self.write_to_terminal, self.preferences.alerts and not options.quiet)
        actions = Actions(options.person, options.clock, self.feed.monitor.catch_up, self.show_news)
        self.main = Main(actions, options.name, options.read_only, options.clock)
        self.main.when_composed = self.start_showing
        self.is_showing = False
        self.shown_at = self.pressed_at = 0.0
        self.news_timer: Timer | None = None

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def on_load(self) -> None:
        self.feed.monitor.start()

    def start_showing(self) -> None:
        self.feed.is_loaded.wait(FIRST_FRAME_WAITS)
        self.is_showing = True
        self.show_news()
        self.set_interval(TICK, self.tick)
        self.theme_changed_signal.subscribe(self, self.remember_theme)

    def on_unmount(self) -> None:
        self.feed.monitor.stop()

    def on_news(self) -> None:
        """Keys come first: news waits for a lull in them."""
        early = max(self.shown_at + REDRAW_EVERY, self.pressed_at + LULL) - time.monotonic()
        if self.news_timer:
            self.news_timer.stop()
        self.news_timer = (
            self.set_timer(early, lambda: self.post_message(News())) if early > 0 else None
        )
        if early <= 0:
            self.show_news()

    async def on_event(self, event: Event) -> None:
        if (
            isinstance(event, InputEvent) and not self.screen_stack
        ):  # typed behind the key that quit
            return
        is_press = isinstance(event, Key) and not event.is_forwarded
        await super().on_event(event)
        if is_press and self.screen_stack:
            self.pressed_at = time.monotonic()
            if self.feed.is_announced and self.pressed_at - self.shown_at > LONGEST_WAIT_FOR_A_LULL:
                self.shown_at = self.pressed_at
                self.screen.call_after_refresh(
                    self.show_news, amid_keys=True
                )  # now the next key is furthest off

    def show_news(self, *, amid_keys: bool = False) -> None:
        if self.is_showing:
            self.shown_at = time.monotonic()
            self.show(self.feed.take(), amid_keys=amid_keys)

    def tick(self) -> None:
        if not self.feed.is_announced:
            self.show(
                aged(self.main.board, self.options.clock()),
                amid_keys=time.monotonic() - self.pressed_at < LULL,
            )

    def show(self, board: Board, *, amid_keys: bool) -> None:
        if self.main.is_attached:  # not while it is being taken down
            self.main.show(board, amid_keys=amid_keys)
            self.alerts.update(board)

    def write_to_terminal(self, sequence: str) -> None:
        if self._driver and not self.is_headless:
            self._driver.write(sequence)

    def remember_theme(self, _: object) -> None:
        if self.theme != self.preferences.theme:
            self.preferences.theme = self.theme
            self.preferences.save()
        self.main.details.redraw()

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def action_use_theme(self, name: str) -> None:
        self.theme = name

    def action_switch_alerts(self) -> None:
        self.alerts.is_on = self.preferences.alerts = not self.alerts.is_on
        self.preferences.save()
        self.alerts.update(self.main.board)
        self.main.tell(
            f"Bell, notifications and window title are {'on' if self.alerts.is_on else 'off'}."
        )

    def action_reload(self) -> None:
        self.feed.monitor.reload()
        self.main.tell("Reading every file again.")

    async def action_quit(self) -> None:
        self.alerts.is_on = False
        self.alerts.set_title("")
        self.exit()

    def leave(self) -> None:
        """Safe in a signal handler."""
        if self._loop:
            self._loop.call_soon_threadsafe(self.call_later, self.action_quit)

    def _handle_exception(self, error: Exception) -> None:
        """Textual has no public way to keep a traceback from the user."""
        super()._handle_exception(error)
        if not os.environ.get("SPECTASK_DEBUG"):
            self._exit_renderables[:] = [Text(clean(f"spectask: {as_refusal(error).message}"))]
