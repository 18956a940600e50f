"""Keeping the store within its bound."""

import os
import re
import shutil
import time
from contextlib import suppress
from glob import escape, glob

from spectask_core.code.capture import MEMORIES
from spectask_core.code.checkpoints import CHECKPOINTS, lanes_of, read_stored
from spectask_core.code.lanes import last_shot_in
from spectask_core.code.snapshots import SNAPSHOTS
from spectask_core.code.store import ContentStore
from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.storage.files import content_of, remove, signature, write_disposable
from spectask_core.storage.ledger import ledger_in

A_DAY = 86_400
LARGEST_STORE = 2**30  # bytes
CHECKPOINTS_KEPT_FOR = 90 * A_DAY  # after a record's last
UNUSED_KEPT_FOR = 7 * A_DAY
TIDIED_EVERY = 3_600
TIDIED = "tidied"  # an empty file in the store
OBJECT_NAME = re.compile(rb'"([0-9a-f]{40,64})"')


def stored_files(store: ContentStore) -> dict[str, os.stat_result]:
    files = {}
    for pattern in ("objects/??/*", f"{SNAPSHOTS}/*", f"{MEMORIES}/*"):
        for path in glob(f"{escape(store.folder)}/{pattern}"):
            with suppress(FileNotFoundError):  # another process tidies too
                files[path] = os.stat(path)
    return files


def store_size(store: ContentStore) -> int:
    return sum(stats.st_size for stats in stored_files(store).values())


def tidy_if_due(store: ContentStore) -> None:
    mark = f"{store.folder}/{TIDIED}"
    if os.path.isdir(store.folder) and time.time() - signature(mark)[0] / 1e9 > TIDIED_EVERY:
        with logged("Tidying the store", OSError, Refusal):
            write_disposable(mark, b"")
            tidy(store)


def tidy(store: ContentStore, unused_for: float = UNUSED_KEPT_FOR) -> None:
    """Removes what no change needs, and beyond the bound the oldest of the rest."""
    now = time.time()
    needed: set[str] = set()
    for path in glob(f"{escape(ledger_in(store.home).folder)}/*/*/{CHECKPOINTS}"):
        if now - signature(path)[0] / 1e9 > CHECKPOINTS_KEPT_FOR:
            remove(path)
            continue
        lasts = map(last_shot_in, lanes_of(read_stored(path).checkpoints).values())
        snapshots = [f"{store.folder}/{SNAPSHOTS}/{last.snapshot}" for last in lasts if last]
        names = (
            name for each in (path, *snapshots) for name in OBJECT_NAME.findall(content_of(each))
        )
        objects = (f"objects/{name[:2].decode()}/{name[2:].decode()}" for name in names)
        needed.update(snapshots, (f"{store.folder}/{each}" for each in objects))

    files = stored_files(store)
    excess = sum(stats.st_size for stats in files.values()) - LARGEST_STORE
    for path in sorted(files, key=lambda path: (path in needed, files[path].st_mtime)):
        if excess > 0 or (path not in needed and now - files[path].st_mtime > unused_for):
            remove(path)
            excess -= files[path].st_size


def empty_store(store: ContentStore) -> None:
    """Changes then still name their files, and show the lines only of what is committed."""
    shutil.rmtree(store.folder, ignore_errors=True)
