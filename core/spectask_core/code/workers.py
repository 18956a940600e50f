"""Who is working in a tree, and so who made an edit. No other module decides that."""

import os
import time
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

PERSON = "you"  # stands for the person in lists of an edit's shifts or author names
_LONGEST_SILENCE = 86_400  # seconds, after which an agent without hooks gives way to others


class WorkRef(NamedTuple):
    record: str  # its id in the ledger
    task_id: str
    name: str
    file: str  # its status file, from the top of a work tree

    def is_part_of(self, record: str, task_id: str) -> bool:
        return self.record == record and task_id in ("", self.task_id)


class Worker(Struct, frozen=True, omit_defaults=True):
    """One agent, for as long as it works on one thing in one tree. That time is its shift."""

    shift: str = ""
    since: float = 0.0
    position: int = 0  # of the journal, when the shift began
    agent: str = ""  # the ledger's id of its top session; empty for an agent without hooks
    session: str = ""  # the name of its own folder, which differs for a subagent
    turn: str = ""
    works: tuple[WorkRef, ...] = ()  # the most specific first
    process: str = ""
    is_visit: bool = False  # only the files that it names are its own
    is_person: bool = False  # the person, editing the work's change from the review
    rests_since: float = 0.0  # an agent without hooks has handed over, or waits
    has_left: bool = False  # but the next step may still be its own

    @property
    def owner(self) -> str:
        """Returns the id of what its edits belong to."""
        return f"{self.works[0].record} {self.works[0].task_id}" if self.works else self.agent

    @property
    def name(self) -> str:
        return self.works[0].name if self.works else f"agent:{os.path.basename(self.agent)[:6]}"

    def works_on(self, record: str, task_id: str) -> bool:
        """Whether its edits are part of that work, or of that session's change outside any."""
        if not self.works:
            return self.agent == record
        return any(each.is_part_of(record, task_id) for each in self.works)


def new_shift() -> str:
    return os.urandom(6).hex()


def authors_of_unclaimed(workers: Sequence[Worker]) -> list[Worker]:
    """Returns the workers that may have made an edit that no edit tool has claimed."""
    present = [each for each in workers if not each.is_visit]
    long_ago = time.time() - _LONGEST_SILENCE
    present = [each for each in present if each.agent or each.since > long_ago] or present
    return [each for each in present if not any(_gives_way(each, other) for other in present)]


def _gives_way(worker: Worker, other: Worker) -> bool:
    """Whether unclaimed edits go to `other` instead of `worker`.

    They do if `other` started while `worker` was idle, or works on a part of its work.
    """
    if other.rests_since and not worker.rests_since:
        return False
    if worker.rests_since and not other.rests_since and other.since > worker.rests_since:
        return True
    if worker.owner == other.owner or not worker.works:
        return False
    return other.works_on(worker.works[0].record, worker.works[0].task_id)
