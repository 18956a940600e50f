"""The ledger: state that git must not copy, revert or clean. Only its user can read it.

Each repository has one, in git's common folder. Paths in it are relative to a work tree, so that it
survives a move of the project. The tool hook imports this, so it must be quick to import.
"""

import json
import os
import time
from contextlib import suppress
from typing import Any, NamedTuple, NewType

from spectask_core.errors import LedgerDamage
from spectask_core.storage.files import (
    checksum,
    digest,
    list_folder,
    make_private_folder,
    write_disposable,
)
from spectask_core.storage.repository import WorkTree

FOLDER = "spectask"
FORMAT = "format-4"  # an empty file, which says that the migration has run
WORK = "work"
AGENTS = "agents"
BINDINGS = "bindings"
ASKED = "asked"
DRAFTS = "drafts"

# Identifies a run, a workflow or a session. It is also the path of its folder in the ledger.
RecordId = NewType("RecordId", str)


def id_of_work(place: str, created: float) -> RecordId:
    """Returns a record's id, from its first path and its creation time, which its copies share.

    See `Store.id_of`.
    """
    return RecordId(f"{WORK}/{digest(f'{place} {created:.3f}')}")


def id_of_session(session: str) -> RecordId:
    """Returns a session's id. Its name starts with the six characters typed after `agent:`."""
    return RecordId(f"{AGENTS}/{checksum(session)[:6]}-{digest(session)}")


def file_name(record: RecordId, task_id: str = "") -> str:
    """Returns a name for a file about a record, or about one of its execute tasks."""
    name = os.path.basename(record)
    return f"{name}.{digest(task_id)}" if task_id else name


class Ledger(NamedTuple):
    """The ledger as one work tree sees it. Without git, it lies in the workspace."""

    folder: str
    top: str
    tree: WorkTree | None = None

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.top)

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.top, path))

    def path_to_write(self, name: str) -> str:
        """Returns the path of a file in the ledger, and creates its folders."""
        path = f"{self.folder}/{name}"
        self.create()
        make_private_folder(os.path.dirname(path))
        return path

    def create(self) -> None:
        """Creates the ledger. In a workspace it gets a `.gitignore`, in case git is added later."""
        is_new = not os.path.isdir(self.folder)
        make_private_folder(self.folder)
        if os.path.basename(self.folder) == FOLDER:
            return
        if is_new:  # there is nothing to migrate
            write_disposable(f"{self.folder}/{FORMAT}", b"")
        if not os.path.exists(ignore := f"{self.folder}/.gitignore"):
            write_disposable(ignore, b"*\n")

    def read(self, name: str) -> Any:
        """Returns a JSON file's value, or None if it is unreadable. Use it for disposable data."""
        return read_json(f"{self.folder}/{name}")

    def write(self, name: str, value: object) -> None:
        write_disposable(self.path_to_write(name), json.dumps(value).encode())

    def forget_old(self, kind: str, seconds: float) -> None:
        for name in list_folder(f"{self.folder}/{kind}"):
            path = f"{self.folder}/{kind}/{name}"
            with suppress(FileNotFoundError):  # another process was first
                if time.time() - os.stat(path).st_mtime > seconds:
                    os.unlink(path)

    @property
    def is_current(self) -> bool:
        """Whether the ledger is in the current format, and so needs no migration."""
        return os.path.exists(f"{self.folder}/{FORMAT}")


def ledger_in(tree: WorkTree) -> Ledger:
    return Ledger(f"{tree.common_dir}/{FOLDER}", tree.top, tree)


def read_json(path: str) -> Any:
    """Returns the parsed JSON file, or None if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None


def read_undamaged(path: str) -> dict[str, Any] | None:
    """Returns the file's JSON object, or None if it is missing. Raises LedgerDamage if damaged."""
    try:
        with open(path, "rb") as file:
            stored = json.load(file)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError):
        stored = None
    if not isinstance(stored, dict):
        raise LedgerDamage(path)
    return stored
