"""Hands the newest board from the monitor's thread to the console. Older ones are dropped."""

import threading
from collections.abc import Callable

from spectask_core.workspace.monitor import Monitor
from spectask_core.workspace.snapshot import Snapshot
from spectask_tui.views.board import Board, BoardMaker

FIRST_BOARD_TIMEOUT = 0.15  # seconds


class Feed:
    def __init__(
        self, places: list[str], poll: bool, clock: Callable[[], float], wake: Callable[[], object]
    ) -> None:
        self.clock = clock
        self.wake = wake
        self.maker = BoardMaker(clock())
        self.making = threading.RLock()
        self.board = Board()
        self.has_update = False
        self.is_loaded = threading.Event()
        self.monitor = Monitor(places, self.publish, poll=poll, clock=clock)

    def publish(self, snapshot: Snapshot) -> None:
        with self.making:
            self.board = self.maker.make(snapshot, self.clock())
        if snapshot.mode != "loading":
            self.is_loaded.set()
        if not self.has_update:
            self.has_update = True
            self.wake()

    def publish_again(self) -> None:
        """After a change to what the person has seen. It reads files, so call it in a thread."""
        with self.making:
            self.publish(self.board.snapshot)

    def notice_other_consoles(self) -> None:
        if self.maker.lookout.is_outdated():
            self.publish_again()

    def take_first(self) -> Board:
        """Waits briefly for the files, so that a small workspace does not flash "loading"."""
        self.is_loaded.wait(FIRST_BOARD_TIMEOUT)
        return self.take()

    def take(self) -> Board:
        self.has_update = False
        return self.board
