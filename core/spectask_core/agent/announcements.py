"""Tells a tool call which host session made it.

MCP does not say. The tool hook knows, and runs first. It only announces the call, because the
host may still refuse it.
"""

import json
import time
from contextlib import suppress
from typing import NamedTuple

from spectask_core.faults import logged
from spectask_core.project.roots import ledgers_around
from spectask_core.storage.files import digest, list_folder, remove
from spectask_core.storage.ledger import Ledger

_CALLS = "calls"
_FORGOTTEN_AFTER = 3_600  # seconds; a person may be slow to answer a permission prompt
_TOGETHER_WITHIN = 5.0  # seconds; an older announcement of the same call was probably refused


class Announcement(NamedTuple):
    session: str = ""
    call_id: str = ""
    cwd: str = ""  # the agent's, which need not be the server's
    project_dir: str = ""
    time: float = 0.0
    is_certain: bool = True  # false if another session has announced an identical call


def _call_name(tool: str, params: object) -> str:
    """Returns a digest of a call that is the same in the hook and in the server.

    It ignores `project_root`, which the hook adds, and nulls, which some hosts drop.
    """
    given = params if isinstance(params, dict) else {}
    kept = {
        key: value for key, value in given.items() if key != "project_root" and value is not None
    }
    return digest(json.dumps([tool, kept], sort_keys=True))


def announce(tool: str, params: object, announcement: Announcement, place: str) -> None:
    parts = (_call_name(tool, params), digest(announcement.session), digest(announcement.call_id))
    stored = announcement._replace(time=time.time())
    for ledger in ledgers_around(place, announcement.cwd, announcement.project_dir):
        with logged("Announcing a call", OSError):
            ledger.write(f"{_CALLS}/{'.'.join(parts)}", stored)
            ledger.forget_old(_CALLS, _FORGOTTEN_AFTER)


def withdraw(session: str, *folders: str) -> None:
    """Removes a session's announcements. Any left at the start or end of a turn were refused."""
    for ledger in ledgers_around(*folders):
        for name in list_folder(f"{ledger.folder}/{_CALLS}"):
            if f".{digest(session)}." in name:
                with logged("Withdrawing a call", OSError):
                    remove(f"{ledger.folder}/{_CALLS}/{name}")


def take(tool: str, params: object, known: Announcement, *folders: str) -> Announcement:
    """Claims and returns this call's announcement, or returns `known` if there is none."""
    ledgers = list(ledgers_around(*folders))
    waiting = _announced(ledgers, _call_name(tool, params))
    if known.session:
        waiting = {name: each for name, each in waiting.items() if each.session == known.session}
    if known.call_id:
        waiting = {
            name: each for name, each in waiting.items() if each.call_id == known.call_id
        } or waiting
    newest = max((each.time for each in waiting.values()), default=0.0)
    is_certain = len({each.session for each in waiting.values()}) == 1
    for name in sorted(
        waiting,
        key=lambda name: (newest - waiting[name].time > _TOGETHER_WITHIN, waiting[name].time),
    ):
        if _claim(ledgers, name):
            return waiting[name]._replace(is_certain=is_certain)
    return known


def _announced(ledgers: list[Ledger], call: str) -> dict[str, Announcement]:
    found = {}
    for ledger in ledgers:
        for name in list_folder(f"{ledger.folder}/{_CALLS}"):
            if name.startswith(f"{call}."):
                with suppress(TypeError):
                    found[name] = Announcement(*ledger.read(f"{_CALLS}/{name}"))
    return {
        name: each for name, each in found.items() if time.time() - each.time < _FORGOTTEN_AFTER
    }


def _claim(ledgers: list[Ledger], name: str) -> bool:
    """Removes an announcement, and returns whether no other call has claimed it first."""
    try:
        removed = [remove(f"{ledger.folder}/{_CALLS}/{name}") for ledger in ledgers]
    except OSError:  # a sandbox may make the ledger read-only
        return True
    return any(removed)
