"""Where a workflow's file lies. The tool hook imports this, so it stays light."""

import os

from spectask_core.storage.register import missing_files

STATE_FILES = ("state.json", "feature-state.json")
DRAFTS = "spec-task/.drafts"


def state_file(kb_dir: str) -> str:
    """Returns the path of the workflow's file, or the one that a new workflow would get."""
    if os.path.basename(kb_dir) in STATE_FILES and (
        os.path.isfile(kb_dir) or missing_files(kb_dir)
    ):
        return kb_dir
    files = [f"{kb_dir}/{name}" for name in STATE_FILES]
    on_disk = next(filter(os.path.lexists, files), None)
    return on_disk or next(filter(missing_files, files), files[0])


def exists(file: str) -> bool:
    """Returns whether the file exists on disk or in the ledger."""
    return os.path.lexists(file) or bool(missing_files(file))


def files_on_disk(file: str) -> list[str]:
    return [file] if os.path.lexists(file) else []
