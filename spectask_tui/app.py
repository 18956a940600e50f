"""The console. This class only wires the parts together."""

import asyncio
import os
import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from textual.await_complete import AwaitComplete
from textual.binding import Binding
from textual.events import Event, InputEvent, Key, Paste
from textual.message import Message
from textual.screen import Screen
from textual.timer import Timer

from spectask_core.errors import Refusal, as_refusal
from spectask_core.items.base import InboxItem
from spectask_core.project.known_projects import known_projects
from spectask_core.project.workspaces import roots_at
from spectask_core.sessions import tmux
from spectask_core.sessions.caller import is_called_by_agent
from spectask_core.supervision.inbox import Quiet
from spectask_core.supervision.inbox_command import InboxCommand
from spectask_core.wording import printable_command
from spectask_tui.alerts import Alerts
from spectask_tui.feed import Feed
from spectask_tui.host_prompts import HostPrompts
from spectask_tui.keyboard import NOT_UTF8, NOT_UTF8_WORDS, give_text, text_of, unbound_words
from spectask_tui.main_screen.screen import MainScreen
from spectask_tui.preferences import DARK, LIGHT, load_preferences
from spectask_tui.screens.actions import Actions
from spectask_tui.screens.confirm import Confirm
from spectask_tui.screens.dialog import Ask
from spectask_tui.text import clean
from spectask_tui.textual_internals import (
    BaseApp,
    free_closed_screens,
    patch_frame_rate,
    patch_keyboard,
    patch_strip_divide,
)
from spectask_tui.views.blocks import Block, text
from spectask_tui.views.board import Board, aged

if TYPE_CHECKING:
    from spectask_tui.background import Background

# In seconds.
_REDRAW_INTERVAL = 0.15  # between redraws at least, so that busy agents leave time for keys
_TYPING_PAUSE = 0.1  # an update waits until no key has come for this long
_MAX_UPDATE_DELAY = 0.6  # but no longer than this
_BACKGROUND_AFTER = 0.5  # background threads start late, so as not to delay the first keys
_COLLECT_AFTER = 0.3  # idle time before a closed dialog is garbage collected
_TICK_INTERVAL = 2.0  # work turns stale with no file event

_MOST_UNCOLLECTED = 6  # this many closed screens are collected even if typing never pauses


class Options(NamedTuple):
    person: str = ""
    read_only: bool = False
    poll: bool = False
    quiet: bool = False
    name: str = ""  # shown in place of the workspace's path
    clock: Callable[[], float] = time.time
    is_demo: bool = False


class BoardChanged(Message):
    """The feed has a newer board."""


