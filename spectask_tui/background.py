"""The console's background threads, which watch changes, run checks and run the queue."""

import threading
import time
from collections.abc import Callable
from functools import partial

from spectask_core.code.capture import SnapshotCache
from spectask_core.errors import as_refusal
from spectask_core.faults import logged
from spectask_core.items.base import Author
from spectask_core.items.snapshot import Snapshot
from spectask_core.landing.conflicts import ConflictPredictor
from spectask_core.landing.early_checks import check_automatically
from spectask_core.landing.pull_requests.following import follow_all
from spectask_core.landing.removal import remove_stayed
from spectask_core.landing.sizes import Sizes
from spectask_core.prereview.prereview import prereview
from spectask_core.storage.git import GIVES_WAY
from spectask_core.supervision.checks import Progress
from spectask_core.supervision.own_settings import load_own_settings
from spectask_core.supervision.same_code import end_turn_if_cut_off
from spectask_tui.feed import Feed
from spectask_tui.queue_runner import QueueRunner

_REST = 2.0  # seconds between two rounds at least, so that git leaves the machine to the agents
_TIDY_EVERY = 10.0
_BREATH = 0.02  # pause between two runs of git, so that keys are not delayed


class Background:
    def __init__(self, feed: Feed, complain: Callable[[str], None]) -> None:
        self.feed = feed
        self.complain = complain
        self.progress = Progress()
        self.may_write = False
        self.last_seen = Snapshot()

    def start(self, *, may_write: bool) -> None:
        self.may_write = may_write
        queue = QueueRunner(self.feed, self.progress, self.complain)
        writing = [
            self.run_checks,
            self.run_reader,
            self.tidy_up,
            self.follow_pull_requests,
            queue.run,
        ]
        for work in (self.watch_changes, *(writing if may_write else ())):
            threading.Thread(target=work, daemon=True).start()

    def stop(self) -> None:
        self.progress.stop.set()
        self.feed.has_work_to_check.set()
        self.feed.has_work_to_read.set()

    def watch_changes(self) -> None:
        GIVES_WAY.set(True)
        foresight = ConflictPredictor(lambda: time.sleep(_BREATH))
        measure = Sizes(lambda: time.sleep(_BREATH))
        maker = self.feed.maker
        rest = _BREATH
        while not self.progress.stop.wait(rest):
            began = time.monotonic()
            snapshot = self.feed.board.snapshot
            with logged("Watching the changes", Exception):
                for agent in snapshot.agents if self.may_write else ():
                    end_turn_if_cut_off(agent)
                snapshots = SnapshotCache()
                found = foresight.conflicts(snapshot, snapshots), measure.of(snapshot, snapshots)
                if found != (maker.conflicts, maker.sizes):
                    maker.conflicts, maker.sizes = found
                    self.feed.publish_again()
            self.last_seen = snapshot
            rest = max(_REST, time.monotonic() - began)

    def tidy_up(self) -> None:
        while not self.progress.stop.wait(_TIDY_EVERY):
            with logged("Removing the trees that had to stay", Exception):
                if remove_stayed(self.feed.board.snapshot):
                    self.feed.publish_again()

    def follow_pull_requests(self) -> None:
        while not self.progress.stop.wait(_REST):
            board = self.feed.board
            if any(each.ask_after <= time.time() for each in board.pull_requests.values()):
                with logged("Following pull requests", Exception):
                    asked = follow_all(board.snapshot, self.progress)
                    for item in asked:
                        self.feed.monitor.catch_up(item.file)
                    self.feed.publish_again()

    def run_checks(self) -> None:
        while self.feed.has_work_to_check.wait() and not self.progress.stop.is_set():
            self.feed.has_work_to_check.clear()
            for key in self.feed.board.checking:
                self.check(key)

    def run_reader(self) -> None:
        feed = self.feed
        while feed.has_work_to_read.wait() and not self.progress.stop.is_set():
            feed.has_work_to_read.clear()
            for key in feed.board.reading:
                item = feed.board.snapshot.find(key)
                if not (isinstance(item, Author) and key in feed.board.reading):
                    continue
                with logged("Having a change read", Exception):  # the review shows a failure
                    host = load_own_settings([item.root]).reviewer
                    prereview(item, host, self.progress, is_asked=False)
                feed.maker.unread.add((key, len(item.events)))
                feed.publish_again()

    def check(self, key: str) -> None:
        if (item := self.feed.board.snapshot.find(key)) is None:
            return

        try:
            check_automatically(key, partial(self.feed.latest, item.file), self.progress)
        except Exception as error:  # the work then goes to the person unchecked
            self.feed.maker.unchecked.add((key, len(item.events)))
            if not self.progress.stop.is_set():
                self.complain(f"{item.name} was not checked: {as_refusal(error).message}")
            self.feed.publish_again()
