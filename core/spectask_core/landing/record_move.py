"""Moves a landed workflow's record to the main checkout, so that its tree can be removed."""

import os
import shutil

from spectask_core.code.ours import is_ours
from spectask_core.items.base import Author
from spectask_core.items.workflow import WorkflowItem
from spectask_core.storage.files import beside, content_of, is_within, write_durably
from spectask_core.storage.git import git
from spectask_core.storage.repository import WorkTree, main_checkout


def record_files(item: Author, tree: WorkTree) -> list[str]:
    """Returns the paths of a workflow's record and its gates' documents that are in the tree."""
    if not (isinstance(item, WorkflowItem) and is_within(item.file, tree.top)):
        return []
    own = tree.relative(beside(item.file, "flock")), tree.relative(f"{item.folder}/.gitignore")
    paths = {*item.code.documents, *(each for each in own if is_ours(tree, each))}
    inside = (each for each in paths if is_within(os.path.normpath(tree.absolute(each)), tree.top))
    return sorted(each for each in inside if os.path.isfile(tree.absolute(each)))


def why_record_cannot_move(item: Author, tree: WorkTree) -> str:
    """Returns why the record cannot move to the main checkout, or "". Raises GitFailed.

    It may replace only files that git can restore.
    """
    main = main_checkout(tree)
    for path in record_files(item, tree):
        there = main.absolute(path)
        if os.path.lexists(there) and content_of(there) != content_of(tree.absolute(path)):
            asking = ("status", "--porcelain", "--ignored", "-uall", "--", path)
            if git(main.top, *asking):
                return f"the main checkout has another {path}"
    return ""


def copy_record(item: Author, tree: WorkTree) -> None:
    """Copies the record to the main checkout, for when the tree is gone. Raises OSError."""
    main = main_checkout(tree)
    for path in record_files(item, tree):
        os.makedirs(os.path.dirname(there := main.absolute(path)), exist_ok=True)
        write_durably(there, content_of(tree.absolute(path)))
        shutil.copystat(tree.absolute(path), there)
