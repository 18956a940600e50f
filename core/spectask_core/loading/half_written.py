"""A grace period for files that look damaged, since other programs write in place."""

import time
from collections.abc import Callable

from spectask_core.items.snapshot import WorkspaceView


class HalfWrittenFiles:
    """Tracks unreadable files that may only be half-written.

    During such a file's grace period, the loader keeps what `shown` has of it.
    """

    def __init__(self, shown: Callable[[], WorkspaceView]) -> None:
        self.shown = shown
        self.grace_period = 0.0  # seconds for which a file may look damaged before it is reported
        self.damaged_since: dict[str, float] = {}
        self.to_recheck: set[str] = set()

    def is_in_doubt(self, file: str) -> bool:
        """Notes that the file could not be read. Returns whether it may only be half-written."""
        now = time.monotonic()
        if now - self.damaged_since.setdefault(file, now) >= self.grace_period:
            return False
        self.to_recheck.add(file)
        return all(each.file != file for each in self.shown().problems())

    def clear(self, file: str) -> None:
        self.damaged_since.pop(file, None)
