"""Loads the person's own settings, which grant what a project's files must never be able to."""

import os
from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec
from msgspec import Struct

from spectask_core.errors import Damaged, ErrorCode, file_refusal
from spectask_core.project.roots import own_config_folder
from spectask_core.storage.files import cause_of, is_within, read_text
from spectask_core.storage.repository import work_tree_of


class OwnSettings(Struct, frozen=True, forbid_unknown_fields=True):
    grant_permissions: bool = False
    inbox_command: list[str] = []
    start_commands: dict[str, list[str]] = {}  # by host
    reviewer: Literal["", "claude", "codex", "opencode"] = ""  # reads each hand-over
    max_agents: Annotated[int, msgspec.Meta(ge=0)] = 3  # that the queue has at work
    max_unreviewed: Annotated[int, msgspec.Meta(ge=1)] = 5  # changes, at which the queue waits

    def __post_init__(self) -> None:
        if self.inbox_command:
            _complete_command("inbox_command", self.inbox_command)
        for host, command in self.start_commands.items():
            _complete_command(f"start_commands.{host}", command)


def _complete_command(setting: str, command: list[str]) -> None:
    """Validates a command, and expands a leading `~` in place, since no shell will.

    A relative path to the program is refused, because it could mean a project's file.
    """
    if not (command and command[0]) or any("\0" in word for word in command):
        raise ValueError(f"{setting} must be a program and its arguments")
    command[:] = [os.path.expanduser(word) if word.startswith("~/") else word for word in command]
    if "/" in command[0] and not os.path.isabs(command[0]):
        raise ValueError(f"{setting} must name its program alone, or by a path from / or ~")


def settings_file() -> str:
    return f"{own_config_folder()}/settings.toml"


def load_own_settings(roots: Iterable[str]) -> OwnSettings:
    """Returns the person's settings for work in these workspaces.

    Raises Refusal if the file is invalid, or lies where their agents can change it.
    """
    file = settings_file()
    if not os.path.lexists(file):
        return OwnSettings()
    try:
        if any(is_within(os.path.realpath(file), each) for each in _agents_folders(roots)):
            raise Damaged("lies inside the project, where an agent can change it")
        return msgspec.toml.decode(read_text(file), type=OwnSettings)
    except (Damaged, OSError) as error:
        raise file_refusal(ErrorCode.INVALID_PARAMS, file, cause_of(error)) from None
    except msgspec.DecodeError as error:
        raise file_refusal(ErrorCode.INVALID_PARAMS, file, str(error)) from None


def _agents_folders(roots: Iterable[str]) -> set[str]:
    folders = set(roots)
    for tree in filter(None, map(work_tree_of, [*folders])):
        folders.update(each.top for each in tree.all_trees())
    return set(map(os.path.realpath, folders))
