"""Stores what the person has seen and set aside, in their own state folder."""

import threading
from collections.abc import Callable

import msgspec
from msgspec import Struct

from spectask_core.faults import logged
from spectask_core.project.roots import seen_file
from spectask_core.storage.files import content_of, signature, write_disposable

WHOLE = ""  # in place of an execute task's id


class Aside(Struct, frozen=True):
    """An inbox item that is dismissed, or snoozed until some time."""

    version: str
    until: float = 0.0


class Seen(Struct, frozen=True):
    """What the person has seen and set aside in one workspace, across all its work trees.

    Work that `looked` does not name has been seen up to the `horizon`, so it needs no entry.
    """

    horizon: float = 0.0  # 0 until a console has been opened
    looked: dict[str, dict[str, float]] = {}  # up to when, by record and execute task
    aside: dict[str, Aside] = {}  # by `set_aside.aside_name`
    tasks: dict[str, str] = {}  # where to find the records in `looked`: a top-level task's name


class SeenFile:
    """A thread-safe file that stores a `Seen`. A change that cannot be saved stays in memory."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.lock = threading.RLock()
        self.seen = Seen()
        self.signature = signature("")

    @property
    def is_outdated(self) -> bool:
        """Returns whether the file has been written since it was read, as by another console."""
        return signature(self.path) != self.signature

    def read(self) -> Seen:
        with self.lock:
            if self.is_outdated:
                self.signature = signature(self.path)
                with logged("Reading what was seen", ValueError):
                    self.seen = msgspec.json.decode(content_of(self.path) or b"{}", type=Seen)
            return self.seen

    def update(self, change: Callable[[Seen], Seen]) -> None:
        """Applies the change, and saves the result if it differs. Raises OSError."""
        with self.lock:
            before = self.read()
            self.seen = change(before)
            if self.seen != before:
                write_disposable(self.path, msgspec.json.encode(self.seen))


class SeenFiles:
    def __init__(self) -> None:
        self.by_root: dict[str, SeenFile] = {}
        self.by_path: dict[str, SeenFile] = {}

    def of(self, root: str) -> SeenFile:
        if root not in self.by_root:
            path = seen_file(root)
            self.by_root[root] = self.by_path.setdefault(path, SeenFile(path))
        return self.by_root[root]
