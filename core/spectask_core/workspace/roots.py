"""Finding the workspace that a folder belongs to. The tool hook imports this, so it stays light."""

import os

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.tasks.layout import TASKS_FOLDER, run_files, task_names
from spectask_core.workflows.layout import state_file

CONFIG_FILE = f"{TASKS_FOLDER}/config.yaml"
LOCAL_FOLDER = f"{TASKS_FOLDER}/.local"


def holds_tasks(folder: str) -> bool:
    """A skill, a task or a workflow may be named `spec-task` too, and makes no workspace."""
    container = f"{folder}/{TASKS_FOLDER}"
    if not os.path.isdir(container):
        return False
    if os.path.isfile(f"{container}/SKILL.md"):
        return False
    if os.path.isfile(f"{folder}/{CONFIG_FILE}"):
        return True
    return not (run_files(container) or os.path.isfile(state_file(container)))


def is_root(folder: str) -> bool:
    return holds_tasks(folder) or os.path.lexists(f"{folder}/.git")


def find_root(folder: str) -> str | None:
    while not is_root(folder):
        if (parent := os.path.dirname(folder)) == folder:
            return None
        folder = parent
    return folder


def root_for(path: str, cwd: str) -> str:
    return find_root(path) or find_root(cwd) or cwd


def absolute(path: str, cwd: str) -> str:
    if "\0" in path:
        raise Refusal(ErrorCode.INVALID_PARAMS, f"The path {path!r} holds a NUL character.")
    return os.path.normpath(os.path.join(cwd, os.path.expanduser(path)))


def existing_folder(path: str, cwd: str) -> str:
    if not os.path.isdir(folder := absolute(path, cwd)):
        raise Refusal(ErrorCode.INVALID_PARAMS, f"{folder} is not a folder.")
    return folder


def roots_at(folder: str) -> list[str]:
    """What a PATH means: a workspace, a folder of workspaces, or a place inside a workspace."""
    if holds_tasks(folder):
        return [folder]
    children = [path for name in task_names(folder) if is_root(path := os.path.join(folder, name))]
    if is_root(folder) or not children:
        return [root_for(folder, folder)]
    # Sub-modules of a workspace are no folder of workspaces, unless they track tasks themselves.
    return children if any(map(holds_tasks, children)) else [find_root(folder) or folder]


def local_path(root: str, name: str) -> str:
    """A place for writing what belongs to this machine, in a folder that git ignores."""
    path, ignore = f"{root}/{LOCAL_FOLDER}/{name}", f"{root}/{LOCAL_FOLDER}/.gitignore"
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if not os.path.exists(ignore):
        with open(ignore, "wb") as file:
            file.write(b"*\n")
    return path
