"""In which work trees a session is at work. The tool hook imports this, so it stays light.

A subagent's change is part of its parent's, so the marks of a family lie in the top one's folder.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from spectask_core.storage.files import PRIVATE, digest, is_within, list_folder, make_private_folder
from spectask_core.storage.ledger import AGENTS, Ledger, ledger_in, read_json
from spectask_core.storage.repository import WorkTree, work_tree_of

OPEN = "open-"
LOCK = ".turn.flock"
LONGEST_WAIT = 5.0  # seconds, for the snapshot at the end of the last turn


class JoinedWork(NamedTuple):
    root: str
    file: str
    task_id: str = ""


class OpenTurn(NamedTuple):
    session: str  # the name of its folder
    tree_id: str
    is_visit: bool
    works: list[JoinedWork]  # the most specific first

    @property
    def name(self) -> str:
        return mark_name(self.session, self.tree_id)


def mark_name(session: str, tree_id: str) -> str:
    return f"{OPEN}{session}-{digest(tree_id)}"


def read_mark(path: str) -> OpenTurn | None:
    match read_json(path):
        case [str(session), str(tree_id), bool(is_visit), list(works)]:
            return OpenTurn(session, tree_id, is_visit, [JoinedWork(*each) for each in works])
    return None


def open_turns(top_folder: str) -> list[OpenTurn]:
    names = (name for name in list_folder(top_folder) if name.startswith(OPEN))
    return list(filter(None, (read_mark(f"{top_folder}/{name}") for name in names)))


def is_open(family: list[str], tree: WorkTree, *, is_visit: bool) -> bool:
    """`family` has the session's folder, and then those of the agents above it."""
    mark = read_mark(f"{family[-1]}/{mark_name(os.path.basename(family[0]), tree.id)}")
    return mark is not None and (is_visit or not mark.is_visit)


def tree_around(path: str, folder: str) -> WorkTree | None:
    """Returns the work tree that has the path, in the repository in which the session reports."""
    while tree := work_tree_of(path):
        if is_within(folder, ledger_in(tree).folder):
            return tree
        if (path := os.path.dirname(tree.top)) == tree.top:
            break
    return None


@contextmanager
def turn_lock(top_folder: str, seconds: float = LONGEST_WAIT) -> Iterator[None]:
    """It only keeps the edges of turns in order, so after that time the block runs without it.

    A process that is forked inside the block goes on holding it.
    """
    make_private_folder(top_folder)
    descriptor = os.open(f"{top_folder}/{LOCK}", os.O_RDWR | os.O_CREAT, PRIVATE)
    deadline = time.monotonic() + seconds
    try:
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > deadline:
                break
            time.sleep(0.005)
        yield
    finally:
        os.close(descriptor)


def wait_for_turn_ends(ledger: Ledger) -> None:
    """No agent waits for the snapshot at the end of its turn, but a person's command does."""
    for name in list_folder(f"{ledger.folder}/{AGENTS}"):
        if os.access(f"{ledger.folder}/{AGENTS}/{name}/{LOCK}", os.W_OK):
            with turn_lock(f"{ledger.folder}/{AGENTS}/{name}"):
                pass
