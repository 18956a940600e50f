"""What a second model has said of a change. Its words are only text."""

from typing import NamedTuple

from spectask_core.code.change import Change
from spectask_core.items.base import Item
from spectask_core.prereview.readings import Finding, Readings, readings_of
from spectask_core.wording import abridged
from spectask_tui.views.blocks import BEFORE_CHANGE, Block, Para, notice

_RISK_STYLES = {"low": "good", "medium": "warn", "high": "bad"}
_MARK = [("◇ ", "active")]


class SecondReading(NamedTuple):
    readings: Readings = Readings()
    is_outdated: bool = False

    @property
    def host(self) -> str:
        return self.readings.last.host if self.readings.last else ""

    @property
    def on_lines(self) -> list[Finding]:
        return [each for each in self.readings.open_findings if each.quote is not None]

    @property
    def on_no_line(self) -> list[Finding]:
        return [each for each in self.readings.open_findings if each.quote is None]

    def page(self) -> list[Block]:
        failure, last = self.readings.failure, self.readings.last
        page: list[Block] = [Para([(f"not reviewed: {failure}", "warn")], _MARK)] if failure else []
        if last is None:
            return page
        verdict = [
            (f"{last.host} read it: ", "bold"),
            (f"{last.risk} risk", _RISK_STYLES[last.risk]),
        ]
        verdict += [(f", {BEFORE_CHANGE}", "warn")] if self.is_outdated else []
        page.append(Para([*verdict, (f". {last.summary}", "")], _MARK))
        for each in self.readings.open_findings:
            place = f"{each.path}:{each.line}{', no line of the change' * (each.quote is None)}  "
            page.append(Para([(place, "muted"), (each.text, "")], [("  ", ""), *_MARK]))
        if last.not_read:
            page.append(notice(f"Too large, so it did not read: {abridged(last.not_read)}"))
        return page


def second_reading(item: Item, change: Change) -> SecondReading:
    """It runs git."""
    readings = readings_of(item)
    if readings.last is None:
        return SecondReading(readings)
    from spectask_core.prereview.prereview import is_current  # slow to import

    return SecondReading(readings, not is_current(readings.last, change))
