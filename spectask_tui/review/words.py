"""Which words differ between the removed and the added lines of a hunk."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

Spans = list[tuple[int, int]]

# Each Chinese or Japanese character counts as a word, since those scripts have no spaces.
_WORD = re.compile(r"[^\W\u3040-\u9fff]+|\S")
_MOST_CHARACTERS = 20_000  # in a hunk; a key waits for the comparison
_LEAST_KEPT = 0.3  # of a line's characters; below that it is a new line, and marks would be noise
_LONGEST_ISLAND = 2  # characters that match by chance between two differences


class _Word(NamedTuple):
    line: int
    start: int
    end: int
    text: str


def differing_words(removed: Sequence[str], added: Sequence[str]) -> list[Spans]:
    """Returns the spans for each line, those of the removed lines first.

    The hunk is compared as a whole, so a paragraph that was wrapped anew shows only its new words.
    """
    if sum(map(len, (*removed, *added))) > _MOST_CHARACTERS:
        return [[] for _ in (*removed, *added)]
    old, new = _words_in(removed), _words_in(added)
    kept_old, kept_new = set(), set()
    opcodes = Indel.opcodes([each.text for each in old], [each.text for each in new])
    for block in opcodes.as_matching_blocks():
        words = old[block.a : block.a + block.size]
        is_at_edge = words and (not words[0].start or words[-1].end == len(removed[words[-1].line]))
        if is_at_edge or sum(len(each.text) for each in words) > _LONGEST_ISLAND:
            kept_old.update(words)
            kept_new.update(new[block.b : block.b + block.size])
    return _spans(len(removed), old, kept_old) + _spans(len(added), new, kept_new)


def _words_in(lines: Sequence[str]) -> list[_Word]:
    found = ((at, each) for at, line in enumerate(lines) for each in _WORD.finditer(line))
    return [_Word(at, *each.span(), each[0]) for at, each in found]


def _spans(count: int, words: list[_Word], kept: set[_Word]) -> list[Spans]:
    spans: list[Spans] = [[] for _ in range(count)]
    lengths, kept_lengths = [0] * count, [0] * count
    goes_on = False
    for word in words:
        own = spans[word.line]
        lengths[word.line] += len(word.text)
        if word in kept:
            kept_lengths[word.line] += len(word.text)
        else:
            own.append((own.pop()[0] if own and goes_on else word.start, word.end))
        goes_on = word not in kept
    return [
        each if kept_lengths[at] >= _LEAST_KEPT * lengths[at] else []
        for at, each in enumerate(spans)
    ]
