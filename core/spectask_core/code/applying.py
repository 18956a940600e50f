"""Writing merged files into a work tree, as edits that are not committed."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import PurePath

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.hashing import stats_of
from spectask_core.code.journal import writing_journal
from spectask_core.code.merging import MergeTarget
from spectask_core.code.status import Changes, changes_between
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import POINTER, Version, printable_path
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.files import beside, remove
from spectask_core.storage.git import LONG_SECONDS, joined
from spectask_core.storage.repository import WorkTree
from spectask_core.wording import abridged


def apply_to_tree(tree: WorkTree, target: MergeTarget, result: str) -> None:
    """Writes the diff from `target` to `result` into the tree. Raises as `write_files` does."""
    write_files(tree, changes_between(ContentStore(tree), tree, target.tree, result))


def write_files(tree: WorkTree, changes: Changes) -> None:
    """Writes or deletes each changed file. Raises GitFailed, OSError or Refusal.

    Each file is replaced atomically, so a retry finishes an interrupted call.
    """
    store = ContentStore(tree)
    deleted = {path for path, (_, new) in changes.items() if not new.mode}
    written = {path: new for path, (_, new) in changes.items() if new.mode}
    if blocked := [path for path in changes if is_blocked(tree, path, changes, deleted)]:
        message = f"These are in the way in {tree.top}: {abridged(map(printable_path, blocked))}."
        raise Refusal(ErrorCode.FILE_LOCKED, f"{message} Nothing has moved.")
    with tempfile.TemporaryDirectory(dir=store.folder) as folder:
        run = partial(store.git_in, tree, index=f"{folder}/index", seconds=LONG_SECONDS)
        entries = joined(f"{each}\t{path}" for path, each in written.items())
        run("update-index", "-z", "--index-info", given=entries)
        run("checkout-index", "--all", f"--prefix={folder}/new/")
        for path in deleted:
            remove(tree.absolute(path))
            with suppress(OSError):  # the folder has other files
                os.removedirs(os.path.dirname(tree.absolute(path)))
        for path in written:
            os.makedirs(os.path.dirname(tree.absolute(path)), exist_ok=True)
            shutil.move(f"{folder}/new/{path}", beside(tree.absolute(path), "new"))
            os.replace(beside(tree.absolute(path), "new"), tree.absolute(path))


def is_blocked(tree: WorkTree, path: str, changes: Changes, deleted: set[str]) -> bool:
    """Whether the write would overwrite a file that the merge has not seen, or follow a link."""
    old, new = changes[path]
    if POINTER in (old.mode, new.mode):
        return True
    if old.mode:
        return False
    above = (str(each) for each in PurePath(path).parents[:-1])
    if any(stats_of(tree.absolute(each)) and each not in deleted for each in above):
        return True
    inside = (
        f"{folder}/{name}" for folder, _, names in os.walk(tree.absolute(path)) for name in names
    )
    return bool(stats_of(tree.absolute(path))) or any(
        tree.relative(each) not in deleted for each in inside
    )


def note_bases(tree: WorkTree, versions: Mapping[str, Version]) -> None:
    """Records the workflow's uncommitted file versions that the work in this tree builds on."""
    with writing_journal(tree, SnapshotCache()) as journal:
        journal.state.bases |= versions
