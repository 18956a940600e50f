"""The files that no agent writes itself: the config, status files and the ledger."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from spectask_core.project.roots import CONFIG_FILE, LOCAL_FOLDER, find_root
from spectask_core.storage import ledger
from spectask_core.storage.files import content_of
from spectask_core.storage.repository import is_git_dir
from spectask_core.tasks.layout import STATUS_FILE, TASKS_FOLDER
from spectask_core.workflows.layout import STATE_FILES

OUR_NAMES = (STATUS_FILE, *STATE_FILES, "config.yaml", ledger.FOLDER, ".local")
FOREIGN_FOLDERS = ("node_modules", ".venv", "__pycache__")
MAX_ENTRIES = 20_000


def write_refusal(paths: list[str], cwd: str, writes_phases: bool = False) -> str:
    """`writes_phases` says that the new content looks like a workflow."""
    for path in paths:
        if is_config(path):
            return f"{path} is the person's to change. Ask them for the setting that you need."
        if is_in_ledger(path):
            return f"Do not write {path}. spectask keeps the person's decisions there."
        if is_run_file(path):
            return (
                f"Do not write {path} yourself. Use steps_update, task_transition, task_log or "
                "task_verify."
            )
        if is_workflow_file(path, writes_phases) and (find_root(path) or find_root(cwd)):
            return f"Do not write {path} yourself. Use the state tool."
    return ""


def folder_refusal(folder: str, cwd: str, copied_from: str = "") -> str:
    """For removing or moving a folder, or for copying another one over it."""
    for path in paths_below(folder, lambda each: os.path.basename(each) not in FOREIGN_FOLDERS):
        if os.path.basename(path) not in OUR_NAMES:
            continue
        if copied_from and not os.path.lexists(copied_from + path.removeprefix(folder)):
            continue
        if reason := write_refusal([path], cwd):
            return f"{folder} holds files of spectask. {reason}"
    return ""


def is_config(path: str) -> bool:
    """The skill has a folder of the same name, with the defaults."""
    is_named_so = path.endswith(f"/{CONFIG_FILE}")
    return is_named_so and not os.path.exists(f"{os.path.dirname(path)}/SKILL.md")


def is_in_ledger(path: str) -> bool:
    if f"/{LOCAL_FOLDER}/" in f"{path}/":
        return True
    parts = path.split("/")
    parents = ("/".join(parts[:at]) for at, name in enumerate(parts) if name == ledger.FOLDER)
    return any(map(is_git_dir, parents))


def is_status_file(path: str) -> bool:
    return is_run_file(path) or is_workflow_file(path)


def is_run_file(path: str) -> bool:
    return os.path.basename(path) == STATUS_FILE and f"/{TASKS_FOLDER}/" in path


def is_workflow_file(path: str, writes_phases: bool = False) -> bool:
    return os.path.basename(path) in STATE_FILES and (
        writes_phases or b'"phases"' in content_of(path)
    )


def paths_below(top: str, is_entered: Callable[[str], bool]) -> Iterator[str]:
    """`top` and what it holds, nearest first and up to a limit. No link below it is followed."""
    yield top
    folders = deque([top])
    count = 0
    while folders and count < MAX_ENTRIES:
        if not is_entered(folder := folders.popleft()):
            continue
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                count += 1
                yield entry.path
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)


def files_in_agent_patch(text: str) -> list[str]:
    """The files named in the format of the hosts' `apply_patch`."""
    names = re.findall(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.+)$", text)
    return [name.strip() for name in names]
