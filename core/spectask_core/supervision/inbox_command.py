"""The person's own command, run for each new inbox item, as to tell their phone."""

import fcntl
import json
import os
import queue
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

import platformdirs

from spectask_core.errors import ErrorCode, Refusal, as_refusal
from spectask_core.storage.files import digest
from spectask_core.supervision.overview import inbox_data
from spectask_core.supervision.own_settings import load_own_settings
from spectask_core.workspace.items.base import InboxItem
from spectask_core.workspace.roots import ledger_of

SECONDS = 30
MOST_WAITING = 200
QUOTED_BYTES = 300


class InboxCommand:
    """Runs it in a thread, for one item after another. `complain` is called in that thread."""

    def __init__(self, complain: Callable[[str], None], seconds: float = SECONDS) -> None:
        self.complain = complain
        self.seconds = seconds
        self.waiting: queue.Queue[InboxItem | None] = queue.Queue()
        self.thread = threading.Thread(target=self.work, name="inbox command", daemon=True)
        self.process: subprocess.Popen[bytes] | None = None
        self.locks: dict[str, IO[str]] = {}  # by ledger
        self.last_failure = ""
        self.is_closed = False

    def tell(self, items: Sequence[InboxItem]) -> None:
        """Returns at once. Behind a command that hangs, only so many items wait."""
        for item in items:
            if self.waiting.qsize() < MOST_WAITING:
                self.waiting.put(item)
        if items and self.thread.ident is None:
            self.thread.start()

    def close(self) -> None:
        self.is_closed = True
        self.waiting.put(None)
        self.kill()

    def kill(self) -> None:
        process = self.process
        if process and process.returncode is None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)

    def work(self) -> None:
        while (item := self.waiting.get()) and not self.is_closed:
            failure = ""
            try:
                self.run_for(item)
            except Exception as error:
                failure = as_refusal(error).message
            if failure not in ("", self.last_failure) and not self.is_closed:
                self.complain(f"Your inbox_command failed: {failure}")
            self.last_failure = failure
        for lock in self.locks.values():
            lock.close()

    def run_for(self, item: InboxItem) -> None:
        root = item.item.root
        command = load_own_settings([root]).inbox_command
        if command and self.speaks_for(root):
            self.run(command, json.dumps(inbox_data(item), ensure_ascii=False) + "\n")

    def speaks_for(self, root: str) -> bool:
        """Of several consoles on one project, one tells, until it is closed."""
        ledger = os.path.realpath(ledger_of(root).folder)
        if ledger not in self.locks:
            folder = platformdirs.user_state_dir("spectask", ensure_exists=True)
            self.locks[ledger] = open(f"{folder}/.inbox-{digest(ledger)}.flock", "a")  # noqa: SIM115
        try:
            fcntl.flock(self.locks[ledger], fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def run(self, command: list[str], text: str) -> None:
        # Files and not pipes, so that nothing which the command leaves running is waited for.
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
            given.write(text.encode(errors="replace"))
            given.seek(0)
            self.process = subprocess.Popen(
                command,
                stdin=given,
                stdout=subprocess.DEVNULL,
                stderr=errors,
                cwd=os.path.expanduser("~"),  # where no name means a file of the project
                start_new_session=True,
            )
            try:
                status = self.process.wait(0 if self.is_closed else self.seconds)
            except subprocess.TimeoutExpired:
                self.kill()
                self.process.wait()
                message = f"it was ended after {self.seconds:g} s."
                raise Refusal(ErrorCode.IO_ERROR, message) from None
            if status:
                errors.seek(max(0, errors.seek(0, os.SEEK_END) - QUOTED_BYTES))
                said = " ".join(errors.read().decode(errors="replace").split())
                raise Refusal(ErrorCode.IO_ERROR, f"exit status {status}. {said}".strip())
