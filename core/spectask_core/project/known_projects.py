"""The projects that `--everywhere` covers: the connected ones, and those with an agent lately."""

import os
import time

from spectask_core.faults import logged
from spectask_core.project.config import root_in_main_checkout
from spectask_core.project.user_install import own_ledger
from spectask_core.storage.files import digest, list_folder, remove, signature

_PROJECTS = "projects"  # in the person's own ledger
_LATELY = 14 * 86_400
_NOTED_EVERY = 3_600


def _entry_name(root: str) -> str:
    return f"{_PROJECTS}/{digest(root)}"


def note_project(root: str, *, is_connected: bool = False) -> None:
    """Adds the project to the known ones. A work tree is recorded as its main checkout."""
    root = root_in_main_checkout(root)
    ledger = own_ledger()
    age = time.time() - signature(f"{ledger.folder}/{_entry_name(root)}")[0] / 1e9
    if is_connected or age > _NOTED_EVERY:
        was_connected = (ledger.read(_entry_name(root)) or {}).get("is_connected", False)
        with logged("Noting a project", OSError):
            ledger.write(
                _entry_name(root), {"root": root, "is_connected": is_connected or was_connected}
            )


def forget_project(root: str) -> None:
    remove(f"{own_ledger().folder}/{_entry_name(root_in_main_checkout(root))}")


def known_projects() -> list[str]:
    """Returns the roots of the connected projects, and of those that had an agent lately.

    A connected one is listed even if its folder is gone, so that the person hears of that.
    """
    ledger = own_ledger()
    roots = []
    for name in (f"{_PROJECTS}/{each}" for each in list_folder(f"{ledger.folder}/{_PROJECTS}")):
        match ledger.read(name):
            case {"root": str(root), "is_connected": bool(is_connected)}:
                is_recent = time.time() - signature(f"{ledger.folder}/{name}")[0] / 1e9 < _LATELY
                if is_connected or (is_recent and os.path.isdir(root)):
                    roots.append(root)
    return sorted(roots)
