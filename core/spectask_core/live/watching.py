"""The operating system's file events, handed to a callback from a thread."""

import os
import re
import threading
from collections.abc import Callable
from contextlib import suppress

from spectask_core.faults import log_fault
from spectask_core.storage.files import is_within

# These accept a watch and then stay silent about what other machines write.
_NETWORK_FILE_SYSTEMS = (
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
# Each step wakes the thread, so its length trades idle cost against delay.
_STEP_MS = 8
_SLOW_STEP_MS = 100  # for folders without a status file, where delay matters little
_HEARTBEAT_MS = 250


class Watch:
    """Watches folders in a thread, and calls `report` with the changed paths.

    `is_up` turns true once no event can be missed. `failure` says why it has stopped.
    """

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
        import watchfiles  # slow to import, and only a console watches

        if not self.folders:
            return
        # A Mac reports real paths, whatever it is asked to watch.
        as_given = {os.path.realpath(folder): folder for folder in self.folders}
        try:
            for changes in watchfiles.watch(
                *as_given,
                watch_filter=None,
                debounce=2 * _STEP_MS,
                step=_STEP_MS if self.is_urgent else _SLOW_STEP_MS,
                stop_event=self.stopping,
                rust_timeout=_HEARTBEAT_MS,
                yield_on_timeout=True,
                force_polling=False,
                recursive=recursive,
                ignore_permission_denied=False,
            ):
                just_started = not self.is_up
                self.is_up = True
                if changes or just_started:
                    report({_mapped_back(path, as_given) for _, path in changes})
        except Exception as error:  # the watch limit, a vanished folder, a name that is not UTF-8
            log_fault("Watching", error)
            self.failure = error
            report(set())

    def stop(self) -> None:
        self.stopping.set()
        self.thread.join()


def _mapped_back(real_path: str, as_given: dict[str, str]) -> str:
    folder = real_path
    while folder not in as_given and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return as_given[folder] + real_path.removeprefix(folder) if folder in as_given else real_path


def is_on_network(path: str) -> bool:
    with suppress(OSError), open("/proc/mounts", encoding="utf-8", errors="replace") as table:
        return file_system_of(os.path.realpath(path), table.read()) in _NETWORK_FILE_SYSTEMS
    return False


def file_system_of(path: str, mounts: str) -> str:
    file_systems = {}  # by mount point
    for line in mounts.splitlines():
        _, escaped_point, file_system, *_ = line.split()
        point = re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), escaped_point)
        file_systems[point] = file_system
    enclosing = [point for point in file_systems if is_within(path, point)]
    return file_systems[max(enclosing, key=len)] if enclosing else ""


def watch_failure(folder: str) -> str:
    """Returns why the folder cannot be watched, or an empty string if it can."""
    if is_on_network(folder):
        return "network mount"
    woken = threading.Event()
    watch = Watch(frozenset([folder]), True, lambda _: woken.set())
    woken.wait()
    watch.stop()
    return str(watch.failure or "")
