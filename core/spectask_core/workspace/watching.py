"""The operating system's file events, handed to a callback from a thread."""

import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress

from spectask_core.storage.files import is_within

# These accept a watch and then stay silent about what other machines write.
NETWORK_FILE_SYSTEMS = (
    "nfs",
    "nfs4",
    "cifs",
    "smb3",
    "9p",
    "vboxsf",
    "fuse.sshfs",
    "ceph",
    "glusterfs",
    "lustre",
)
# Each step wakes the thread, so this trades idle cost against delay. Where no status file lies, delay matters little.
STEP_MS, SLOW_STEP_MS = 15, 100
SIGN_OF_LIFE_MS = 250


class Watch:
    """`is_up` turns true once nothing can be missed any more; `failure` says why it has stopped."""

    def __init__(
        self,
        folders: frozenset[str],
        recursive: bool,
        report: Callable[[set[str]], None],
        is_urgent: bool = True,
    ) -> None:
        self.folders = folders
        self.is_urgent = is_urgent
        self.is_up = not folders
        self.failure: Exception | None = None
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self.run, args=(recursive, report), daemon=True)
        self.thread.start()

    def run(self, recursive: bool, report: Callable[[set[str]], None]) -> None:
        import watchfiles

        if not self.folders:
            return
        try:
            for changes in watchfiles.watch(
                *self.folders,
                watch_filter=None,
                debounce=2 * STEP_MS,
                step=STEP_MS if self.is_urgent else SLOW_STEP_MS,
                stop_event=self.stopping,
                rust_timeout=SIGN_OF_LIFE_MS,
                yield_on_timeout=True,
                force_polling=False,
                recursive=recursive,
                ignore_permission_denied=False,
            ):
                was_up, self.is_up = self.is_up, True
                if changes or not was_up:
                    report({path for _, path in changes})
        except (
            Exception
        ) as error:  # the watch limit, a folder that has just gone, a name that is not UTF-8
            self.failure = error
            report(set())

    def stop(self) -> None:
        self.stopping.set()
        self.thread.join()


def is_on_network(path: str) -> bool:
    with suppress(OSError), open("/proc/mounts", encoding="utf-8", errors="replace") as table:
        return file_system_of(os.path.realpath(path), table.read()) in NETWORK_FILE_SYSTEMS
    return False


def file_system_of(path: str, mounts: str) -> str:
    kinds = {
        re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), fields[1]): fields[2]
        for fields in map(str.split, mounts.splitlines())
    }
    return kinds.get(
        max((point for point in kinds if is_within(path, point)), key=len, default=""), ""
    )


def watch_failure(folder: str) -> str:
    """Why the folder cannot be watched, or nothing."""
    if is_on_network(folder):
        return "network mount"
    woken = threading.Event()
    watch = Watch(frozenset([folder]), True, lambda _: woken.set())
    woken.wait()
    watch.stop()
    return str(watch.failure or "")
