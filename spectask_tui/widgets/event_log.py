"""The pane "Events"."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from spectask_core.items.base import Item, LogEntry
from spectask_core.storage.files import is_within
from spectask_core.supervision.timeline import Timeline
from spectask_core.supervision.waking import with_wakes
from spectask_tui.text import Line
from spectask_tui.views.board import KEPT_EVENTS, Board
from spectask_tui.views.outline import Filter
from spectask_tui.views.rows import entry_row
from spectask_tui.widgets.rows import Rows


class EventLog(Rows[LogEntry]):
    def __init__(self, clock: Callable[[], float]) -> None:
        super().__init__("events")
        self.border_title = "Events"
        self.when_empty = "Nothing has happened yet"
        self.clock = clock
        self.board = Board()
        self.item: Item | None = None
        self.item_timeline = Timeline(KEPT_EVENTS)
        self.following = True
        self.of_selection = False
        self.shows_routine = False
        self.filter = Filter()

    def show(self, board: Board, item: Item | None, *, reset: bool = False) -> None:
        self.board = board
        self.item = item
        self.update_rows(reset=reset)

    def entries(self) -> Sequence[LogEntry]:
        entries: Sequence[LogEntry] = self.board.entries
        if self.of_selection:
            history = self.board.snapshot.family_of(self.item) if self.item else []
            entries = with_wakes(self.item_timeline.of(history), self.board.snapshot, self.clock())
        if not self.filter:
            return [each for each in entries if self.shows_routine or not each.is_routine]
        return [
            each
            for each in entries
            if self.filter.finds(each.target, each.actor, each.in_words, each.comment)
        ]

    def update_rows(self, *, reset: bool = False) -> None:
        """Refreshes the rows. While paused, it only counts new entries, unless `reset` is set."""
        entries = self.entries()
        if self.following or reset:
            self.set_rows(entries, [entry.identity for entry in entries])
            self.go_to_end()
        parts = [f"/{self.filter.text}"] if self.filter else []
        parts.append("selection" if self.of_selection else "all")
        parts += ["every detail"] if self.shows_routine else []
        if self.following:
            parts.append("following")
        else:
            shown = set(self.keys)
            unseen = [entry for entry in entries if entry.identity not in shown]
            parts.append(f"paused, {len(unseen)} new" if unseen else "paused")
        self.set_subtitle(" · ".join(parts))

    def set_filter(self, wanted: Filter) -> None:
        self.filter = wanted
        self.update_rows(reset=True)

    def set_following(self, following: bool) -> None:
        self.following = following
        self.update_rows()

    def go_to(self, place: int) -> None:
        super().go_to(place)
        if self.rows:
            self.set_following(self.place == len(self.rows) - 1)

    def go_to_end(self) -> None:
        self.place = max(0, len(self.keys) - 1)
        self.point_at(self.keys[-1] if self.keys and self.is_in_focus else "")
        self.scroll_rows_to(len(self.keys))

    def stay_at_end(self) -> None:
        if self.following:
            self.go_to_end()

    def action_toggle_following(self) -> None:
        self.set_following(not self.following)

    def action_toggle_scope(self) -> None:
        self.of_selection = not self.of_selection
        self.update_rows(reset=True)

    def action_toggle_routine(self) -> None:
        self.shows_routine = not self.shows_routine
        self.update_rows(reset=True)

    def on_mouse_scroll_up(self) -> None:
        self.set_following(False)

    def on_resize(self) -> None:
        self.stay_at_end()

    def on_focus(self) -> None:
        self.stay_at_end()

    def on_blur(self) -> None:
        self.stay_at_end()

    def draw(self, row: LogEntry, width: int) -> Line:
        if agent := self.board.snapshot.agents_by_key.get(row.key):
            return entry_row(
                replace(row, target=agent.heading), width, self.clock(), "", self.board.names
            )
        return entry_row(row, width, self.clock(), self.root_of(row), self.board.names)

    def root_of(self, row: LogEntry) -> str:
        """Returns the root of the entry's workspace, or an empty string if there is only one."""
        roots = [workspace.root for workspace in self.board.snapshot.workspaces]
        holders = [root for root in roots if is_within(row.key, root)]
        return max(holders, key=len, default="") if len(roots) > 1 else ""
