"""Rerunning the commands that an agent recorded, to tell what is checked from what is claimed."""

import codecs
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.tasks.model import CHECK_PASSED, STOPPED

TIME_LIMIT = 300.0
KEPT_OUTPUT = 2_000  # characters


class CheckResult(Struct, frozen=True):
    command: str
    outcome: str  # the exit status, or why there is none
    output: str

    @property
    def passed(self) -> bool:
        return self.outcome == CHECK_PASSED


def spelled_out(command: str) -> str:
    """With every hidden character shown, so that what the person reads is what would run."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in command)


def outcome_in_words(outcome: str) -> str:
    return f"exit {outcome}" if outcome.lstrip("-").isdigit() else outcome


def time_limit(seconds: float | None) -> float:
    """Zero, like None, stands for the usual one."""
    if seconds and not seconds > 0:  # also true of nan
        message = f"A time-out is a positive number of seconds, not {seconds:g}."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    return seconds or TIME_LIMIT


def run_command(
    command: str,
    folder: str,
    show: Callable[[str], None],
    stop: threading.Event,
    limit: float,
) -> CheckResult:
    try:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return CheckResult(command, "not started", str(error))
    with process:
        try:
            return CheckResult(command, *follow(process, show, stop, time.monotonic() + limit))
        finally:
            with suppress(
                ProcessLookupError, PermissionError
            ):  # whatever it left running goes with it
                os.killpg(process.pid, signal.SIGKILL)


def follow(
    process: "subprocess.Popen[bytes]",
    show: Callable[[str], None],
    stop: threading.Event,
    deadline: float,
) -> tuple[str, str]:
    assert process.stdout is not None
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    tail = ""
    while not stop.is_set() and time.monotonic() < deadline:
        ended = process.poll() is not None
        readable = select.select([process.stdout], [], [], 0 if ended else 0.05)[0]
        if data := os.read(process.stdout.fileno(), 65_536) if readable else b"":
            show(text := decoder.decode(data))
            tail = (tail + text)[-KEPT_OUTPUT:]
        elif ended:
            return str(process.returncode), tail
        elif readable:  # it closed its output but runs on
            stop.wait(0.01)
    return STOPPED if stop.is_set() else "timed out", tail
