"""Adding existing status files to a register that does not list them yet."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from spectask_core.code.ours import holds_tasks
from spectask_core.code.records import store_of
from spectask_core.errors import Damaged
from spectask_core.project import discovery, registered_folders
from spectask_core.project.config import Config
from spectask_core.project.homes import home_of
from spectask_core.storage.files import read_bytes
from spectask_core.storage.ledger import Ledger, ledger_in
from spectask_core.storage.recording import Recording
from spectask_core.storage.repository import work_tree_of
from spectask_core.tasks import layout


class StatusFile(NamedTuple):
    ledger: Ledger  # as the file's work tree sees it
    root: str
    file: str


def workspaces_of(ledger: Ledger, known: str = "") -> Iterator[tuple[Ledger, str]]:
    """Yields each workspace of each work tree. `known` is one that a search might miss."""
    for seen in map(ledger_in, ledger.tree.all_trees()) if ledger.tree else [ledger]:
        nested = [
            *discovery.nested_roots(seen.top),
            *registered_folders.registered(seen, registered_folders.NESTED),
            seen.absolute(ledger.relative(known or ledger.top)),
        ]
        own = (each for each in nested if holds_tasks(each) and not os.path.lexists(f"{each}/.git"))
        for root in dict.fromkeys([seen.top, *(own if ledger.tree else ())]):
            yield seen, root


def status_files_of(ledger: Ledger, known: str = "") -> Iterator[StatusFile]:
    """Yields every status file on disk in the ledger's workspaces."""
    for seen, root in workspaces_of(ledger, known):
        container = f"{root}/{layout.TASKS_FOLDER}"
        folders = [f"{container}/{name}" for name in layout.task_names(container)]
        while folders:
            task_dir = folders.pop()
            yield from (StatusFile(seen, root, file) for file in layout.run_files_on_disk(task_dir))
            folders += layout.subtask_folders_on_disk(task_dir)
        for file in discovery.find_workflows(root, Config()):
            yield StatusFile(seen, root, file)


def adopt(file: str, *, with_decisions: bool) -> None:
    """Registers a file as it is. `with_decisions` says that its decisions were made here."""
    store = store_of(file)
    unit = store.unit_of(file)
    tree = work_tree_of(file)
    if tree is None or home_of(unit) != unit:  # only a home says what a record must go on holding
        return
    with suppress(Damaged, FileNotFoundError):  # the person sees a damaged one in their inbox
        record = store.load_file(file)[1]
        recording = Recording(tree, store.written(file, read_bytes(file), record))
        if with_decisions:
            recording.note_decisions([event.uid for event in record.events if event.is_decision])
        recording.keep_copy(durably=True)
