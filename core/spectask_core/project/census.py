"""One pass over a repository's records: which of them live in which work tree.

Twenty work trees hold twenty copies of every committed task, so the answers are shared.
"""

import os
from collections import defaultdict
from itertools import chain

from spectask_core.project.homes import entry_for, status_files, tree_of
from spectask_core.storage import register
from spectask_core.storage.files import content_of, list_folder
from spectask_core.storage.ledger import ASKED, RecordId, file_name, ledger_in
from spectask_core.storage.register import Entry
from spectask_core.storage.repository import WorkTree
from spectask_core.storage.times import parse_time


class Census:
    """Works out which work tree each record lives in.

    It reads each thing once, so it is good for one pass only. Unless it is `thorough`, it takes a
    unit for a copy if the register or the main checkout has one of that name. That is wrong only
    for what spectask did not write.
    """

    def __init__(self, *, thorough: bool, whole: bool = True) -> None:
        self.thorough = thorough
        self.whole = whole  # whether it is worth reading the whole register at once
        self.trees: dict[str, list[WorkTree]] = {}  # these are all by the common folder
        self.registers: dict[str, dict[str, list[Entry]]] = {}
        self.files_by_creation: dict[str, dict[float, list[tuple[Entry, str]]]] = {}
        self.moved: dict[tuple[str, float], bool] = {}  # by a tree's top and a time of creation
        self.presumed: dict[str, dict[str, str | None]] = defaultdict(dict)
        self.homes: dict[str, str] = {}  # by the path of the entry
        self.asked: dict[str, set[str]] = {}  # by the common folder

    def asks_for_approval(self, tree: WorkTree, record: RecordId) -> bool:
        """Returns whether a landing has asked for approval of work that its agent completed."""
        if tree.common_dir not in self.asked:
            self.asked[tree.common_dir] = set(list_folder(f"{ledger_in(tree).folder}/{ASKED}"))
        asked = self.asked[tree.common_dir]
        return bool(asked) and file_name(record) in asked

    def trees_beside(self, tree: WorkTree) -> list[WorkTree]:
        if tree.common_dir not in self.trees:
            self.trees[tree.common_dir] = tree.all_trees()
        return self.trees[tree.common_dir]

    def register_of(self, tree: WorkTree) -> dict[str, list[Entry]]:
        if tree.common_dir not in self.registers:
            by_unit = self.registers[tree.common_dir] = {}
            for entry in register.all_entries(tree):
                by_unit.setdefault(entry.unit, []).append(entry)
        return self.registers[tree.common_dir]

    def entries_at(self, tree: WorkTree, unit: str) -> list[Entry]:
        if not self.whole:
            return register.entries_at(tree, unit)
        return [entry.seen_from(tree) for entry in self.register_of(tree).get(unit, ())]

    def entry_of(self, tree: WorkTree, unit: str) -> Entry | None:
        return register.entry_among(self.entries_at(tree, tree.relative(unit)))

    def may_have_moved(self, tree: WorkTree, created: float) -> bool:
        """Returns whether the register has a file created then that is not in its place."""
        if not self.whole:
            return True
        if (tree.top, created) not in self.moved:
            self.moved[tree.top, created] = not all(
                os.path.lexists(tree.absolute(file)) and entry.has_copy_in(tree)
                for entry, file in self.registered_files(tree).get(created, ())
            )
        return self.moved[tree.top, created]

    def registered_files(self, tree: WorkTree) -> dict[float, list[tuple[Entry, str]]]:
        """Returns the register's files with their entries, by time of creation."""
        if tree.common_dir not in self.files_by_creation:
            files = self.files_by_creation[tree.common_dir] = {}
            for entry in chain.from_iterable(self.register_of(tree).values()):
                for file, facts in entry.files.items():
                    files.setdefault(parse_time(facts.created), []).append((entry, file))
        return self.files_by_creation[tree.common_dir]

    def lives_in(self, tree: WorkTree, unit: str, *, thorough: bool = False) -> bool:
        if len(self.trees_beside(tree)) == 1:
            return True
        relative = tree.relative(unit)
        presumed = self.presumed[tree.common_dir]
        if relative not in presumed:
            presumed[relative] = self.presumed_home(tree, relative, thorough or self.thorough)
        if presumed[relative] is not None:
            return presumed[relative] == tree.id
        entry = entry_for(tree, unit, self.entries_at(tree, relative))
        if entry and entry.path not in self.homes:
            self.homes[entry.path] = tree_of(entry).id
        return entry is None or self.homes[entry.path] == tree.id

    def presumed_home(self, tree: WorkTree, unit: str, thorough: bool) -> str | None:
        """Returns the id of the work tree that is home to every copy of this unit.

        Returns None if the copies may be different records, which must be told apart.
        """
        trees = self.trees_beside(tree)
        main = trees[0]
        entries = self.entries_at(tree, unit)
        if len(entries) > 1:
            return None
        home = (
            next((each for each in trees if each.id == entries[0].home), main) if entries else main
        )
        files = status_files(home.absolute(unit))
        if not files:
            return None
        if thorough or home is not main:
            file = home.relative(files[-1])
            compared = trees if thorough else (main, home)
            if len({content_of(each.absolute(file)) for each in compared} - {b""}) > 1:
                return None
        return home.id

    def missing_from(self, tree: WorkTree) -> list[Entry]:
        """Returns the records that belong in this work tree and that only the ledger still has."""
        trees = self.trees_beside(tree)
        ids = {each.id for each in trees}
        is_main = trees[0].id == tree.id
        own = (
            entry.seen_from(tree)
            for entries in self.register_of(tree).values()
            for entry in entries
            if entry.home == tree.id or (is_main and entry.home not in ids)
        )
        return [entry for entry in own if entry.is_missing_here()]
