"""Runs the queue while a console is open, in a thread that goes on while an editor is open."""

import threading
from collections.abc import Callable
from functools import partial

from spectask_core.errors import as_refusal
from spectask_core.faults import logged
from spectask_core.handout.scheduler import claim_due, start_claimed
from spectask_core.items.base import Item
from spectask_core.landing.joining import hand_over, join
from spectask_core.supervision.checks import Progress
from spectask_tui.feed import Feed

_LOOK_EVERY = 0.5  # seconds; other projects and processes cause no file event, so they are polled


class QueueRunner:
    def __init__(self, feed: Feed, progress: Progress, complain: Callable[[str], None]) -> None:
        self.feed = feed
        self.progress = progress
        self.complain = complain
        self.last_fault = ""
        self.tried: set[tuple[str, int]] = set()  # keys, with how many events they had then

    def run(self) -> None:
        feed = self.feed
        while not self.progress.stop.is_set():
            is_renewed = feed.is_renewed.wait(_LOOK_EVERY)
            feed.is_renewed.clear()
            try:
                if is_renewed:
                    self._do_what_is_due()
                elif feed.is_queue_outdated():
                    feed.publish_again()
            except Exception as error:
                if (fault := as_refusal(error).message) != self.last_fault:
                    self.complain(f"The queue cannot go on: {fault}")
                self.last_fault = fault

    def _do_what_is_due(self) -> None:
        board = self.feed.board
        snapshot, view = board.snapshot, board.backlog.view
        if board.backlog.has_chores:
            for each in claim_due(snapshot):
                self._begin(
                    each.item, partial(start_claimed, each, self.feed.latest, self.progress)
                )
        for task in filter(self._is_untried, view.to_join):
            self._begin(task, partial(join, snapshot, view, task, self.progress))
        for workflow in filter(self._is_untried, view.to_hand_over):
            self._begin(workflow, partial(hand_over, workflow))

    def _is_untried(self, item: Item) -> bool:
        is_new = (state := (item.key, len(item.events))) not in self.tried
        self.tried.add(state)
        return is_new

    def _begin(self, item: Item, work: Callable[[], str]) -> None:
        def carry_out() -> None:
            with logged("Running the queue", Exception):  # the inbox shows a failure
                work()
            self.feed.monitor.catch_up(item.file)
            self.feed.publish_again()

        threading.Thread(target=carry_out, daemon=True).start()
