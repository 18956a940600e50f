"""Pruning the store, the journals and the patches, by age and size."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, glob

from msgspec.structs import replace

from spectask_core.code.cache import forget_old_answers
from spectask_core.code.capture import MEMORIES
from spectask_core.code.claims import JOURNALS
from spectask_core.code.journal import Journal, journal_name
from spectask_core.code.landed import landed_commit
from spectask_core.code.patch import PATCHES
from spectask_core.code.store import ContentStore
from spectask_core.code.workers import PERSON
from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.storage.checkpoints import (
    CHECKPOINTS,
    Record,
    changing_checkpoints,
    require_checkpoints,
)
from spectask_core.storage.files import content_of, list_folder, remove, signature, write_disposable
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.repository import WorkTree

LARGEST_STORE = 2**30  # bytes
_A_DAY = 86_400
_CHECKPOINTS_KEPT_FOR = 90 * _A_DAY  # after a record's last
_UNUSED_KEPT_FOR = 7 * _A_DAY
_TIDIED_EVERY = 3_600
_TIDIED = "tidied"  # an empty file in the store
_OBJECT_NAME = re.compile(rb'"([0-9a-f]{40,64})"')


def _stored_files(store: ContentStore) -> dict[str, os.stat_result]:
    files = {}
    for pattern in ("objects/??/*", f"{MEMORIES}/*"):
        for path in glob(f"{escape(store.folder)}/{pattern}"):
            with suppress(FileNotFoundError):  # another process tidies too
                files[path] = os.stat(path)
    return files


def store_size(store: ContentStore) -> int:
    return sum(stats.st_size for stats in _stored_files(store).values())


def _age(path: str) -> float:
    return time.time() - signature(path)[0] / 1e9


def tidy_if_due(home: WorkTree) -> None:
    store = ContentStore(home)
    if os.path.isdir(store.folder) and _age(mark := f"{store.folder}/{_TIDIED}") > _TIDIED_EVERY:
        with logged("Tidying the store", OSError, Refusal):
            write_disposable(mark, b"")
            tidy(store)


def tidy(store: ContentStore, unused_for: float = _UNUSED_KEPT_FOR) -> None:
    """Removes old unused objects, then the oldest of the rest while the store is too large."""
    records = list(_kept_records(store.home))
    blobs = {*_blobs_of_patches(store.home, records), *_blobs_of_journals(store.home, records)}
    needed = {f"{store.folder}/objects/{name[:2]}/{name[2:]}" for name in blobs}
    files = _stored_files(store)
    excess = sum(stats.st_size for stats in files.values()) - LARGEST_STORE
    for path in sorted(files, key=lambda path: (path in needed, files[path].st_mtime)):
        if excess > 0 or (path not in needed and time.time() - files[path].st_mtime > unused_for):
            remove(path)
            excess -= files[path].st_size
    forget_old_answers()


def _kept_records(home: WorkTree) -> Iterator[Record]:
    """Yields the records that have checkpoints, and prunes old ones to their landed commit."""
    for path in glob(f"{escape(ledger_in(home).folder)}/*/*/{CHECKPOINTS}"):
        record = require_checkpoints(folder := os.path.dirname(path))
        if record.checkpoints and _age(path) > _CHECKPOINTS_KEPT_FOR:
            last = [each for each in record.approvals if not (each.task_id or each.is_empty)][-1:]
            landed = [replace(each, commit=landed_commit(home, each), patch="") for each in last]
            if all(each.commit for each in landed):
                with changing_checkpoints(folder) as record:
                    record.checkpoints.clear()
                    record.approvals[:] = landed
        if record.checkpoints:
            yield record


def _blobs_of_patches(home: WorkTree, records: list[Record]) -> Iterator[str]:
    """Yields the blobs that the records' patches need, and removes the other patches."""
    wanted = {each.patch for one in records for each in one.checkpoints}
    wanted.update(each.subject for one in records for each in one.checkpoints)  # a drop's undo
    wanted.update(each.patch for one in records for each in one.approvals)
    for name in list_folder(folder := f"{ledger_in(home).folder}/{PATCHES}"):
        if name in wanted:
            yield from map(bytes.decode, _OBJECT_NAME.findall(content_of(f"{folder}/{name}")))
        elif _age(f"{folder}/{name}") > _TIDIED_EVERY:  # a new one may still get a checkpoint
            remove(f"{folder}/{name}")


def _blobs_of_journals(home: WorkTree, records: list[Record]) -> Iterator[str]:
    """Yields the blobs that the records' steps need, and removes unused journals."""
    starts: dict[str, int] = {}
    for entry in (each.entry for one in records for each in one.checkpoints if each.entry):
        starts[entry.journal] = min(entry.position, starts.get(entry.journal, entry.position))
    live = {journal_name(tree) for tree in home.all_trees()}
    folder = f"{ledger_in(home).folder}/{JOURNALS}"
    for name in (
        each.removesuffix(".state") for each in list_folder(folder) if each.endswith(".state")
    ):
        if name not in live and name not in starts:
            for path in (name, f"{name}.state", f".{name}.flock"):
                remove(f"{folder}/{path}")
            continue
        journal = Journal(home, name)
        edits = [
            edit
            for step in journal.steps(starts.get(name, journal.position))
            for edit in step.edits
        ]
        of_agents = {edit.path for edit in edits if edit.by != (PERSON,)}
        yield from (each.blob for edit in edits if edit.path in of_agents for each in edit.versions)
        yield from map(bytes.decode, _OBJECT_NAME.findall(content_of(f"{journal.path}.state")))


def empty_store(store: ContentStore) -> None:
    """Deletes the store. Changes still list their files, but show only committed lines."""
    shutil.rmtree(store.folder, ignore_errors=True)
