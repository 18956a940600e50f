"""Identifying processes, and checking later whether they are still running.

psutil is slow to import, so each function imports it, and the tool hook usually calls none.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, TypeVar

if TYPE_CHECKING:
    from psutil import Process

T = TypeVar("T")


class Running(NamedTuple):
    pid: str
    arguments: list[str]
    cwd: str
    environment: dict[str, str]


def _asked(pid: str, question: Callable[["Process"], T]) -> T | None:
    """Returns `question(process)`, or None if the process has ended or cannot be inspected."""
    import psutil

    with suppress(psutil.Error, OSError, OverflowError, ValueError):
        return question(psutil.Process(int(pid)))
    return None


def identity_of(pid: str) -> str:
    """Returns an id of the process: its pid, start time, host and pid namespace.

    A pid alone is not enough, because the system reuses them.
    """
    if not pid.isdecimal():
        return ""
    return f"{pid}@{start_of(pid)}@{_place()}"


def pid_of(identity: str) -> str:
    return identity.partition("@")[0]


def is_alive(identity: str) -> bool | None:
    """Whether the process is running, or None if that is unknown, as for one in a container."""
    pid, _, rest = identity.partition("@")
    start, _, where = rest.partition("@")
    if not pid.isdecimal() or where != _place():
        return None
    try:
        os.kill(int(pid), 0)
    except PermissionError:
        pass
    except (OSError, OverflowError):
        return False
    return not start or start_of(pid) == start


def start_of(pid: str) -> str:
    """Returns the process's start time, or an empty string if it has ended."""

    def start(process: "Process") -> str:
        import psutil

        # psutil's own process identity. Its `create_time` changes when the clock is set.
        started: float = process._ident[1]  # type: ignore[attr-defined]
        has_ended = process.status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)
        return "" if has_ended else f"{100 * started:.0f}"

    return _asked(pid, start) or ""


def arguments_of(pid: str) -> list[str]:
    return _asked(pid, lambda process: process.cmdline()) or []


def program_of(pid: str) -> str:
    return _asked(pid, lambda process: process.exe()) or ""


def in_terminals(name: str) -> Iterator[Running]:
    """Yields the processes of that name that have a terminal, as far as the system tells."""
    import psutil

    with suppress(psutil.Error, OSError):
        for each in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if each.name() == name and each.terminal():
                    yield Running(str(each.pid), each.cmdline(), each.cwd(), each.environ())


def has_descendant_with_variable(pid: str, variable: str, value: str, since: float) -> bool:
    """Whether the process has a descendant that started after `since` with this variable set."""

    def is_it(process: "Process") -> bool:
        return started_at(process) > since and process.environ().get(variable) == value

    below = _asked(pid, lambda process: process.children(recursive=True)) or []
    return any(_asked(str(each.pid), is_it) for each in below)


def runs_under(identity: str, ancestor: str) -> bool:
    """Whether the process is `ancestor` or its descendant, like a host started by a script."""
    pid = pid_of(identity)
    above = _asked(pid, lambda process: [str(each.pid) for each in process.parents()]) or []
    return pid.isdecimal() and pid_of(ancestor) in (pid, *above)


def start_under(ancestor: str) -> float | None:
    """Returns the start time of the child of `ancestor` that this process is or descends from.

    Returns None if there is no such child.
    """

    def start(own: "Process") -> float | None:
        line = (each for each in (own, *own.parents()) if str(each.ppid()) == pid_of(ancestor))
        return next(map(started_at, line), None)

    return _asked(str(os.getpid()), start) if is_alive(ancestor) else None


def started_at(process: "Process") -> float:
    import psutil

    if not psutil.LINUX:
        return process.create_time()
    booted_at = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)  # psutil has whole seconds
    return booted_at - psutil.boot_time() + process.create_time()


def _place() -> str:
    """Returns the host name and pid namespace, within which a pid is unique. Empty off Linux."""
    try:
        namespace = os.readlink("/proc/self/ns/pid")
    except OSError:  # only Linux has several, and a Mac changes its host name with the network
        return ""
    return f"{os.uname().nodename} {namespace}"
