"""Which copy of a record is the record: its *home*.

git copies status files into every work tree. A record stays in the tree in which it was last
written. If that no longer has it, the copy that has come furthest carries on.
The tool hook imports this, so it stays light.
"""

import os

from spectask_core.storage import register
from spectask_core.storage.files import content_of
from spectask_core.storage.register import UPDATED, Entry, time_in
from spectask_core.storage.repository import WorkTree, main_checkout, work_tree_of
from spectask_core.tasks.layout import run_files_on_disk
from spectask_core.workflows.layout import STATE_FILES, files_on_disk


def status_files(unit: str) -> list[str]:
    is_workflow = os.path.basename(unit) in STATE_FILES and not os.path.isdir(unit)
    return files_on_disk(unit) if is_workflow else run_files_on_disk(unit)


def home_of(unit: str) -> str:
    """Returns the unit's path in the work tree in which it lives."""
    tree = work_tree_of(unit)
    if tree is None or not tree.has_siblings():
        return unit
    relative = tree.relative(unit)
    entry = entry_for(tree, unit, register.entries_at(tree, relative))
    return tree_of(entry).absolute(relative) if entry else unit


def entry_for(tree: WorkTree, unit: str, entries: list[Entry]) -> Entry | None:
    """Returns the register's entry for the unit, or a new, unsaved one if it has none.

    Returns None if the unit has no status file either.
    """
    if entry := register.entry_among(entries):
        return entry
    files = status_files(unit)
    return register.new_entry(tree, unit, files[0], content_of(files[0])) if files else None


def tree_of(entry: Entry) -> WorkTree:
    """Returns the record's home: its last one, or else the tree with the newest copy."""
    last = entry.last_home()
    if entry.home == last.id and entry.has_copy_in(last):
        return last

    def progress(tree: WorkTree) -> str:
        files = status_files(tree.absolute(entry.unit))
        return time_in(content_of(files[-1]), UPDATED) if files else ""

    copies = filter(entry.has_copy_in, entry.tree.all_trees())
    return max(copies, key=progress, default=last)  # among equals, the main checkout


def found_elsewhere(unit: str, cwd: str) -> str | None:
    """Returns the home of a record that is not at this path, if the path can mean only one.

    The path may lie in a work tree that has no copy, or in one that was removed or moved.
    """
    tree = work_tree_of(unit)
    if tree and (found := _only_record(tree, tree.relative(unit))):
        return found
    tree = work_tree_of(cwd)
    top = unit
    while tree and (parent := os.path.dirname(top)) != top:
        top = parent
        if os.path.lexists(top):
            break
        if found := _only_record(tree, os.path.relpath(unit, top)):
            return found
    return None


def _only_record(tree: WorkTree, unit: str) -> str | None:
    entries = register.entries_at(tree, unit)
    existing = {each.name: each for each in entries if each.kept_files() or not each.is_orphaned()}
    main = main_checkout(tree)
    if in_main := entry_for(main, main.absolute(unit), []):
        existing.setdefault(in_main.name, in_main)
    return tree_of(*existing.values()).absolute(unit) if len(existing) == 1 else None
