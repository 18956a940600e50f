"""Hands the newest board from the monitor's thread to the console. Older ones are dropped."""

import threading
from collections.abc import Callable

from spectask_core.items.snapshot import Snapshot
from spectask_core.live.monitor import Monitor
from spectask_core.supervision.pull_requests import stored_version
from spectask_core.supervision.queue.backlog import outside_version
from spectask_tui.views.board import Board, BoardMaker

FIRST_BOARD_TIMEOUT = 0.15  # seconds
_FIRST_FRAME_TIMEOUT = 1.0


class Feed:
    def __init__(
        self,
        places: list[str] | None,
        poll: bool,
        clock: Callable[[], float],
        wake: Callable[[], object],
    ) -> None:
        self.clock = clock
        self.wake = wake
        self.maker = BoardMaker(clock())
        self.making = threading.RLock()
        self.board = Board()
        self.has_update = False
        self.has_board = threading.Event()
        self.is_drawn = threading.Event()
        self.has_work_to_check = threading.Event()
        self.has_work_to_read = threading.Event()
        self.is_renewed = threading.Event()  # wakes the queue runner on each new board
        self.monitor = Monitor(places, self.publish, poll=poll, clock=clock)

    def publish(self, snapshot: Snapshot) -> None:
        with self.making:
            self.board = self.maker.make(snapshot, self.clock())
        self.has_board.set()
        self.is_renewed.set()
        if self.board.checking:
            self.has_work_to_check.set()
        if self.board.reading:
            self.has_work_to_read.set()
        if not self.has_update:
            self.has_update = True
            self.wake()
        self.is_drawn.wait(_FIRST_FRAME_TIMEOUT)  # reading more would delay the first frame

    def publish_again(self) -> None:
        """Rebuilds the board from the same snapshot, such as after news was marked as seen.

        It reads files, so call it in a thread.
        """
        with self.making:
            self.publish(self.board.snapshot)

    def notice_other_consoles(self) -> None:
        board, maker = self.board, self.maker
        has_news = board.pull_requests and stored_version(board.snapshot) != maker.requests_version
        if has_news or maker.unread_news.is_outdated() or self.is_queue_outdated():
            self.publish_again()

    def is_queue_outdated(self) -> bool:
        return outside_version(self.board.snapshot) != self.maker.queue_version

    def latest(self, file: str) -> Snapshot:
        """Returns a snapshot that has this file as it is now. Call it in a thread."""
        self.monitor.catch_up(file)
        return self.board.snapshot

    def take_first(self) -> Board:
        """Returns the board after a short wait for the first files, to avoid an empty frame."""
        self.has_board.wait(FIRST_BOARD_TIMEOUT)
        return self.take()

    def take(self) -> Board:
        self.has_update = False
        return self.board
