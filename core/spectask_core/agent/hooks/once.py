"""Running a hook once, where a host runs both the person's copy of it and the project's."""

import os
import time
from contextlib import suppress

from spectask_core.storage.files import digest, make_private_folder

RUN_EACH_COPY = ("codex",)  # the others run an equal hook once, or our plugin ensures that
_RUNS = "runs"  # in a session's folder
_SAME_EVENT_WITHIN = 10.0  # seconds


def is_second_run(folder: str, source: bytes, *, is_users: bool) -> bool:
    """Returns whether the other copy of this hook has already run for the same event.

    Both copies get the same input, so the first to create a marker for that input wins.
    """
    own = "user" if is_users else "project"
    with suppress(OSError):  # running a hook twice is better than not running it
        make_private_folder(runs := f"{folder}/{_RUNS}")
        for name in os.listdir(runs):
            with suppress(FileNotFoundError):
                if time.time() - os.lstat(f"{runs}/{name}").st_mtime > _SAME_EVENT_WITHIN:
                    os.unlink(f"{runs}/{name}")
        mark = f"{runs}/{digest(os.fsdecode(source))}"
        try:
            os.symlink(own, mark)
        except FileExistsError:
            return os.readlink(mark) != own
    return False
