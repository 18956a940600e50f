"""Resolving the path that a caller gives to the status file in the record's home."""

from spectask_core.project.homes import found_elsewhere, home_of, status_files
from spectask_core.storage import register
from spectask_core.tasks import layout
from spectask_core.workflows.layout import exists, state_file
from spectask_core.workflows.store import WORKFLOW_STORE


def locate_run(path: str, cwd: str) -> str:
    """Returns the run's status file in its home. Raises Refusal if there is no such task."""
    unit = layout.top_folder(path)
    is_there = layout.run_files(unit) or layout.subtask_folders(unit)  # locks do not count
    home = home_of(unit) if is_there else found_elsewhere(unit, cwd) or unit
    register.entry_after_move(home, status_files(home))
    return layout.find_run(home + path.removeprefix(unit))


def locate_workflow(kb_dir: str, cwd: str) -> str:
    """Returns the path of the workflow's state file in its home. The file need not exist."""
    file = state_file(kb_dir)
    home = home_of(file) if exists(file) else found_elsewhere(file, cwd) or file
    WORKFLOW_STORE.entry_of(home)  # called for its effect: the register follows a move
    return home
