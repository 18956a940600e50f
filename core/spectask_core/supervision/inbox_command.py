"""Runs the person's own command for each new inbox item, for example to notify their phone."""

import json
import os
import queue
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec
import platformdirs

from spectask_core.errors import ErrorCode, Refusal, as_refusal
from spectask_core.items.base import InboxItem, InboxKind
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import content_of, digest, write_disposable
from spectask_core.storage.locking import locked
from spectask_core.supervision.overview import inbox_data
from spectask_core.supervision.own_settings import load_own_settings

_SECONDS = 30
_MOST_WAITING = 200
_QUOTED_BYTES = 300
_SAME_ARRIVAL = 60  # seconds by which two consoles may differ in noticing an item
_MOST_CLAIMS = 1_000
_WHAT_WAITS = {
    InboxKind.APPROVAL: "something waits for your approval",
    InboxKind.CHANGED: "something has changed since your approval",
    InboxKind.REVIEW: "work waits for your review",
    InboxKind.BLOCKED: "work is blocked or paused",
    InboxKind.FAILED: "work has failed",
    InboxKind.VERIFY: "finished work waits for you",
    InboxKind.STALE: "work is silent",
    InboxKind.IDLE: "an agent has stopped",
    InboxKind.LOST: "an agent is gone",
    InboxKind.ERROR: "an agent has met an error",
    InboxKind.LAND: "approved work waits to land",
    InboxKind.PERMISSION: "an agent asks for permission",
    InboxKind.REVERTED: "a status file has gone back",
    InboxKind.UNREADABLE: "a file cannot be read",
    InboxKind.UNREVIEWED: "a change waits for your review",
    InboxKind.SETTINGS: "the config has changed",
    InboxKind.UNGUARDED: "an agent is not guarded",
}


class InboxCommand:
    """Runs the command in a thread, one item at a time. `complain` is called in that thread."""

    def __init__(self, complain: Callable[[str], None], seconds: float = _SECONDS) -> None:
        self.complain = complain
        self.seconds = seconds
        self.waiting: queue.Queue[tuple[InboxItem, float] | None] = queue.Queue()
        self.thread = threading.Thread(target=self.work, name="inbox command", daemon=True)
        self.process: subprocess.Popen[bytes] | None = None
        self.last_failure = ""
        self.is_closed = False
        # Any program can write the person's settings, so a changed command needs their consent.
        self.allowed: list[str] = []
        with suppress(Refusal):  # reported when the first item is sent
            self.allowed = load_own_settings([]).inbox_command
        self.complained_of: list[str] = []

    def new_command(self) -> list[str]:
        """Returns the command in the settings, if the person has not allowed it. Raises Refusal."""
        command = load_own_settings([]).inbox_command
        return command if command != self.allowed else []

    def tell(self, items: Sequence[InboxItem]) -> None:
        """Queues the items and returns at once. The queue is capped, in case the command hangs."""
        for item in items:
            if self.waiting.qsize() < _MOST_WAITING:
                self.waiting.put((item, time.time()))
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
        while (arrival := self.waiting.get()) and not self.is_closed:
            failure = ""
            try:
                self.run_for(*arrival)
            except Exception as error:
                failure = as_refusal(error).message
            if failure not in ("", self.last_failure) and not self.is_closed:
                self.complain(f"Your inbox_command failed: {failure}")
            self.last_failure = failure

    def run_for(self, item: InboxItem, noticed: float) -> None:
        command = load_own_settings([item.item.root]).inbox_command
        if command and command not in (self.allowed, self.complained_of):
            self.complained_of = command
            self.complain("Your settings have a new inbox_command. Press R to see and allow it.")
        if command and self.allowed and claim(item, noticed):
            self.run(self.allowed, json.dumps(_data_to_send(item), ensure_ascii=False) + "\n")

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
                cwd=os.path.expanduser("~"),  # so that no relative path means a project's file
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
                errors.seek(max(0, errors.seek(0, os.SEEK_END) - _QUOTED_BYTES))
                said = " ".join(errors.read().decode(errors="replace").split())
                raise Refusal(ErrorCode.IO_ERROR, f"exit status {status}. {said}".strip())


def _data_to_send(item: InboxItem) -> Doc:
    """Returns the item without its reason, unless that is a question.

    The data may leave the machine, and a reason can quote a command, a last message or an error.
    """
    if item.kind == InboxKind.QUESTION:
        return inbox_data(item)
    return inbox_data(item) | {"reason": _WHAT_WAITS.get(item.kind, "something needs you")}


def claim(item: InboxItem, noticed: float) -> bool:
    """Claims the item for this console, and returns False if another console was first.

    An item that comes back later can be claimed again.
    """
    path = f"{platformdirs.user_state_dir('spectask', ensure_exists=True)}/inbox-claims.json"
    file = os.path.realpath(item.item.file)  # a console may have been opened through a link
    name = digest(f"{item.kind} {file} {item.item.task_id} {item.since}")
    with locked(path):
        claims: dict[str, float] = {}
        with suppress(ValueError):
            claims = msgspec.json.decode(content_of(path), type=dict[str, float])
        if abs(noticed - claims.pop(name, 0.0)) < _SAME_ARRIVAL:
            return False
        kept = [*claims.items(), (name, noticed)][-_MOST_CLAIMS:]
        write_disposable(path, msgspec.json.encode(dict(kept)))
    return True
