"""What a shell command line runs and writes, as far as a reading can tell. A guard rail, not a sandbox."""

import os
import re
import shlex
from typing import NamedTuple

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
TOKEN = r"""(?s)#[^\n]*|\d*>&\d+|[&\d]?>>?|[;&|()`\n]|(?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s;&|()`<>'"\\])+"""
SUBSTITUTION = r"""'[^']*'|"((?:\\.|[^"\\])*)\""""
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


class Command(NamedTuple):
    words: list[str]
    redirects: list[str]

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0]) if self.words else ""

    def spectask_arguments(self) -> list[str] | None:
        """Those after `spectask`, options that precede the command aside. None if it runs something else."""
        names = [
            os.path.basename(word)
            for word in (self.words if self.program in LAUNCHERS else self.words[:1])
        ]
        at = max(
            (index for index, name in enumerate(names) if name in ("spectask", "spectask_tui")),
            default=None,
        )
        if at is None:
            return None
        arguments = self.words[at + 1 :]
        while arguments and arguments[0].startswith("-"):
            del arguments[: 1 + (arguments[0] in OPTIONS_WITH_VALUE)]
        return arguments

    @property
    def is_in_place(self) -> bool:
        return self.program in ("sed", "perl", "yq") and any(
            re.match(r"-\w*i|--in", each) for each in self.words
        )

    @property
    def is_spectask(self) -> bool:
        """For certain: after a launcher, the name alone may be a folder that is handed to something else."""
        return (
            self.program == "spectask"
            or "".join((self.spectask_arguments() or ())[:1]) in AGENTS_COMMANDS
        )

    def written(self) -> list[str]:
        operands = [word for word in self.words[1:] if not word.startswith("-")]
        if self.is_in_place or self.program in ("tee", "rm", "mv", "truncate"):
            return self.redirects + operands
        return self.redirects + operands[-1:] * (self.program == "cp")


def heredoc_of(line: str) -> str:
    found = re.search(HEREDOC, line) if "<<" in line else None
    return found[3] if found else ""


def commands_in(line: str, depth: int = 0) -> list[Command]:
    line = re.sub(HEREDOC, r"\2", line) if "<<" in line else line
    commands, inner, redirecting = [Command([], [])], list[str](), False
    for token in re.findall(TOKEN, line.replace("\\\n", " ")):
        if token in ";&|()`\n":
            commands.append(Command([], []))
        elif re.fullmatch(r"[&\d]?>>?", token):
            redirecting = True
        elif not re.match(r"#|\d*>&", token):
            for quoted in re.findall(SUBSTITUTION, token):
                inner += map("".join, re.findall(r"(?<!\\)(?:\$\((.*?)\)|`(.*?)`)", quoted))
            word, last = (
                "".join(shlex.split(token)) if re.search(r"""['"\\]""", token) else token,
                commands[-1],
            )
            if redirecting:
                last.redirects.extend([word] * (word != "/dev/null"))
            elif last.words or not re.match(r"\w+=", token):
                last.words.append(word)
            redirecting = False
    scripts = [each for each in commands if each.program in SHELLS and is_given_a_script(each)]
    inner += [
        " ".join(each.words[1:]) if each.program == "eval" else each.words[-1] for each in scripts
    ]
    found = [each for each in commands if (each.words or each.redirects) and each not in scripts]
    return found + [
        command for each in inner if depth < 5 for command in commands_in(each, depth + 1)
    ]


def is_given_a_script(shell: Command) -> bool:
    return shell.program == "eval" or any(re.fullmatch(r"-\w*c", word) for word in shell.words)


def is_spectasks_own(commands: list[Command]) -> bool:
    own = [each.is_spectask for each in commands]
    harmless = (mine or each.program in HARMLESS for mine, each in zip(own, commands, strict=True))
    return any(own) and all(harmless) and not any(each.redirects for each in commands)
