"""A plain `flock` lock for the ledger files that hooks write. It is quick to import."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spectask_core.storage.files import PRIVATE

_POLL_EVERY = 0.005


@contextmanager
def flocked(lock_file: str, seconds: float) -> Iterator[bool]:
    """Locks the file for the block, and yields whether it got the lock in time.

    A process forked inside the block keeps holding the lock.
    """
    descriptor = os.open(lock_file, os.O_RDWR | os.O_CREAT, PRIVATE)
    deadline = time.monotonic() + seconds
    try:
        while not (is_taken := _try_to_take(descriptor)) and time.monotonic() < deadline:
            time.sleep(_POLL_EVERY)
        yield is_taken
    finally:
        os.close(descriptor)


def _try_to_take(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
