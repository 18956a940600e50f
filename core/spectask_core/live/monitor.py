"""Following workspaces live. One thread does all reading, so reloads finish in order."""

import os
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from spectask_core.code.ours import holds_tasks
from spectask_core.faults import log_fault
from spectask_core.items.snapshot import Snapshot, WorkspaceView
from spectask_core.live.file_events import spread
from spectask_core.live.follower import Follower
from spectask_core.live.watching import Watch, is_on_network
from spectask_core.loading.reading import GONE, broken_among, broken_views, views_of
from spectask_core.loading.roster import Roster
from spectask_core.loading.safeguards import load_alarms
from spectask_core.project.census import Census
from spectask_core.project.discovery import EVERYWHERE, QUICK_LOOK
from spectask_core.project.known_projects import known_projects
from spectask_core.project.workspaces import is_linked, project_roots, roots_at
from spectask_core.storage.files import is_within
from spectask_core.storage.repository import trees_found_once, work_tree_of

_GRACE_PERIOD = 1.0  # for a file that may be half-written
_RECHECK_DELAY = 0.3  # a new folder may be filled before its watch begins
FIRST_PROGRESS = 0.025  # of this thread's own time, so that a busy machine changes nothing
_PROGRESS_INTERVAL = 0.15
_PUBLISH_INTERVAL = 0.1  # a lone change shows at once; a stream of them is taken in batches
_AUDIT_INTERVAL = 0.5
_LONGEST_AUDIT_INTERVAL = 8.0
_AUDIT_SHARE = 0.002  # of a core
_AUDIT_SECONDS = {
    "live": 0.0005,
    "starting": 0.0005,
    "polling": 0.05,
}  # per round and kind of check
_EVENT_OVERDUE = 1.5  # a change that has had no event for this long shows that a watch is silent
_SEARCH_INTERVAL = 5.0  # for nested repositories in which no tool has been called
_BROKEN_TRIED_EVERY = 60.0
_FAULTS_BEFORE_POLLING = 3
_FAULT_WINDOW = 60.0  # older faults do not count

# Paths to reload, an event to set after the next snapshot, or None to stop.
Request = set[str] | threading.Event | None


