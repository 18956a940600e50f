"""A command line of spectask itself."""

import json
import re

from spectask_core.agent.hooks.formats import Json
from spectask_core.agent.hooks.shell import PERSON_ACTIONS
from spectask_core.agent.hooks.shell.command import UNKNOWN, Command, Options

# The program, the module, and the package as `uvx` names it.
_NAMES = r"spectask|spectask_tui(\.__main__)?|spectask-tui([@=].*)?"
_AGENTS_COMMANDS = ("tool", "status", "inbox", "log", "diff", "graph", "doctor", "report")


def is_spectask(command: Command) -> bool:
    return bool(re.fullmatch(_NAMES, command.program))


def _is_text(word: str) -> bool:
    return word.startswith("-") and " " in word and not word.startswith(("-C", "--as="))


class OwnCommand:
    def __init__(self, command: Command) -> None:
        # The parser takes a word with a space for text, whatever it starts with.
        words = [f" {each}" if _is_text(each) else each for each in command.arguments]
        self.options = Options(words, "-C --as -m --message")
        self.name, *self.operands = self.options.operands or [""]
        self.cwd = command.inside(self.options.values("-C")[-1:]).cwd
        self.stdin = command.stdin
        self.only_explains = self.options.has("-h --help --version --list")

    @property
    def is_persons(self) -> bool:
        removes = self.name == "init" and self.options.has("--remove")
        hides = self.name == "dismiss"
        return (self.name in PERSON_ACTIONS or removes or hides) and not self.only_explains

    @property
    def is_harmless(self) -> bool:
        return self.name in _AGENTS_COMMANDS or self.only_explains

    def tool_params(self) -> Json | None:
        """Returns the parameters if this calls a tool, or None. Unknown values are left out."""
        if self.name != "tool" or not self.operands or self.only_explains:
            return None
        source = self.operands[1] if len(self.operands) > 1 else "{}"
        try:
            params = json.loads(self.stdin if source == "-" else source, strict=False)
        except ValueError:
            return None
        if not isinstance(params, dict):
            return None
        return {
            key: value
            for key, value in params.items()
            if not (isinstance(value, str) and UNKNOWN in value)
        }
