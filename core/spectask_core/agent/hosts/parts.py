"""A part is one thing that `init` puts into a project: entries in a settings file, or a folder."""

import os
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from enum import StrEnum

from spectask_core.storage.files import read_bytes, remove, write_durably


class Outcome(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    REMOVED = "removed"
    UNCHANGED = "unchanged"
    USERS_OWN = "user's own"  # the user has something else at that path, which was kept

    @property
    def is_change(self) -> bool:
        return self in (Outcome.CREATED, Outcome.UPDATED, Outcome.REMOVED)


class Part(ABC):
    """`command` is how a host starts spectask. Methods raise Damaged rather than guess."""

    path: str  # from the project's root
    command_file: str | None = None  # the file that records `command`, from the project's root
    is_shared = False  # other hosts, or the user, may have put it there

    @abstractmethod
    def is_present(self, root: str) -> bool: ...

    @abstractmethod
    def install(self, root: str, command: list[str]) -> Outcome: ...

    @abstractmethod
    def uninstall(self, root: str) -> Outcome: ...

    def is_outdated(self, root: str) -> bool:
        """Whether it is known to come from another version of spectask."""
        return False

    def edited_files(self, root: str) -> list[str]:
        """Those of our files that the user has changed."""
        return []


class IgnoreRules(Part):
    """Our lines in a `.gitignore`."""

    def __init__(self, path: str, rules: bytes) -> None:
        self.path = path
        self.rules = rules

    def is_present(self, root: str) -> bool:
        content = self.content(root)
        return self.without_rules(content) != content

    def install(self, root: str, command: list[str]) -> Outcome:
        if self.is_present(root):
            return Outcome.UNCHANGED
        content = self.content(root)
        if content and not content.endswith(b"\n"):
            content += b"\n"
        return write_or_remove(root, self.path, content + self.rules)

    def uninstall(self, root: str) -> Outcome:
        if not self.is_present(root):
            return Outcome.UNCHANGED
        return write_or_remove(root, self.path, self.without_rules(self.content(root)))

    def content(self, root: str) -> bytes:
        file = f"{root}/{self.path}"
        return read_bytes(file) if os.path.exists(file) else b""

    def without_rules(self, content: bytes) -> bytes:
        with_any_line_ending = re.escape(self.rules).replace(b"\\\n", rb"\r?\n")
        return re.sub(with_any_line_ending, b"", content)


def write_or_remove(root: str, path: str, data: bytes) -> Outcome:
    """A file that would be empty is removed, with the folders that this leaves empty."""
    file = f"{root}/{path}"
    if not data and not os.path.islink(file):
        remove(file)
        with suppress(OSError):
            while path := os.path.dirname(path):
                os.rmdir(f"{root}/{path}")
        return Outcome.REMOVED
    if not data and path.endswith(".json"):  # the user's link stays, so its target must stay valid
        data = b"{}\n"
    outcome = Outcome.UPDATED if os.path.lexists(file) else Outcome.CREATED
    os.makedirs(os.path.dirname(file), exist_ok=True)
    write_durably(file, data)
    return outcome
