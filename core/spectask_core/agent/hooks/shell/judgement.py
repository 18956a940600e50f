"""Works out a shell line's effects from its commands."""

import os
import re

from spectask_core.agent.hooks import protected
from spectask_core.agent.hooks.findings import Effects, OwnCall
from spectask_core.agent.hooks.shell.command import SOME_FILES, is_known
from spectask_core.agent.hooks.shell.harmless import only_reads
from spectask_core.agent.hooks.shell.own_commands import OwnCommand, is_spectask
from spectask_core.agent.hooks.shell.reader import Reader
from spectask_core.agent.hooks.shell.writers import writes_of
from spectask_core.agent.hooks.shell.writes import Reach, Write
from spectask_core.project.roots import find_root

_NO_FILE = r"/dev/(null|stdout|stderr|tty|fd/\d+)"


def effects_of_line(line: str, cwd: str) -> Effects:
    reader = Reader(line, cwd)
    writes = [Write(path) for path in reader.redirected if not re.fullmatch(_NO_FILE, path)]
    is_harmless = reader.is_certain and not writes
    own_calls = []
    for command in reader.commands:
        if not is_spectask(command):
            writes += writes_of(command)
            is_harmless = is_harmless and only_reads(command)
            continue
        own = OwnCommand(command)
        folder = os.path.normpath(own.cwd) if is_known(own.cwd) else cwd
        if own.is_persons and (find_root(folder) or find_root(cwd) or own.options.has("-C")):
            return Effects(
                f"`spectask {own.name}` is the person's to run, not yours. Ask them, and call "
                "task_wait."
            )
        if (params := own.tool_params()) is not None:
            own_calls.append(OwnCall(own.operands[0], params, folder))
        is_harmless = is_harmless and own.is_harmless
    edited = []
    for write in dict.fromkeys(writes):
        if not is_known(write.path) or re.fullmatch(_NO_FILE, write.path):
            continue
        path = _real_path(write)
        if write.reach is Reach.CONFLICT and protected.is_status_file(path, cwd):
            continue
        if reason := _refusal_of(write, path, cwd):
            return Effects(reason)
        if find_root(path):
            edited.append(path.partition(SOME_FILES)[0].rstrip("/"))
    return Effects("", tuple(dict.fromkeys(edited)), tuple(own_calls), is_harmless)


def _real_path(write: Write) -> str:
    folder, name = os.path.split(write.path)
    if write.reach in (Reach.ENTRY, Reach.TREE) and name not in ("", ".", ".."):
        return os.path.join(os.path.realpath(folder), name)
    return os.path.realpath(write.path)


def _refusal_of(write: Write, path: str, cwd: str) -> str:
    if reason := protected.write_refusal([os.path.normpath(write.path), path], cwd):
        return reason
    if os.path.islink(path) or not os.path.isdir(path):
        return ""
    if write.reach is Reach.TREE:
        return protected.folder_refusal(path, cwd)
    if os.path.isdir(write.source):
        return protected.folder_refusal(path, cwd, copied_from=write.source)
    return ""
