"""How the rows and the pages show a pull request. Its feedback is shown as plain text."""

import time

from spectask_core.supervision.pull_requests import Feedback, FeedbackKind, PullRequest
from spectask_tui.status_styles import StatusStyle
from spectask_tui.text import clock_time
from spectask_tui.views.blocks import Block, Para, text
from spectask_tui.views.invisible import revealed

_MARK = [("  ", ""), ("⇄ ", "warn")]


def failure_in_words(request: PullRequest) -> str:
    """Returns since when and why polling the pull request fails, or an empty string."""
    if not request.failure:
        return ""
    return f", no answer since {_since(request)}: {request.failure}"


def _since(request: PullRequest) -> str:
    return clock_time(request.failing_since, time.time()).strip()


def request_style(request: PullRequest) -> StatusStyle:
    if request.failure:
        return StatusStyle("⇄", f"#{request.number} ? since {_since(request)}", "warn")
    word = f"#{request.number} {'closed' if request.is_closed else 'open'}"
    return StatusStyle("⇄", word, "warn" if request.is_closed or request.open_feedback else "muted")


def request_page(request: PullRequest | None, at_hand: str = "") -> list[Block]:
    """Returns a pull request's address and open feedback.

    `at_hand` is the id of the feedback that a key would adopt or dismiss.
    """
    if request is None:
        return []
    state = " is closed. L opens another." if request.is_closed else failure_in_words(request)
    page: list[Block] = [text(f"{request.address}{state}", "warn" if state else "", "⇄ ", "accent")]
    for each in () if request.is_closed else request.open_feedback:
        page += _feedback_lines(each, is_at_hand=each.id == at_hand)
    return page


def _feedback_lines(feedback: Feedback, *, is_at_hand: bool) -> list[Block]:
    place = f"  {feedback.path}:{feedback.line}" if feedback.path else ""
    keys = "  y adopts, x dismisses" if is_at_hand else ""
    style = "bad" if feedback.kind == FeedbackKind.CHECK else ""
    heading = [
        (revealed(feedback.heading), f"{style} bold".strip()),
        (place, "muted"),
        (keys, "accent"),
    ]
    lines = revealed(feedback.text).splitlines()
    return [Para(heading, _MARK), *(text(each, "", "    │ ", "faint") for each in lines)]
