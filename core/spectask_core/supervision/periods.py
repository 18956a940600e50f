"""Parses the times that a person types: a duration such as `2h`, or a date."""

import re

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.times import parse_time

_UNITS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 7 * 86_400}
_PART = r"(\d{1,6}(?:\.\d+)?) *([smhdw]) *"


def _seconds_in(typed: str) -> float | None:
    """Returns the seconds in a duration such as `1h30m`, or None if it is not one."""
    words = typed.strip().lower()
    if not re.fullmatch(f"(?:{_PART})+", words):
        return None
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, words))


def parse_duration(typed: str) -> float:
    if seconds := _seconds_in(typed):
        return seconds
    message = f"“{typed}” is no length of time. Give one such as 30m, 2h, 1d or 1w."
    raise Refusal(ErrorCode.INVALID_PARAMS, message)


def parse_since(typed: str, now: float) -> float:
    """Returns the time that a date or a duration ago means. A date without a zone is local."""
    if (seconds := _seconds_in(typed)) is not None:
        return max(0.0, now - seconds)
    if time := parse_time(typed):
        return time
    raise Refusal(
        ErrorCode.INVALID_PARAMS,
        f"“{typed}” is neither a length of time, such as 30m, 2h, 1d or 1w, "
        "nor a date since 1970, such as 2026-03-01 or 2026-03-01T14:30.",
    )
