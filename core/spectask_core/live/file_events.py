"""Finding the other files that a change to a path affects."""

import os
from collections.abc import Collection

from spectask_core.project import registered_folders
from spectask_core.storage.files import is_within, list_folder
from spectask_core.storage.ledger import WORK, Ledger, read_json
from spectask_core.storage.register import REGISTER
from spectask_core.workflows.layout import state_file

_LOCK_ENDINGS = (".flock", ".lock", ".turn", ".held", ".tmp")


def is_lock_or_temporary(path: str) -> bool:
    return path.endswith(_LOCK_ENDINGS) and os.path.basename(path).startswith((".", "status.yaml"))


def _files_behind(ledger: Ledger, path: str) -> list[str]:
    """Returns the status files that a change to this path in the ledger concerns."""
    kind, _, name = path.removeprefix(f"{ledger.folder}/").partition("/")
    if kind == registered_folders.WORKFLOWS:
        return [state_file(each) for each in registered_folders.registered(ledger, kind)]
    if kind not in (WORK, REGISTER):
        return []
    if not name.endswith(".json"):  # a new folder may have been filled before its watch began
        inner = list_folder(path) if "/" not in name else []
        return [file for each in inner for file in _files_behind(ledger, f"{path}/{each}")]
    stored = read_json(path)
    named = stored.get("file") or stored.get("unit") if isinstance(stored, dict) else None
    return [ledger.absolute(str(named))] if named else []


def spread(paths: set[str], ledgers: Collection[Ledger]) -> set[str]:
    """Returns the paths and all else that a change to them affects.

    That is the status files that changed ledger files describe, and copies in other work trees.
    """
    found = set(paths)
    by_folder = {ledger.folder: ledger for ledger in ledgers}
    for path in paths:
        for folder, ledger in by_folder.items():
            if path == folder:
                found.update(_files_behind(ledger, f"{folder}/{WORK}"))
                found.update(_files_behind(ledger, f"{folder}/{registered_folders.WORKFLOWS}"))
            elif is_within(path, folder) and not is_lock_or_temporary(path):
                found.update(_files_behind(ledger, path))
    trees = {ledger.tree for ledger in ledgers if ledger.tree}
    for path in [*found] if len(trees) > 1 else ():
        holders = [tree for tree in trees if is_within(path, tree.top)]
        if (
            holders
            and not is_lock_or_temporary(path)
            and not is_within(path, holders[0].common_dir)
        ):
            own = max(holders, key=lambda tree: len(tree.top))
            siblings = (tree for tree in trees if tree.common_dir == own.common_dir)
            found.update(tree.absolute(own.relative(path)) for tree in siblings)
    return found
