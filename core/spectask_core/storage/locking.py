"""The two locks: ours on every file, and on `status.yaml` also the spec-task plugin's."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.files import beside, remove

LOCK_TIMEOUT = 15.0
PLUGIN_LOCK_STALE_AFTER = 10.0
POLL = 0.004
TURN_LAPSES_AFTER = 0.2


@contextmanager
def locked(path: str, *, with_plugin: bool = False) -> Iterator[None]:
    import filelock  # slow to import, and readers never get here

    deadline = time.monotonic() + LOCK_TIMEOUT
    # Never `<name>.lock`: a plain file of that name locks the plugin out for good.
    lock = filelock.FileLock(beside(path, "flock"))
    turn = Turn(path)
    while True:
        if not turn.is_anothers():
            with suppress(filelock.Timeout):
                lock.acquire(blocking=False)
                break
            turn.claim()
        pause(path, deadline)
    try:
        turn.end()
        if with_plugin:
            with plugin_lock(path, deadline):
                yield
        else:
            yield
    finally:
        lock.release()


def pause(path: str, deadline: float) -> None:
    if time.monotonic() > deadline:
        raise Refusal(
            ErrorCode.LOCK_TIMEOUT,
            f"Another writer has held {path} for over {LOCK_TIMEOUT:.0f} s. Nothing changed; try again.",
        )
    time.sleep(POLL)


class Turn:
    """Lets the writer that has waited longest go next. By polling alone, a busy writer starves the others.

    The file's mtime is when that writer began to wait; its ctime is that writer's last sign of life.
    Only fairness depends on it, never safety.
    """

    def __init__(self, path: str) -> None:
        self.path = beside(path, "turn")
        self.since = time.time_ns()

    def is_anothers(self) -> bool:
        try:
            facts = os.stat(self.path)
        except OSError:
            return False
        earlier = facts.st_mtime_ns < self.since - 1_000_000
        return earlier and abs(time.time() - facts.st_ctime) < TURN_LAPSES_AFTER

    def claim(self) -> None:
        with suppress(OSError), open(self.path, "ab") as file:
            os.utime(file.fileno(), ns=(self.since, self.since))

    def end(self) -> None:
        with suppress(OSError):
            os.unlink(self.path)


def plugin_lock_path(path: str) -> str:
    return path + ".lock"


@contextmanager
def plugin_lock(path: str, deadline: float) -> Iterator[None]:
    """npm `proper-lockfile`'s lock: an empty directory, kept fresh by its holder. Needs our own lock first."""
    folder, mark = plugin_lock_path(path), beside(path, "held")
    with suppress(FileNotFoundError):
        # A mark outlives only a killed writer. A directory newer than the mark is the plugin's again.
        marked = os.stat(mark).st_mtime
        if os.stat(folder).st_mtime - marked < 0.5:
            os.rmdir(folder)
    remove(mark)
    while not take_directory(folder, mark):
        pause(path, deadline)
    released = threading.Event()
    threading.Thread(target=keep_fresh, args=((mark, folder), released), daemon=True).start()
    try:
        yield
    finally:
        released.set()
        with suppress(FileNotFoundError):
            os.rmdir(folder)
        remove(mark)


def take_directory(folder: str, mark: str) -> bool:
    with suppress(FileNotFoundError):
        if time.time() - os.stat(folder).st_mtime <= PLUGIN_LOCK_STALE_AFTER:
            return False
        os.rmdir(folder)
    open(mark, "wb").close()
    try:
        os.mkdir(folder)
    except OSError as error:
        remove(mark)
        if isinstance(error, FileExistsError):
            return False
        raise
    return True


def keep_fresh(paths: tuple[str, ...], released: threading.Event) -> None:
    while not released.wait(PLUGIN_LOCK_STALE_AFTER / 4):
        for path in paths:
            with suppress(OSError):
                os.utime(path)
