"""Detects that a record's file or documents were deleted, or that its file was reverted."""

import os
import time

from msgspec import Struct
from msgspec.structs import replace

from spectask_core.errors import Damaged, LedgerDamage
from spectask_core.faults import logged
from spectask_core.project.documents import KeptDocuments
from spectask_core.storage.events import Event
from spectask_core.storage.register import Entry
from spectask_core.storage.transaction import R, Store, lost_uids
from spectask_core.wording import abridged

_NEWS_FOR = 86_400  # seconds for which a loss of ended work is still worth a mention


class Reversion(Struct, frozen=True):
    lost: tuple[Event, ...]  # oldest first; they are still in force
    file_is_gone: bool
    time: float  # of the latest thing that was lost
    is_news: bool
    documents: tuple[str, ...] = ()  # the paths of those that are gone

    @property
    def has_lost_decision(self) -> bool:
        return any(event.is_decision or event.is_claim for event in self.lost)

    @property
    def what_was_lost(self) -> str:
        decisions = [event for event in self.lost if event.is_decision]
        claims = [event for event in self.lost if event.is_claim]
        weighty = [event for event in decisions if not event.is_note]
        if decisions:
            name = f"your {(weighty or decisions)[-1].traits.noun}"
        else:
            name = f"the claim of {claims[-1].task_id}" if claims else "what it asks of you"
        others = len(decisions) + len(claims) - 1
        return f"{name} and {others} more" if others > 0 else name

    @property
    def in_words(self) -> str:
        documents = abridged(map(os.path.basename, self.documents))
        if self.file_is_gone:
            with_it = self.what_was_lost if self.has_lost_decision else documents
            return f"file is gone, with {with_it}" if with_it else "file is gone"
        if self.lost:
            return f"file went back behind {self.what_was_lost}"
        return f"{documents} {'are' if len(self.documents) > 1 else 'is'} gone"


def reversion_of(
    store: Store[R], entry: Entry | None, path: str, on_disk: R | None
) -> tuple[R, Reversion] | None:
    """Returns the record in force and what its file has lost, or None if it has lost nothing."""
    if entry is None or not entry.of_file(path).is_kept:
        return None
    uids = lost_uids(entry, path, on_disk.events if on_disk else ())
    if on_disk and not uids:
        return None
    with logged("Reading the ledger's copy", Damaged, OSError, LedgerDamage):
        record = store.load(path)[1]
        lost = tuple(event for event in record.events if event.uid in uids)
        latest = lost[-1].time if lost else record.created
        is_news = time.time() - latest < _NEWS_FOR
        return record, Reversion(lost, not os.path.lexists(path), latest, is_news)
    return None


def with_lost_documents(
    reversion: Reversion | None, documents: KeptDocuments, updated: float
) -> Reversion | None:
    if not (lost := documents.lost()):
        return reversion
    return replace(reversion or Reversion((), False, updated, is_news=False), documents=lost)
