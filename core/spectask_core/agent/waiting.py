"""How an agent is told to wait for the person. The tool hook imports this, so it stays light."""

import re
from typing import Any

_ADVICE_KEYS = ("next_action", "next_action_hint", "message", "advice", "reason", "context")
# The first form matches what a person wrote, so that it is left alone.
_CALL_TO_WAIT = r"“[^”]*”|([Cc]all task_wait|ask it again with task_ask)(?=\.)"
_END_TURN = "end your turn; spectask will wake you"


def say_how_to_wait(answer: dict[str, Any], agent_folder: str) -> None:
    """Rewords the advice in an answer for an agent that can be woken, so that it never polls."""

    def reworded(found: re.Match[str]) -> str:
        if not found[1] or not _can_be_woken(agent_folder):
            return found[0]
        return _END_TURN.capitalize() if found[1][0].isupper() else _END_TURN

    for part in (answer, answer.get("policy") or {}):
        for key in _ADVICE_KEYS:
            if isinstance(part.get(key), str):
                part[key] = re.sub(_CALL_TO_WAIT, reworded, part[key])


def _can_be_woken(folder: str) -> bool:
    from spectask_core.sessions.activity import NO_REPORT, has_waiter, read_reports
    from spectask_core.sessions.reports import Signal

    reports = read_reports(folder) if folder else {}
    return has_waiter(reports) and not reports.get(Signal.WAKE, NO_REPORT).text
