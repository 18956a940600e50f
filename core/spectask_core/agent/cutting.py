"""Cutting an answer down to what a host passes on whole. The files keep everything."""

import json
import re
from bisect import bisect_left
from typing import Any

from spectask_core.storage.fields import Doc
from spectask_core.wording import abridged

# In bytes, so that it holds however a host counts characters.
_ANSWER_LIMIT = 40_000
_SHORTEST_CUT = 300  # characters; below that, lists lose entries instead
_LONGEST_PATH = 4_096
_FEWEST_KEYS = 30  # a map this small has fixed fields, and needs all of its keys
_NEWEST_LAST = ("errors", "revisions", "latest_decisions")
_RECEIPTED = ("decisions", "history")
_ESCAPED_WHEN_PRINTED = re.compile("[\x7f-\x9f]")


def size_of(value: object) -> int:
    """Returns a value's size in bytes in its longest form: the line that `spectask tool` prints."""
    line = json.dumps(value, ensure_ascii=False) + "\n"
    escapes = len(_ESCAPED_WHEN_PRINTED.findall(line))
    return len(line.encode(errors="backslashreplace")) + escapes * len("u007f")


def cut_text(text: str, most: int) -> str:
    """Shortens a text by cutting out its middle.

    Both ends stay, because a log has its cause at one and its result at the other.
    """
    mark = f" […{len(text) - most:,} characters cut…] "
    if len(text) <= most + len(mark):
        return text
    tail = most // 3
    return text[: most - tail] + mark + text[-tail:]


class Cut:
    """One attempt to shorten an answer, with a maximum length for texts and one for lists."""

    def __init__(self, characters: int, entries: int) -> None:
        self.characters = characters
        self.entries = entries
        self.left_out: dict[str, int] = {}  # the number of entries, by the key that holds them

    def of(self, value: Any, key: str = "") -> Any:
        if isinstance(value, str):
            is_folder = key.endswith("_dir") and len(value) <= _LONGEST_PATH
            return value if is_folder else cut_text(value, self.characters)
        if isinstance(value, list):
            return [self.of(each) for each in self.kept(value, key, self.entries)]
        if isinstance(value, dict):
            most = max(self.entries, _FEWEST_KEYS) if self.entries or not key else 0
            names = self.kept(list(value), key, most)
            return {self.of(name): self.of(value[name], name or "map") for name in names}
        return value

    def kept(self, entries: list[Any], key: str, most: int) -> list[Any]:
        surplus = len(entries) - most
        if surplus <= 0:
            return entries
        name = key[:40] or "inner lists"
        self.left_out[name] = self.left_out.get(name, 0) + surplus
        return entries[surplus:] if key in _NEWEST_LAST else entries[:most]

    def explained(self, whole: Doc, stored_in: str) -> Doc:
        kept = self.of(whole)
        sentences = ["This was cut to fit; never write cut text back."]
        if self.left_out:
            counts = (f"{number:,} of {key}" for key, number in self.left_out.items())
            sentences.append(f"Entries left out: {abridged(counts)}.")
        if stored_in:
            sentences.append(f"All of it is in {cut_text(stored_in, 1_000)}.")
        return {**kept, "cut": " ".join(sentences)}


def _cut_to(limit: int, whole: Doc, stored_in: str) -> Doc:
    """Returns as much as fits in `limit`, cutting the longest texts first and then the lists."""
    if size_of(whole) <= limit:
        return whole

    def tried(amount: int) -> Doc:
        """Returns the answer cut to `amount`: list entries up to `limit`, characters beyond it."""
        cut = Cut(_SHORTEST_CUT + max(0, amount - limit), min(amount, limit))
        return cut.explained(whole, stored_in)

    too_much = bisect_left(range(2 * limit), True, key=lambda each: size_of(tried(each)) > limit)
    return tried(max(0, too_much - 1))


def fitted(answer: Doc, stored_in: str) -> Doc:
    """Returns the answer cut to the size limit.

    Decisions are never cut, because they have their receipts by now. `Budget` has limited them.
    """
    receipted = {key: answer[key] for key in _RECEIPTED if key in answer}
    rest = {key: value for key, value in answer.items() if key not in receipted}
    kept = _cut_to(_ANSWER_LIMIT - size_of(receipted), rest, stored_in)
    return answer if kept is rest else kept | receipted
