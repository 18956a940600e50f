"""What an edit or a shell command would do, as far as a hook can tell."""

import json
import os
import re
import shlex
from contextlib import suppress
from typing import NamedTuple

from spectask_core.agent.hooks import shell
from spectask_core.agent.hooks.formats import HookInput, Json, ToolKind
from spectask_core.errors import Damaged
from spectask_core.storage.files import read_bytes
from spectask_core.tasks import layout
from spectask_core.workflows.layout import STATE_FILES
from spectask_core.workspace.roots import CONFIG_FILE, absolute, find_root


class OwnCall(NamedTuple):
    """`spectask tool …` in a shell line."""

    tool: str
    params: Json
    cwd: str


class Effects(NamedTuple):
    refusal: str = ""  # why no agent may do this, whatever its work
    edited: tuple[str, ...] = ()  # real paths inside workspaces
    own_calls: tuple[OwnCall, ...] = ()
    is_harmless: bool = False  # it only reads, or calls our tools, so no hold stops it


def effects_of(given: HookInput, *, thorough: bool) -> Effects:
    """Unless `thorough`, a shell line's `edited` and `is_harmless` may be left out."""
    return edit(given) if given.tool_kind is ToolKind.EDIT else shell_command(given)


PATH_KEYS = ("file_path", "path", "filePath", "notebook_path", "file")


def edit(given: HookInput) -> Effects:
    texts = [value for value in given.params.values() if isinstance(value, str)]
    named = [given.params[key] for key in PATH_KEYS if isinstance(given.params.get(key), str)]
    # A patch.
    if not named:
        named = re.findall(
            r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.+)$", "\n".join(texts)
        )
    paths = [absolute(each.strip(), given.cwd) for each in named]
    refusal = direct_write(paths, given.cwd, any('"phases"' in each for each in texts))
    return Effects(refusal, tuple(map(os.path.realpath, paths)))


def shell_command(given: HookInput) -> Effects:
    line = given.params.get("command") or given.params.get("cmd") or ""
    line = shlex.join(map(str, line)) if isinstance(line, list) else str(line)
    commands, cwd, edited = shell.commands_in(line), given.cwd, list[str]()
    own_calls = []
    for command in commands:
        if command.program == "cd" and len(command.words) == 2:
            cwd = absolute(command.words[1], cwd)
        arguments = command.spectask_arguments() or [""]
        is_persons = arguments[0] in shell.PERSON_ACTIONS or (
            arguments[0] == "init" and "--remove" in arguments
        )
        if is_persons and "--help" not in arguments:
            if find_root(cwd) or find_root(given.cwd) or "-C" in command.words:
                return Effects(
                    f"`spectask {arguments[0]}` is the person's to run, not yours. Ask them, and "
                    "call task_wait."
                )
        elif arguments[0] == "tool" and len(arguments) > 1:
            with suppress(ValueError):
                params = json.loads(
                    shell.heredoc_of(line) if arguments[-1] == "-" else arguments[-1]
                )
                if isinstance(params, dict):
                    own_calls.append(OwnCall(arguments[1], params, cwd))
        written = [absolute(each, cwd) for each in command.written()]
        if reason := direct_write(written, cwd, '"phases"' in line):
            return Effects(reason)
        # An in-place editor's script is among its operands, and scratch files outside any workspace
        # are no edit.
        edited += (
            path
            for path in written
            if find_root(path) and (os.path.exists(path) or not command.is_in_place)
        )
    return Effects("", tuple(edited), tuple(own_calls), shell.is_spectasks_own(commands))


def direct_write(paths: list[str], cwd: str, writes_phases: bool) -> str:
    for path in (each for given in paths for each in (given, os.path.realpath(given))):
        name = os.path.basename(path)
        if path.endswith(f"/{CONFIG_FILE}") and not os.path.exists(
            f"{os.path.dirname(path)}/SKILL.md"
        ):
            return f"{path} is the person's to change. Ask them for the setting that you need."
        if name == layout.STATUS_FILE and f"/{layout.TASKS_FOLDER}/" in path:
            return (
                f"Do not write {path} yourself. Use steps_update, task_transition, task_log or "
                "task_verify."
            )
        is_workflow = name in STATE_FILES and (writes_phases or b'"phases"' in content(path))
        if is_workflow and (find_root(path) or find_root(cwd)):
            return f"Do not write {path} yourself. Use the state tool."
    return ""


def content(path: str) -> bytes:
    with suppress(Damaged, OSError):
        return read_bytes(path)
    return b""
