"""What an open console does by itself with git and the checks, in threads of its own."""

import threading
import time
from collections.abc import Callable

from spectask_core.code.branches import refs_version, target_name
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.landed import look_for_landing
from spectask_core.errors import as_refusal
from spectask_core.faults import logged
from spectask_core.items.snapshot import Snapshot
from spectask_core.landing.conflicts import Foresight
from spectask_core.landing.sizes import Sizes
from spectask_core.storage.git import GIVES_WAY
from spectask_core.supervision.automatic_checks import check_automatically
from spectask_core.supervision.checks import Progress
from spectask_tui.feed import Feed

REST = 2.0  # seconds between two rounds at least, so that git leaves the machine to the agents
BREATH = 0.02  # between two runs of git, so that keys come first
TASKS_LOOKED_AT_EVERY = 10  # seconds; no ref tells that a workflow's tree has changed


class Background:
    def __init__(self, feed: Feed, complain: Callable[[str], None]) -> None:
        self.feed = feed
        self.complain = complain
        self.progress = Progress()
        self.looked_at: dict[str, object] = {}
        self.last_seen = Snapshot()

    def start(self, *, runs_checks: bool) -> None:
        for work in (self.watch_changes, *([self.run_checks] if runs_checks else [])):
            threading.Thread(target=work, daemon=True).start()

    def stop(self) -> None:
        self.progress.stop.set()
        self.feed.has_work_to_check.set()

    def watch_changes(self) -> None:
        GIVES_WAY.set(True)
        foresight = Foresight(lambda: time.sleep(BREATH))
        measure = Sizes(lambda: time.sleep(BREATH))
        maker = self.feed.maker
        rest = BREATH
        while not self.progress.stop.wait(rest):
            began = time.monotonic()
            snapshot = self.feed.board.snapshot
            with logged("Watching the changes", Exception):
                self.look_for_landings(snapshot)
                snapshots = SnapshotCache()
                found = foresight.conflicts(snapshot, snapshots), measure.of(snapshot, snapshots)
                if found != (maker.conflicts, maker.sizes):
                    maker.conflicts, maker.sizes = found
                    self.feed.publish_again()
            self.last_seen = snapshot
            rest = max(REST, time.monotonic() - began)

    def look_for_landings(self, snapshot: Snapshot) -> None:
        """What it finds goes into the ledger, where the monitor sees it."""
        snapshots = SnapshotCache()
        known, self.looked_at = self.looked_at, {}
        for item in snapshot.waiting_to_land:
            subject = item.code
            assert subject.home
            refs = refs_version(subject.home, target_name(subject))
            turn = time.time() // TASKS_LOOKED_AT_EVERY if item.task_id else 0
            self.looked_at[item.key] = (item.landing, refs, turn)
            if known.get(item.key) != self.looked_at[item.key]:
                look_for_landing(subject, snapshots)

    def run_checks(self) -> None:
        while self.feed.has_work_to_check.wait() and not self.progress.stop.is_set():
            self.feed.has_work_to_check.clear()
            for key in self.feed.board.checking:
                self.check(key)

    def check(self, key: str) -> None:
        if (item := self.feed.board.snapshot.find(key)) is None:
            return

        def latest() -> Snapshot:
            self.feed.monitor.catch_up(item.file)
            return self.feed.board.snapshot

        try:
            check_automatically(key, latest, self.progress)
        except Exception as error:  # then the person is asked after all
            self.feed.maker.unchecked.add((key, len(item.events)))
            if not self.progress.stop.is_set():
                self.complain(f"{item.name} was not checked: {as_refusal(error).message}")
            self.feed.publish_again()
