"""Whether approved work has landed. Each record has this in its folder in the ledger."""

import errno
import json
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec import Struct

from spectask_core.errors import LedgerDamage
from spectask_core.storage.files import PRIVATE, beside, make_private_folder, write_durably
from spectask_core.storage.flock import flocked
from spectask_core.storage.ledger import read_whole

LANDINGS = "landing.json"
LOCK_SECONDS = 15


class Landing(Struct, frozen=True, omit_defaults=True):
    approved_at: float = 0.0  # the time of the checkpoint up to which the change is approved
    since: float = 0.0  # the same for the part of the change that has landed before
    is_waiting: bool = False
    commit: str = ""  # that has it; an execute task lands in a work tree, and has none
    target: str = ""  # the branch, in words
    size: str = ""
    folder: str = ""  # of the work tree in which the code lies
    has_moved: bool = False  # a landing has found other code than was approved
    looked_at: str = ""  # the target's commit, when it was last searched for the change
    pushed_to: str = ""  # the branch on the remote
    pull_request: str = ""  # its address

    def approved_again(self, time: float) -> "Landing":
        since = self.since if self.is_waiting else self.approved_at
        return Landing(time, since, is_waiting=True)


class Stored(Struct, frozen=True):
    file: str = ""  # tells a console which record to read again
    landings: dict[str, Landing] = {}


NO_LANDINGS: dict[str, Landing] = {}


def read_landings(folder: str) -> dict[str, Landing]:
    """Returns them by execute task. That of the whole record is under ""."""
    with suppress(LedgerDamage):  # it is an item of its own
        return landings_in(f"{folder}/{LANDINGS}")
    return NO_LANDINGS


def landings_in(path: str) -> dict[str, Landing]:
    """Raises LedgerDamage."""
    stored = read_whole(path)
    try:
        return msgspec.convert(stored, Stored).landings if stored else NO_LANDINGS
    except msgspec.ValidationError:
        raise LedgerDamage(path) from None


def change_landing(
    folder: str, file: str, task_id: str, change: Callable[[Landing], Landing]
) -> Landing:
    """Returns it as it is now. Raises OSError."""
    path = f"{folder}/{LANDINGS}"
    make_private_folder(folder)
    with flocked(beside(path, "flock"), LOCK_SECONDS) as is_taken:
        if not is_taken:
            raise TimeoutError(errno.ETIMEDOUT, "Another process holds its lock", path)
        landings = read_landings(folder)
        before = landings.get(task_id, Landing())
        if (after := change(before)) != before:
            stored = msgspec.to_builtins(Stored(file, landings | {task_id: after}))
            write_durably(path, json.dumps(stored).encode(), mode=PRIVATE)
    return after
