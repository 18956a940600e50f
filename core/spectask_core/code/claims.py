"""The files that each session's edit tools name. The tool hook imports this, so it stays light."""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress

from spectask_core.storage.files import (
    PRIVATE,
    content_of,
    list_folder,
    signature,
    write_disposable,
)
from spectask_core.storage.ledger import AGENTS, Ledger

EDITED = "edited"  # in a session's folder
LARGEST_LIST = 200_000  # bytes


def note_edits(folder: str, real_paths: Iterable[str]) -> None:
    """Raises OSError."""
    lines = "".join(f"{json.dumps([time.time(), path])}\n" for path in real_paths)
    file = f"{folder}/{EDITED}"
    if signature(file)[2] > LARGEST_LIST:
        write_disposable(file, content_of(file)[-LARGEST_LIST // 2 :])
    with open(os.open(file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, PRIVATE), "w") as opened:
        opened.write(lines)


def editors_since(ledger: Ledger, since: float) -> dict[str, set[str]]:
    """Returns, by real path, the names of the sessions' folders."""
    editors: dict[str, set[str]] = {}
    for name in list_folder(f"{ledger.folder}/{AGENTS}"):
        file = f"{ledger.folder}/{AGENTS}/{name}/{EDITED}"
        is_recent = signature(file)[0] / 1e9 > since - 2  # file times can be coarse
        for line in content_of(file).splitlines() if is_recent else ():
            with suppress(ValueError, TypeError):  # the first line may have been cut
                at, path = json.loads(line)
                if at >= since:
                    editors.setdefault(path, set()).add(name)
    return editors
