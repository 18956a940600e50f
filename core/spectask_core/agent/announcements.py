"""Tells a tool call which host session made it.

MCP does not say. The tool hook knows, and runs first.
"""

import json
import os
from contextlib import suppress
from typing import NamedTuple

from spectask_core.agent.sessions import digest, forget_old
from spectask_core.errors import Damaged
from spectask_core.storage.files import read_bytes, remove, write_disposable
from spectask_core.workspace.roots import LOCAL_FOLDER, local_path

CALLS = "calls"
FORGOTTEN_AFTER = 600


class Announcement(NamedTuple):
    session: str = ""
    rebound_in: tuple[
        str, ...
    ] = ()  # the roots in which the hook has bound the session to this call's work


def call_name(tool: str, params: object) -> str:
    kept = (
        {key: value for key, value in params.items() if key != "project_root"}
        if isinstance(params, dict)
        else {}
    )
    return f"{CALLS}/{digest(json.dumps([tool, kept], sort_keys=True))}"


def announce(root: str, tool: str, params: object, announcement: Announcement) -> None:
    path = local_path(root, call_name(tool, params))
    forget_old(os.path.dirname(path), FORGOTTEN_AFTER)
    if take(root, tool, params).session in (
        "",
        announcement.session,
    ):  # two like calls cannot be told apart
        write_disposable(path, json.dumps(announcement).encode())


def take(root: str, tool: str, params: object) -> Announcement:
    path = f"{root}/{LOCAL_FOLDER}/{call_name(tool, params)}"
    with suppress(Damaged, OSError, ValueError, TypeError):
        session, roots = json.loads(read_bytes(path))
        if remove(path):
            return Announcement(session, tuple(roots))
    return Announcement()
