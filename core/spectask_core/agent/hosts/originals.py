"""Each settings file as it was before `init`, so that `--remove` can give it back byte for byte."""

import os
import shutil
from contextlib import suppress

from spectask_core.faults import logged
from spectask_core.project.accepted import SETTINGS
from spectask_core.project.roots import ledger_of
from spectask_core.sessions.guards import GUARDS
from spectask_core.storage.files import checksum, content_of, remove
from spectask_core.storage.ledger import FORMAT

ORIGINALS = "originals"


def name_of(root: str, path: str) -> str:
    ledger = ledger_of(root)
    place = (ledger.tree.id if ledger.tree else "", ledger.relative(f"{root}/{path}"))
    return f"{ORIGINALS}/{checksum(str(place))}"


def mark_of(data: bytes) -> str:
    return checksum(data.hex())


def remember(root: str, path: str, original: bytes | None) -> None:
    """Call it after the write. None stands for a file that was not there."""
    stored = {
        "original": None if original is None else original.hex(),
        "written": mark_of(content_of(f"{root}/{path}")),
    }
    with logged(
        "Keeping a settings file as it was", OSError
    ):  # without it, our entries are taken out one by one
        ledger_of(root).write(name_of(root, path), stored)


def is_as_written(root: str, path: str) -> bool:
    stored = ledger_of(root).read(name_of(root, path))
    written = stored.get("written") if isinstance(stored, dict) else None
    return written == mark_of(content_of(f"{root}/{path}"))


def original_of(root: str, path: str) -> bytes | None:
    """Only for a file that `is_as_written`."""
    original = ledger_of(root).read(name_of(root, path)).get("original")
    return None if original is None else bytes.fromhex(original)


def forget(root: str, path: str) -> None:
    ledger = ledger_of(root)
    with suppress(OSError):
        remove(f"{ledger.folder}/{name_of(root, path)}")
        os.rmdir(f"{ledger.folder}/{ORIGINALS}")
        left_by_init = {".gitignore", FORMAT, f".{FORMAT}.flock", SETTINGS, GUARDS}
        if set(os.listdir(ledger.folder)) <= left_by_init:
            shutil.rmtree(ledger.folder)
