"""Finding the workspace that a folder belongs to. The tool hook imports this, so it stays light."""

import os
from collections.abc import Iterator
from functools import lru_cache

from spectask_core.code.ours import holds_tasks
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.files import digest
from spectask_core.storage.ledger import Ledger, ledger_in
from spectask_core.storage.repository import MAIN, work_tree_of
from spectask_core.tasks.layout import TASKS_FOLDER

LOCAL_FOLDER = f"{TASKS_FOLDER}/.local"


def is_root(folder: str) -> bool:
    return holds_tasks(folder) or os.path.lexists(f"{folder}/.git")


def find_root(folder: str) -> str | None:
    while not is_root(folder):
        if (parent := os.path.dirname(folder)) == folder:
            return None
        folder = parent
    return folder


def root_for(path: str, cwd: str) -> str:
    return find_root(path) or find_root(cwd) or cwd


def absolute(path: str, cwd: str) -> str:
    if "\0" in path:
        raise Refusal(ErrorCode.INVALID_PARAMS, f"The path {path!r} holds a NUL character.")
    return os.path.normpath(os.path.join(cwd, os.path.expanduser(path)))


def existing_folder(path: str, cwd: str) -> str:
    if not os.path.isdir(folder := absolute(path, cwd)):
        raise Refusal(ErrorCode.INVALID_PARAMS, f"{folder} is not a folder.")
    return folder


def roots_above(folder: str) -> Iterator[str]:
    """Yields the workspace that the folder belongs to, then each that encloses it."""
    while root := find_root(folder):
        yield root
        folder = os.path.dirname(root)
        if folder == root:
            return


def ledger_of(root: str) -> Ledger:
    tree = work_tree_of(root)
    return ledger_in(tree) if tree else local_ledger(root)


def local_ledger(root: str) -> Ledger:
    """Returns the ledger inside the workspace's own folder.

    It is used where there is no git, and where a sandbox lets no other be written.
    """
    return Ledger(f"{root}/{LOCAL_FOLDER}", root)


def ledgers_around(*folders: str) -> Iterator[Ledger]:
    """Yields the ledgers of the folders' workspaces, and of the enclosing ones that are in use."""
    seen = set()
    for folder in filter(None, folders):
        for depth, root in enumerate(roots_above(folder)):
            ledger = ledger_of(root)
            is_in_use = depth == 0 or holds_tasks(root) or os.path.isdir(ledger.folder)
            if is_in_use and ledger.folder not in seen:
                seen.add(ledger.folder)
                yield ledger


@lru_cache(maxsize=256)  # every row of the console asks
def workspace_name(root: str) -> str:
    """Returns the workspace's name for display.

    Some hosts give every work tree's folder the same name, so a linked one goes by its id.
    """
    tree = work_tree_of(root)
    if tree is None or tree.id == MAIN:
        return os.path.basename(root)
    return tree.id if tree.top == root else f"{tree.id}-{os.path.basename(root)}"


def ledgers_for(root: str) -> tuple[Ledger, ...]:
    """Returns the workspace's ledger, then the local one.

    The local one stands in for a ledger that cannot be written, as in a sandbox.
    """
    return tuple(dict.fromkeys([ledger_of(root), local_ledger(root)]))


def place_of(root: str) -> str:
    """Returns a key for the workspace that is the same in every work tree of its repository."""
    tree = work_tree_of(root)
    return f"{tree.common_dir} {tree.relative(root)}" if tree else os.path.realpath(root)


def seen_file(root: str) -> str:
    """Returns the file that records what the person has seen, in their own state folder."""
    import platformdirs  # no hook needs it

    return f"{platformdirs.user_state_dir('spectask')}/seen/{digest(place_of(root))}.json"


def own_config_folder() -> str:
    """Returns the person's config folder, in the same documented place on every system."""
    from platformdirs.unix import Unix  # few hooks need it

    return Unix("spectask").user_config_dir
