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
    session: str  # the name of its folder
    tree_id: str
    is_visit: bool
    works: list[JoinedWork]  # the most specific first

    @property
    def name(self) -> str:
        return mark_name(self.session, self.tree_id)


def read_mark(path: str) -> OpenTurn | None:
    match read_json(path):
        case [str(session), str(tree_id), bool(is_visit), list(works)]:
            return OpenTurn(session, tree_id, is_visit, [JoinedWork(*each) for each in works])
    return None


def open_turns(top_folder: str) -> list[OpenTurn]:
    names = (name for name in list_folder(top_folder) if name.startswith(OPEN))
    return list(filter(None, (read_mark(f"{top_folder}/{name}") for name in names)))


def works_in(work: SessionWork, running: Collection[str]) -> list[JoinedWork]:
    """Takes the ids of the running execute tasks. A subtask's code is part of the tasks above."""
    task_id = next((each for each in reversed(work.task_ids) if each in running), "")
    own, *above = work.governing_files()
    return [JoinedWork(work.root, own, task_id), *(JoinedWork(work.root, each) for each in above)]
