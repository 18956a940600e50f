"""The queue of a repository, as its ledger stores it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache

import msgspec
from msgspec import Struct

from spectask_core.errors import LedgerDamage
from spectask_core.storage.files import PRIVATE, make_private_folder, signature, write_durably
from spectask_core.storage.ledger import read_undamaged
from spectask_core.storage.locking import locked

QUEUE = "queue/entries.json"  # in the ledger


class Ref(Struct, frozen=True, omit_defaults=True):
    """Names work in a way that outlasts a move of its record or of the project."""

    record: str  # its id
    folder: str = ""  # of a task, from its workspace
    task_id: str = ""


class Start(Struct, frozen=True, omit_defaults=True):
    """One attempt to start an agent. Each step is saved before it runs, so none is repeated."""

    time: float
    starter: str = ""  # the process that makes the tree
    is_launched: bool = False
    host: str = ""  # the host's process
    failure: str = ""  # of the start, or of the task's joining its workflow
    is_hosts_fault: bool = False
    output: str = ""  # the end of what the set-up printed

    @property
    def is_failure_of_host(self) -> bool:
        """Whether the cause of this failed start would fail every other start on that host too."""
        return self.is_hosts_fault or not self.failure


class Entry(Struct, omit_defaults=True):
    ref: Ref
    file: str  # by which a console of another project sees whether it is at work
    host: str
    time: float
    branch: str = ""  # from which its tree starts
    after: tuple[Ref, ...] = ()
    runs_graph: bool = False  # it is a workflow, and each of its tasks gets an agent
    starts: dict[str, Start] = {}  # by execute task, or under ""


class _Stored(Struct):
    entries: list[Entry] = []


def read_queue(ledger_folder: str) -> list[Entry]:
    """Returns the entries in their order. A damaged file reads as empty; it is in the inbox."""
    version = signature(path := f"{ledger_folder}/{QUEUE}")
    with suppress(LedgerDamage):
        return _cached(path, version) if any(version) else []
    return []


def _parsed(path: str) -> list[Entry]:
    try:
        return msgspec.convert(read_undamaged(path) or {}, _Stored).entries
    except msgspec.ValidationError:
        raise LedgerDamage(path) from None


@lru_cache(maxsize=32)
def _cached(path: str, version: object) -> list[Entry]:
    return _parsed(path)


@contextmanager
def changing_queue(ledger_folder: str) -> Iterator[list[Entry]]:
    """Yields the entries under the file's lock, and then stores them. Raises OSError or Refusal."""
    make_private_folder(f"{ledger_folder}/queue")
    with locked(path := f"{ledger_folder}/{QUEUE}"):
        stored = _Stored(_parsed(path))
        before = msgspec.json.encode(stored)
        yield stored.entries
        if (after := msgspec.json.encode(stored)) != before:
            write_durably(path, after, mode=PRIVATE)


def pass_place_on(ledger_folder: str, record: str, successor: str, file: str) -> bool:
    """Replaces a task with its workflow in the queue, also where other entries wait for it.

    Returns whether the task was queued.
    """
    if not read_queue(ledger_folder):
        return False
    with changing_queue(ledger_folder) as entries:
        own = [each for each in entries if each.ref.record == record]
        for each in own:
            each.ref, each.file = Ref(successor), file
        for each in entries:
            each.after = tuple(Ref(successor) if r.record == record else r for r in each.after)
    return bool(own)
