"""Which work a host's session belongs to. The tool hook imports this, so it stays light."""

import json
import os
import time
import zlib
from contextlib import suppress
from typing import NamedTuple

from spectask_core.errors import Damaged
from spectask_core.storage.files import read_bytes, write_disposable
from spectask_core.tasks.layout import latest_run_file, runs_above, task_names
from spectask_core.workflows.layout import state_file
from spectask_core.workspace.roots import LOCAL_FOLDER, find_root, local_path

SESSIONS = "sessions"
FORGOTTEN_AFTER = 14 * 86_400
KEPT_TASK_IDS = 100


class SessionWork(NamedTuple):
    root: str
    folder: str  # a task's folder, or a kb_dir
    is_workflow: bool
    task_ids: tuple[str, ...] = ()  # the execute tasks that it has worked on, the one at hand last
    released: tuple[str, ...] = ()  # the cancels that a new prompt has put behind the session

    def file(self) -> str:
        """Its status file of the moment, or nothing."""
        if self.is_workflow:
            return file if os.path.isfile(file := state_file(self.folder)) else ""
        return latest_run_file(self.folder) or ""

    def governing_files(self) -> list[str]:
        """Its own file, then those of the tasks above it."""
        return [self.file(), *(() if self.is_workflow else runs_above(self.folder))]


def digest(text: str) -> str:
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


def recorded(path: str) -> list[SessionWork]:
    with suppress(Damaged, OSError, ValueError, TypeError):
        return [
            SessionWork(*each[:3], *map(tuple, each[3:])) for each in json.loads(read_bytes(path))
        ]
    return []


def binding_path(root: str, session: str) -> str:
    return f"{root}/{LOCAL_FOLDER}/{SESSIONS}/{digest(session)}"


def roots_of(work: SessionWork, cwd: str) -> set[str]:
    """A binding is kept with the work, and where the session's hooks will look for it."""
    return {work.root, find_root(cwd) or work.root}


def work_of(root: str, session: str) -> SessionWork | None:
    """The hook binds before the call is made, so what was to be created may not be there."""
    return next((work for work in recorded(binding_path(root, session)) if work.file()), None)


def bind(root: str, session: str, work: SessionWork) -> None:
    before = work_of(root, session)
    if work != before:
        path = local_path(root, f"{SESSIONS}/{digest(session)}")
        write_disposable(path, json.dumps([work, before] if before else [work]).encode())
        forget_old(os.path.dirname(path), FORGOTTEN_AFTER)


def take_up(root: str, session: str, work: SessionWork, *, changes: bool) -> bool:
    """A change binds the session; a read binds only one that has no work.

    Returns whether this bound it.
    """
    before = work_of(root, session)
    if before and before.folder == work.folder:
        if work.task_ids in ((), before.task_ids[-1:]):
            return False
        earlier = [each for each in before.task_ids[-KEPT_TASK_IDS:] if each not in work.task_ids]
        work = work._replace(task_ids=(*earlier, *work.task_ids))
    if binds := before is None or changes:
        bind(root, session, work)
    return binds


def take_back(root: str, session: str) -> None:
    """The call was refused, so the session has not taken up that work after all."""
    path = binding_path(root, session)
    write_disposable(path, json.dumps(recorded(path)[1:]).encode())


def taken_folders(root: str) -> set[str]:
    folder = f"{root}/{LOCAL_FOLDER}/{SESSIONS}"
    return {work.folder for name in task_names(folder) for work in recorded(f"{folder}/{name}")[:1]}


def forget_old(folder: str, seconds: float) -> None:
    for name in os.listdir(folder):
        with suppress(OSError):
            if time.time() - os.stat(f"{folder}/{name}").st_mtime > seconds:
                os.unlink(f"{folder}/{name}")
