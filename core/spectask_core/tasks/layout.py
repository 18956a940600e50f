"""Where tasks, runs and subtasks lie on disk. The tool hook imports this, so it stays light."""

import os

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.files import is_within, list_folder
from spectask_core.storage.limits import MAX_NAME_BYTES
from spectask_core.storage.register import missing_files

TASKS_FOLDER = "spec-task"
STATUS_FILE = "status.yaml"
RUNS = "runs"
SUBTASKS = "subtasks"
SCHEMAS = "schemas"
RESERVED_NAMES = ("config.yaml", SCHEMAS)


def is_run_id(name: str) -> bool:
    return name.isascii() and name.isdigit()


def run_ids(task_dir: str) -> list[str]:
    return sorted(filter(is_run_id, list_folder(f"{task_dir}/{RUNS}")), key=int)


def run_files(task_dir: str) -> list[str]:
    """Returns a task's status files, oldest first, with those that only the ledger still has."""
    return with_missing_runs(task_dir, missing_files(top_folder(task_dir)))


def with_missing_runs(task_dir: str, missing: list[str]) -> list[str]:
    files = run_files_on_disk(task_dir)
    own = [file for file in missing if task_folder(file) == task_dir]
    return sorted({*files, *own}, key=_run_number) if own else files


def _run_number(file: str) -> int:
    name = os.path.basename(os.path.dirname(file))
    return int(name) if is_run_id(name) else 0


def run_files_on_disk(task_dir: str) -> list[str]:
    """Returns a task's status files that exist on disk, oldest first.

    The earlier layout's single file counts only where there is no run.
    """
    files = [f"{task_dir}/{RUNS}/{run_id}/{STATUS_FILE}" for run_id in run_ids(task_dir)]
    if existing := list(filter(os.path.lexists, files)):
        return existing
    earlier_layout = f"{task_dir}/{STATUS_FILE}"
    is_there = os.path.lexists(earlier_layout) and not os.path.isdir(f"{earlier_layout}/{RUNS}")
    return [earlier_layout] if is_there else []


def latest_run_file(task_dir: str) -> str | None:
    files = run_files(task_dir)
    return files[-1] if files else None


def later_run_files(status_file: str) -> list[str]:
    files = run_files(task_folder(status_file))
    return files[files.index(status_file) + 1 :] if status_file in files else files


def task_folder(path: str) -> str:
    """Returns the task's folder, given that folder, a run's folder or a status file."""
    if os.path.basename(path) == STATUS_FILE and not os.path.isdir(path):
        path = os.path.dirname(path)
    parent, name = os.path.split(path)
    return os.path.dirname(parent) if is_run_id(name) and os.path.basename(parent) == RUNS else path


def find_run(path: str) -> str:
    """Returns the status file that a `task_dir` means. A task's folder means its latest run."""
    files = run_files(task_folder(path))
    for file in (path, f"{path}/{STATUS_FILE}"):
        if path != task_folder(path) and (file in files or os.path.isfile(file)):
            return file
    if files and path == task_folder(path):
        return files[-1]
    message = f"There is no task at {path}. task_list shows the tasks and their folders."
    raise Refusal(ErrorCode.TASK_NOT_FOUND, message)


def task_names(container: str) -> list[str]:
    """Returns the entries of `spec-task/` or `subtasks/` that may be tasks."""
    return [name for name in sorted(list_folder(container)) if not name.startswith(".")]


def subtask_folders(task_dir: str) -> list[str]:
    return with_missing_subtasks(task_dir, missing_files(top_folder(task_dir)))


def with_missing_subtasks(task_dir: str, missing: list[str]) -> list[str]:
    folders = subtask_folders_on_disk(task_dir)
    container = f"{task_dir}/{SUBTASKS}/"
    below = [file.removeprefix(container) for file in missing if file.startswith(container)]
    return (
        sorted({*folders, *(container + each.partition("/")[0] for each in below)})
        if below
        else folders
    )


def subtask_folders_on_disk(task_dir: str) -> list[str]:
    """Returns the subtasks' folders on disk, except links back to the task or a folder above it."""
    container = f"{task_dir}/{SUBTASKS}"
    if not os.access(container, os.F_OK):  # the usual case, and cheaper than a failed listing
        return []
    real_path = os.path.realpath(task_dir)
    folders = (f"{container}/{name}" for name in task_names(container))
    return [each for each in folders if not is_within(real_path, os.path.realpath(each))]


def lineage(task_dir: str) -> list[str]:
    """Returns the task names from the top-level task down to this one."""
    names = [os.path.basename(task_dir)]
    while os.path.basename(container := os.path.dirname(task_dir)) == SUBTASKS:
        task_dir = os.path.dirname(container)
        names.insert(0, os.path.basename(task_dir))
    return names


def top_folder(path: str) -> str:
    """Returns the folder of the top-level task, given anything that `task_folder` takes."""
    task_dir = task_folder(path)
    while os.path.basename(container := os.path.dirname(task_dir)) == SUBTASKS:
        task_dir = os.path.dirname(container)
    return task_dir


def target_of(path: str) -> str:
    """Returns the target, such as `task/subtask`, given anything that `task_folder` takes."""
    return "/".join(lineage(task_folder(path)))


def runs_above(task_dir: str) -> list[str]:
    """Returns the latest status file of each task above this one, nearest first."""
    files = []
    for _ in lineage(task_dir)[1:]:
        task_dir = os.path.dirname(os.path.dirname(task_dir))
        if file := latest_run_file(task_dir):
            files.append(file)
    return files


def check_task_name(name: str, called: str = "task_name") -> None:
    faults = {
        "is blank": not name.strip(),
        "holds a path separator": "/" in name or "\\" in name,
        "starts with a dot": name.startswith("."),
        "holds a control character": any(ord(each) < 32 or 127 <= ord(each) < 160 for each in name),
        f"is longer than the limit of {MAX_NAME_BYTES} bytes": len(name.encode()) > MAX_NAME_BYTES,
        "is reserved": name in RESERVED_NAMES,
    }
    for fault, present in faults.items():
        if present:
            raise Refusal(
                ErrorCode.INVALID_PARAMS,
                f"{called} {fault}. Give one folder name, such as fix-login.",
            )
