"""The findings of the second reader and of a pull request's reviewers, shown as plain text."""

import time
from typing import NamedTuple

from spectask_core.code.change import Change
from spectask_core.items.base import Author, Item
from spectask_core.prereview.readings import Finding, Readings, readings_of, settle
from spectask_core.supervision.pull_requests import PullRequest, pull_request_of, settle_feedback
from spectask_core.wording import abridged
from spectask_tui.views.blocks import BEFORE_CHANGE, Block, Para, notice
from spectask_tui.views.pull_requests import request_page

_RISK_STYLES = {"low": "good", "medium": "warn", "high": "bad"}
_MARK = [("◇ ", "active")]


class Findings(NamedTuple):
    readings: Readings = Readings()
    is_outdated: bool = False
    request: PullRequest | None = None

    @property
    def open(self) -> list[Finding]:
        is_open = self.request is not None and not self.request.is_closed
        feedback = self.request.open_feedback if self.request and is_open else []
        of_reviewers = (Finding(e.path, e.line, e.text, e.quote, e.id, e.heading) for e in feedback)
        return [*of_reviewers, *self.readings.open_findings]

    def settle(self, item: Author, finding: Finding, *, is_adopted: bool) -> None:
        """Records a finding as adopted or dismissed, which hides it.

        Raises OSError or Refusal.
        """
        if self.request and finding.feedback_id:
            self.request.settled.append(finding.feedback_id)
            settle_feedback(item, finding.feedback_id, time.time() if is_adopted else 0.0)
        else:
            self.readings.settled.append(finding)
            settle(item, finding)

    @property
    def host(self) -> str:
        return self.readings.last.host if self.readings.last else ""

    @property
    def on_lines(self) -> list[Finding]:
        return [each for each in self.open if each.quote is not None]

    @property
    def on_no_line(self) -> list[Finding]:
        return [each for each in self.open if each.quote is None]

    def page(self) -> list[Block]:
        failure, last = self.readings.failure, self.readings.last
        page = request_page(self.request, "".join(each.feedback_id for each in self.on_no_line[:1]))
        page += [Para([(f"not reviewed: {failure}", "warn")], _MARK)] if failure else []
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


def read_findings(item: Item, change: Change) -> Findings:
    """Reads the item's findings, and whether they predate the change. It runs git."""
    readings = readings_of(item)
    request = pull_request_of(item) if isinstance(item, Author) else None
    if readings.last is None:
        return Findings(readings, request=request)
    from spectask_core.prereview.prereview import is_current  # slow to import

    return Findings(readings, not is_current(readings.last, change), request)
