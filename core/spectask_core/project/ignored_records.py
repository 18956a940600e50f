"""A project can keep its task records out of commits, through rules in `.gitignore` files.

The workspace's own `.gitignore` covers the records that have a fixed place, and is also the only
place where the choice is stored, so a clone inherits it. A workflow can lie anywhere, and a rule
for every `state.json` would hide the user's own files. Each workflow therefore gets a rule in its
own folder.
"""

import os
import re

from spectask_core.code.ours import CONFIG_FILE
from spectask_core.project.config import root_in_main_checkout
from spectask_core.project.user_install import is_adopted
from spectask_core.storage.files import content_of, is_within, read_bytes, remove, write_durably
from spectask_core.storage.locking import locked
from spectask_core.workflows.layout import DRAFTS

_HEADING = b"# spectask: task records stay out of commits"
RECORD_RULES = (
    _HEADING
    + b"""
/spec-task/*/
!/spec-task/schemas/
!/spec-task/.drafts/
/spec-task/.drafts/*/state.json
/memory/task-history/
/memory/task-lessons/
"""
)
_WORKFLOW_HEADING = b"# spectask: this workflow's record stays out of commits"
_WORKFLOW_RULES = _WORKFLOW_HEADING + rb"\r?\n/[\w-]*state\.json\r?\n(?:/\.gitignore\r?\n)?"


def ignores_records(root: str) -> bool:
    """Returns whether the project keeps its task records out of commits.

    A work tree whose commit has no config goes by the main checkout, as its settings do.
    """
    if _HEADING in content_of(f"{root}/.gitignore") or is_adopted(root):
        return True
    if os.path.lexists(f"{root}/{CONFIG_FILE}"):
        return False
    return _HEADING in content_of(f"{root_in_main_checkout(root)}/.gitignore")


def ignore_workflow(root: str, file: str) -> None:
    """Has git ignore the workflow's file, if the project wants that. Its documents stay visible."""
    if not is_within(file, root) or is_within(file, f"{root}/{DRAFTS}"):
        return
    folder, name = os.path.split(file)
    path = f"{folder}/.gitignore"
    if _WORKFLOW_HEADING in content_of(path) or not ignores_records(root):
        return
    with locked(os.path.realpath(file)):
        rules = b"%s\n/%s\n" % (_WORKFLOW_HEADING, name.encode())
        if not os.path.lexists(path):
            write_durably(path, rules + b"/.gitignore\n")  # or it would be committed instead
        elif _WORKFLOW_HEADING not in (content := read_bytes(path)):
            # Ours go first, so that taking them out restores a last line that has no line break.
            write_durably(path, rules + content)


def stop_ignoring_workflow(file: str) -> None:
    path = f"{os.path.dirname(file)}/.gitignore"
    content = content_of(path)
    if _WORKFLOW_HEADING not in content:
        return
    if rest := re.sub(_WORKFLOW_RULES, b"", content):
        write_durably(path, rest)
    else:
        remove(path)
