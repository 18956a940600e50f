"""A part is one thing that `init` puts into a project: entries in a settings file, or a folder."""

import os
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from enum import StrEnum

from spectask_core.agent.hosts import originals
from spectask_core.project.roots import ledger_of
from spectask_core.project.user_install import own_ledger
from spectask_core.storage.files import read_bytes, remove, write_durably
from spectask_core.storage.ledger import Ledger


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
    """Something that `init` installs and `init --remove` removes.

    `command` is how a host starts spectask. Methods raise Damaged rather than guess.
    """

    path: str  # from the project's root
    command_file: str | None = None  # the file that records `command`, from the project's root
    is_shared = False  # other hosts, or the user, may have put it there
    is_users = False  # it lies in the person's own settings, and its root is their home

    @abstractmethod
    def is_present(self, root: str) -> bool: ...

    @abstractmethod
    def install(self, root: str, command: list[str]) -> Outcome: ...

    @abstractmethod
    def uninstall(self, root: str) -> Outcome: ...

    def is_outdated(self, root: str) -> bool:
        """Returns whether it is known to come from another version of spectask."""
        return False

    def edited_files(self, root: str) -> list[str]:
        """Returns those of our files that the user has changed."""
        return []


class FilePart(Part):
    """Something of ours inside a file that belongs to the user."""

    @abstractmethod
    def with_ours(self, content: bytes, command: list[str]) -> bytes: ...

    @abstractmethod
    def without_ours(self, content: bytes) -> bytes: ...

    def ledger(self, root: str) -> Ledger:
        return own_ledger() if self.is_users else ledger_of(root)

    def content(self, root: str) -> bytes:
        file = f"{root}/{self.path}"
        return read_bytes(file) if os.path.exists(file) else b""

    def is_present(self, root: str) -> bool:
        """Returns whether the file has our part.

        A file that never names spectask is not parsed, so an error in it is ignored.
        """
        content = self.content(root)
        return b"spectask" in content and self.without_ours(content) != content

    def install(self, root: str, command: list[str]) -> Outcome:
        content = self.content(root)
        wanted = self.with_ours(content, command)
        if wanted == content:
            return Outcome.UNCHANGED
        original = self.original(root)
        outcome = write_or_remove(root, self.path, wanted)
        originals.remember(self.ledger(root), root, self.path, original)
        return outcome

    def uninstall(self, root: str) -> Outcome:
        if not self.is_present(root):
            return Outcome.UNCHANGED
        original = self.original(root)
        if original is None:
            outcome = write_or_remove(root, self.path, b"")
        else:
            write_durably(f"{root}/{self.path}", original)
            outcome = Outcome.UPDATED
        originals.forget(self.ledger(root), root, self.path)
        return outcome

    def original(self, root: str) -> bytes | None:
        """Returns the file without our part, or None if there would be no file."""
        if not self.is_present(root):
            return self.content(root) if os.path.exists(f"{root}/{self.path}") else None
        if originals.is_as_written(self.ledger(root), root, self.path):
            return originals.original_of(self.ledger(root), root, self.path)
        return self.without_ours(self.content(root)) or None


class IgnoreRules(FilePart):
    """Our lines in a `.gitignore`."""

    def __init__(self, path: str, rules: bytes) -> None:
        self.path = path
        self.rules = rules

    def with_ours(self, content: bytes, command: list[str]) -> bytes:
        if self.without_ours(content) != content:
            return content
        is_ended = not content or content.endswith(b"\n")
        return content + (b"" if is_ended else b"\n") + self.rules

    def without_ours(self, content: bytes) -> bytes:
        with_any_line_ending = re.escape(self.rules).replace(b"\\\n", rb"\r?\n")
        return re.sub(with_any_line_ending, b"", content)


def write_or_remove(root: str, path: str, data: bytes) -> Outcome:
    """Writes a file, or if `data` is empty, removes it and the folders that this leaves empty."""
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
    os.makedirs(os.path.realpath(os.path.dirname(file)), exist_ok=True)
    write_durably(file, data)
    return outcome
