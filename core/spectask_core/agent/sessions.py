"""Which work a host's session belongs to. The tool hook imports this, so it stays light."""

import json
import os
import time
import zlib
from contextlib import suppress
from typing import NamedTuple

from spectask_core.errors import Damaged
from spectask_core.storage.files import read_bytes, remove, write_disposable
from spectask_core.tasks.layout import lineage, run_files, task_names
from spectask_core.workflows.layout import state_file
from spectask_core.workspace.roots import LOCAL_FOLDER, local_path

SESSIONS = "sessions"
CALLS = "calls"
FORGOTTEN_AFTER = 14 * 86_400
CALL_FORGOTTEN_AFTER = 600


class Work(NamedTuple):
    root: str
    folder: str  # a task's folder, or a kb_dir
    is_workflow: bool
    task_id: str = ""
    released: str = ""  # the cancel that a new prompt has put behind the session

    def file(self) -> str:
        """Its status file of the moment, or nothing."""
        if self.is_workflow:
            return file if os.path.isfile(file := state_file(self.folder)) else ""
        return "".join(run_files(self.folder)[-1:])

    def governing_files(self) -> list[str]:
        """Its own file, then those of the tasks above it."""
        files, folder = [self.file()], self.folder
        for _ in () if self.is_workflow else lineage(self.folder)[1:]:
            folder = os.path.dirname(os.path.dirname(folder))
            files += run_files(folder)[-1:]
        return files


def digest(text: str) -> str:
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def recorded(path: str) -> list[Work]:
    with suppress(Damaged, OSError, ValueError, TypeError):
        return [Work(*each) for each in json.loads(read_bytes(path))]
    return []


def work_of(root: str, session: str) -> Work | None:
    """The hook binds before the call is made, so what was to be created may not be there."""
    bound = recorded(f"{root}/{LOCAL_FOLDER}/{SESSIONS}/{digest(session)}")
    return next((work for work in bound if work.file()), None)


def bind(root: str, session: str, work: Work) -> None:
    before = work_of(root, session)
    if work != before:
        path = local_path(root, f"{SESSIONS}/{digest(session)}")
        write_disposable(path, json.dumps([work, before] if before else [work]).encode())
        forget_old(os.path.dirname(path), FORGOTTEN_AFTER)


def take_up(root: str, session: str, work: Work, *, changes: bool) -> None:
    """A change binds the session; a read binds only one that has no work."""
    before = work_of(root, session)
    is_same = before is not None and before.folder == work.folder and work.task_id in ("", before.task_id)
    if before is None or (changes and not is_same):
        bind(root, session, work)


def taken_folders(root: str) -> set[str]:
    folder = f"{root}/{LOCAL_FOLDER}/{SESSIONS}"
    return {work.folder for name in task_names(folder) for work in recorded(f"{folder}/{name}")[:1]}


def call_name(tool: str, params: object) -> str:
    kept = {key: value for key, value in params.items() if key != "project_root"} if isinstance(params, dict) else {}
    return f"{CALLS}/{digest(json.dumps([tool, kept], sort_keys=True))}"


def announce_call(root: str, session: str, tool: str, params: object) -> None:
    """MCP does not say which session calls. The hook, which knows, leaves word for the tool."""
    path = local_path(root, call_name(tool, params))
    forget_old(os.path.dirname(path), CALL_FORGOTTEN_AFTER)
    is_alone = session_of_call(root, tool, params) in ("", session)  # two like calls cannot be told apart
    if is_alone:
        write_disposable(path, session.encode(errors="replace"))


def session_of_call(root: str, tool: str, params: object) -> str:
    path = f"{root}/{LOCAL_FOLDER}/{call_name(tool, params)}"
    with suppress(Damaged, OSError):
        session = read_bytes(path).decode(errors="replace")
        return session if remove(path) else ""
    return ""


def forget_old(folder: str, seconds: float) -> None:
    for name in os.listdir(folder):
        with suppress(OSError):
            if time.time() - os.stat(f"{folder}/{name}").st_mtime > seconds:
                os.unlink(f"{folder}/{name}")
