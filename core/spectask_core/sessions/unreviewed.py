"""What a session has changed outside any task, as of the end of its last turn."""

import time
from contextlib import suppress

import msgspec
from msgspec import Struct

from spectask_core.code.checkpoints import Size
from spectask_core.sessions.reports import UNREVIEWED, write_privately
from spectask_core.storage.events import Event, in_force
from spectask_core.storage.files import remove
from spectask_core.storage.ledger import read_json
from spectask_core.traits import Act


class Unreviewed(Struct, frozen=True):
    size: Size  # of all since the person's last approval
    since: float
    time: float

    def is_judged(self, decisions: tuple[Event, ...]) -> bool:
        return bool(self.verdicts_among(decisions))

    def is_approved(self, decisions: tuple[Event, ...]) -> bool:
        return any(each.action == Act.APPROVE for each in self.verdicts_among(decisions))

    def verdicts_among(self, decisions: tuple[Event, ...]) -> list[Event]:
        return [
            each for each in in_force(decisions) if each.traits.judges and each.time > self.time
        ]


def read_unreviewed(folder: str) -> Unreviewed | None:
    with suppress(msgspec.ValidationError):
        return msgspec.convert(read_json(f"{folder}/{UNREVIEWED}"), Unreviewed)
    return None


def note_unreviewed(folder: str, size: Size, decisions: tuple[Event, ...]) -> None:
    """Raises OSError."""
    if size.is_nothing:
        remove(f"{folder}/{UNREVIEWED}")
        return
    now = time.time()
    last = read_unreviewed(folder)
    since = last.since if last and not last.is_judged(decisions) else now
    write_privately(folder, UNREVIEWED, msgspec.to_builtins(Unreviewed(size, since, now)))
