"""The ledger: what git must not copy, revert or clean.

There is one for a repository, in git's common folder. Paths in it are relative to a work tree, so
that it outlasts a move of the project. The tool hook imports this, so it stays light.
"""

import json
import os
import time
from contextlib import suppress
from typing import Any, NamedTuple

from spectask_core.storage.files import list_folder, write_disposable
from spectask_core.storage.repository import WorkTree

FOLDER = "spectask"
SESSIONS = "sessions"
READY = "ready"  # exists once what an earlier release stored has been taken over


class Ledger(NamedTuple):
    """As one work tree sees it. Without git, it lies in the workspace and has no tree."""

    folder: str
    top: str
    tree: WorkTree | None = None

    def relative(self, path: str) -> str:
        return os.path.relpath(path, self.top)

    def absolute(self, path: str) -> str:
        return os.path.normpath(os.path.join(self.top, path))

    def path_to_write(self, name: str) -> str:
        path = f"{self.folder}/{name}"
        os.makedirs(os.path.dirname(path), exist_ok=True)
        self.ensure_ignored()
        return path

    def ensure_ignored(self) -> None:
        """For one that lies in a workspace, in case git comes later."""
        ignore = f"{self.folder}/.gitignore"
        if self.tree is None and not os.path.exists(ignore):
            with suppress(OSError):
                write_disposable(ignore, b"*\n")

    def read(self, name: str) -> Any:
        return read_json(f"{self.folder}/{name}")

    def write(self, name: str, value: object) -> None:
        write_disposable(self.path_to_write(name), json.dumps(value).encode())

    def forget_old(self, kind: str, seconds: float) -> None:
        for name in list_folder(f"{self.folder}/{kind}"):
            path = f"{self.folder}/{kind}/{name}"
            with suppress(OSError):
                if time.time() - os.stat(path).st_mtime > seconds:
                    os.unlink(path)

    @property
    def is_ready(self) -> bool:
        return os.path.exists(f"{self.folder}/{READY}")


def ledger_in(tree: WorkTree) -> Ledger:
    return Ledger(f"{tree.common_dir}/{FOLDER}", tree.top, tree)


def read_json(path: str) -> Any:
    """None if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return json.load(file)
    except (OSError, ValueError):
        return None
