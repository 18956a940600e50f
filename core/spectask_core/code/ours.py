"""Recognising spectask's own files, which no change includes. The tool hook imports this."""

import os
import re

from spectask_core.storage.files import beside, content_of
from spectask_core.storage.repository import WorkTree
from spectask_core.tasks.layout import SCHEMAS, TASKS_FOLDER, run_files_on_disk
from spectask_core.workflows.layout import STATE_FILES

CONFIG_FILE = f"{TASKS_FOLDER}/config.yaml"
_LOCK_FILE = r"(^|/)(\.[^/]*\.(flock|turn|held)|\.(status\.yaml|(feature-)?state\.json)\.tmp)$"
_OUR_FOLDER = rf"(^|/)({TASKS_FOLDER}|memory/task-history|memory/task-lessons)/([^/]*)"


def holds_tasks(folder: str) -> bool:
    """Whether the folder is a workspace, with a `spec-task` folder for its tasks.

    A skill, a task or a workflow that is named `spec-task` does not count.
    """
    container = f"{folder}/{TASKS_FOLDER}"
    if not os.path.isdir(container):
        return False
    if os.path.isfile(f"{container}/SKILL.md"):
        return False
    if os.path.isfile(f"{folder}/{CONFIG_FILE}"):
        return True
    is_workflow = any(os.path.isfile(f"{container}/{name}") for name in STATE_FILES)
    return not (is_workflow or run_files_on_disk(container))


def is_ours(tree: WorkTree, path: str) -> bool:
    """Whether the path is a record, an archive, a lock or the config. Schemas are the project's."""
    if found := re.search(_OUR_FOLDER, path):
        workspace = path[: found.start()]
        is_projects = found[2] == TASKS_FOLDER and found[3] == SCHEMAS
        if not is_projects and (not workspace or holds_tasks(tree.absolute(workspace))):
            return True
    if re.search(_LOCK_FILE, path):
        return True
    if path.endswith("/.gitignore"):  # one that only hides a workflow's file
        rules = content_of(tree.absolute(path))
        return rules.startswith(b"# spectask:") and rules.endswith(b"\n/.gitignore\n")
    is_state = os.path.basename(path) in STATE_FILES
    return is_state and os.path.exists(beside(tree.absolute(path), "flock"))
