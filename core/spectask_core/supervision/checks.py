"""Runs commands that the person can watch and stop, and leaves none of their processes running."""

import codecs
import os
import select
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count

from msgspec import Struct

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.project.ports import port_variables
from spectask_core.storage.events import CHECK_PASSED, STOPPED
from spectask_core.storage.flock import flocked
from spectask_core.storage.git import environment_without_place
from spectask_core.supervision import watchdog
from spectask_core.wording import printable_command

TIME_LIMIT = 300.0
NOT_FOUND = ("126", "127", "not started")  # the outcomes of a command that a shell cannot run
KEPT_OUTPUT = 2_000  # characters
NO_TERMINAL = {"GPG_TTY": os.devnull}  # or gpg-agent would ask for a passphrase over the console


class Stopped(Refusal):
    """Raised when the person has stopped an operation."""


class CheckResult(Struct, frozen=True):
    command: str
    outcome: str  # the exit status, or why there is none
    output: str

    @property
    def passed(self) -> bool:
        return self.outcome == CHECK_PASSED

    @property
    def complaint(self) -> str:
        return self.output.strip() or outcome_in_words(self.outcome)


def outcome_in_words(outcome: str) -> str:
    return f"exit {outcome}" if outcome.lstrip("-").isdigit() else outcome


def time_limit(seconds: float | None) -> float:
    """Returns the time-out in seconds, or the default for zero or None. Refuses a negative one."""
    if seconds and not seconds > 0:  # also true of nan
        message = f"A time-out is a positive number of seconds, not {seconds:g}."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    return seconds or TIME_LIMIT


class Progress:
    """Shows a slow operation's output, and lets the person stop it from another thread."""

    def __init__(self, show: Callable[[str], None] = lambda _: None, limit: float = 0) -> None:
        self.show = show
        self.limit = limit or TIME_LIMIT  # seconds, for each command
        self.stop = threading.Event()
        self.stage = ""  # how far it is, in a word or two

    def say(self, words: str, stage: str = "") -> None:
        self.stage = stage or self.stage
        self.show(f"{words}\n")

    def showing_to(self, show: Callable[[str], None]) -> "Progress":
        """Returns a Progress that stops with this one, and sends its output to `show`."""
        other = Progress(show, self.limit)
        other.stop = self.stop
        return other

    def raise_if_stopped(self) -> None:
        """Raises Stopped if the person has stopped the operation."""
        if self.stop.is_set():
            raise Stopped(ErrorCode.INVALID_TRANSITION, "It was stopped, and nothing has moved.")

    def run(self, command: str, folder: str, **variables: str) -> CheckResult:
        self.say(f"$ {printable_command(command)}")
        result = self.run_quietly(command, folder, **variables)
        line_break = "\n" if result.output[-1:] not in ("", "\n") else ""
        self.show(f"{line_break}[{outcome_in_words(result.outcome)}]\n")
        return result

    def run_quietly(self, command: str, folder: str, **variables: str) -> CheckResult:
        """Runs the command and shows only its output, without the command line or exit status."""
        variables = port_variables(folder) | variables
        return _run_command(command, folder, self.show, self.stop, self.limit, variables)


@contextmanager
def held_when_free(lock_file: str, progress: Progress) -> Iterator[None]:
    """Holds the lock for the block, after waiting until it is free or the person stops the wait."""
    for attempt in count():
        progress.raise_if_stopped()
        with flocked(lock_file, 0.1) as is_taken:
            if is_taken:
                yield
                return
        if not attempt:
            progress.say("Waiting for another one to end…", "in line")


def _run_command(
    command: str,
    folder: str,
    show: Callable[[str], None],
    stop: threading.Event,
    limit: float,
    variables: Mapping[str, str],
) -> CheckResult:
    mark = os.urandom(8).hex()
    watching = [sys.executable, "-P", watchdog.__file__, mark]
    with ExitStack() as started:
        try:
            guard = started.enter_context(
                subprocess.Popen(watching, stdin=subprocess.PIPE, bufsize=0, start_new_session=True)
            )
            process = started.enter_context(
                subprocess.Popen(
                    command,
                    shell=True,
                    executable=shutil.which("bash"),  # people type `source`, which sh may lack
                    cwd=folder,
                    env=environment_without_place()
                    | NO_TERMINAL
                    | {**variables, watchdog.MARK: mark},
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
            )
        except (OSError, ValueError) as error:
            return CheckResult(command, "not started", str(error))
        assert guard.stdin
        with guard.stdin as told:
            told.write(f"{process.pid}\n".encode())
            result = CheckResult(command, *_follow(process, show, stop, time.monotonic() + limit))
            if process.poll() is not None:
                told.write(watchdog.ENDED.encode())
        return result


def _follow(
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
