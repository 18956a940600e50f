"""A small private log of the faults that spectask works past, for `doctor` and for bug reports."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logging import Handler

_LARGEST_LOG = 100_000  # bytes; one earlier log is kept beside it
_LONGEST_ENTRY = 500  # characters, without a traceback


def log_file() -> str:
    import platformdirs  # hooks import this module, and most of them meet no fault

    return f"{platformdirs.user_state_dir('spectask')}/log/faults.log"


@contextmanager
def logged(doing: str, *kinds: type[Exception]) -> Iterator[None]:
    """Works like `suppress`, and logs the fault. `doing` names what failed."""
    try:
        yield
    except kinds as error:
        log_fault(doing, error)


def log_fault(doing: str, error: BaseException, *, is_bug: bool = False) -> None:
    """Appends the error to the log, unless it is a repeat. A bug gets its traceback, indented."""
    import logging
    import traceback

    lines = [" ".join(f"{doing}: {type(error).__name__}: {error}".split())[:_LONGEST_ENTRY]]
    if is_bug:
        lines += (each.rstrip() for each in traceback.format_tb(error.__traceback__, -8))
    with suppress(OSError):  # a failure to write the log cannot be logged
        handler = _handler_for(log_file())
        if _is_first_time(log_file(), lines[0]):
            handler.handle(logging.makeLogRecord({"msg": "\n".join(lines)}))


_LOGGED: set[tuple[str, str]] = set()


def _is_first_time(file: str, entry: str) -> bool:
    """Remembers the entry, and returns whether it is new to this process.

    A console meets the same fault at every refresh, and would fill the log with it.
    """
    is_new = (file, entry) not in _LOGGED
    if len(_LOGGED) > 1_000:
        _LOGGED.clear()
    _LOGGED.add((file, entry))
    return is_new


@cache
def _handler_for(file: str) -> "Handler":
    import logging.handlers

    os.makedirs(os.path.dirname(file), 0o700, exist_ok=True)
    logging.raiseExceptions = False  # or a full disk would print a traceback
    handler = logging.handlers.RotatingFileHandler(
        file, maxBytes=_LARGEST_LOG, backupCount=1, encoding="utf-8", errors="backslashreplace"
    )
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    return handler


def recent_faults(count: int) -> list[str]:
    """Returns the latest entries, oldest first and without their tracebacks."""
    lines: list[str] = []
    for file in (f"{log_file()}.1", log_file()):
        with suppress(OSError), open(file, encoding="utf-8", errors="replace") as log:
            lines += (line.rstrip() for line in log if line[:1].isdigit())
    return lines[-count:]
