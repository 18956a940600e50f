"""A write to a path, and the paths that a patch names."""

import os
import re
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from spectask_core.agent.hooks.shell.command import UNKNOWN, Command, is_known
from spectask_core.storage.files import content_of


class Reach(Enum):
    CONTENT = auto()  # the file, or what it links to
    ENTRY = auto()  # the name itself, as when a link is removed
    TREE = auto()  # the name and all below it
    CONFLICT = auto()  # the file, replaced by one side of a merge


class Write(NamedTuple):
    path: str
    reach: Reach = Reach.CONTENT
    source: str = ""  # what is copied or moved there


def writes_to(words: Iterable[str], command: Command, reach: Reach = Reach.CONTENT) -> list[Write]:
    return [Write(command.path(word), reach) for word in words if word != "-"]


def text_in(word: str, command: Command) -> str:
    """Returns what the command would read from a file, or from its input for `-`."""
    if word == "-":
        return command.stdin
    path = command.path(word)
    data = content_of(path) if is_known(path) else b""
    return data.decode(errors="replace") if data else UNKNOWN


def files_in_diff(diff: str, strip: str) -> list[str]:
    """Returns the files that a diff changes.

    `strip` is the value of `-p`. Without one, `patch` takes the last part of each name.
    """
    pairs = re.findall(r"(?m)^--- ([^\t\r\n]+).*\n\+\+\+ ([^\t\r\n]+)", diff)
    names = [old if new == "/dev/null" else new for old, new in pairs]
    for pair in re.findall(r"(?m)^diff --git (\S+) (\S+)$", diff):
        names += pair
    names = [name.strip('"') for name in names]
    if not strip.isdigit():
        return [os.path.basename(name) for name in names]
    return ["/".join(name.split("/")[int(strip) :]) for name in names]