class Console(BaseApp):
    CSS_PATH = "styles.tcss"
    TITLE = "spectask"
    ENABLE_COMMAND_PALETTE = False  # screens/palette.py says why
    BINDINGS = [Binding("ctrl+c", "quit", priority=True)]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (32, "-tall")]

    def __init__(self, places: list[str] | None, options: Options) -> None:
        """Creates the console for `places`, or for every known project if that is None."""
        super().__init__()
        patch_strip_divide()
        patch_frame_rate()
        patch_keyboard()
        roots = (
            known_projects()
            if places is None
            else [root for each in places for root in roots_at(each)]
        )
        is_opened_by_agent = any(map(is_called_by_agent, roots))
        if is_opened_by_agent:
            options = options._replace(read_only=True, quiet=True)
        self.options = options
        self.preferences = load_preferences()
        for theme in (DARK, LIGHT):
            self.register_theme(theme)
        self.theme = (
            self.preferences.theme if self.preferences.theme in self.available_themes else DARK.name
        )
        self.feed = Feed(places, options.poll, options.clock, self.announce_board)
        self.feed.maker.runs_checks = not options.read_only
        self.feed.maker.runs_reader = not (options.read_only or options.is_demo)
        self.background: Background | None = None
        self.inbox_command = InboxCommand(self.complain)
        self.alerts = Alerts(
            self.write_to_terminal,
            self.preferences.alerts and not options.quiet,
            self.run_inbox_command,
        )
        self.prompts = HostPrompts(lambda: self.feed.board.snapshot, self.announce_board)
        actions = Actions(
            options.person,
            options.clock,
            self.feed.monitor.catch_up,
            self.show_latest,
            lambda: self.main.board,
            self.prompts,
        )
        self.main: MainScreen = MainScreen(
            self.feed,
            actions,
            self.alerts,
            options.name,
            options.read_only,
            options.clock,
            is_opened_by_agent=is_opened_by_agent,
        )
        self.quiet_items = Quiet()  # not shared with the feed, which uses its own in another thread
        self.uncollected = 0  # screens closed since the last garbage collection
        self.collect_timer: Timer | None = None
        self.quit_dialog: Ask | None = None
        self.shown_at = 0.0
        self.pressed_at = 0.0
        self.update_timer: Timer | None = None

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def on_load(self) -> None:
        self.feed.monitor.start()

    def on_mount(self) -> None:
        self.shown_at = time.monotonic()
        self.alerts.update(self.main.board)
        self.set_interval(_TICK_INTERVAL, self.tick)
        if not self.options.read_only:
            self.run_worker(self.prompts.listen())
        self.theme_changed_signal.subscribe(self, self.remember_theme)

    def on_ready(self) -> None:
        self.feed.is_drawn.set()
        self.set_timer(_BACKGROUND_AFTER, self.start_background)

    async def start_background(self) -> None:
        await asyncio.to_thread(import_module, "spectask_tui.background")  # slow to import
        from spectask_tui.background import Background

        if self.is_in_a_pane:
            await asyncio.to_thread(tmux.let_notifications_through)
        self.background = Background(self.feed, self.complain)
        self.background.start(may_write=not self.options.read_only)

    @property
    def is_in_a_pane(self) -> bool:
        return tmux.is_in_tmux() and not self.is_headless

    async def on_unmount(self) -> None:
        self.feed.is_drawn.set()
        if self.feed.maker.operations:
            await self.main.operations.stop_all()
        if self.background:
            self.background.stop()
            if self.is_in_a_pane:
                tmux.reset_notifications()
        self.prompts.close()
        self.inbox_command.close()
        self.feed.monitor.stop()

    def run_inbox_command(self, new: list[InboxItem]) -> None:
        """Passes new inbox items to the person's `inbox_command`, unless quiet or in the demo."""
        if not (self.options.quiet or self.options.is_demo):
            self.inbox_command.tell(new)

    def complain(self, words: str) -> None:
        """Shows an error notification. Safe in any thread."""
        self.notify(clean(words), severity="error", timeout=10, markup=False)

    def announce_board(self) -> None:
        """Tells the console that the feed has a newer board. Safe in any thread."""
        self.post_message(BoardChanged())

    def on_board_changed(self) -> None:
        """Shows the latest board, after a pause in typing so that keys are not delayed."""
        if self.update_timer:
            self.update_timer.stop()
            self.update_timer = None
        due_at = max(self.shown_at + _REDRAW_INTERVAL, self.pressed_at + _TYPING_PAUSE)
        delay = due_at - time.monotonic()
        if delay > 0:
            self.update_timer = self.set_timer(delay, self.announce_board)
        else:
            self.show_latest()

    async def on_event(self, event: Event) -> None:
        if isinstance(event, InputEvent | Paste) and not (self.is_running and self.screen_stack):
            return  # typed after the key that quit
        if isinstance(event, Key | Paste) and not event.is_forwarded and self.is_ignored(event):
            return
        is_press = isinstance(event, Key) and not event.is_forwarded
        if not (isinstance(event, Key | Paste) and self.type_at_once(event)):
            await super().on_event(event)
        if is_press and self.screen_stack:
            self.pressed_at = time.monotonic()
            if self.feed.has_update and self.pressed_at - self.shown_at > _MAX_UPDATE_DELAY:
                # Just after a key has been painted, an update is least likely to delay the next.
                self.shown_at = self.pressed_at
                self.screen.call_after_refresh(self.show_latest, while_typing=True)

    def is_ignored(self, event: Key | Paste) -> bool:
        return isinstance(self.screen, Confirm) and self.screen.ignores(event)

    def type_at_once(self, event: Key | Paste) -> bool:
        """Hands typed or pasted text straight to its widget. Returns whether one took it."""
        text = "" if event.is_forwarded else text_of(event)
        if NOT_UTF8 in text:
            self.main.toast(NOT_UTF8_WORDS, "warning")
        return bool(text) and give_text(self.screen, text, is_paste=isinstance(event, Paste))

    def on_key(self, event: Key) -> None:
        """Tells the person that a key does nothing. Only keys that no widget used get here."""
        if self.screen_stack and event.key not in self.active_bindings:
            hint = " ? lists the keys." if self.screen is self.main else ""
            self.main.toast(unbound_words(event) + hint)

    def show_latest(self, *, while_typing: bool = False) -> None:
        self.shown_at = time.monotonic()
        self.show(self.feed.take(), while_typing=while_typing)

    def tick(self) -> None:
        self.run_worker(self.feed.notice_other_consoles, thread=True)
        if not self.feed.has_update:
            is_typing = time.monotonic() - self.pressed_at < _TYPING_PAUSE
            board = aged(self.main.board, self.options.clock(), self.quiet_items)
            self.show(board, while_typing=is_typing)

    def show(self, board: Board, *, while_typing: bool) -> None:
        if self.is_running and self.main.is_attached:  # not while it is being taken down
            self.main.show(board, while_typing=while_typing)
            self.alerts.update(board)

    def pop_screen(self) -> AwaitComplete:
        popping = super().pop_screen()
        self.uncollected += 1
        self.collect_soon()
        return popping

    def collect_soon(self) -> None:
        """Schedules a garbage collection to free closed screens.

        They are full of reference cycles, and automatic full collections are made rare so that they
        never delay a key.
        """
        if self.collect_timer:
            self.collect_timer.stop()
        if self.uncollected < _MOST_UNCOLLECTED:
            self.collect_timer = self.set_timer(_COLLECT_AFTER, self.collect_if_idle)
        else:
            self.call_after_refresh(self.collect)

    def collect_if_idle(self) -> None:
        if time.monotonic() - self.pressed_at < _COLLECT_AFTER:
            self.collect_soon()
        else:
            self.collect()

    def collect(self) -> None:
        self.uncollected = 0
        free_closed_screens()

    def remember_theme(self, _: object) -> None:
        if self.theme != self.preferences.theme:
            self.preferences.theme = self.theme
            self.preferences.save()
        self.main.panes.details.redraw()

    def action_switch_theme(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK.name

    def action_use_theme(self, name: str) -> None:
        self.theme = name

    def action_switch_alerts(self) -> None:
        self.alerts.is_on = self.preferences.alerts = not self.alerts.is_on
        self.preferences.save()
        self.alerts.update(self.main.board)
        self.main.toast(
            f"Bell, notifications and window title are {'on' if self.alerts.is_on else 'off'}."
        )

    def action_reload(self) -> None:
        self.feed.monitor.reload()
        self.main.toast("Reading every file again.")
        with suppress(Refusal):  # broken settings are reported with the next inbox item
            if command := self.inbox_command.new_command():
                self.ask_about(command)

    def ask_about(self, command: list[str]) -> None:
        def allow(is_allowed: bool | None) -> None:
            if is_allowed:
                self.inbox_command.allowed = command

        page: list[Block] = [
            text("Your settings have changed. Run this for each new item of the inbox?"),
            text(printable_command(shlex.join(command)), "bold", "$ "),
        ]
        self.push_screen(Ask("A new inbox_command", lambda width: page, "allow"), allow)

    async def action_quit(self) -> None:
        """Quits, but asks first if that would stop an operation. Quitting again confirms."""
        under_way = self.main.operations.under_way() if self.feed.maker.operations else []
        if not under_way or self.screen is self.quit_dialog:
            await self.stop_and_quit()
            return

        async def closed(is_wanted: bool | None) -> None:
            if is_wanted:
                await self.stop_and_quit()

        name_of = self.main.board.name_of
        page: list[Block] = [text("This is still under way, and would be stopped:")]
        page += (
            text(f"{each.kind.doing} {name_of(each.item)}", "", "◐ ", "active")
            for each in under_way
        )
        self.quit_dialog = Ask("Quit?", lambda width: page, "stop it and quit")
        await self.push_screen(self.quit_dialog, closed)

    async def stop_and_quit(self) -> None:
        self.alerts.is_on = False
        self.alerts.set_title("")
        self.exit()

    def leave(self) -> None:
        """Quits without asking. Safe in a signal handler."""
        self.call_from_signal_handler(self.stop_and_quit)

    def crash_message(self, error: Exception) -> str | None:
        if os.environ.get("SPECTASK_DEBUG"):
            return None
        return clean(f"spectask: {as_refusal(error).message}")
