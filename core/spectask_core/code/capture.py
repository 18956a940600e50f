"""Storing a work tree as it is now, as a git tree. The real index is only copied."""

import os
import shutil
import stat
import tempfile
from contextlib import suppress
from typing import NamedTuple

from spectask_core.storage.git import GitFailed, git, object_id
from spectask_core.storage.repository import WorkTree

LARGEST_FILE = 5 * 2**20
MOST_NEW_FILES = 5_000  # more is a dependency folder that nobody has had git ignore


class Capture(NamedTuple):
    tree: str
    left_out: tuple[str, ...]  # what is new or changed, but too large or unreadable


def capture(work_tree: WorkTree) -> Capture:
    """Raises GitFailed."""
    try:
        with tempfile.TemporaryDirectory(prefix="spectask-") as folder:
            index = f"{folder}/index"
            with suppress(FileNotFoundError):  # nothing was ever added
                shutil.copy2(f"{work_tree.git_dir}/index", index)  # git needs its time too
            kept, left_out = changed_paths(work_tree.top, index)
            if kept:
                listed = b"".join(os.fsencode(path) + b"\0" for path in kept)
                update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
                git(work_tree.top, *update, given=listed, index=index)
            return Capture(object_id(work_tree.top, "write-tree", index=index), tuple(left_out))
    except OSError as error:
        raise GitFailed(f"git's index could not be copied: {error.strerror}") from None


def changed_paths(top: str, index: str) -> tuple[list[str], list[str]]:
    """Those that differ from the index: the ones to store, and the ones to leave out."""
    options = (
        "--porcelain",
        "-z",
        "--untracked-files=all",
        "--no-renames",
        "--ignore-submodules=dirty",
    )
    kept: list[str] = []
    left_out: list[str] = []
    new_files = 0
    for entry in filter(None, git(top, "status", *options, index=index).split(b"\0")):
        state = entry[:2]
        path = os.fsdecode(entry[3:])
        if state.endswith(b" ") or path.endswith("/"):  # as in the index, or a nested repository
            continue
        new_files += state == b"??"
        is_one_too_many = state == b"??" and new_files > MOST_NEW_FILES
        (kept if can_be_stored(f"{top}/{path}") and not is_one_too_many else left_out).append(path)
    return kept, left_out


def can_be_stored(path: str) -> bool:
    try:
        stats = os.lstat(path)
    except OSError:  # it was deleted, and that is stored
        return True
    is_file = stat.S_ISREG(stats.st_mode)
    return not is_file or (stats.st_size <= LARGEST_FILE and os.access(path, os.R_OK))
