"""Finding files of the ledger that were cut short or damaged, and going on without them."""

import os
from collections.abc import Iterator
from glob import escape, iglob
from pathlib import PurePath

from spectask_core.code.records import store_of
from spectask_core.errors import LedgerDamage
from spectask_core.project.accepted import SETTINGS
from spectask_core.project.commands import COMMANDS
from spectask_core.project.homes import tree_of
from spectask_core.sessions.adoption import adopt, status_files_of
from spectask_core.sessions.receipts import RECEIPTS
from spectask_core.sessions.reports import DECISIONS
from spectask_core.storage.checkpoints import CHECKPOINTS
from spectask_core.storage.files import beside, content_of, digest, is_within
from spectask_core.storage.ledger import AGENTS, BINDINGS, DRAFTS, WORK, Ledger, read_undamaged
from spectask_core.storage.queue import QUEUE
from spectask_core.storage.register import COPY, REGISTER, Entry, all_entries

# What each kind of file holds, and what is so once the person has accepted its loss.
_KINDS = {
    f"{REGISTER}/*/*.json": (
        "which decisions a task or a workflow must hold",
        "Its status file counts as it is now.",
    ),
    f"{WORK}/*/{COPY}": (
        "the copy of a status file",
        "Its status file counts as it is now.",
    ),
    f"{AGENTS}/*/{DECISIONS}": (
        "your decisions about an agent",
        "That agent is held no longer. Pause it again if it was paused.",
    ),
    f"{BINDINGS}/*": (
        "which work an agent has",
        "A pause on that work holds the agent again only from its next tool call.",
    ),
    f"{SETTINGS}/*/*.json": ("the config that you accepted", "The file counts as it is now."),
    f"*/*/{CHECKPOINTS}": (
        "the checkpoints and approvals of a change",
        "The change is then told from the last commit before its start, and needs a new approval.",
    ),
    f"{SETTINGS}/*/*{COMMANDS}": (
        "the commands that you accepted",
        "You are asked about them again.",
    ),
    f"*/*/{RECEIPTS}": ("who has read your decisions", "They are delivered once more."),
    QUEUE: ("the queue", "The queue is empty. Queue the work again."),
    f"{DRAFTS}/*.json": ("a review that you have not sent", "That review starts empty."),
}


def kind_of(ledger: Ledger, path: str) -> tuple[str, str] | None:
    """Returns what a ledger file holds and what its loss means, or None if it is not checked."""
    name = PurePath(path.removeprefix(f"{ledger.folder}/"))
    if name.name.startswith("."):  # a lock, or a file that is being written
        return None
    return next((kind for pattern, kind in _KINDS.items() if name.match(pattern)), None)


def checked_files(ledger: Ledger) -> Iterator[str]:
    for pattern in _KINDS:
        yield from iglob(f"{escape(ledger.folder)}/{pattern}")


def is_damaged(path: str) -> bool:
    """Returns whether a ledger file is cut short or damaged.

    A copy of a status file only has to end with a line break. `Store.kept` looks closer when the
    copy is needed.
    """
    if os.path.basename(path) == COPY:
        return os.path.exists(path) and not content_of(path).endswith(b"\n")
    try:
        read_undamaged(path)
    except LedgerDamage:
        return True
    return False


def set_aside_damaged(ledger: Ledger, path: str) -> None:
    """Sets a damaged file aside, and makes the register agree with the status files."""
    folder, name = os.path.split(path)
    if os.path.exists(path):
        os.replace(path, beside(path, "damaged"))
    if ledger.tree and is_within(path, f"{ledger.folder}/{REGISTER}"):
        for found in status_files_of(ledger):
            unit = found.ledger.relative(store_of(found.file).unit_of(found.file))
            if digest(unit) == os.path.basename(folder):
                adopt(found.file, with_decisions=True)
    elif ledger.tree and name == COPY:
        for entry in all_entries(ledger.tree):
            _start_again(entry.seen_from(tree_of(entry)), path)


def _start_again(entry: Entry, copy: str) -> None:
    for file in entry.kept_files():
        if entry.copy_of(file) != copy:
            continue
        if os.path.lexists(file):
            adopt(file, with_decisions=False)
        else:
            entry.forget(file)
