"""Telling later whether a process still lives. Hooks import this, so it stays light."""

import os
import time


def identity_of(pid: str) -> str:
    """With the time at which it started, because the system uses a pid again, and with where."""
    if not pid.isdecimal():
        return ""
    return f"{pid}@{start_of(pid)}@{place()}"


def pid_of(identity: str) -> str:
    return identity.partition("@")[0]


def is_alive(identity: str) -> bool | None:
    """None if that cannot be told from here, as for a process in a container."""
    pid, _, rest = identity.partition("@")
    start, _, where = rest.partition("@")
    if not pid.isdecimal() or where != place():
        return None
    if start:
        return start_of(pid) == start
    try:
        os.kill(int(pid), 0)
    except PermissionError:
        return True
    except (OSError, OverflowError):
        return False
    return True


def start_of(pid: str) -> str:
    """Empty if it has ended, and on a system without /proc."""
    fields = fields_after_name(pid)
    return fields[19] if fields and fields[0] not in "ZX" else ""


def runs_under(identity: str, ancestor: str) -> bool:
    """Whether it is that process, or one that descends from it, as a host behind a script does."""
    pid = pid_of(identity)
    while pid.isdecimal() and pid != pid_of(ancestor):
        fields = fields_after_name(pid)
        pid = fields[1] if fields else ""
    return pid.isdecimal()


def start_under(ancestor: str) -> float | None:
    """Returns when that process started the child from which this process descends.

    Returns None if this process does not descend from it, and on a system without /proc.
    """
    if not is_alive(ancestor):
        return None
    fields = fields_after_name("self")
    while fields and fields[1] != pid_of(ancestor):
        fields = fields_after_name(fields[1])
    if not fields:
        return None
    booted_at = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
    return booted_at + int(fields[19]) / os.sysconf("SC_CLK_TCK")


def fields_after_name(pid: str) -> list[str]:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return file.read().rpartition(b")")[2].decode().split()
    except OSError:
        return []


def place() -> str:
    """Where a pid means the same process."""
    try:
        namespace = os.readlink("/proc/self/ns/pid")
    except OSError:  # a Mac changes its host name with the network
        return ""
    return f"{os.uname().nodename} {namespace}"
