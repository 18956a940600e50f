"""Tracks the work trees that were to be removed, and had to stay."""

import os
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec import Struct

from spectask_core.errors import LedgerDamage
from spectask_core.items.base import Author, InboxItem, InboxKind
from spectask_core.items.snapshot import Snapshot
from spectask_core.project.roots import ledger_of
from spectask_core.storage.files import digest, list_folder, remove
from spectask_core.storage.ledger import Ledger, ledger_in
from spectask_core.storage.repository import WorkTree
from spectask_core.traits import Act

_STAYED = "stayed"  # in the ledger


class Stayed(Struct, frozen=True):
    top: str
    key: str  # of the item
    named: tuple[str, ...]  # the person has agreed that these go with it
    since: float
    cause: str  # empty while it only waits for an agent to leave it


def note_stayed(home: WorkTree, stayed: Stayed) -> None:
    ledger_in(home).write(f"{_STAYED}/{digest(stayed.top)}", msgspec.to_builtins(stayed))


def forget_stayed(home: WorkTree, top: str) -> None:
    remove(f"{ledger_in(home).folder}/{_STAYED}/{digest(top)}")


def stayed_trees(snapshot: Snapshot) -> Iterator[tuple[Author, Stayed]]:
    """Yields the trees that had to stay and whose work is still landed or cancelled."""
    for ledger in {ledger_of(each.root) for each in snapshot.workspaces if not each.work_tree}:
        for stayed in _read(ledger):
            item = snapshot.find(stayed.key)
            if isinstance(item, Author) and _is_over(item) and os.path.isdir(stayed.top):
                yield item, stayed


def _is_over(item: Author) -> bool:
    return not item.landing.is_waiting if item.landing else item.status == "cancelled"


def _read(ledger: Ledger) -> Iterator[Stayed]:
    for name in list_folder(f"{ledger.folder}/{_STAYED}"):
        with suppress(LedgerDamage, msgspec.ValidationError):  # then the tree simply stays
            yield msgspec.convert(ledger.read(f"{_STAYED}/{name}"), Stayed)


def stayed_items(snapshot: Snapshot) -> Iterator[InboxItem]:
    for item, stayed in stayed_trees(snapshot):
        if stayed.cause:
            words = f"its work tree stays, because {stayed.cause}"
            action = Act.LAND if item.landing else ""
            yield InboxItem(InboxKind.LEFTOVER, item, words, stayed.since, action=action)
