"""What a host's transcript tells a hook, beyond the hook's input."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

_TRANSCRIPT_HEAD = 1 << 18  # bytes
_TRANSCRIPT_TAIL = 1 << 16


def _head_of(path: str, size: int) -> str:
    """Returns the start of a file, or an empty string if it cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read(size).decode(errors="replace")
    except (OSError, ValueError):
        return ""


def last_lines_of(path: str) -> list[bytes]:
    """Returns the last lines of a file. The first of them may be incomplete."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TRANSCRIPT_TAIL))
        return file.read().splitlines()
    return []


def lines_of(path: str) -> Iterator[bytes]:
    with suppress(OSError, ValueError), open(path, "rb") as file:
        yield from file


def found_in_transcript(path: str, pattern: str) -> str:
    """Returns the pattern's first group near the transcript's start, or an empty string."""
    found = re.search(pattern, _head_of(path, _TRANSCRIPT_HEAD))
    return found[1] if found else ""
