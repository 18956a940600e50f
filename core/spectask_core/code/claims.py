"""Recording which files each session's edit tools touch.

The tool hook imports this, so it must be quick to import.
"""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress

from spectask_core.storage.files import PRIVATE, content_of, digest, signature, write_disposable
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.repository import WorkTree

JOURNALS = "journals"  # in the ledger
_EDITED = "edited"  # in a session's folder
_LARGEST_LIST = 200_000  # bytes


def note_claims(folder: str, real_paths: Iterable[str]) -> None:
    """Notes that the session is about to edit these files. Raises OSError."""
    now = time.time()
    lines = "".join(f"{json.dumps([now, path])}\n" for path in real_paths)
    file = f"{folder}/{_EDITED}"
    if signature(file)[2] > _LARGEST_LIST:
        write_disposable(file, content_of(file)[-_LARGEST_LIST // 2 :])
    with open(os.open(file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, PRIVATE), "w") as opened:
        opened.write(lines)


def claims_since(folder: str, since: float) -> dict[str, float]:
    """Returns when the session last claimed each file since that time, by real path."""
    file = f"{folder}/{_EDITED}"
    claims = {}
    is_recent = signature(file)[0] / 1e9 > since - 2  # file times can be coarse
    for line in content_of(file).splitlines() if is_recent else ():
        with suppress(ValueError, TypeError):  # the first line may have been cut
            at, path = json.loads(line)
            if at >= since:
                claims[path] = at
    return claims


def last_actor_file(tree: WorkTree) -> str:
    """Returns the path of the file that names the last agent to act in the tree.

    The file exists only while several agents work there.
    """
    return f"{ledger_in(tree).folder}/{JOURNALS}/{digest(tree.id)}.actor"
