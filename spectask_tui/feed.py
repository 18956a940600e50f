"""The newest board, handed from the monitor's thread to the console without ever piling up."""

import threading
from collections.abc import Callable

from spectask_core.workspace.monitor import Monitor
from spectask_core.workspace.snapshot import Snapshot
from spectask_tui.views.board import Board, BoardMaker


class Feed:
    def __init__(
        self, places: list[str], poll: bool, clock: Callable[[], float], wake: Callable[[], object]
    ) -> None:
        self.clock = clock
        self.wake = wake
        self.maker = BoardMaker()
        self.board = Board()
        self.is_announced = False
        self.is_loaded = threading.Event()
        self.monitor = Monitor(places, self.publish, poll=poll)

    def publish(self, snapshot: Snapshot) -> None:
        self.board = self.maker.make(snapshot, self.clock())
        if snapshot.mode != "loading":
            self.is_loaded.set()
        if not self.is_announced:
            self.is_announced = True
            self.wake()

    def take(self) -> Board:
        self.is_announced = False
        return self.board
