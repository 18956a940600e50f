"""From the path that a caller gives to the status file that is the record."""

import re
from contextlib import suppress

from spectask_core.errors import Refusal
from spectask_core.project.homes import found_elsewhere, home_of, status_files
from spectask_core.project.roots import root_for
from spectask_core.sessions import receipts
from spectask_core.storage import register
from spectask_core.storage.files import content_of
from spectask_core.storage.register import CREATED, MAY_BE_GUARDED, Entry, time_in
from spectask_core.storage.repository import work_tree_of
from spectask_core.tasks import layout
from spectask_core.workflows.layout import exists, state_file


def locate_run(path: str, cwd: str) -> str:
    """Raises Refusal if there is no such task."""
    unit = layout.top_folder(path)
    is_there = layout.run_files(unit) or layout.subtask_folders(unit)  # not: only lock files
    home = home_of(unit) if is_there else found_elsewhere(unit, cwd) or unit
    follow_move(home)
    return layout.find_run(home + path.removeprefix(unit))


def locate_workflow(kb_dir: str, cwd: str) -> str:
    """The file need not exist."""
    file = state_file(kb_dir)
    home = home_of(file) if exists(file) else found_elsewhere(file, cwd) or file
    follow_move(home)
    return home


def follow_move(unit: str) -> bool:
    """If the unit was moved here from another path, have the ledger follow. Returns whether."""
    tree = work_tree_of(unit)
    contents = {file: content_of(file) for file in status_files(unit)}
    if tree is None or not any(re.search(MAY_BE_GUARDED, data) for data in contents.values()):
        return False
    if register.entry_of(unit):
        return False
    file, data = next(iter(contents.items()))
    created = time_in(data, CREATED)
    for entry in register.all_entries(tree):
        first = entry.files.get(entry.unit + file.removeprefix(unit))
        if created and first and first.created == created and entry.is_orphaned():
            with suppress(OSError, Refusal):
                move_entry(entry, unit)
                return True
    return False


def move_entry(entry: Entry, unit: str) -> None:
    root = root_for(unit, entry.tree.top)
    for file in entry.files:
        receipts.carry_over(root, entry.tree.absolute(file), unit + file.removeprefix(entry.unit))
    entry.move_to(unit)
