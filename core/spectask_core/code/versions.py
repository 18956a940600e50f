"""One file at one moment, and an edit from one such version to the next."""

import json
import os

import msgspec
from msgspec import Struct

LARGEST_FILE = 5 * 2**20
SNIFFED_BYTES = 8_000  # in which git looks for the sign of a binary file
LINK = "120000"
POINTER = "160000"  # the mode of a submodule or a nested repository

# Why a version has no content in the store. Each follows the word "It".
TOO_LARGE = f"is over {LARGEST_FILE // 2**20} MiB"
BINARY = "is a binary file"
UNREADABLE = "cannot be read"
ONE_TOO_MANY = "is one of too many new files"
# These are no part of the code, so they are named beside the change.
IGNORED = "Changed, but ignored by git"
GITS_OWN = "Changed in git's own settings"
OUTSIDE = "Edited outside this repository"
UNTRACKED = "Changed, but no longer tracked by git"  # as after `git rm --cached`
_ASIDE = (IGNORED, GITS_OWN, OUTSIDE, UNTRACKED)


class Version(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    mode: str = ""  # empty if there is no such file
    blob: str = ""
    stamp: str = ""  # its size and time, which stand in where there is no blob
    why_not_stored: str = ""

    @property
    def has_lines(self) -> bool:
        return bool(self.blob) and not self.why_not_stored and self.mode != POINTER

    @property
    def in_commit(self) -> "Version":
        """Returns the version as a commit would have it: absent if ignored or otherwise aside."""
        return ABSENT if is_aside(self) else self

    def is_same(self, other: "Version") -> bool:
        if (self.why_not_stored == UNTRACKED) != (other.why_not_stored == UNTRACKED):
            return False
        if (self.blob and other.blob) or not (self.mode and other.mode):
            return (self.mode, self.blob) == (other.mode, other.blob)
        return self.stamp == other.stamp

    def __str__(self) -> str:
        return f"{self.mode} {self.blob or self.stamp}"


ABSENT = Version()


def in_git(mode: str, blob: str) -> Version:
    return Version(mode, blob) if int(mode) else ABSENT


class FileEdit(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    path: str  # from the top of the work tree
    before: Version
    after: Version
    committed: Version = ABSENT  # what HEAD had before
    branch: str = ""  # on which it was made
    # What merges, pulls and rebases did to the file in between. That is nobody's edit.
    incoming: tuple[tuple[Version, Version], ...] = ()
    by: tuple[str, ...] = ()  # the shifts of those who may have made it; see `workers`
    earlier: tuple[str, ...] = ()  # the names of those whose edits `before` had, uncommitted
    commit: Version | None = None  # what was committed on the way, if it is neither of the two

    @property
    def versions(self) -> list[Version]:
        arrived = (each for pair in self.incoming for each in pair)
        return [self.before, self.after, self.committed, *arrived, *filter(None, [self.commit])]


def is_aside(version: Version) -> bool:
    """Whether the file is only named beside a change: ignored, untracked, external or git's own."""
    return version.why_not_stored in _ASIDE


def as_json(value: object) -> bytes:
    """Encodes the value with `json`, which unlike msgspec accepts file names that are not UTF-8."""
    return json.dumps(msgspec.to_builtins(value), separators=(",", ":")).encode()


def printable_path(path: str) -> str:
    """Returns the path with bytes that are not UTF-8 escaped, so that it can be shown."""
    return os.fsencode(path).decode(errors="backslashreplace")
