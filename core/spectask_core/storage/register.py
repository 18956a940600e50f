"""The ledger's register of records: where each lives, and what git must not take from it.

It has an entry for each *unit* that holds a decision or a claim, or was written while there were
several work trees. A unit is a top-level task's folder, with its runs and subtasks, or a
workflow's file. Two units are copies of one record if they have the same path in their work trees
and the same time of creation.

The tool hook imports this, so it stays light.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from spectask_core.storage.files import content_of, digest, list_folder, remove, write_durably
from spectask_core.storage.ledger import ledger_in, read_json
from spectask_core.storage.repository import WorkTree, main_checkout, work_tree_of

RECORDS = "records"
CREATED = rb"""(?m)(?:^created|"created_at")\s*:\s*["']?([^"'\s,]*)"""
UPDATED = rb"""(?m)(?:^updated|"updated_at")\s*:\s*["']?([^"'\s,]*)"""
MAY_HOLD_A_DECISION = rb"channel\W+(?:console|cli)"
MAY_BE_GUARDED = MAY_HOLD_A_DECISION + rb'|"result": *"running"'


class FileEntry(NamedTuple):
    created: str
    decisions: list[str]  # the uids of those that were made in this repository
    guarded: list[str]  # the uids of the events that the file must have: decisions and claims


def time_in(data: bytes, pattern: bytes) -> str:
    found = re.search(pattern, data)
    return found[1].decode(errors="replace") if found else ""


class Entry:
    """Paths in it are relative to a work tree. `tree` is the one that it is seen from."""

    def __init__(self, tree: WorkTree, unit: str, name: str) -> None:
        self.tree = tree
        self.unit = unit
        self.name = name
        self.home: str | None = None  # the id of the work tree in which it was last written
        self.files: dict[str, FileEntry] = {}

    @property
    def path(self) -> str:
        return f"{folder_of(self.tree, self.unit)}/{self.name}.json"

    def seen_from(self, tree: WorkTree) -> "Entry":
        entry = Entry(tree, self.unit, self.name)
        entry.home = self.home
        entry.files = self.files
        return entry

    def of_file(self, path: str) -> FileEntry:
        return self.files.get(self.tree.relative(path)) or FileEntry("", [], [])

    def copy_of(self, path: str) -> str:
        """Where the file's content is kept, as spectask last wrote it."""
        return f"{self.path.removesuffix('.json')}.{digest(self.tree.relative(path))}.copy"

    def guarded_files(self) -> list[str]:
        return [self.tree.absolute(file) for file, each in self.files.items() if each.guarded]

    def missing_files(self) -> list[str]:
        return [path for path in self.guarded_files() if not os.path.lexists(path)]

    def has_copy_in(self, tree: WorkTree) -> bool:
        for file, each in self.files.items():
            path = tree.absolute(file)
            # Of a damaged file no time can be told, so it is taken for this record's.
            if os.path.lexists(path) and time_in(content_of(path), CREATED) in (each.created, ""):
                return True
        return False

    def last_home(self) -> WorkTree:
        home = None if self.home is None else self.tree.sibling(self.home)
        return home or main_checkout(self.tree)

    def is_orphaned(self) -> bool:
        """Whether no work tree has a copy of it."""
        return not any(map(self.has_copy_in, self.tree.all_trees()))

    def is_missing_here(self) -> bool:
        """Whether only the ledger has it, and this is the work tree in which it belongs."""
        if not self.guarded_files():
            return False
        if any(os.path.lexists(self.tree.absolute(file)) for file in self.files):
            return False
        return self.last_home().id == self.tree.id and self.is_orphaned()

    def take(self, stored: Any) -> bool:
        """Whether that was a readable entry."""
        with suppress(TypeError, KeyError, AttributeError):
            files = {file: FileEntry(**each) for file, each in stored["files"].items()}
            self.home = stored["home"]
            self.files = files
            return True
        return False

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Under a lock of its own, because a task shares its entry with its subtasks."""
        from spectask_core.storage.locking import locked

        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        with locked(self.path):
            self.take(read_json(self.path))
            yield
            files = {file: each._asdict() for file, each in self.files.items()}
            stored = {"unit": self.unit, "home": self.home, "files": files}
            write_durably(self.path, json.dumps(stored).encode())

    def forget(self, path: str) -> None:
        with self.changing():
            self.files.pop(self.tree.relative(path), None)
        remove(self.copy_of(path))

    def move_to(self, unit: str) -> "Entry":
        """Follow a unit that was moved or renamed."""
        moved = Entry(self.tree, self.tree.relative(unit), self.name)
        with moved.changing():
            moved.home = self.tree.id
            for file, each in self.files.items():
                new_file = moved.unit + file.removeprefix(self.unit)
                moved.files[new_file] = each
                with suppress(FileNotFoundError):
                    old_copy = self.copy_of(self.tree.absolute(file))
                    os.rename(old_copy, moved.copy_of(self.tree.absolute(new_file)))
        remove(self.path)
        return moved


def folder_of(tree: WorkTree, unit: str) -> str:
    return f"{ledger_in(tree).folder}/{RECORDS}/{digest(unit)}"


def entries_at(tree: WorkTree, unit: str) -> list[Entry]:
    """Of every record that has this path in some work tree. `unit` is relative."""
    return [entry for entry in entries_in(tree, folder_of(tree, unit)) if entry.unit == unit]


def all_entries(tree: WorkTree) -> Iterator[Entry]:
    folder = f"{ledger_in(tree).folder}/{RECORDS}"
    for name in list_folder(folder):
        yield from entries_in(tree, f"{folder}/{name}")


def entries_in(tree: WorkTree, folder: str) -> Iterator[Entry]:
    for name in sorted(list_folder(folder)):
        stored = read_json(f"{folder}/{name}") if name.endswith(".json") else None
        if isinstance(stored, dict):
            entry = Entry(tree, str(stored.get("unit")), name.removesuffix(".json"))
            if entry.take(stored):
                yield entry


def entry_among(entries: list[Entry]) -> Entry | None:
    """That of the record which their work tree has at their path."""
    present = (entry for entry in entries if entry.has_copy_in(entry.tree))
    return next(present, None) or next(filter(Entry.is_missing_here, entries), None)


def entry_of(unit: str) -> Entry | None:
    tree = work_tree_of(unit)
    return entry_among(entries_at(tree, tree.relative(unit))) if tree else None


def new_entry(tree: WorkTree, unit: str, first_file: str, data: bytes) -> Entry:
    """It is not stored yet."""
    created = time_in(data, CREATED)
    entry = Entry(tree, tree.relative(unit), digest(created))
    entry.files[tree.relative(first_file)] = FileEntry(created, [], [])
    return entry


def missing_files(unit: str) -> list[str]:
    """The unit's status files that hold a decision or a claim, and that git has taken away."""
    entry = entry_of(unit)
    return entry.missing_files() if entry else []


def with_kept_copy(unit: str, path: str) -> bytes:
    """The file's bytes and those of the ledger's copy, for a search that must miss nothing."""
    entry = entry_of(unit)
    return content_of(path) + (content_of(entry.copy_of(path)) if entry else b"")
