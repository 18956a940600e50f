"""Noticing that a host runs without our hooks, so that nothing holds its agents.

The ledger notes which of a host's files have the hooks. Those can then be checked without knowing
the host, and after git or an agent has changed them.
"""

import os
import re
import time
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from spectask_core.faults import logged
from spectask_core.project.roots import ledger_of
from spectask_core.project.user_install import own_ledger
from spectask_core.storage.files import content_of, digest, list_folder, remove, signature
from spectask_core.storage.ledger import Ledger
from spectask_core.storage.processes import identity_of, is_alive
from spectask_core.storage.repository import main_checkout, same_place_in, work_tree_of

GUARDS = "guards"  # in the ledger


class HookFiles(NamedTuple):
    """Where a host's hooks are. Paths start at the workspace, or at `~`."""

    host: str
    files: tuple[str, ...]
    marks: tuple[str, ...]  # each must occur in one of the files
    switches: tuple[tuple[str, str], ...] = ()  # a file, and a pattern that turns all hooks off
    is_in_main: bool = False  # also in a linked work tree, the host reads the main checkout's
    users_file: str = ""  # in which `init --user` puts them

    def fault_in(self, root: str) -> tuple[str, str] | None:
        """Returns the file that has lost or disabled our hooks and the cause, or None."""
        for file, pattern in self.switches:
            path = _path_of(root, file)
            if re.search(pattern.encode(), content_of(path)):
                return path, f"{file} switches its hooks off"
        contents = b"".join(content_of(_path_of(root, file)) for file in self.files)
        if all(mark.encode() in contents for mark in self.marks):
            return None
        return _path_of(root, self.files[0]), f"{self.files[0]} has lost our hooks"

    @property
    def is_users(self) -> bool:
        """Returns whether the hooks are in the person's own settings, and not the project's."""
        return os.path.isabs(os.path.expanduser(self.files[0]))


def _path_of(root: str, file: str) -> str:
    return os.path.join(root, os.path.expanduser(file))


class Guard(msgspec.Struct, frozen=True):
    """What is known of one host's hooks in one workspace."""

    expected: HookFiles | None = None
    bare_caller: str = ""  # the process of a server that got a call with no hook before it
    since: float = 0.0
    is_waived: bool = False  # the person has accepted that the host is not guarded


class Lapse(NamedTuple):
    host: str
    file: str
    cause: str
    since: float
    is_users: bool = False


def _folder_for(ledger: Ledger, root: str) -> str:
    return f"{GUARDS}/{digest(f'{ledger.tree.id if ledger.tree else 0} {ledger.relative(root)}')}"


def _read_guard(root: str, host: str) -> Guard:
    ledger = ledger_of(root)
    with logged("Reading where a host's hooks are", msgspec.ValidationError):
        return msgspec.convert(ledger.read(f"{_folder_for(ledger, root)}/{host}") or {}, Guard)
    return Guard()


def _write_guard(root: str, host: str, guard: Guard) -> None:
    """Stores the host's guard if it has changed. Raises OSError."""
    ledger = ledger_of(root)
    if guard != _read_guard(root, host):
        ledger.write(f"{_folder_for(ledger, root)}/{host}", msgspec.to_builtins(guard))


def expect_hooks(root: str, hooks: HookFiles) -> None:
    """Records which files have the host's hooks, so that their loss is reported as a lapse.

    The project's own files come before the person's.
    """
    if hooks.is_in_main and (tree := work_tree_of(root)):
        root = same_place_in(main_checkout(tree), root)
    guard = _read_guard(root, hooks.host)
    has_ledger = os.path.isdir(ledger_of(root).folder)  # without git, the first hook makes it
    places = [hooks, *([hooks._replace(files=(hooks.users_file,))] if hooks.users_file else [])]
    found = next((each for each in places if not each._replace(switches=()).fault_in(root)), None)
    if has_ledger and found and guard.expected != found:
        _write_guard(root, hooks.host, replace(guard, expected=found))


def forget_hooks(root: str, host: str) -> None:
    ledger = ledger_of(root)
    remove(f"{ledger.folder}/{_folder_for(ledger, root)}/{host}")


def waive_hooks(root: str, host: str) -> None:
    """Stops reporting the host's missing hooks, until a call comes with a hook again."""
    _write_guard(root, host, Guard(is_waived=True))


def note_call(root: str, host: str, *, had_hook: bool) -> None:
    """Records whether a hook ran before this tool call.

    One session's hook does not clear the lapse of another session that is still running.
    """
    guard = _read_guard(root, host)
    own = identity_of(str(os.getpid()))
    if had_hook and (guard.bare_caller == own or not is_alive(guard.bare_caller)):
        _write_guard(root, host, Guard(guard.expected))
    elif not (had_hook or guard.is_waived or guard.bare_caller == own):
        _write_guard(root, host, replace(guard, bare_caller=own, since=guard.since or time.time()))


def lapses(root: str) -> Iterator[Lapse]:
    """Yields each host whose hooks are missing, are switched off, or did not run before a call."""
    ledger = ledger_of(root)
    folder = f"{ledger.folder}/{_folder_for(ledger, root)}"
    for host in sorted(name for name in list_folder(folder) if not name.startswith(".")):
        guard = _read_guard(root, host)
        expected = guard.expected
        if expected and (fault := expected.fault_in(root)) and not _is_disconnected(expected):
            file, cause = fault
            since = (signature(file)[0] or signature(root)[0]) / 1e9
            yield Lapse(host, file, cause, since, expected.is_users)
        elif guard.bare_caller:
            cause = "it called a tool, and no hook ran before"
            yield Lapse(host, f"{folder}/{host}", cause, guard.since)


def _is_disconnected(hooks: HookFiles) -> bool:
    """Returns whether the person has removed them with `init --user --remove`."""
    if not hooks.is_users:
        return False
    profiles = own_ledger().read(f"hosts/{hooks.host}")
    if not profiles:  # a host that has no profiles is noted without any
        return profiles is None
    return os.path.dirname(hooks.users_file) not in profiles
