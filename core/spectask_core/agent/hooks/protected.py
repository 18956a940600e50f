"""Stops agents from writing the config, status files, the ledger or the person's settings.

A name alone proves nothing, because a project's tests may have files of the same names. Each check
therefore starts with the name, which is cheap, and then asks whether the file is in use.
"""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from spectask_core.code.ours import CONFIG_FILE
from spectask_core.project.roots import LOCAL_FOLDER, find_root, ledger_of, own_config_folder
from spectask_core.storage import ledger
from spectask_core.storage.files import content_of, is_within
from spectask_core.storage.repository import is_git_dir
from spectask_core.tasks.layout import STATUS_FILE, TASKS_FOLDER, top_folder
from spectask_core.workflows import layout as workflows
from spectask_core.workflows.layout import DRAFTS, STATE_FILES

_SETTINGS_FILE = "settings.toml"
_OUR_NAMES = (STATUS_FILE, *STATE_FILES, "config.yaml", _SETTINGS_FILE, ledger.FOLDER, ".local")
_FOLDERS_OF_OURS = (TASKS_FOLDER, "runs", "subtasks")
_FOREIGN_FOLDERS = ("node_modules", ".venv", "__pycache__")
_MAX_ENTRIES = 20_000
# These are searched for and not parsed, so that a file with a merge conflict is still recognized.
_PHASES_MAP = rb'"phases"\s*:\s*\{'
_WORKFLOW_KEYS = rb'"(?:kb_dir|approval_history|dev_design)"\s*:'


def write_refusal(paths: list[str], cwd: str) -> str:
    """Returns why an agent in `cwd` may not write one of the paths, or an empty string."""
    for path in map(as_spelled_on_disk, paths):
        if _is_config(path, cwd) or _is_persons_settings(path):
            return f"{path} is the person's to change. Ask them for the setting that you need."
        if _is_in_ledger(path, cwd):
            return f"Do not write {path}. spectask keeps the person's decisions there."
        if _is_run_file(path, cwd):
            return (
                f"Do not write {path} yourself. Use steps_update, task_transition, task_log or "
                "task_verify."
            )
        if is_workflow_file(path, cwd):
            return f"Do not write {path} yourself. Use the state tool."
    return ""


def as_spelled_on_disk(path: str) -> str:
    """Returns the path with our names in lower case, where the file system ignores case.

    On a Mac, `Spec-Task/Config.yaml` is our file.
    """
    parts = path.split("/")
    for at, name in enumerate(parts):
        if name != name.casefold() and name.casefold() in (*_OUR_NAMES, *_FOLDERS_OF_OURS):
            with suppress(OSError):
                if os.path.samefile(
                    "/".join(parts[: at + 1]), "/".join([*parts[:at], name.casefold()])
                ):
                    parts[at] = name.casefold()
    return "/".join(parts)


def folder_refusal(folder: str, cwd: str, copied_from: str = "") -> str:
    """Returns why an agent may not remove or move the folder, or copy another one over it."""
    for path in _paths_below(folder):
        if os.path.basename(path) not in _OUR_NAMES:
            continue
        if copied_from and not os.path.lexists(copied_from + path.removeprefix(folder)):
            continue
        if reason := write_refusal([path], cwd):
            return f"{folder} holds files of spectask. {reason}"
    return ""


def _is_workspace_in_use(root: str, cwd: str) -> bool:
    """Returns whether this is a real workspace, not just a fixture with a `spec-task/`."""
    if os.path.lexists(f"{root}/.git") or is_within(os.path.realpath(cwd), os.path.realpath(root)):
        return True
    if b"# spectask:" in content_of(f"{root}/.gitignore"):  # `init` was run in it
        return True
    own_ledger = ledger_of(root)
    if own_ledger.tree is None:
        return os.path.isdir(own_ledger.folder)
    from spectask_core.project.registered_folders import NESTED, registered

    return root in registered(own_ledger, NESTED)


def _is_tasks_folder(folder: str, cwd: str) -> bool:
    """Returns whether this is the `spec-task/` of a workspace in use.

    The skill's folder has the same name and holds the default config, but does not count.
    """
    root, name = os.path.split(folder)
    if name != TASKS_FOLDER or os.path.exists(f"{folder}/SKILL.md"):
        return False
    return _is_workspace_in_use(root, cwd)


def _is_config(path: str, cwd: str) -> bool:
    return path.endswith(f"/{CONFIG_FILE}") and _is_tasks_folder(os.path.dirname(path), cwd)


def _is_persons_settings(path: str) -> bool:
    if os.path.basename(path) != _SETTINGS_FILE:
        return False
    settings = f"{own_config_folder()}/{_SETTINGS_FILE}"
    return os.path.realpath(path) == os.path.realpath(settings)


def _is_in_ledger(path: str, cwd: str) -> bool:
    root, is_local, _ = f"{path}/".partition(f"/{LOCAL_FOLDER}/")
    if is_local and _is_workspace_in_use(root, cwd):
        return True
    parts = path.split("/")
    parents = ("/".join(parts[:at]) for at, name in enumerate(parts) if name == ledger.FOLDER)
    return any(map(is_git_dir, parents))


def is_status_file(path: str, cwd: str) -> bool:
    return _is_run_file(path, cwd) or is_workflow_file(path, cwd)


def _is_run_file(path: str, cwd: str) -> bool:
    if os.path.basename(path) != STATUS_FILE:
        return False
    return _is_tasks_folder(os.path.dirname(top_folder(path)), cwd)


def is_workflow_file(path: str, cwd: str) -> bool:
    """Returns whether the path is a workflow's status file.

    A workflow can be in any folder, so only its content or the ledger can tell.
    """
    if os.path.basename(path) not in STATE_FILES:
        return False
    own_root = find_root(path)
    root = own_root or find_root(cwd)
    if root is None or not _is_workspace_in_use(root, cwd):
        return False
    if not os.path.lexists(path):  # the ledger may still have it
        return is_within(path, f"{root}/{DRAFTS}") or workflows.exists(path)
    content = content_of(path)
    if not re.search(_PHASES_MAP, content):
        return False
    if own_root and re.search(_WORKFLOW_KEYS, content):  # a clone has registered nothing yet
        return True
    from spectask_core.project.registered_folders import WORKFLOWS, registered

    return os.path.dirname(path) in registered(ledger_of(root), WORKFLOWS)


def _paths_below(top: str) -> Iterator[str]:
    """Yields `top` and what it holds, nearest first and up to a limit. It follows no link."""
    yield top
    folders = deque([top])
    count = 0
    while folders and count < _MAX_ENTRIES:
        if os.path.basename(folder := folders.popleft()) in _FOREIGN_FOLDERS:
            continue
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                count += 1
                yield entry.path
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)


def files_in_agent_patch(text: str) -> list[str]:
    """Returns the files that a patch in the hosts' `apply_patch` format names."""
    names = re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.+)$", text)
    return [name.strip() for name in names]
