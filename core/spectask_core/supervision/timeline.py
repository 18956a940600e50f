"""The log: the entries of many items, merged by time."""

from collections.abc import Iterable
from operator import attrgetter

from spectask_core.items.base import Item, LogEntry
from spectask_core.items.snapshot import Snapshot

_BY_TIME = attrgetter("time")
_LEAST_ENTRIES_PER_TASK = 4


class Timeline:
    """A cache of the latest log entries, recomputed only for the items that changed."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.known: dict[str, tuple[Item, list[LogEntry]]] = {}

    def of(self, items: Iterable[Item]) -> list[LogEntry]:
        """Returns the latest entries of these items, oldest first."""
        before = self.known
        self.known = {}
        for item in items:
            last = before.get(item.key)
            if last is None or last[0] != item:
                last = (item, self.latest(item.log_entries()))
            self.known[item.key] = last
        return self.latest(entry for _, entries in self.known.values() for entry in entries)

    def of_all(self, snapshot: Snapshot) -> list[LogEntry]:
        """Returns the latest entries of the whole snapshot.

        Only the tasks written last are read, since the others' entries are too old to fit.
        """
        workspaces = snapshot.workspaces
        last = slice(-self.limit // _LEAST_ENTRIES_PER_TASK, None)
        tasks = [task for workspace in workspaces for task in workspace.tasks_by_age[last]]
        recent = sorted(tasks, key=attrgetter("updated"))[last]
        runs = [run for task in recent for run in task.all_runs()]
        rest = [item for each in workspaces for item in (*each.workflows.values(), *each.others)]
        return self.of([*runs, *rest, *(each for each in snapshot.agents if each.events)])

    def latest(self, entries: Iterable[LogEntry]) -> list[LogEntry]:
        return sorted(entries, key=_BY_TIME)[-self.limit :]
