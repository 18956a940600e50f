"""The mark of an open turn: which session works in which tree, and on what."""

from collections.abc import Collection
from typing import NamedTuple

from spectask_core.sessions.bindings import SessionWork
from spectask_core.sessions.open_turns import OPEN, mark_name
from spectask_core.storage.files import list_folder
from spectask_core.storage.ledger import read_json


class JoinedWork(NamedTuple):
    root: str
    file: str
    task_id: str = ""


class OpenTurn(NamedTuple):
    """The mark of a session's open turn in one work tree.

    It saves the hooks and the tools from reading the tree's journal.
    """

    session: str  # the name of its folder
    tree_id: str
    is_visit: bool
    work: JoinedWork | None

    @property
    def name(self) -> str:
        return mark_name(self.session, self.tree_id)


def _read_mark(path: str) -> OpenTurn | None:
    match read_json(path):
        case [str(session), str(tree_id), bool(is_visit), work]:
            return OpenTurn(session, tree_id, is_visit, JoinedWork(*work) if work else None)
    return None


def open_turns(top_folder: str) -> list[OpenTurn]:
    names = (name for name in list_folder(top_folder) if name.startswith(OPEN))
    return list(filter(None, (_read_mark(f"{top_folder}/{name}") for name in names)))


def joined_work(work: SessionWork, running: Collection[str]) -> JoinedWork:
    """Returns the session's work, with its latest execute task among the `running` ids."""
    task_id = next((each for each in reversed(work.task_ids) if each in running), "")
    return JoinedWork(work.root, work.file(), task_id)
