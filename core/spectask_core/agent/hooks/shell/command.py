"""A simple command with its words expanded, and the reading of its options."""

import os
from collections.abc import Sequence
from typing import NamedTuple

# No word of a real command holds a NUL, so it can stand for text that is unknown.
UNKNOWN = "\0"
# As the last part of a path: files below that folder, without knowing which.
SOME_FILES = "\1"


def is_known(text: str) -> bool:
    return UNKNOWN not in text


def is_exact(text: str) -> bool:
    """Returns whether the text is known down to the name of each file in it."""
    return is_known(text) and SOME_FILES not in text


def could_be_any_option(word: str) -> bool:
    name = word.partition("=")[0] if word.startswith("-") else word[:1]
    return not is_exact(name)


class Command(NamedTuple):
    words: Sequence[str]
    cwd: str
    stdin: str = UNKNOWN

    @property
    def program(self) -> str:
        return os.path.basename(self.words[0])

    @property
    def arguments(self) -> list[str]:
        return list(self.words[1:])

    def path(self, word: str) -> str:
        """Returns the path that a word names, from the command's folder.

        It is not normalized, because `link/..` depends on where the link leads.
        """
        return os.path.join(self.cwd, word) if word else UNKNOWN

    def inside(self, folders: list[str]) -> "Command":
        return self._replace(cwd=os.path.join(self.cwd, *folders))


class Options:
    """Reads arguments as getopt does, but takes an option that it was not told of for a flag.

    `valued` names the options that take a value, and `attached` those that take one only in the
    same word, as in `-i.bak`. With `in_front`, the first operand ends the options.
    """

    def __init__(
        self, words: Sequence[str], valued: str = "", *, attached: str = "", in_front: bool = False
    ) -> None:
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.after_dashes: list[str] | None = None
        self.valued = valued.split()
        self.attached = attached.split()
        rest = iter(words)
        for word in rest:
            if word == "--":
                self.after_dashes = list(rest)
                self.operands += self.after_dashes
            elif word == "-" or not word.startswith("-"):
                self.operands.append(word)
                if in_front:
                    self.operands += rest
            elif waiting := self.read_option(word):
                self.given.append((waiting, next(rest, UNKNOWN)))

    def read_option(self, word: str) -> str | None:
        """Records the options in a word, and returns the one whose value is the next word."""
        if word.startswith("--"):
            name, equals, value = word.partition("=")
            if name in self.valued and not equals:
                return name
            self.given.append((name, value))
            return None
        for end, letter in enumerate(word[1:], start=2):
            name = f"-{letter}"
            if name in self.valued and end == len(word):
                return name
            if name in self.valued or name in self.attached:
                self.given.append((name, word[end:]))
                break
            self.given.append((name, ""))
        return None

    def values(self, names: str) -> list[str]:
        return [value for name, value in self.given if _is_one_of(name, names)]

    def value(self, names: str, default: str = "") -> str:
        return [default, *self.values(names)][-1]

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def has_only(self, names: str) -> bool:
        return all(_is_one_of(name, names) for name, _ in self.given)


def _is_one_of(option: str, names: str) -> bool:
    """Returns whether the option is among the names. A long option may be abbreviated."""
    if option.startswith("--"):
        return any(name.startswith(option) for name in names.split())
    return option in names.split()
