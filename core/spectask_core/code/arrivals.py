"""The files that spectask itself has written into a work tree.

They are to a change what a merge brings in, but no reflog tells of them. So each tree has a
journal, and a snapshot notes how long that is.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress

import msgspec

from spectask_core.code.versions import Version, as_json
from spectask_core.storage.files import PRIVATE, content_of, digest, make_private_folder, signature
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.repository import WorkTree

ARRIVALS = "arrivals"  # in the ledger

# By path: what the other side had, and has now. The same version twice says that a fast-forward
# has only committed what the tree had already, so that nothing arrived with it.
Arrivals = Mapping[str, tuple[Version, Version]]


def journal_of(tree: WorkTree) -> str:
    return f"{ledger_in(tree).folder}/{ARRIVALS}/{digest(tree.id)}"


def journal_length(tree: WorkTree) -> int:
    return signature(journal_of(tree))[2]


def note_arrivals(tree: WorkTree, arrivals: Arrivals) -> None:
    """Raises OSError."""
    make_private_folder(os.path.dirname(journal := journal_of(tree)))
    with open(os.open(journal, os.O_WRONLY | os.O_APPEND | os.O_CREAT, PRIVATE), "wb") as file:
        file.write(as_json(dict(arrivals)) + b"\n")


def arrivals_between(tree: WorkTree, start: int, end: int) -> list[Arrivals]:
    lines = content_of(journal_of(tree))[start:end].splitlines() if end > start else []
    found: list[Arrivals] = []
    for line in lines:
        with suppress(ValueError):  # its writer was killed
            found.append(msgspec.convert(json.loads(line), dict[str, tuple[Version, Version]]))
    return found
