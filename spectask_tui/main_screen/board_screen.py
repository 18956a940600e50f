"""The widgets of the main screen, and the ways to update them that its parts share."""

from collections.abc import Callable
from contextlib import suppress

from textual.app import ComposeResult
from textual.notifications import SeverityLevel
from textual.screen import Screen

from spectask_core.errors import Refusal
from spectask_core.sessions import tmux
from spectask_tui.alerts import Alerts
from spectask_tui.feed import Feed
from spectask_tui.main_screen.selection import Selection
from spectask_tui.main_screen.usable_keys import next_item_keys, usable_keys
from spectask_tui.screens.actions import Actions
from spectask_tui.text import clean
from spectask_tui.views.board import Board, header
from spectask_tui.widgets.base import Bar
from spectask_tui.widgets.field import FilterField
from spectask_tui.widgets.footer import KeyFooter
from spectask_tui.widgets.panes import Panes

_OPENED_BY_AGENT = (
    "The console is read-only, because it was opened from an agent's session. "
    "The person decides in a terminal of their own."
)


class BoardScreen(Screen[None], inherit_bindings=False):
    """This screen shows a board and takes no keys. `MainScreen` adds those."""

    def __init__(
        self,
        feed: Feed,
        actions: Actions,
        alerts: Alerts,
        name: str,
        read_only: bool,
        clock: Callable[[], float],
        *,
        is_opened_by_agent: bool,
    ) -> None:
        super().__init__()
        self.feed = feed
        self.actions = actions
        self.alerts = alerts
        self.read_only = read_only
        self.is_opened_by_agent = is_opened_by_agent  # an agent has opened the console
        self.header = Bar(lambda width: header(self.board, width, name, read_only), id="header")
        self.panes = Panes(clock)
        self.filter_field = FilterField(self.panes.tasks)
        self.footer = KeyFooter()
        self.selection = Selection(self.panes)

    def compose(self) -> ComposeResult:
        yield self.header
        yield self.panes
        yield self.filter_field
        yield self.footer

    def on_mount(self) -> None:
        self.show(self.feed.take_first())
        self.refuse_if_opened_by_agent()

    @property
    def board(self) -> Board:
        return self.selection.board

    def show(self, board: Board, *, while_typing: bool = False) -> None:
        self.selection.show(board, while_typing=while_typing)
        self.header.redraw()
        self.update_footer()

    def update_footer(self) -> None:
        usable = usable_keys(self.panes, self.selection, self.actions.prompts, self.read_only)
        going_on = next_item_keys(self.panes, self.selection, self.read_only)
        self.footer.show(usable, going_on, len(self.selection.marked), self.filter_field.is_open)

    def toast(self, text: str, severity: SeverityLevel = "information", seconds: int = 0) -> None:
        self.app.clear_notifications()
        seconds = seconds or (3 if severity == "information" else 7)
        self.app.notify(clean(text)[:600], severity=severity, timeout=seconds, markup=False)

    def offer_to_copy(self, text: str, shown: str = "") -> None:
        """Copies the text to the clipboard, and shows it, or `shown`, in a notification.

        It is shown because no terminal reports whether the copy worked.
        """
        self.app.copy_to_clipboard(text)
        done = "Sent to the clipboard, if your terminal allows that"
        if tmux.is_in_tmux():
            with suppress(Refusal):
                tmux.tmux("set-buffer", "-w", "--", text)
                done = "Copied to tmux's buffer"
        self.toast(f"{done}:\n{shown or text}", seconds=15)

    def refuse_if_opened_by_agent(self) -> bool:
        """Returns whether an agent opened the console, and shows a warning if so."""
        if self.is_opened_by_agent:
            self.toast(_OPENED_BY_AGENT, "warning")
        return self.is_opened_by_agent
