"""What a shell command line runs and writes, as far as its text can tell.

This is a guard rail, not a sandbox.
"""

import os
import re
import shlex

PERSON_ACTIONS = frozenset(
    (
        "approve",
        "reject",
        "unblock",
        "retry",
        "verify",
        "check",
        "pause",
        "cancel",
        "note",
        "transition",
        "archive",
    )
)
AGENTS_COMMANDS = frozenset(("tool", "status", "inbox", "log", "graph", "doctor"))
HEREDOC = r"(?s)<<-?\s*['\"]?(\w+)['\"]?([^\n]*)\n(.*?)\n\s*\1(?=\n|$)"
TOKEN = (
    r"(?s)#[^\n]*"  # a comment
    r"|\d*>&\d+"  # a copied file descriptor
    r"|[&\d]?>>?"  # a redirect
    r"|[;&|()`\n]"  # the end of a command
    r"""|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|()`<>'"\\])+"""  # a word
)
DOUBLE_QUOTED = r"""'[^']*'|"((?:\\.|[^"\\])*)\""""  # single quotes match only to be skipped
SUBSTITUTION = r"(?<!\\)(?:\$\((.*?)\)|`(.*?)`)"
MAX_SCRIPT_DEPTH = 5
LAUNCHERS = frozenset(
    {
        "env",
        "sudo",
        "exec",
        "command",
        "nohup",
        "nice",
        "time",
        "timeout",
        "xargs",
        "uv",
        "uvx",
        "pipx",
        "poetry",
    }
    | {"python", "python3", "if", "then", "else", "do", "while", "until", "!", "{"}
)
SHELLS = frozenset({"sh", "bash", "zsh", "dash", "eval"})
HARMLESS = frozenset({"cd", "echo", "printf", "cat", "jq", "head", "tail", "grep", "true", "sleep"})
OPTIONS_WITH_VALUE = ("-C", "--as", "-m")


class Command:
    def __init__(self) -> None:
        self.words: list[str] = []
        self.redirects: list[str] = []

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0]) if self.words else ""

    def spectask_arguments(self) -> list[str] | None:
        """The words from spectask's command on, or None if this runs something else."""
        candidates = self.words if self.program in LAUNCHERS else self.words[:1]
        positions = [
            index
            for index, word in enumerate(candidates)
            if os.path.basename(word) in ("spectask", "spectask_tui")
        ]
        if not positions:
            return None
        arguments = self.words[positions[-1] + 1 :]
        while arguments and arguments[0].startswith("-"):
            option_length = 2 if arguments[0] in OPTIONS_WITH_VALUE else 1
            del arguments[:option_length]
        return arguments

    @property
    def is_in_place(self) -> bool:
        return self.program in ("sed", "perl", "yq") and any(
            re.match(r"-\w*i|--in", each) for each in self.words
        )

    @property
    def is_spectask(self) -> bool:
        """After a launcher, `spectask` may be a folder's name, so a known command must follow."""
        if self.program == "spectask":
            return True
        arguments = self.spectask_arguments()
        return arguments[0] in AGENTS_COMMANDS if arguments else False

    def written(self) -> list[str]:
        operands = [word for word in self.words[1:] if not word.startswith("-")]
        if self.is_in_place or self.program in ("tee", "rm", "mv", "truncate"):
            return self.redirects + operands
        if self.program == "cp" and operands:
            return [*self.redirects, operands[-1]]
        return self.redirects


def heredoc_of(line: str) -> str:
    found = re.search(HEREDOC, line) if "<<" in line else None
    return found[3] if found else ""


def commands_in(line: str, depth: int = 0) -> list[Command]:
    """Also those in quoted substitutions, and in scripts that are given to a shell."""
    if "<<" in line:
        line = re.sub(HEREDOC, r"\2", line)
    commands, scripts = split_line(line)
    found = []
    for command in commands:
        if command.program == "eval":
            scripts.append(" ".join(command.words[1:]))
        elif command.program in SHELLS and any(re.fullmatch(r"-\w*c", w) for w in command.words):
            scripts.append(command.words[-1])
        elif command.words or command.redirects:
            found.append(command)
    if depth < MAX_SCRIPT_DEPTH:
        for script in scripts:
            found += commands_in(script, depth + 1)
    return found


def split_line(line: str) -> tuple[list[Command], list[str]]:
    """A line's commands, and the text of the command substitutions inside its double quotes."""
    commands = [Command()]
    substitutions: list[str] = []
    after_redirect = False
    for token in re.findall(TOKEN, line.replace("\\\n", " ")):
        if token in ";&|()`\n":
            commands.append(Command())
        elif re.fullmatch(r"[&\d]?>>?", token):
            after_redirect = True
        elif not re.match(r"#|\d*>&", token):
            for quoted in re.findall(DOUBLE_QUOTED, token):
                substitutions += map("".join, re.findall(SUBSTITUTION, quoted))
            word = unquoted(token)
            command = commands[-1]
            if after_redirect:
                if word != "/dev/null":
                    command.redirects.append(word)
            elif command.words or not re.match(r"\w+=", token):  # skips a leading NAME=value
                command.words.append(word)
            after_redirect = False
    return commands, substitutions


def unquoted(token: str) -> str:
    return "".join(shlex.split(token)) if re.search(r"""['"\\]""", token) else token


def is_spectasks_own(commands: list[Command]) -> bool:
    """Whether a line runs spectask, and otherwise nothing that could write."""
    return (
        any(each.is_spectask for each in commands)
        and all(each.is_spectask or each.program in HARMLESS for each in commands)
        and not any(each.redirects for each in commands)
    )
