"""In which work trees a session is at work. The tool hook imports this, so it stays light.

A subagent's change is part of its parent's, so the marks of a family lie in the top one's folder.
"""

import os
from contextlib import AbstractContextManager

from spectask_core.storage.files import digest, is_within, list_folder, make_private_folder
from spectask_core.storage.ledger import AGENTS, Ledger, ledger_in, read_json
from spectask_core.storage.repository import WorkTree, work_tree_of

OPEN = "open-"
_LOCK = ".turn.flock"
_LONGEST_WAIT = 5.0  # seconds, for the snapshot at the end of the last turn


def mark_name(session: str, tree_id: str) -> str:
    return f"{OPEN}{session}-{digest(tree_id)}"


def is_open(family: list[str], tree: WorkTree, *, is_visit: bool) -> bool:
    """Returns whether the session has an open turn in the tree.

    A turn that only visits counts only if `is_visit`. `family` has the session's folder, and then
    those of the agents above it.
    """
    match read_json(f"{family[-1]}/{mark_name(os.path.basename(family[0]), tree.id)}"):
        case [_, _, only_visits, _]:  # see `turn_marks.OpenTurn`
            return is_visit or not only_visits
    return False


def has_open_turn(top_folder: str) -> bool:
    return any(name.startswith(OPEN) for name in list_folder(top_folder))


def tree_around(path: str, folder: str) -> WorkTree | None:
    """Returns the work tree that has the path, in the repository in which the session reports."""
    while tree := work_tree_of(path):
        if is_within(folder, ledger_in(tree).folder):
            return tree
        if (path := os.path.dirname(tree.top)) == tree.top:
            break
    return None


def turn_lock(top_folder: str, seconds: float = _LONGEST_WAIT) -> AbstractContextManager[bool]:
    """Returns the lock that keeps the starts and ends of a session's turns in order.

    That is all it does, so after waiting `seconds` the block runs without it.
    """
    from spectask_core.storage.flock import flocked

    make_private_folder(top_folder)
    return flocked(f"{top_folder}/{_LOCK}", seconds)


def wait_for_turn_ends(ledger: Ledger) -> None:
    """Waits for the snapshots that are being taken at the ends of turns.

    No agent waits for those, but a person's command does.
    """
    for name in list_folder(f"{ledger.folder}/{AGENTS}"):
        if os.access(f"{ledger.folder}/{AGENTS}/{name}/{_LOCK}", os.W_OK):
            with turn_lock(f"{ledger.folder}/{AGENTS}/{name}"):
                pass
