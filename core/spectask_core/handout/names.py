"""A name for a task, a folder or a branch, made from words in any script."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import count

_LONGEST_NAME = 40  # characters
_WITHIN_WORDS = "'\u2019\u200c\u200d"  # apostrophes and joiners


def name_from(words: str) -> str:
    """Returns the words in lower case, joined by dashes, so that a shell and git accept them."""
    lowered = unicodedata.normalize("NFKC", words).lower()
    kept = "".join(each if _is_in_word(each) else " " for each in lowered if not is_dropped(each))
    name = "-".join(word for word in kept.split() if any(map(str.isalnum, word)))
    if len(name) > _LONGEST_NAME:
        name = re.sub(r"-[^-]{0,15}$", "", name[: _LONGEST_NAME + 1])[:_LONGEST_NAME]
    return name or "task"


def _is_in_word(character: str) -> bool:
    """Returns whether it is a letter, a digit or a mark. Many scripts write vowels as marks."""
    return character.isalnum() or unicodedata.category(character) in ("Mn", "Mc")


def is_dropped(character: str) -> bool:
    """Returns whether the character is left out of a name without splitting its word."""
    return character in _WITHIN_WORDS or "VARIATION SELECTOR" in unicodedata.name(character, "")


def numbered(name: str) -> Iterator[str]:
    """Yields `name`, `name-2`, `name-3` and so on."""
    yield name
    for number in count(2):
        yield f"{name}-{number}"
