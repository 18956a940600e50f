"""Predicts the output of the few commands that pass on text, such as a tool's parameters.

What any other command prints is unknown. Nothing here predicts a search or a listing.
"""

import re

from spectask_core.agent.hooks.shell.command import UNKNOWN, Command, is_known
from spectask_core.agent.hooks.shell.writes import text_in
from spectask_core.storage.repository import work_tree_of


def output_of(command: Command) -> str:
    match [command.program, *command.arguments]:
        case ["cd" | "true" | ":" | "set", *_]:
            return ""
        case ["echo", *words] if not (words and re.fullmatch(r"-[neE]+", words[0])):
            return " ".join(words) + "\n"
        case ["echo", "-n", text] | ["printf", "%s", text]:
            return text
        case ["printf", r"%s\n", text] | ["which", text]:
            return f"{text}\n"
        case ["cat", *files]:
            return "".join(text_in(each, command) for each in files or ["-"])
        case ["pwd"]:
            return f"{command.cwd}\n"
        case ["git", "rev-parse", "--show-toplevel"] if is_known(command.cwd):
            tree = work_tree_of(command.cwd)
            return f"{tree.top}\n" if tree else UNKNOWN
    return UNKNOWN
