"""Works out what has happened to a piece of work since the person last looked at it."""

from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.items.base import Item, LogEntry
from spectask_core.items.record import RecordItem
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import WorkflowItem
from spectask_core.storage.events import PERSON_CHANNELS, effects_of
from spectask_core.supervision.seen import WHOLE, Seen
from spectask_core.tasks.changes import AUTO_ARCHIVE
from spectask_core.tasks.layout import lineage
from spectask_core.tasks.model import RunStatus
from spectask_core.workflows.model import COMPLETED

_KEPT_ENTRIES = 5
_FAR_AHEAD = 86_400  # seconds; marking a wrong clock's future time as seen would hide real news


class News(NamedTuple):
    item: Item
    time: float  # of the latest
    entries: tuple[LogEntry, ...]  # the latest, oldest first
    total: int
    is_unreviewed: bool = False  # an agent has completed it by itself


def top_task_of(item: Item) -> str:
    return lineage(item.task_dir)[0] if isinstance(item, RunItem) else ""


def completed_alone_at(item: Item) -> float:
    """Returns when the work was completed without a person's decision, or 0 if it was not."""
    if isinstance(item, RunItem) and item.status == RunStatus.COMPLETED:
        moves = [each.time for each in item.run.revisions if each.status_after == item.status]
    elif isinstance(item, WorkflowItem) and item.status == COMPLETED:
        moves = [event.time for _, event in effects_of(item.events, "current_phase")]
    else:
        return 0.0
    time = moves[-1] if moves else item.record.updated
    is_decided = any(each.is_decision and each.time == time for each in item.events)
    return 0.0 if is_decided else time


def _is_own(entry: LogEntry) -> bool:
    return entry.channel in PERSON_CHANNELS and not entry.is_history


def news_of(item: RecordItem, seen: Seen, now: float) -> list[News]:
    """Returns the item's own news, and then that of each execute task.

    A decision about work counts as having looked at it.
    """
    looked = seen.looked.get(item.record_id, {})
    whole = looked.get(WHOLE, seen.horizon)
    completed = completed_alone_at(item)
    if not item.is_unfinished and max(item.record.updated, completed) <= whole:
        return []
    entries = [each for each in item.log_entries() if whole < each.time < now + _FAR_AHEAD]
    entries.sort(key=attrgetter("time"))
    decided = {each.key: each.time for each in entries if _is_own(each)}
    whole = max(whole, decided.get(item.key, 0.0))
    unseen = []
    by_task: dict[str, list[LogEntry]] = {}
    for entry in entries:
        task_id = entry.key.task_id
        is_seen = entry.time <= max(whole, decided.get(entry.key, 0.0), looked.get(task_id, 0.0))
        if not is_seen and entry.actor != AUTO_ARCHIVE:
            unseen.append(entry)
            by_task.setdefault(task_id, []).append(entry)

    def news(about: Item, entries: list[LogEntry], completed: float = 0.0) -> News:
        time = max(completed, entries[-1].time if entries else 0.0)
        latest = tuple(entries[-_KEPT_ENTRIES:])
        return News(about, time, latest, len(entries), is_unreviewed=bool(completed))

    unreviewed = completed if whole < completed < now + _FAR_AHEAD else 0.0
    if not (unseen or unreviewed):
        return []
    parts = [news(part, own) for key, own in by_task.items() if key and (part := item.part(key))]
    return [news(item, unseen, unreviewed), *parts]


def having_seen(seen: Seen, news: list[News]) -> Seen:
    """Returns `seen` with this news marked as seen. Whatever came later is still new."""
    looked = dict(seen.looked)
    for each in news:
        times = {WHOLE: seen.horizon} | looked.get(each.item.record_id, {})
        part = each.item.task_id
        looked[each.item.record_id] = times | {part: max(each.time, times.get(part, 0.0))}
    tasks: dict[str, str] = {each.item.record_id: top_task_of(each.item) for each in news}
    return replace(seen, looked=looked, tasks=seen.tasks | tasks)
