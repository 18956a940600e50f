"""Taking over into a repository's ledger what was stored without one.

That is what the first release left, and what was recorded before the project came under git.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from spectask_core.errors import Damaged, Refusal
from spectask_core.project import discovery
from spectask_core.project.config import Config
from spectask_core.project.homes import home_of
from spectask_core.project.roots import holds_tasks, ledger_of, local_ledger
from spectask_core.sessions import receipts
from spectask_core.storage.files import list_folder, read_bytes
from spectask_core.storage.ledger import READY, SESSIONS, Ledger, ledger_in
from spectask_core.storage.locking import locked
from spectask_core.storage.recording import Recording, entry_to_write, was_written_here
from spectask_core.storage.register import MAY_BE_GUARDED
from spectask_core.storage.repository import WorkTree
from spectask_core.tasks import layout
from spectask_core.tasks.store import RUN_STORE
from spectask_core.workflows.store import WORKFLOW_STORE


def take_over_old_state(root: str) -> None:
    """For a reader, who leaves no trace in a repository that spectask has never written to."""
    if os.path.isdir(local_ledger(root).folder):
        prepare_ledger(root)


def prepare_ledger(root: str) -> None:
    """Once for a repository. It leaves the old files where they are."""
    ledger = ledger_of(root)
    if ledger.tree is None or ledger.is_ready:
        return
    with suppress(OSError, Refusal), locked(ledger.path_to_write(READY)):
        if not ledger.is_ready:
            for tree in ledger.tree.all_trees():
                for each in workspaces_in(tree, ledger.relative(root)):
                    take_over(tree, each)
            ledger.write(READY, 1)


def workspaces_in(tree: WorkTree, known: str) -> list[str]:
    nested = [
        each for each in discovery.nested_roots(tree.top) if not os.path.lexists(f"{each}/.git")
    ]
    named = os.path.normpath(f"{tree.top}/{known}")
    return list(dict.fromkeys([tree.top, *filter(holds_tasks, [named, *nested])]))


def take_over(tree: WorkTree, root: str) -> None:
    take_sessions(local_ledger(root), ledger_in(tree))
    for file in filter(was_written_here, run_files(f"{root}/{layout.TASKS_FOLDER}")):
        take_decisions(tree, root, file, is_workflow=False)
    for file in filter(was_written_here, discovery.find_workflows(root, Config())):
        discovery.register_workflow(root, file)
        take_decisions(tree, root, file, is_workflow=True)


def take_sessions(local: Ledger, ledger: Ledger) -> None:
    for name in list_folder(f"{local.folder}/{SESSIONS}"):
        binding = local.read(f"{SESSIONS}/{name}")
        if isinstance(binding, dict):  # from before git: its paths start at the workspace
            for key in ("root", "folder"):
                binding[key] = ledger.relative(local.absolute(str(binding.get(key))))
        if binding:
            ledger.write(f"{SESSIONS}/{name}", binding)


def run_files(container: str) -> Iterator[str]:
    folders = [f"{container}/{name}" for name in layout.task_names(container)]
    while folders:
        task_dir = folders.pop()
        yield from layout.run_files_on_disk(task_dir)
        folders += layout.subtask_folders_on_disk(task_dir)


def take_decisions(tree: WorkTree, root: str, file: str, *, is_workflow: bool) -> None:
    """The file's decisions were made here. Only a record's home says what it must go on holding."""
    store = WORKFLOW_STORE if is_workflow else RUN_STORE
    with suppress(Damaged, FileNotFoundError):
        data = read_bytes(file)
        if not re.search(MAY_BE_GUARDED, data):
            return
        events = store.load_file(file)[1].events
        unit = store.unit_of(file)
        with receipts.changing_receipts(root, file):
            pass  # reading merges the old receipts, and the block's end stores them
        if home_of(unit) == unit:
            entry = entry_to_write(tree, unit, next(iter(store.files_of(unit)), file), data)
            recording = Recording(entry, file, data, events)
            recording.note_decisions([event.uid for event in events if event.is_decision])
            recording.keep_copy(durably=True)
