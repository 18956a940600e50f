"""Escapes other people's text for Markdown that is pasted into a code host or a chat."""

import re
from itertools import groupby

from spectask_core.tasks.reports import literal

# Escaping does not stop these from linking, from notifying somebody or from closing an issue.
_ACTIVE_WORD = re.compile(r"://|www\.|@\w|#\d|\bgh-\d|:[a-z_+-]\w*:", re.IGNORECASE)
_UNSEEN = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
_LONGEST = 2_000


def plain(text: str) -> str:
    """Returns the text as one line of Markdown that shows as typed, with no links or mentions."""
    if len(text) > _LONGEST:
        text = f"{text[:_LONGEST]}…"
    runs = groupby(_UNSEEN.sub(" ", text).split(), lambda word: bool(_ACTIVE_WORD.search(word)))
    return " ".join((code if is_active else literal)(" ".join(words)) for is_active, words in runs)


def code(text: str) -> str:
    text = _UNSEEN.sub(" ", text[:_LONGEST]).strip()
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"{fence}{text}{fence}"


def section(heading: str, lines: list[str], most: int = 200) -> list[str]:
    """Returns the heading and a bullet list, or nothing without lines. The lines are Markdown."""
    if len(lines) > most:
        lines = [*lines[:most], f"… and {len(lines) - most:,} more"]
    return [heading, "\n".join(f"- {line}" for line in lines)] if lines else []
