"""Showing slow work in a terminal, and asking before it starts."""

import signal
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.supervision.checks import TIME_LIMIT, Progress
from spectask_core.wording import printable_command
from spectask_tui.cli.signals import ENDING_SIGNALS
from spectask_tui.text import clean

T = TypeVar("T")


def printing_progress(*, is_json: bool = False, limit: float = TIME_LIMIT) -> Progress:
    def show(text: str) -> None:
        print(clean(text), end="", file=sys.stderr if is_json else sys.stdout, flush=True)

    return Progress(show, limit)


def show_commands(progress: Progress, heading: str, commands: Sequence[str]) -> None:
    if commands:
        progress.say("\n".join([heading, *(f"  $ {printable_command(each)}" for each in commands)]))


def require_yes(progress: Progress, question: str, otherwise: str) -> None:
    """Asks the question in the terminal, and raises Refusal unless the answer is yes."""
    if not sys.stdin.isatty():
        raise Refusal(ErrorCode.APPROVAL_REQUIRED, f"{otherwise} Read the above, and pass --yes.")
    progress.show(f"{question} [y/N] ")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise Refusal(ErrorCode.APPROVAL_REQUIRED, otherwise)


def until_safe_to_stop(progress: Progress, work: Callable[[], T]) -> T:
    """Runs `work` with Ctrl+C and other ending signals turned into a request to stop.

    The work then stops at a point where nothing is half done.
    """
    numbers = [
        each
        for each in (signal.SIGINT, *ENDING_SIGNALS)
        if signal.getsignal(each) != signal.SIG_IGN
    ]
    before = {each: signal.signal(each, lambda *_: progress.stop.set()) for each in numbers}
    try:
        return work()
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
