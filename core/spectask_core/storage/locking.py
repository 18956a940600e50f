"""The two locks: ours on every file, and on `status.yaml` also the spec-task plugin's."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.files import beside, cause_of, remove, signature

LOCK_TIMEOUT = 15.0
PLUGIN_LOCK_STALE_AFTER = 10.0
_POLL_INTERVAL = 0.004
_TURN_LAPSES_AFTER = 0.2


@contextmanager
def locked(path: str, *, with_plugin: bool = False) -> Iterator[None]:
    """Holds the file's lock for the block, and with `with_plugin` the plugin's lock too."""
    import filelock  # slow to import, and readers never get here

    deadline = time.monotonic() + LOCK_TIMEOUT
    # Never `<name>.lock`: a plain file of that name locks the plugin out for good.
    lock = filelock.FileLock(beside(path, "flock"))
    turn = Turn(path)
    version = signature(path)
    while True:
        if not turn.belongs_to_another():
            with suppress(filelock.Timeout):
                lock.acquire(blocking=False)
                break
            turn.claim()
        if signature(path) != version:  # other writers are making progress, so keep waiting
            version, deadline = signature(path), time.monotonic() + LOCK_TIMEOUT
        _wait_or_time_out(path, deadline)
    try:
        turn.end()
        if with_plugin:
            with _plugin_lock(path, deadline):
                yield
        else:
            yield
    finally:
        lock.release()


def is_lock_name(name: str) -> bool:
    return name.startswith(".") and name.endswith(".flock")


def why_unusable(lock_file: str) -> str:
    """Returns why `locked` could not open the lock file, or an empty string. It takes no lock."""
    try:
        os.close(os.open(lock_file, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK))
    except FileNotFoundError:
        return ""
    except OSError as error:
        return cause_of(error)
    return ""


def _wait_or_time_out(path: str, deadline: float) -> None:
    if time.monotonic() > deadline:
        raise Refusal(
            ErrorCode.LOCK_TIMEOUT,
            f"Another writer has held {path} for over {LOCK_TIMEOUT:.0f} s. "
            "Nothing changed; try again.",
        )
    time.sleep(_POLL_INTERVAL)


class Turn:
    """Lets the writer that has waited longest go next, or a busy writer would starve the others.

    The file's mtime is when that writer began to wait, and its ctime is when it last polled.
    Only fairness depends on it, never safety.
    """

    def __init__(self, path: str) -> None:
        self.path = beside(path, "turn")
        self.since = time.time_ns()

    def belongs_to_another(self) -> bool:
        try:
            stats = os.stat(self.path)
        except OSError:
            return False
        earlier = stats.st_mtime_ns < self.since - 1_000_000
        return earlier and abs(time.time() - stats.st_ctime) < _TURN_LAPSES_AFTER

    def claim(self) -> None:
        with suppress(OSError), open(self.path, "ab") as file:
            os.utime(file.fileno(), ns=(self.since, self.since))

    def end(self) -> None:
        with suppress(OSError):
            os.unlink(self.path)


def plugin_lock_path(path: str) -> str:
    return path + ".lock"


@contextmanager
def _plugin_lock(path: str, deadline: float) -> Iterator[None]:
    """Holds the lock of npm's `proper-lockfile`: an empty directory that its holder keeps touching.

    The caller must hold our own lock. A mark beside the directory says that the holder is spectask.
    """
    folder = plugin_lock_path(path)
    mark = beside(path, "held")
    with suppress(FileNotFoundError):
        # A mark that is still here was left by a killed writer of ours. So was the directory,
        # unless it is newer than the mark: then the plugin has taken the lock since.
        marked_at = os.stat(mark).st_mtime
        if os.stat(folder).st_mtime - marked_at < 0.5:
            os.rmdir(folder)
    remove(mark)
    while not _take_directory(folder, mark):
        _wait_or_time_out(path, deadline)
    released = threading.Event()
    threading.Thread(target=_keep_fresh, args=((mark, folder), released), daemon=True).start()
    try:
        yield
    finally:
        released.set()
        with suppress(FileNotFoundError):
            os.rmdir(folder)
        remove(mark)


def _take_directory(folder: str, mark: str) -> bool:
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


def _keep_fresh(paths: tuple[str, ...], released: threading.Event) -> None:
    while not released.wait(PLUGIN_LOCK_STALE_AFTER / 4):
        for path in paths:
            with suppress(OSError):
                os.utime(path)
