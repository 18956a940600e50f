"""Dismisses and snoozes inbox rows. That only hides a row from one person: the work still waits."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.items.base import InboxItem, InboxKind
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import workflow_of
from spectask_core.storage.files import checksum
from spectask_core.storage.ledger import file_name
from spectask_core.supervision.inbox import inbox
from spectask_core.supervision.seen import Aside, Seen, SeenFiles


class Hidden(NamedTuple):
    waiting: InboxItem
    until: float  # 0 if it is dismissed

    @property
    def word(self) -> str:
        return "snoozed" if self.until else "dismissed"


class Sorted(NamedTuple):
    shown: tuple[InboxItem, ...]
    hidden: tuple[Hidden, ...]

    @property
    def not_dismissed(self) -> list[InboxItem]:
        return [*self.shown, *(each.waiting for each in self.hidden if each.until)]


def aside_name(waiting: InboxItem) -> str:
    return f"{waiting.topic} {file_name(waiting.item.record_id, waiting.item.task_id)}"


def _version_of(waiting: InboxItem) -> str:
    """Returns a checksum of what the row asks, which covers edits of a gate's documents."""
    gate = workflow_of(waiting.item)
    is_gate = waiting.kind in (InboxKind.APPROVAL, InboxKind.CHANGED)
    edited = max(gate.document_times.values(), default=0.0) if gate and is_gate else 0.0
    return checksum(f"{waiting.reason} {waiting.options} {waiting.since} {edited}")


def sort_out(items: Iterable[InboxItem], seen: Mapping[str, Seen], now: float) -> Sorted:
    """Splits the inbox into shown and hidden rows. `seen` is keyed by the workspace's root."""
    shown = []
    hidden = []
    for waiting in items:
        own = seen.get(waiting.item.root)
        aside = own.aside.get(aside_name(waiting)) if own and own.aside else None
        if aside and aside.version == _version_of(waiting) and not 0 < aside.until <= now:
            hidden.append(Hidden(waiting, aside.until))
        else:
            shown.append(waiting)
    return Sorted(tuple(shown), tuple(hidden))


def seen_in(snapshot: Snapshot) -> dict[str, Seen]:
    files = SeenFiles()
    return {each.root: files.of(each.root).read() for each in snapshot.workspaces}


def own_inbox(snapshot: Snapshot, now: float) -> Sorted:
    return sort_out(inbox(snapshot, now), seen_in(snapshot), now)


def set_aside(files: SeenFiles, waiting: InboxItem, until: float = 0.0) -> None:
    """Snoozes the row until that time, or with 0 dismisses it. Raises OSError."""
    entry = {aside_name(waiting): Aside(_version_of(waiting), until)}
    files.of(waiting.item.root).update(lambda seen: replace(seen, aside=seen.aside | entry))


def bring_back(files: SeenFiles, waiting: InboxItem) -> None:
    """Shows a dismissed or snoozed row again. Raises OSError."""

    def without(seen: Seen) -> Seen:
        kept = {name: each for name, each in seen.aside.items() if name != aside_name(waiting)}
        return replace(seen, aside=kept)

    files.of(waiting.item.root).update(without)
