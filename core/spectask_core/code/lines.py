"""Comparing and merging texts line by line.

git's merge treats edits of neighbouring lines as a conflict. These functions keep them apart.
"""

import io
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Lines = Sequence[bytes]

_LARGEST_TABLE = 2**30  # bits; the comparison takes one for each pair of lines


class Hunk(NamedTuple):
    """A range of old lines and the range of new lines that replaces it. Either can be empty."""

    old: range
    new: range


def lines_in(content: bytes) -> list[bytes]:
    """Returns the lines with their endings. As in git, only a line feed ends one."""
    return io.BytesIO(content).readlines()


def content_from(lines: Iterable[bytes]) -> bytes:
    """Joins lines, adding a newline to any that lacks one, except the last."""
    *others, last = list(lines) or [b""]
    return b"".join(each if each.endswith(b"\n") else each + b"\n" for each in others) + last


def distance(one: Lines, other: Lines) -> int:
    """Returns how many lines must be added or removed to make one text of the other."""
    from rapidfuzz.distance import Indel  # slow to import, and most changes need no comparison

    return Indel.distance(one, other)


def hunks_between(old: Lines, new: Lines) -> list[Hunk]:
    """Returns the hunks of a minimal diff. Texts too large to compare give a single hunk."""
    from rapidfuzz.distance import Indel

    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    is_small = len(old) * len(new) <= _LARGEST_TABLE
    blocks = Indel.opcodes(old, new).as_matching_blocks() if is_small else []
    hunks = []
    old_at = new_at = 0
    for old_stop, new_stop, size in [*map(tuple, blocks), (len(old), len(new), 0)]:
        if old_at < old_stop or new_at < new_stop:
            ranges = ((old_at, old_stop), (new_at, new_stop))
            hunks.append(Hunk(*(range(start + first, start + stop) for first, stop in ranges)))
        old_at, new_at = old_stop + size, new_stop + size
    return hunks


def _common_start(one: Lines, other: Lines) -> int:
    differing = (at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))


def matching_lines(old: Lines, new: Lines) -> dict[int, int]:
    """Maps the index of each unchanged line in the new text to its index in the old."""
    hunks = hunks_between(old, new)
    removed = {at for hunk in hunks for at in hunk.old}
    added = {at for hunk in hunks for at in hunk.new}
    return dict(
        zip(
            (at for at in range(len(new)) if at not in added),
            (at for at in range(len(old)) if at not in removed),
            strict=True,
        )
    )


def changed_lines(old: Lines, new: Lines) -> tuple[Counter[bytes], Counter[bytes]]:
    """Returns the removed and the added lines, counted without regard to position."""
    hunks = hunks_between(old, new)
    removed = Counter(old[at] for hunk in hunks for at in hunk.old)
    return removed, Counter(new[at] for hunk in hunks for at in hunk.new)


def union(base: Lines, ours: Lines, theirs: Lines) -> list[bytes]:
    """Merges both sides' edits into the base. Where they conflict, the lines of both are kept."""
    removed: set[int] = set()
    added: dict[int, list[bytes]] = {}
    edits = [(hunk, side) for side in (ours, theirs) for hunk in hunks_between(base, side)]
    # What replaces a line comes before what the other side has put in after that line.
    for hunk, side in sorted(edits, key=lambda each: each[0].old.start):
        removed.update(hunk.old)
        lines = [side[at] for at in hunk.new]
        added[hunk.old.stop] = _interleaved(added.get(hunk.old.stop, []), lines)
    merged: list[bytes] = []
    for at, line in enumerate(base):
        merged += added.get(at, ())
        if at not in removed:
            merged.append(line)
    return merged + added.get(len(base), [])


def _interleaved(first: list[bytes], second: list[bytes]) -> list[bytes]:
    """Returns the lines of both, with those that they share only once."""
    merged = list(first)
    for hunk in reversed(hunks_between(first, second)):
        merged[hunk.old.stop : hunk.old.stop] = (second[at] for at in hunk.new)
    return merged


def has_edit(text: Lines, old: Lines, new: Lines) -> bool:
    """Whether the text contains the edit from `old` to `new`, possibly among other edits."""
    if distance(old, text) != distance(old, new) + distance(new, text):
        return False
    # A line that has become something else was not removed.
    gaps = {hunk.new.start for hunk in hunks_between(old, new) if not hunk.new}
    return not any(hunk.old.start in gaps and not hunk.old for hunk in hunks_between(new, text))
