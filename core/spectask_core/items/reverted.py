"""A status file that git has taken back behind a decision or a claim."""

import os
import time

from msgspec import Struct

from spectask_core.errors import Damaged
from spectask_core.faults import logged
from spectask_core.storage.events import Event
from spectask_core.storage.register import Entry
from spectask_core.storage.transaction import Store, V, lost_uids

NEWS_FOR = 86_400  # seconds for which a decision on ended work is still worth a mention


class Reversion(Struct, frozen=True):
    lost: tuple[Event, ...]  # oldest first; they are still in force
    file_is_gone: bool
    is_news: bool

    @property
    def what_was_lost(self) -> str:
        decisions = [event for event in self.lost if event.is_decision]
        weighty = [event for event in decisions if not event.is_note]
        last = (weighty or decisions or self.lost)[-1]
        name = f"your {last.traits.noun}" if decisions else f"the claim of {last.task_id}"
        return f"{name} and {len(self.lost) - 1} more" if len(self.lost) > 1 else name

    @property
    def in_words(self) -> str:
        if self.file_is_gone:
            return f"file is gone, with {self.what_was_lost}"
        return f"file went back behind {self.what_was_lost}"


def reversion_of(
    store: Store[V], entry: Entry | None, path: str, on_disk: V | None
) -> tuple[V, Reversion] | None:
    """With the record that is in force in place of the file."""
    uids = lost_uids(entry, path, on_disk.events if on_disk else ()) if entry else ()
    with logged("Reading the ledger's copy", Damaged, OSError):
        record = store.load(path)[1] if uids else None
        if record and (lost := tuple(event for event in record.events if event.uid in uids)):
            is_news = time.time() - lost[-1].time < NEWS_FOR
            return record, Reversion(lost, not os.path.lexists(path), is_news)
    return None
