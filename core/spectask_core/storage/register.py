"""The ledger's register of records: the id of each, where it lives, and what it must hold.

It has an entry for each *unit* that spectask has written. A unit is a top-level task's folder, with
its runs and subtasks, or a workflow's file. Two units are copies of one record if they have the
same path in their work trees and the same time of creation.

The tool hook imports this, so it stays light.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.storage.files import (
    PRIVATE,
    content_of,
    digest,
    list_folder,
    make_private_folder,
    remove,
    write_durably,
)
from spectask_core.storage.ledger import ledger_in, read_json, read_undamaged
from spectask_core.storage.repository import WorkTree, main_checkout, work_tree_of

REGISTER = "register"
COPY = "copy"  # in a record's folder
CREATED = rb"""(?m)(?:^created|"created_at")\s*:\s*["']?([^"'\s,]*)"""
UPDATED = rb"""(?m)(?:^updated|"updated_at")\s*:\s*["']?([^"'\s,]*)"""
MAY_HOLD_A_DECISION = rb"channel\W+(?:console|cli)"


class FileEntry(NamedTuple):
    created: str
    id: str = ""
    decisions: Sequence[str] = ()  # the uids of those that were made in this repository
    guarded: Sequence[str] = ()  # the uids of the events that the file must go on holding
    is_kept: bool = False  # whether the ledger has a copy, which stands in if the file goes


def time_in(data: bytes, pattern: bytes) -> str:
    found = re.search(pattern, data)
    return found[1].decode(errors="replace") if found else ""


class Entry:
    """A unit's register entry, as seen from `tree`. Its paths are relative to a work tree."""

    def __init__(self, tree: WorkTree, unit: str, name: str) -> None:
        self.tree = tree
        self.unit = unit
        self.name = name
        self.home: str | None = None  # the id of the work tree in which it was last written
        self.files: dict[str, FileEntry] = {}

    @property
    def path(self) -> str:
        return f"{_folder_of(self.tree, self.unit)}/{self.name}.json"

    def seen_from(self, tree: WorkTree) -> "Entry":
        entry = Entry(tree, self.unit, self.name)
        entry.home = self.home
        entry.files = self.files
        return entry

    def of_file(self, path: str) -> FileEntry:
        return self.files.get(self.tree.relative(path)) or FileEntry("")

    def copy_of(self, path: str) -> str:
        """Returns the path of the ledger's copy of the file, as spectask last wrote it."""
        return f"{ledger_in(self.tree).folder}/{self.of_file(path).id}/{COPY}"

    def kept_files(self) -> list[str]:
        return [self.tree.absolute(file) for file, each in self.files.items() if each.is_kept]

    def missing_files(self) -> list[str]:
        return [path for path in self.kept_files() if not os.path.lexists(path)]

    def has_copy_in(self, tree: WorkTree) -> bool:
        for file, each in self.files.items():
            path = tree.absolute(file)
            # A damaged file has no readable creation time, so assume that it is this record's.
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
        if not self.kept_files():
            return False
        if any(os.path.lexists(self.tree.absolute(file)) for file in self.files):
            return False
        return self.last_home().id == self.tree.id and self.is_orphaned()

    def take(self, stored: Any) -> bool:
        """Loads the entry from its stored JSON, and returns whether that was valid."""
        with suppress(TypeError, KeyError, AttributeError):
            files = {file: FileEntry(**each) for file, each in stored["files"].items()}
            self.home = stored["home"]
            self.files = files
            return True
        return False

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Locks and reloads the entry, and saves it after the block.

        It has its own lock, because a task shares its entry with its subtasks.
        """
        from spectask_core.storage.locking import locked

        ledger_in(self.tree).create()
        make_private_folder(os.path.dirname(self.path))
        with locked(self.path):
            self.take(read_undamaged(self.path))
            yield
            files = {file: each._asdict() for file, each in self.files.items()}
            stored = {"unit": self.unit, "home": self.home, "files": files}
            write_durably(self.path, json.dumps(stored).encode(), mode=PRIVATE)

    def forget(self, path: str) -> None:
        copy = self.copy_of(path)
        with self.changing():
            self.files.pop(self.tree.relative(path), None)
        remove(copy)

    def move_to(self, unit: str) -> "Entry":
        """Moves the entry to the unit's new path, and returns it. Its records keep their ids."""
        moved = Entry(self.tree, self.tree.relative(unit), self.name)
        with moved.changing():
            moved.home = self.tree.id
            for file, each in self.files.items():
                moved.files[moved.unit + file.removeprefix(self.unit)] = each
        remove(self.path)
        return moved

    def follow_subtask(self, path: str) -> None:
        """Records an unlisted file as a rename of a missing one with the same creation time."""
        created = time_in(content_of(path), CREATED)
        for file, each in list(self.files.items()):
            if each.created == created != "" and not os.path.lexists(self.tree.absolute(file)):
                with self.changing():
                    self.files[self.tree.relative(path)] = self.files.pop(file, each)
                return


def _folder_of(tree: WorkTree, unit: str) -> str:
    return f"{ledger_in(tree).folder}/{REGISTER}/{digest(unit)}"


def entries_at(tree: WorkTree, unit: str) -> list[Entry]:
    """Returns the entries of all records at this path in any work tree. `unit` is relative."""
    return [entry for entry in _entries_in(tree, _folder_of(tree, unit)) if entry.unit == unit]


def all_entries(tree: WorkTree) -> Iterator[Entry]:
    folder = f"{ledger_in(tree).folder}/{REGISTER}"
    for name in list_folder(folder):
        yield from _entries_in(tree, f"{folder}/{name}")


def _entries_in(tree: WorkTree, folder: str) -> Iterator[Entry]:
    for name in sorted(list_folder(folder)):
        stored = read_json(f"{folder}/{name}") if name.endswith(".json") else None
        if isinstance(stored, dict):
            entry = Entry(tree, str(stored.get("unit")), name.removesuffix(".json"))
            if entry.take(stored):
                yield entry


def entry_among(entries: list[Entry]) -> Entry | None:
    """Returns the entry whose record is in its work tree, or else one that is missing from it."""
    present = (entry for entry in entries if entry.has_copy_in(entry.tree))
    return next(present, None) or next(filter(Entry.is_missing_here, entries), None)


def entry_of(unit: str) -> Entry | None:
    tree = work_tree_of(unit)
    return entry_among(entries_at(tree, tree.relative(unit))) if tree else None


def new_entry(tree: WorkTree, unit: str, first_file: str, data: bytes) -> Entry:
    """Returns a new entry for the unit, without saving it."""
    created = time_in(data, CREATED)
    entry = Entry(tree, tree.relative(unit), digest(created))
    entry.files[tree.relative(first_file)] = FileEntry(created)
    return entry


def missing_files(unit: str) -> list[str]:
    """Returns the unit's status files that have gone, and of which the ledger has a copy."""
    entry = entry_of(unit)
    return entry.missing_files() if entry else []


def entry_after_move(unit: str, files: Sequence[str]) -> Entry | None:
    """Returns the unit's entry, also if it was moved here. `files` are its own, oldest first."""
    tree = work_tree_of(unit)
    if tree is None or (entry := entry_of(unit)):
        return entry if tree else None
    created = time_in(content_of(files[0]), CREATED) if files else ""
    container = f"{ledger_in(tree).folder}/{REGISTER}"
    for name in list_folder(container) if created else ():
        if not os.access(f"{container}/{name}/{digest(created)}.json", os.F_OK):
            continue
        for entry in _entries_in(tree, f"{container}/{name}"):
            if entry.name == digest(created) and entry.is_orphaned():
                with logged("Following a moved record", OSError, Refusal):
                    return entry.move_to(unit)
    return None


def require_undamaged(unit: str) -> None:
    """Raises LedgerDamage if a register file of the unit is damaged.

    Call it when a unit seems to have no entry.
    """
    tree = work_tree_of(unit)
    folder = _folder_of(tree, tree.relative(unit)) if tree else ""
    for name in list_folder(folder):
        if name.endswith(".json"):
            read_undamaged(f"{folder}/{name}")


def content_in_force(unit: str, path: str) -> bytes | None:
    """Returns the file's bytes for a quick search, or None if only `Store.load` can tell."""
    entry = entry_of(unit)
    data = content_of(path)
    if entry is None:
        require_undamaged(unit)
    elif entry.of_file(path).is_kept and data != content_of(entry.copy_of(path)):
        return None
    return data
