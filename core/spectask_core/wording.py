"""Small pieces of the sentences that every layer writes."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def nearest(typed: str, known: Iterable[str]) -> str:
    """A sentence to add to a refusal, or nothing."""
    import difflib

    near = difflib.get_close_matches(typed, list(dict.fromkeys(known)), 1)
    return f" Did you mean {near[0]}?" if near else ""
