"""Reveals characters that an agent reads and a terminal does not show."""

import re

_INVISIBLE = re.compile(
    # Control characters, lone surrogates, and what Unicode calls default ignorable.
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\xad\u034f\u061c\u115f\u1160\u17b4\u17b5"
    r"\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0"
    r"\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
# One of these only shapes the emoji or the letter before it, as in ⚠️ or in Persian.
_SHAPING = ("\ufe0f\u200d", "\ufe0f\u20e3", "\ufe0e", "\ufe0f", "\u200c", "\u200d")
_OTHER_BREAKS = re.compile("[\r\n\u2028\u2029]")
_RUN = re.compile(f"{_INVISIBLE.pattern}+\u20e3?")


def revealed(text: str) -> str:
    """Returns the text with each invisible character replaced by its code point."""
    return _RUN.sub(_as_code_points, text)


def _as_code_points(run: re.Match[str]) -> str:
    before = run.string[run.start() - 1 : run.start()]
    is_keycap = run[0].endswith("\u20e3")
    if run[0] in _SHAPING and (is_keycap or not before.isascii()):
        return run[0]
    return "".join(f"‹U+{ord(each):04X}›" for each in run[0])


def with_breaks_shown(line: str) -> str:
    """Returns the line with invisible characters and line breaks as code points.

    A terminal or a language may end a line at a character where git does not.
    """
    return _OTHER_BREAKS.sub(lambda found: f"‹U+{ord(found[0]):04X}›", revealed(line))
