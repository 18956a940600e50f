"""The ledger's lists of workflows and nested workspaces, which a quick search could miss."""

import os
import zlib

from spectask_core.code.ours import holds_tasks
from spectask_core.faults import logged
from spectask_core.project.roots import ledger_of, ledgers_around
from spectask_core.storage.files import content_of, write_disposable
from spectask_core.storage.ledger import Ledger
from spectask_core.storage.repository import work_tree_of
from spectask_core.tasks.layout import task_names

WORKFLOWS = "workflows"
NESTED = "nested"


def registered(ledger: Ledger, kind: str) -> list[str]:
    """Returns the registered folders of this kind, as paths in the ledger's work tree."""
    paths = (
        content_of(f"{ledger.folder}/{kind}/{name}")
        for name in task_names(f"{ledger.folder}/{kind}")
    )
    return [ledger.absolute(os.fsdecode(path)) for path in paths if path]


def _register_folder(ledger: Ledger, kind: str, folder: str) -> None:
    path = os.fsencode(ledger.relative(folder))
    name = f"{kind}/{zlib.crc32(path):08x}"
    if not os.path.exists(f"{ledger.folder}/{name}"):
        with logged("Registering a folder", OSError):
            write_disposable(ledger.path_to_write(name), path)


def register_workflow(root: str, file: str) -> None:
    """Registers the workflow's folder, so that hooks and open consoles find it at once."""
    ledger = ledger_of(root)
    if ledger.tree or holds_tasks(root):
        _register_folder(ledger, WORKFLOWS, os.path.dirname(file))


def register_nested(root: str) -> None:
    """Registers a nested repository or workspace, so that the project around it finds it."""
    if tree := work_tree_of(root):
        own, *enclosing = ledgers_around(root)
        if root != tree.top:
            _register_folder(own, NESTED, root)
        for ledger in enclosing:
            _register_folder(ledger, NESTED, tree.top)
