"""Parsed files, remembered until their signature changes. Any fault of the cache is a miss."""

import os
import struct
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Generic

import msgspec
import platformdirs

from spectask_core.faults import logged
from spectask_core.storage import events
from spectask_core.storage.files import digest, signature, write_disposable
from spectask_core.storage.transaction import R, Store
from spectask_core.tasks import model, store
from spectask_core.tasks.model import CLOSED, Run
from spectask_core.tasks.store import RUN_STORE

Signature = tuple[int, int, int, int]
_WORTH_SAVING = 10  # files parsed
_KEPT_CACHES = 50
_IN_A_PART = 100
_LONGEST_PART = 1 << 28  # bytes
# The file comes in parts, because the memory of one large buffer would not be given back.
Part = dict[str, tuple[Signature, Run]]
_HEADER = struct.Struct("<II")  # a part's length and checksum


class Memo(Generic[R]):
    def __init__(self, store: Store[R]) -> None:
        self.store = store
        self.entries: dict[str, tuple[Signature, R]] = {}
        self.parsed = 0

    def parse(self, path: str) -> R:
        return self.store.load_file(path)[1]

    def load(self, path: str) -> tuple[R, float]:
        """Returns the parsed file and its mtime. Raises Damaged or OSError."""
        now_ns = time.time_ns()
        current = signature(path)
        mtime_ns, ctime_ns, _, _ = current
        entry = self.entries.get(path)
        if entry is None or entry[0] != current:
            self.entries.pop(path, None)
            entry = (current, self.parse(path))
            self.parsed += 1
            # A second write within the same tick would not change the signature.
            if now_ns - ctime_ns > _clock_tick_ns(ctime_ns):
                self.entries[path] = entry
        return entry[1], mtime_ns / 1e9


def _clock_tick_ns(timestamp_ns: int) -> int:
    """Returns the file system's time resolution, as guessed from one of its timestamps.

    A time in whole seconds suggests a file system that keeps only every other second.
    """
    return 20_000_000 if timestamp_ns % 10**9 else 2 * 10**9


class RunCache(Memo[Run]):
    """A memo of parsed runs that is kept in the user's cache folder between processes."""

    def __init__(self, root: str) -> None:
        super().__init__(RUN_STORE)
        self.file = f"{platformdirs.user_cache_dir('spectask')}/{digest(root)}.runs"
        # Entries depend on the code that parsed them, and on the zone for times that name none.
        code = [
            signature(file) for file in (model.__file__, store.__file__, events.__file__, __file__)
        ]
        self.origin = repr((root, code, time.tzname, time.timezone)).encode()

    def restore(self) -> None:
        with suppress(OSError, ValueError, struct.error), open(self.file, "rb") as file:
            while header := file.read(_HEADER.size):
                length, checksum = _HEADER.unpack(header)
                if self.checksum(body := file.read(min(length, _LONGEST_PART))) != checksum:
                    break
                self.entries.update(msgspec.msgpack.decode(body, type=Part))

    def parse(self, path: str) -> Run:
        return super().parse(path).packed()

    def closed_tasks(self, container: str) -> set[str]:
        """Returns the names of the tasks that had only closed runs when they were last read."""
        names: dict[bool, set[str]] = {True: set(), False: set()}
        for path, (_, run) in self.entries.items():
            names[run.status in CLOSED].add(path[len(container) + 1 :].partition("/")[0])
        return names[True] - names[False]

    def checksum(self, body: bytes) -> int:
        return zlib.crc32(body, zlib.crc32(self.origin))

    def parts(self) -> Iterator[Part]:
        runs = iter(self.entries.items())
        while part := dict(islice(runs, _IN_A_PART)):
            yield part

    def encoded(self, part: Part) -> bytes:
        body = msgspec.msgpack.encode(part)
        return _HEADER.pack(len(body), self.checksum(body)) + body

    def keep_only(self, files: set[str]) -> None:
        self.entries = {path: entry for path, entry in self.entries.items() if path in files}

    def save(self) -> None:
        if self.parsed < _WORTH_SAVING:
            return
        self.parsed = 0
        with logged("Saving the cache", OSError, ValueError, OverflowError):
            write_disposable(self.file, map(self.encoded, self.parts()))
            by_age = sorted(
                (each for each in os.scandir(os.path.dirname(self.file)) if each.is_file()),
                key=lambda entry: entry.stat().st_mtime,
            )
            for entry in by_age[:-_KEPT_CACHES]:
                os.unlink(entry.path)
