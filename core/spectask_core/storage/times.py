"""Times: written as UTC with milliseconds, read in any ISO 8601 form."""

from datetime import UTC, datetime


def format_time(seconds: float) -> str:
    return (
        datetime.fromtimestamp(seconds, UTC)
        .isoformat(timespec="milliseconds")
        .replace("+00:00", "Z")
    )


def parse_time(value: object) -> float:
    """Returns seconds since the epoch, or 0 if it is invalid. A time without a zone is local."""
    if not isinstance(value, str):
        return 0.0
    try:
        seconds = datetime.fromisoformat(value.strip().upper()).timestamp()
        # Raises for the last day of the year 9999, which cannot be shown in every zone.
        datetime.fromtimestamp(seconds + 86_400)
    except (ValueError, OverflowError, OSError):
        return 0.0
    return max(seconds, 0.0)
