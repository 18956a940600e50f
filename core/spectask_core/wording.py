"""Small pieces of the sentences that every layer writes."""

from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def nearest(typed: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known word, with a space before it, or nothing."""
    import difflib  # hooks import this module, and suggest nothing

    near = difflib.get_close_matches(typed, list(dict.fromkeys(known)), 1)
    return f" Did you mean {near[0]}?" if near else ""


def abridged(names: Iterable[str], separator: str = ", ", most: int = 20) -> str:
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
    """Gives a stored status or phase the name that a person reads. Never pass it users' text."""
    for stored, plain in _PLAIN_NAMES.items():
        words = words.replace(stored, plain)
    return words


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def printable_command(command: str) -> str:
    """With every hidden character shown, so that what the person reads is what would run."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in command)


def version_in(text: str) -> tuple[int, ...]:
    """Returns the first dotted number in what a program prints, or nothing."""
    import re

    found = re.search(r"\d+(\.\d+)+", text)
    return tuple(map(int, found[0].split("."))) if found else ()
