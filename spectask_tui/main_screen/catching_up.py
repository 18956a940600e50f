"""Marks news as seen, and handles the keys that go to news, dismiss and snooze."""

import asyncio
import time
from collections.abc import Callable
from functools import partial

from textual.timer import Timer

from spectask_core.items.base import InboxItem
from spectask_core.storage.files import cause_of
from spectask_core.supervision.news import News
from spectask_core.supervision.set_aside import bring_back, set_aside
from spectask_core.wording import counted
from spectask_tui.main_screen.board_screen import BoardScreen
from spectask_tui.presenters.base import OVERVIEW
from spectask_tui.text import until_words

DWELL = 1.0  # seconds; a row that the cursor only passes has not been seen
_NOT_IN_INBOX = "Only what needs you can be dismissed or snoozed."


class CatchingUp:
    """Tracks what the person has seen, and dismisses or snoozes inbox items.

    A selected item counts as seen only after a key or a click, since the person may have left.
    """

    def __init__(self, screen: BoardScreen) -> None:
        self.screen = screen
        self.feed = screen.feed
        self.selection = screen.selection
        self.key = ""
        self.selected_at = 0.0
        self.timer: Timer | None = None
        self.has_warned = False

    def follow(self) -> None:
        """Restarts the dwell time if the selection has moved."""
        if self.selection.key != self.key:
            self.key = self.selection.key
            self.selected_at = time.monotonic()
            if self.timer:
                self.timer.stop()
                self.timer = None

    @property
    def news_in_view(self) -> News | None:
        is_in_view = not self.screen.panes.details.has_class("-hidden")
        return self.selection.board.news.get(self.key) if is_in_view else None

    def after_input(self) -> None:
        """Starts the timer that marks the selected item as seen, after a key or a click.

        An item that the person leaves after `DWELL` is marked too, unless it is unreviewed work.
        """
        left = self.news_in_view if self.selection.key != self.key else None
        if left and not left.is_unreviewed and time.monotonic() - self.selected_at > DWELL:
            self.screen.run_worker(self.mark_seen([left]))
        self.follow()
        if (news := self.news_in_view) and not self.timer:
            self.timer = self.screen.set_timer(DWELL, partial(self.has_dwelt, news))

    def has_dwelt(self, news: News) -> None:
        self.timer = None
        if self.news_in_view and self.key == news.item.key:
            self.screen.run_worker(self.mark_seen([news]))

    async def mark_seen(self, news: list[News]) -> None:
        if not self.screen.is_opened_by_agent:  # what an agent looks at is still news to the person
            await self.save([partial(self.feed.maker.unread_news.mark_seen, news)])

    async def save(self, changes: list[Callable[[], None]]) -> bool:
        """Applies the changes in a thread. Returns False if it has just warned of a failure."""

        def in_thread() -> str:
            failure = ""
            for change in changes:
                try:
                    change()
                except OSError as error:
                    failure = cause_of(error)
            self.feed.publish_again()
            return failure

        failure = await asyncio.to_thread(in_thread)
        if not failure or self.has_warned:
            return True
        self.has_warned = True
        words = f"What you have seen or set aside lasts only until you quit: {failure}"
        self.screen.toast(words, "warning")
        return False

    def go_to_next(self) -> None:
        """Selects the next item with news: unreviewed work first, then the oldest."""
        news = self.selection.board.news.values()
        whole = [each for each in news if not each.item.task_id]
        whole.sort(key=lambda each: (not each.is_unreviewed, each.time, each.item.key))
        keys: list[str] = [each.item.key for each in whole]
        if not keys:
            self.screen.toast("Nothing has changed since you looked.")
            return
        place = keys.index(self.key) + 1 if self.key in keys else 0
        self.selection.select(keys[place % len(keys)])
        panes = self.screen.panes
        panes.details.show_tab(OVERVIEW)
        if not panes.is_zoomed:
            panes.enter(panes.tasks)

    async def see_all(self) -> None:
        news = [each for each in self.selection.board.news.values() if not each.item.task_id]
        if await self.save([partial(self.feed.maker.unread_news.mark_seen, news)]):
            self.screen.toast(f"Marked {counted(len(news), 'item')} as seen.")
        self.screen.show(self.feed.take())

    def chosen_rows(self) -> list[InboxItem]:
        keys = self.selection.marked or {self.selection.key}
        return [each for each in self.selection.board.all_waiting if each.item.key in keys]

    async def dismiss(self) -> None:
        rows = self.chosen_rows()
        shown = {each.identity for each in self.selection.board.inbox}
        if not rows:
            self.screen.toast(_NOT_IN_INBOX, "warning")
        elif any(each.identity in shown for each in rows):
            await self.hide(rows, 0.0)
        else:
            files = self.feed.maker.unread_news.files
            self.screen.alerts.expect(rows)
            changes = [partial(bring_back, files, each) for each in rows]
            await self.carry_out([*changes], f"{_name_of(rows)}: back in the inbox.")

    async def snooze(self) -> None:
        from spectask_tui.screens.snooze import Snooze

        if rows := self.chosen_rows():
            dialog = Snooze(_name_of(rows), self.feed.clock())
            await self.screen.app.push_screen(dialog, partial(self.hide, rows))
        else:
            self.screen.toast(_NOT_IN_INBOX, "warning")

    async def hide(self, rows: list[InboxItem], until: float | None) -> None:
        if until is not None:
            files = self.feed.maker.unread_news.files
            changes = [partial(set_aside, files, each, until) for each in rows]
            words = f"{_name_of(rows)}: {until_words(until, self.feed.clock())}. It still waits."
            await self.carry_out([*changes], words)

    async def carry_out(self, changes: list[Callable[[], None]], words: str) -> None:
        if await self.save(changes):
            self.screen.toast(words)
        self.selection.set_marks(frozenset())
        self.screen.show(self.feed.take())
        inbox = self.screen.panes.inbox
        if self.screen.panes.active is inbox and inbox.rows and not inbox.has_cursor:
            self.selection.select_in_inbox(inbox.place)
            self.screen.update_footer()


def _name_of(rows: list[InboxItem]) -> str:
    names = {each.item.key: each.item.name for each in rows}
    return counted(len(names), "item") if len(names) > 1 else rows[0].item.name
