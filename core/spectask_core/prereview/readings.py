"""Stores the second reader's findings on a change, and which the person has dealt with."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import msgspec
from msgspec import Struct

from spectask_core.items.base import Item, Work
from spectask_core.project.roots import ledger_of
from spectask_core.storage.events import LineComment
from spectask_core.storage.ledger import file_name
from spectask_core.storage.locking import locked

_READINGS = "readings"  # in the ledger

Risk = Literal["low", "medium", "high"]


class Finding(Struct, frozen=True, omit_defaults=True):
    path: str
    line: int
    text: str
    quote: str | None = None  # the line, unless the change has none there
    feedback_id: str = ""  # if it comes from a pull request, and not from the reader
    heading: str = ""  # who or what it comes from there

    @property
    def as_comment(self) -> LineComment:
        return LineComment(self.path, self.line, self.line, self.quote or "", self.text)

    def is_like(self, other: "Finding") -> bool:
        """Returns whether both are in the same file, and quote the same line or have the same text.

        The line counts because a model that reads again words the same finding differently.
        """
        has_same_line = bool(self.quote and self.quote.strip()) and self.quote == other.quote
        return self.path == other.path and (has_same_line or self.text == other.text)


class Reading(Struct, frozen=True):
    host: str
    patch: str  # its id
    risk: Risk
    summary: str
    findings: tuple[Finding, ...] = ()
    not_read: tuple[str, ...] = ()  # the paths for which there was no room


class Readings(Struct):
    last: Reading | None = None  # of those that gave an answer
    tried_patch: str = ""  # these three are of the last try
    tried_at: float = 0.0
    failure: str = ""
    settled: list[Finding] = []  # adopted or dismissed

    @property
    def open_findings(self) -> list[Finding]:
        findings = self.last.findings if self.last else ()
        return [each for each in findings if each not in self.settled]


def _name_of(item: Item) -> str:
    return f"{_READINGS}/{file_name(item.record_id, item.task_id)}"


def readings_file(item: Item) -> str:
    return f"{ledger_of(item.root).folder}/{_name_of(item)}"


def readings_of(item: Item) -> Readings:
    try:
        return msgspec.convert(ledger_of(item.root).read(_name_of(item)) or {}, Readings)
    except msgspec.ValidationError:
        return Readings()


@contextmanager
def changing_readings(item: Item) -> Iterator[Readings]:
    """Yields the item's readings under a lock, and then saves them. Raises OSError or Refusal."""
    ledger = ledger_of(item.root)
    with locked(ledger.path_to_write(_name_of(item))):
        yield (readings := readings_of(item))
        ledger.write(_name_of(item), msgspec.to_builtins(readings))


def settle(item: Item, finding: Finding) -> None:
    """Marks a finding as adopted or dismissed, so that it is never shown again."""
    with changing_readings(item) as readings:
        readings.settled.append(finding)


def awaits_reading(item: Item) -> bool:
    """Returns whether the item has been handed over since the reader last tried."""
    if not (isinstance(item, Work) and item.assessment.asks_for_verdict and item.code.home):
        return False
    agents = (each.time for each in item.events if not each.is_decision)
    return readings_of(item).tried_at <= max(agents, default=0.0)
