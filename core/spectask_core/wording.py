"""Text helpers for the messages that every layer writes."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def nearest(typed: str, known: Iterable[str]) -> str:
    """Returns " Did you mean X?" for the closest known word, or "" if none is close."""
    import difflib  # hooks import this module, and suggest nothing

    near = difflib.get_close_matches(typed, list(dict.fromkeys(known)), 1)
    return f" Did you mean {near[0]}?" if near else ""


def abridged(names: Iterable[str], separator: str = ", ", most: int = 20) -> str:
    """Joins the names. A list of more than `most` is cut short, and ends with the total."""
    names = list(names)
    if len(names) > most:
        names = [*names[: most - 1], f"… ({len(names)} in all)"]
    return separator.join(names)


_PLAIN_NAMES = {
    "pending_user_confirmation": "waiting for approval",
    "human_review": "waiting for review",
    "dev_design": "design",
}


def plain_names(words: str) -> str:
    """Replaces stored status and phase names with readable ones. Never pass it users' text."""
    for stored, plain in _PLAIN_NAMES.items():
        words = words.replace(stored, plain)
    return words


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def printable_command(command: str) -> str:
    """Returns the command with hidden characters escaped, so the person reads what would run."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in command)


def version_in(text: str) -> tuple[int, ...]:
    """Returns the first dotted number in what a program prints, or nothing."""
    import re

    found = re.search(r"\d+(\.\d+)+", text)
    return tuple(map(int, found[0].split("."))) if found else ()
