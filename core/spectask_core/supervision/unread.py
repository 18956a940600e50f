"""Keeps the news of a project current, and reads only the work that was written lately."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from spectask_core.faults import logged
from spectask_core.items.record import RecordItem
from spectask_core.items.run import RunItem
from spectask_core.items.snapshot import Snapshot, WorkspaceView
from spectask_core.items.task_folders import Task
from spectask_core.supervision import set_aside
from spectask_core.supervision.inbox import inbox
from spectask_core.supervision.news import (
    News,
    completed_alone_at,
    having_seen,
    news_of,
    top_task_of,
)
from spectask_core.supervision.seen import WHOLE, Seen, SeenFile, SeenFiles

_HOUR = 3_600
_COARSE_MTIME = 2.0  # seconds by which a file system may round down
# At the very first opening, the past counts as seen, but for what agents have just completed.
_FIRST_NEWS_AGE = 24 * _HOUR
_FIRST_NEWS_TASKS = 5


class UnreadNews:
    """Tracks unread news. It does file I/O, so keep it off the thread that answers keys."""

    def __init__(self, opened_at: float) -> None:
        self.opened_at = opened_at
        self.files = SeenFiles()
        self.known: dict[str, tuple[RecordItem, object, list[News]]] = {}
        self.settled_at = 0.0

    def seen_in(self, snapshot: Snapshot) -> dict[str, Seen]:
        return {each.root: self.files.of(each.root).read() for each in snapshot.workspaces}

    def is_outdated(self) -> bool:
        return any(each.is_outdated for each in [*self.files.by_path.values()])

    def news_in(self, snapshot: Snapshot, now: float) -> dict[str, News]:
        """Returns the unread news, by item key."""
        if snapshot.mode == "loading":
            return {}
        before = self.known
        self.known = {}
        found: dict[str, News] = {}
        for file, workspaces in self.by_file(snapshot).items():
            if not file.read().horizon:
                with logged("Saving what was seen", OSError):
                    file.update(partial(_first_opened, workspaces, self.opened_at))
            seen = file.read()
            for item in (each for workspace in workspaces for each in _candidates(workspace, seen)):
                basis = (seen.horizon, seen.looked.get(item.record_id))
                last = before.get(item.key)
                if last is None or last[0] is not item or last[1] != basis:
                    last = (item, basis, news_of(item, seen, now))
                self.known[item.key] = last
                found |= {each.item.key: each for each in last[2]}
        if snapshot.mode in ("live", "polling") and now - self.settled_at > _HOUR:
            self.settle(snapshot, found, now)
        return found

    def by_file(self, snapshot: Snapshot) -> dict[SeenFile, list[WorkspaceView]]:
        grouped: dict[SeenFile, list[WorkspaceView]] = {}
        for workspace in snapshot.workspaces:
            grouped.setdefault(self.files.of(workspace.root), []).append(workspace)
        return grouped

    def settle(self, snapshot: Snapshot, news: dict[str, News], now: float) -> None:
        """Moves the horizon up and prunes entries, to keep the file small and refreshes quick."""
        self.settled_at = now
        unseen: dict[SeenFile, dict[str, str]] = {file: {} for file in self.by_file(snapshot)}
        for each in news.values():
            unseen[self.files.of(each.item.root)][each.item.record_id] = top_task_of(each.item)
        waiting = {set_aside.aside_name(each) for each in inbox(snapshot, now)}
        for file, names in unseen.items():
            with logged("Saving what was seen", OSError):
                file.update(partial(_settled, now - _HOUR, names, waiting))

    def mark_seen(self, news: list[News]) -> None:
        """Saves this news as seen. Raises OSError."""
        for root in {each.item.root for each in news}:
            own = [each for each in news if each.item.root == root]
            self.files.of(root).update(partial(having_seen, news=own))


def _records_in(workspace: WorkspaceView, tasks: list[Task]) -> Iterator[RecordItem]:
    yield from workspace.readable_workflows()
    latest = (each.runs[-1] for task in tasks for each in task.family() if each.runs)
    yield from (item for item in latest if isinstance(item, RecordItem))


def _may_have_news(task: Task, since: float) -> bool:
    """Returns whether the task may have changed since then, going by the times in its records.

    File times are not enough, because a checkout gives old work a new one.
    """
    runs = (each.run for each in task.all_runs() if isinstance(each, RunItem))
    return task.is_live or any(
        max([run.updated, *(each.time for each in run.revisions)]) > since for run in runs
    )


def _candidates(workspace: WorkspaceView, seen: Seen) -> Iterator[RecordItem]:
    written = workspace.written_since(seen.horizon - _COARSE_MTIME)
    changed = (task for task in written if _may_have_news(task, seen.horizon))
    named = filter(None, (workspace.tasks.get(name) for name in seen.tasks.values()))
    return _records_in(workspace, [*{task.folder: task for task in (*changed, *named)}.values()])


def _first_opened(workspaces: list[WorkspaceView], now: float, seen: Seen) -> Seen:
    looked: dict[str, dict[str, float]] = {}
    tasks: dict[str, str] = {}
    for workspace in workspaces:
        for item in _records_in(workspace, workspace.tasks_by_age[-_FIRST_NEWS_TASKS:]):
            if now - _FIRST_NEWS_AGE < completed_alone_at(item) <= now:
                looked[item.record_id] = {WHOLE: now - _FIRST_NEWS_AGE}
                tasks[item.record_id] = top_task_of(item)
    return replace(seen, horizon=now, looked=looked, tasks=tasks)


def _settled(horizon: float, unseen: dict[str, str], waiting: set[str], seen: Seen) -> Seen:
    horizon = max(horizon, seen.horizon)
    looked = {
        name: {WHOLE: seen.horizon} | seen.looked.get(name, {})
        for name in seen.looked.keys() | unseen.keys()
        if name in unseen or max(seen.looked[name].values(), default=0.0) > horizon
    }
    aside = {name: seen.aside[name] for name in seen.aside.keys() & waiting}
    tasks = {name: task for name, task in (seen.tasks | unseen).items() if name in looked}
    return Seen(horizon, looked, aside, tasks)
