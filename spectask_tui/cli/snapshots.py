"""Reading the workspaces that a command is about."""

import os
from argparse import Namespace

from spectask_core.items.snapshot import Snapshot
from spectask_core.loading.reading import read_everywhere, read_snapshot
from spectask_core.project.workspaces import roots_at


def snapshot_of(folders: list[str]) -> Snapshot:
    roots = dict.fromkeys(root for folder in folders for root in roots_at(folder))
    return read_snapshot(list(roots))


def snapshot_for(cwd: str, target: str | None = None) -> Snapshot:
    """Reads the workspaces at `cwd`, and those at the target if that is a path."""
    folders = [cwd]
    if target and os.sep in target and os.path.exists(path := os.path.abspath(target)):
        folders.append(path if os.path.isdir(path) else os.path.dirname(path))
    return snapshot_of(folders)


def chosen_snapshot(options: Namespace, cwd: str, target: str | None = None) -> Snapshot:
    return read_everywhere() if options.everywhere else snapshot_for(cwd, target)