class Monitor:
    """Calls `publish` from its own thread with each new snapshot.

    Without `places`, it follows every project that is known.
    """

    def __init__(
        self,
        places: list[str] | None,
        publish: Callable[[Snapshot], None],
        *,
        poll: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.clock = clock
        self.roster = Roster()
        self.places = places
        self.broken: dict[str, str] = {}  # why each of these workspaces cannot be followed
        self.broken_at = 0.0
        self.gone: dict[str, str] = {}
        self.shown_broken: dict[str, str] = {}
        self.publish = publish
        self.polls_because = "asked to" if poll else ""
        self.snapshot = Snapshot()
        self.published_at = 0.0
        self.named: list[str] = []  # the workspaces at the places
        self.searched_at = 0.0
        self.followers: dict[str, Follower] = {}
        self.loaded: list[WorkspaceView] = []  # what `snapshot` was made from
        self.watches: dict[bool, Watch] = {}  # by whether it is recursive
        self.starting_watches: set[Watch] = set()  # once they are up, their folders are read again
        self.requests: queue.SimpleQueue[Request] = queue.SimpleQueue()
        self.waiters: list[threading.Event] = []
        self.recheck_at: dict[str, float] = {}
        self.unexplained: dict[str, float] = {}  # when the audit found each changed path
        self.last_event: dict[str, float] = {}
        self.fault_times: list[float] = []
        self.live_audit = self.repeated(Follower.recheck_live)
        self.rest_audit = self.repeated(Follower.recheck_rest)
        self.thread = threading.Thread(target=self.run, daemon=True)

    def start(self) -> None:
        self.thread.start()

    def stop(self) -> None:
        self.requests.put(None)
        self.thread.join(timeout=2)

    def reload(self, *paths: str) -> None:
        """Asks the thread to read these paths again, or everything if none is given."""
        self.requests.put(set(paths or self.followers))

    def catch_up(self, *paths: str) -> None:
        """Reloads these paths, and waits up to two seconds for the snapshot to be published."""
        self.reload(*paths)
        self.requests.put(published := threading.Event())
        published.wait(timeout=2)

    def run(self) -> None:
        try:
            while True:
                try:
                    return self.follow()
                except Exception:
                    if not self.set_broken_aside():
                        raise
        except Exception as error:  # the header must never go on saying "live"
            log_fault("Following the files", error, is_bug=True)
            self.publish(
                Snapshot(self.snapshot.workspaces, "stopped", f"{type(error).__name__}: {error}")
            )
        finally:
            for watch in self.watches.values():
                watch.stop()

    def follow(self) -> None:
        self.load()
        next_audit = time.monotonic()
        while True:
            if self.maintain_watches():
                self.show()
            paths = self.collect(min([next_audit, *self.recheck_at.values()]))
            if paths is None:
                return
            began = time.thread_time()
            with trees_found_once():
                self.reload_batch(paths)
            if any(os.path.dirname(path).endswith("/worktrees") for path in paths):
                next_audit = min(next_audit, time.monotonic() + _AUDIT_INTERVAL)
            if time.monotonic() >= next_audit:
                with trees_found_once():
                    self.audit()
                    self.show()
                next_audit = time.monotonic() + self.rest_after(time.thread_time() - began)

    def rest_after(self, cost: float) -> float:
        """Returns the seconds until the next audit, given the CPU time of the last one.

        While file events arrive, a large project is audited less often.
        """
        if self.mode != "live":
            return _AUDIT_INTERVAL
        return min(max(_AUDIT_INTERVAL, cost / _AUDIT_SHARE), _LONGEST_AUDIT_INTERVAL)

    def set_broken_aside(self) -> bool:
        """Stops following the projects that cannot be read, so that the others can go on.

        Returns whether it found any.
        """
        found = broken_among(self.named) if self.places is None or len(self.named) > 1 else {}
        self.broken |= found
        self.broken_at = time.monotonic()
        self.followers = {}
        self.live_audit = self.repeated(Follower.recheck_live)
        self.rest_audit = self.repeated(Follower.recheck_rest)
        return bool(found)

    def find_named(self) -> list[str]:
        if time.monotonic() - self.broken_at > _BROKEN_TRIED_EVERY:
            self.broken = {}
        if self.places is None:
            roots = known_projects()
            self.gone = {root: GONE for root in roots if not os.path.isdir(root)}
        else:
            roots = [root for place in self.places for root in roots_at(place)]
        self.broken = {root: cause for root, cause in self.broken.items() if root in roots}
        return [root for root in dict.fromkeys(roots) if root not in self.broken | self.gone]

    def load(self) -> None:
        self.find_workspaces(QUICK_LOOK)
        due = None
        census = Census(thorough=False)
        for follower in self.followers.values():
            for done, total in follower.loader.load_all(follower.budget, census):
                if due is None:  # only now, or a long listing would leave the first frame empty
                    due = time.thread_time() + FIRST_PROGRESS
                elif time.thread_time() > due:
                    self.show("loading", f"{done:,} of {total:,}")
                    due = time.thread_time() + _PROGRESS_INTERVAL
            load_alarms(follower.loader)
        self.show()
        for follower in self.followers.values():
            follower.loader.half_written.grace_period = _GRACE_PERIOD
            follower.find_nearby_folders()
            if not self.polls_because and is_on_network(follower.root):
                self.polls_because = "network mount"
        # The whole tree once, at full speed: workflows may lie beyond the quick look.
        self.follow_workspaces(EVERYWHERE)
        self.run_audit(self.rest_audit, seconds=float("inf"))
        self.unexplained.clear()

    def find_workspaces(self, search_budget: float) -> bool:
        """Keeps a follower for each workspace that exists now. Returns whether any changed."""
        self.named = self.find_named()
        known = self.followers
        nested = [root for root in known if os.path.isdir(f"{root}/.git")]
        self.followers = {}
        for root in project_roots([*self.named, *nested], search_budget):
            primary = root in self.named or (holds_tasks(root) and not is_linked(root))
            follower = known.get(root)
            if not (
                follower
                and follower.primary == primary
                and follower.loader.tree == work_tree_of(root)
            ):
                follower = Follower(root, primary=primary)
            self.followers[root] = follower
        if search_budget:
            self.searched_at = time.monotonic()
        return self.followers != known

    def follow_workspaces(self, search_budget: float) -> None:
        """Updates the followers, and reloads everything if the workspaces have changed.

        A work tree that comes or goes can change where any record lives.
        """
        if self.find_workspaces(search_budget):
            census = Census(thorough=False)
            for follower in self.followers.values():
                follower.reload_all(census)
                follower.loader.half_written.grace_period = _GRACE_PERIOD

    @property
    def mode(self) -> str:
        if self.polls_because:
            return "polling"
        return "live" if self.watches and not self.starting_watches else "starting"

    def show(self, mode: str = "", note: str = "", *, always: bool = False) -> None:
        loaders = [follower.loader for follower in self.followers.values()]
        views = self.snapshot.workspaces
        broken = self.broken | self.gone
        if broken != self.shown_broken or not _are_same(
            [each.view() for each in loaders], self.loaded
        ):
            views = (*views_of(loaders, self.named), *broken_views(broken))
            self.shown_broken = broken
            self.loaded = [loader.view() for loader in loaders]
        ledgers = [follower.ledgers[0] for follower in self.followers.values()]
        agents = self.roster.agents(ledgers, views, self.clock())
        snapshot = Snapshot(views, mode or self.mode, note or self.polls_because, agents)
        if always or not _is_same(snapshot, self.snapshot):
            self.snapshot = snapshot
            self.published_at = time.monotonic()
            self.publish(snapshot)

    def collect(self, until: float) -> set[str] | None:
        """Waits for a batch of paths to reload. Returns None if the monitor is to stop."""
        paths: set[str] = set()
        with suppress(queue.Empty):
            request = self.requests.get(timeout=_seconds_until(until))
            while request is not None:
                if isinstance(request, threading.Event):
                    self.waiters.append(request)
                else:
                    paths |= request
                next_publish = self.published_at + _PUBLISH_INTERVAL
                timeout = 0.0 if self.waiters else _seconds_until(next_publish)
                request = self.requests.get(timeout=timeout)
            return None
        return paths

    def reload_batch(self, paths: set[str]) -> None:
        now = time.monotonic()
        again = {path for path, due in self.recheck_at.items() if due <= now}
        self.recheck_at = {path: due for path, due in self.recheck_at.items() if due > now}
        self.recheck_at |= dict.fromkeys(filter(os.path.isdir, paths), now + _RECHECK_DELAY)
        ledgers = [ledger for follower in self.followers.values() for ledger in follower.ledgers]
        concerned = spread(paths | again, ledgers)
        self.last_event |= dict.fromkeys(concerned if paths else (), now)
        census = Census(thorough=True, whole=False)
        touched = False
        for follower in self.followers.values():
            if follower.container in paths:  # if it was replaced, the watch is on the old folder
                self.drop_watch(recursive=True)
            if follower.reload(concerned, census) and paths:
                touched = True
            self.recheck_at |= dict.fromkeys(
                follower.loader.half_written.to_recheck, now + _RECHECK_DELAY / 3
            )
            follower.loader.half_written.to_recheck.clear()
        self.show(always=touched)
        while self.waiters:
            self.waiters.pop().set()

    def maintain_watches(self) -> bool:
        """Starts, replaces or drops watches. Returns whether there may be something to show."""
        for recursive in (True, False):
            watch = self.watches.get(recursive)
            if watch and watch.failure:
                self.note_fault(recursive, _failure_in_words(watch.failure))
            if self.polls_because:
                self.drop_watch(recursive)
            else:
                self.update_watch(recursive)
        if self.starting_watches and all(watch.is_up for watch in self.starting_watches):
            census = Census(thorough=False)
            for follower in self.followers.values():
                if self.watches[True] in self.starting_watches:
                    follower.reload_all(census)
                else:
                    follower.reload_surroundings(census)
            self.starting_watches.clear()
            self.unexplained.clear()
            return True
        return self.mode != self.snapshot.mode

    def update_watch(self, recursive: bool) -> None:
        """Starts a new watch unless the present one covers the right folders."""
        # A folder that is gone is no fault of watching. The audit notices its return.
        followers = [each for each in self.followers.values() if os.path.isdir(each.root)]
        folders_of = Follower.deep_folders if recursive else Follower.flat_folders
        folders = frozenset(folder for follower in followers for folder in folders_of(follower))
        is_urgent = recursive or any(follower.has_work_in_flat_folders for follower in followers)
        watch = self.watches.get(recursive)
        if watch and watch.folders == folders and watch.is_urgent == is_urgent:
            return
        self.drop_watch(recursive)
        self.watches[recursive] = Watch(folders, recursive, self.requests.put, is_urgent)
        self.starting_watches.add(self.watches[recursive])

    def drop_watch(self, recursive: bool) -> None:
        if watch := self.watches.pop(recursive, None):
            watch.stop()
            self.starting_watches.discard(watch)

    def note_fault(self, recursive: bool, cause: str) -> None:
        """Drops a faulty watch so that it restarts, or polls after repeated faults."""
        now = time.monotonic()
        self.fault_times = [each for each in self.fault_times if now - each < _FAULT_WINDOW]
        self.fault_times.append(now)
        self.drop_watch(recursive)
        for follower in self.followers.values():
            follower.find_nearby_folders()
        if len(self.fault_times) >= _FAULTS_BEFORE_POLLING:
            self.polls_because = cause

    def repeated(
        self, recheck: Callable[[Follower, Census], Iterator[str]]
    ) -> Iterator[str | None]:
        """Rechecks every workspace, over and over. Yields None at the end of each round."""
        while True:
            census = Census(thorough=True)
            for follower in list(self.followers.values()):
                yield from recheck(follower, census)
            yield None

    def run_audit(self, audit: Iterator[str | None], seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end and (changed := next(audit)) is not None:
            if changed:
                self.unexplained.setdefault(changed, time.monotonic())

    def audit(self) -> None:
        """Rechecks some of the files. That is how polling works, and it finds silent watches."""
        is_search_due = time.monotonic() - self.searched_at > _SEARCH_INTERVAL
        self.follow_workspaces(QUICK_LOOK if is_search_due else 0)
        for audit in (self.live_audit, self.rest_audit):
            self.run_audit(audit, _AUDIT_SECONDS[self.mode])
        self.find_silent_watches()

    def find_silent_watches(self) -> None:
        now = time.monotonic()
        overdue = [path for path, found in self.unexplained.items() if now - found > _EVENT_OVERDUE]
        for changed in overdue:
            del self.unexplained[changed]
            place = changed.removesuffix("/state.json").removesuffix("/feature-state.json")
            if self.mode == "live" and not self.had_event_near(place):
                recursive = any(is_within(place, each) for each in self.watches[True].folders)
                self.note_fault(recursive, "no events arrive")
        self.last_event = {
            path: at for path, at in self.last_event.items() if now - at < 3 * _EVENT_OVERDUE
        }

    def had_event_near(self, place: str) -> bool:
        return any(is_within(path, place) or is_within(place, path) for path in self.last_event)


def _is_same(one: Snapshot, other: Snapshot) -> bool:
    same_words = one.mode == other.mode and one.note == other.note
    return same_words and one.agents is other.agents and _are_same(one.workspaces, other.workspaces)


def _are_same(views: Sequence[WorkspaceView], others: Sequence[WorkspaceView]) -> bool:
    """Compares the views by identity, since a loader returns the same one until it changes."""
    return [*map(id, views)] == [*map(id, others)]


def _seconds_until(moment: float) -> float:
    return max(0.0, moment - time.monotonic())


def _failure_in_words(failure: Exception) -> str:
    if "limit" in str(failure) or "Too many" in str(failure):
        return "watch limit reached"
    return f"cannot watch: {failure}"
