"""Each settings file as it was before `init`, so that `--remove` can give it back byte for byte."""

import os
import shutil
from contextlib import suppress

from spectask_core.faults import logged
from spectask_core.project.accepted import SETTINGS
from spectask_core.sessions.guards import GUARDS
from spectask_core.storage.files import checksum, content_of, remove
from spectask_core.storage.ledger import FORMAT, Ledger

_ORIGINALS = "originals"


def _name_of(ledger: Ledger, root: str, path: str) -> str:
    place = (ledger.tree.id if ledger.tree else "", ledger.relative(f"{root}/{path}"))
    return f"{_ORIGINALS}/{checksum(str(place))}"


def _mark_of(data: bytes) -> str:
    return checksum(data.hex())


def remember(ledger: Ledger, root: str, path: str, original: bytes | None) -> None:
    """Stores a file's original content, or None if it did not exist. Call it after the write."""
    stored = {
        "original": None if original is None else original.hex(),
        "written": _mark_of(content_of(f"{root}/{path}")),
    }
    with logged(
        "Keeping a settings file as it was", OSError
    ):  # without it, our entries are taken out one by one
        ledger.write(_name_of(ledger, root, path), stored)


def is_as_written(ledger: Ledger, root: str, path: str) -> bool:
    """Returns whether the file is unchanged since `init` wrote it."""
    stored = ledger.read(_name_of(ledger, root, path))
    written = stored.get("written") if isinstance(stored, dict) else None
    return written == _mark_of(content_of(f"{root}/{path}"))


def original_of(ledger: Ledger, root: str, path: str) -> bytes | None:
    """Returns the stored original, or None if there was no file. Requires `is_as_written`."""
    original = ledger.read(_name_of(ledger, root, path)).get("original")
    return None if original is None else bytes.fromhex(original)


def forget(ledger: Ledger, root: str, path: str) -> None:
    """Removes the stored original, and the ledger too if it holds only what `init` left."""
    with suppress(OSError):
        remove(f"{ledger.folder}/{_name_of(ledger, root, path)}")
        os.rmdir(f"{ledger.folder}/{_ORIGINALS}")
        left_by_init = {".gitignore", FORMAT, f".{FORMAT}.flock", SETTINGS, GUARDS}
        if set(os.listdir(ledger.folder)) <= left_by_init:
            shutil.rmtree(ledger.folder)
