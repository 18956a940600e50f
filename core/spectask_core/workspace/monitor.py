"""Following workspaces live. One thread does all the reading, so reloads cannot finish out of order."""

import os
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from spectask_core.storage.files import is_within
from spectask_core.workspace.discovery import QUICK_LOOK
from spectask_core.workspace.follower import Follower
from spectask_core.workspace.roots import roots_at
from spectask_core.workspace.snapshot import Snapshot
from spectask_core.workspace.watching import Watch, is_on_network

GRACE_PERIOD = 1.0  # for a file that may be half-written
SECOND_LOOK = 0.3  # a new folder is filled before its watch begins
PROGRESS_EVERY = 0.15
PUBLISH_EVERY = 0.1  # a lone change shows at once; a stream of them is taken in batches
AUDIT_EVERY = 0.5
AUDIT_SECONDS = {"live": 0.0005, "starting": 0.0005, "polling": 0.05}  # per round and kind of check
EVENT_OVERDUE = 1.5
FAULTS_BEFORE_POLLING = 3
FORGIVEN_AFTER = 60.0


class Monitor:
    """Calls `publish` from its own thread with each new snapshot."""

    def __init__(
        self, places: list[str], publish: Callable[[Snapshot], None], *, poll: bool = False
    ) -> None:
        self.places = places
        self.publish = publish
        self.polls_because = "asked to" if poll else ""
        self.snapshot = Snapshot()
        self.published_at = 0.0
        self.followers: dict[str, Follower] = {}
        self.watches: dict[bool, Watch] = {}  # by whether it is recursive
        self.unchecked: set[Watch] = set()  # what changed while these began was missed
        self.inbox: queue.SimpleQueue[set[str] | threading.Event | None] = queue.SimpleQueue()
        self.waiting: list[threading.Event] = []
        self.due: dict[str, float] = {}
        self.unexplained: dict[
            str, float
        ] = {}  # changes found by the audit, for which no event has come
        self.last_event: dict[str, float] = {}
        self.faults: list[float] = []
        self.audits = [self.forever(Follower.recheck_live), self.forever(Follower.recheck_rest)]
        self.thread = threading.Thread(target=self.run, daemon=True)

    def start(self) -> None:
        self.thread.start()

    def stop(self) -> None:
        self.inbox.put(None)
        self.thread.join(timeout=2)

    def reload(self, *paths: str) -> None:
        """Read these again now, or else everything."""
        self.inbox.put(set(paths or self.followers))

    def catch_up(self, *paths: str) -> None:
        """Return once a snapshot with these files as they are now has been published."""
        self.reload(*paths)
        self.inbox.put(published := threading.Event())
        published.wait(timeout=2)

    def run(self) -> None:
        try:
            self.load()
            next_audit = time.monotonic()
            while True:
                self.mind_watches()
                self.show()
                paths = self.collect(min([next_audit, *self.due.values()]))
                if paths is None:
                    return
                self.take_up(paths)
                if time.monotonic() >= next_audit:
                    self.audit()
                    next_audit = time.monotonic() + AUDIT_EVERY
        except Exception as error:  # the header must never go on saying "live"
            self.publish(
                Snapshot(self.snapshot.workspaces, "stopped", f"{type(error).__name__}: {error}")
            )
        finally:
            for watch in self.watches.values():
                watch.stop()

    def load(self) -> None:
        self.find_workspaces()
        shown = time.monotonic()
        for follower in self.followers.values():
            for done, total in follower.loader.load_all(QUICK_LOOK):
                if time.monotonic() - shown > PROGRESS_EVERY:
                    self.show("loading", f"{done:,} of {total:,}")
                    shown = time.monotonic()
        self.show()
        for follower in self.followers.values():
            follower.loader.grace_period = GRACE_PERIOD
            follower.look_around()
            if not self.polls_because and is_on_network(follower.root):
                self.polls_because = "network mount"
        # The whole tree once, at full speed: workflows may lie beyond the quick look.
        self.run_audit(self.audits[1], seconds=float("inf"))
        self.unexplained.clear()

    def find_workspaces(self) -> list[Follower]:
        """Returns the new ones."""
        roots = dict.fromkeys(root for place in self.places for root in roots_at(place))
        known, self.followers = (
            self.followers,
            {root: self.followers.get(root) or Follower(root) for root in roots},
        )
        return [follower for root, follower in self.followers.items() if root not in known]

    @property
    def mode(self) -> str:
        if self.polls_because:
            return "polling"
        return "live" if self.watches and not self.unchecked else "starting"

    def show(self, mode: str = "", note: str = "", *, always: bool = False) -> None:
        views = tuple(follower.loader.view() for follower in self.followers.values())
        before, now = self.snapshot, Snapshot(views, mode or self.mode, note or self.polls_because)
        same = [*map(id, before.workspaces), before.mode, before.note] == [
            *map(id, views),
            now.mode,
            now.note,
        ]
        if always or not same:
            self.snapshot, self.published_at = now, time.monotonic()
            self.publish(now)

    def collect(self, until: float) -> set[str] | None:
        paths: set[str] = set()
        with suppress(queue.Empty):
            batch = self.inbox.get(timeout=max(0.0, until - time.monotonic()))
            while batch is not None:
                if isinstance(batch, threading.Event):
                    self.waiting.append(batch)
                else:
                    paths |= batch
                early = (
                    0.0 if self.waiting else self.published_at + PUBLISH_EVERY - time.monotonic()
                )
                batch = self.inbox.get(timeout=max(0.0, early))
            return None
        return paths

    def take_up(self, paths: set[str]) -> None:
        now = time.monotonic()
        again = {path for path, due in self.due.items() if due <= now}
        self.due = {path: due for path, due in self.due.items() if due > now}
        for path in paths:
            self.last_event[path] = now
            if os.path.isdir(path):
                self.due[path] = now + SECOND_LOOK
        touched = False
        for follower in self.followers.values():
            if (
                paths and follower.container in paths
            ):  # replaced, perhaps: its watch would be on the old folder
                self.drop_watch(True)
            touched |= follower.reload(paths | again) and bool(paths)
            self.due |= dict.fromkeys(follower.loader.doubtful, now + SECOND_LOOK / 3)
            follower.loader.doubtful.clear()
        self.show(always=touched)
        while self.waiting:
            self.waiting.pop().set()

    def mind_watches(self) -> None:
        for recursive in (True, False):
            watch = self.watches.get(recursive)
            if watch and watch.failure:
                limit = "limit" in str(watch.failure) or "Too many" in str(watch.failure)
                self.note_fault(
                    recursive, "watch limit reached" if limit else f"cannot watch: {watch.failure}"
                )
            if self.polls_because:
                self.drop_watch(recursive)
                continue
            chosen = Follower.deep_folders if recursive else Follower.flat_folders
            folders = frozenset(
                folder for follower in self.followers.values() for folder in chosen(follower)
            )
            is_urgent = recursive or any(
                follower.loader.workflows for follower in self.followers.values()
            )
            watch = self.watches.get(recursive)
            if watch is None or (watch.folders, watch.is_urgent) != (folders, is_urgent):
                self.drop_watch(recursive)
                self.watches[recursive] = Watch(folders, recursive, self.inbox.put, is_urgent)
                self.unchecked.add(self.watches[recursive])
        if self.unchecked and all(watch.is_up for watch in self.unchecked):
            for follower in self.followers.values():
                if self.watches[True] in self.unchecked:
                    follower.reload_all()
                else:
                    follower.reload_surroundings()
            self.unchecked.clear()
            self.unexplained.clear()

    def drop_watch(self, recursive: bool) -> None:
        if watch := self.watches.pop(recursive, None):
            watch.stop()
            self.unchecked.discard(watch)

    def note_fault(self, recursive: bool, cause: str) -> None:
        """Watch afresh; give up on watching when that does not help."""
        now = time.monotonic()
        self.faults = [each for each in self.faults if now - each < FORGIVEN_AFTER] + [now]
        self.drop_watch(recursive)
        for follower in self.followers.values():
            follower.look_around()
        if len(self.faults) >= FAULTS_BEFORE_POLLING:
            self.polls_because = cause

    def forever(self, recheck: Callable[[Follower], Iterator[str]]) -> Iterator[str | None]:
        """None marks the end of a round."""
        while True:
            for follower in list(self.followers.values()):
                yield from recheck(follower)
            yield None

    def run_audit(self, audit: Iterator[str | None], seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end and (changed := next(audit)) is not None:
            if changed:
                self.unexplained.setdefault(changed, time.monotonic())

    def audit(self) -> None:
        """Check a slice of the files. This is all of polling, and it is how a silent watch is caught."""
        for follower in self.find_workspaces():
            follower.reload_all()
            follower.loader.grace_period = GRACE_PERIOD
        for audit in self.audits:
            self.run_audit(audit, AUDIT_SECONDS[self.mode])
        now = time.monotonic()
        for changed in [
            path for path, found in self.unexplained.items() if now - found > EVENT_OVERDUE
        ]:
            del self.unexplained[changed]
            near = changed.removesuffix("/state.json").removesuffix("/feature-state.json")
            heard = any(
                is_within(path, near) or is_within(near, path) or "/.local" in path
                for path in self.last_event
            )
            if self.mode == "live" and not heard:
                self.note_fault(
                    any(is_within(near, each) for each in self.watches[True].folders),
                    "no events arrive",
                )
        self.last_event = {
            path: at for path, at in self.last_event.items() if now - at < 3 * EVENT_OVERDUE
        }
