"""Writing to a terminal that may be closed at any moment."""

import io
import sys
from collections.abc import Callable
from typing import Any


class TerminalOutput(io.FileIO):
    """A file that drops all output, and calls `on_closed`, once a write has failed.

    Otherwise the error would kill Textual's writer thread, and the app would wait for it for ever.
    """

    def __init__(self, descriptor: int, on_closed: Callable[[], None]) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self.on_closed = on_closed
        self.is_gone = False

    def write(self, data: Any, /) -> int:
        if not self.is_gone:
            try:
                return super().write(data)
            except OSError:
                self.is_gone = True
                self.on_closed()
        return len(data)


def ignore_terminal_write_errors(on_closed: Callable[[], None]) -> None:
    """Makes `sys.__stderr__`, on which Textual draws, drop what cannot be written."""
    output = io.BufferedWriter(TerminalOutput(sys.stderr.fileno(), on_closed))
    stream = io.TextIOWrapper(output, encoding="utf-8", errors="backslashreplace")
    sys.__stderr__ = stream  # type: ignore[misc]
