"""Every line of one file, removed ones included, and where a comment belongs among them."""

import re
from bisect import bisect_left, bisect_right
from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.code.diffs import DiffLine, LineKind
from spectask_core.storage.events import LineComment
from spectask_core.supervision.comments import Anchored, anchor, quote_of
from spectask_tui.review.words import Spans, differing_words
from spectask_tui.text import Line, clean
from spectask_tui.views.invisible import with_breaks_shown

_CHANGED = (LineKind.ADDED, LineKind.REMOVED)


class Place(NamedTuple):
    comment: LineComment  # with its current line numbers
    first: int  # indexes into the listing's lines
    last: int
    is_gone: bool = False


class Listing:
    def __init__(
        self, path: str, lines: list[DiffLine], *, is_code: bool = False, problem: str = ""
    ) -> None:
        self.path = path
        self.lines = lines
        self.is_code = is_code
        self.problem = problem
        self.texts = [as_shown(line.text) + line.ending for line in lines]
        self.colours: dict[int, Line] | None = None  # by index, once the lexer has run
        self.old_side = [index for index, line in enumerate(lines) if line.old]
        self.new_side = [index for index, line in enumerate(lines) if line.new]
        self.places: dict[LineComment, Place] = {}
        self.changed = [index for index, line in enumerate(lines) if line.kind in _CHANGED]
        self.change_starts = [
            index for index in self.changed if not index or lines[index - 1].kind == LineKind.SAME
        ]
        # The reader of the file fills these in, all by index.
        self.functions: dict[int, str] = {}  # the function around the hunk that starts there
        self.moved: set[int] = set()
        self.persons: set[int] = set()
        self.is_generated = False
        self._words: dict[int, Spans] = {}

    def hunk_at(self, index: int) -> range:
        """Returns the run of changed lines around an index. It is empty for an unchanged line."""
        if not 0 <= index < len(self.lines) or self.lines[index].kind == LineKind.SAME:
            return range(index, index)
        start = self.change_starts[max(0, bisect_right(self.change_starts, index) - 1)]
        ends = (at for at in range(index, len(self.lines)) if self.lines[at].kind == LineKind.SAME)
        return range(start, next(ends, len(self.lines)))

    def sides_of(self, hunk: range) -> tuple[list[int], list[int]]:
        """Returns the indexes of a hunk's removed lines and of its added lines."""
        return [at for at in hunk if self.lines[at].old], [at for at in hunk if self.lines[at].new]

    def differing_words(self, index: int) -> Spans:
        if index not in self._words and (hunk := self.hunk_at(index)):
            self._words |= {at: [] for at in hunk}
            old, new = ([at for at in side if at not in self.moved] for side in self.sides_of(hunk))
            if old and new:
                spans = differing_words(*([self.texts[at] for at in side] for side in (old, new)))
                self._words |= zip(old + new, spans, strict=True)
        return self._words.get(index, [])

    def nearest_number(self, index: int) -> int:
        """Returns the line's number in the new file, or the nearest one for a removed line.

        A deleted file keeps its old numbers.
        """
        if not self.new_side:
            return self.lines[index].old or len(self.old_side)
        return max(1, min(bisect_left(self.new_side, index) + 1, len(self.new_side)))

    def comment_on(self, first: int, last: int) -> LineComment:
        """Returns a comment on these lines, with no text yet.

        Removed lines are quoted only if no other lines are chosen.
        """
        chosen = self.lines[first : last + 1]
        kept = [line for line in chosen if line.new]
        start = self.nearest_number(first)
        quoted = kept or [line for line in chosen if line.old]
        end = start + len(quoted) - 1 if kept or not self.new_side else start
        return LineComment(self.path, start, end, quote_of([line.text for line in quoted]), "")

    def place(self, comment: LineComment) -> Place:
        if comment not in self.places:
            self.places[comment] = self.find_place(comment)
        return self.places[comment]

    def find_place(self, comment: LineComment) -> Place:
        removed = self.among_removed(comment)
        if removed and removed.comment.line == comment.line:
            kept = self.among_new(comment)
            return kept if kept and kept.comment.line == comment.line else removed
        if found := self.among_new(comment) or removed:
            return found
        return self.near(comment)

    def place_earlier(self, earlier: Anchored) -> Place:
        """Returns where a comment of an earlier review belongs.

        If its lines were changed, it stays there and does not move to identical lines elsewhere.
        """
        comment = earlier.comment
        if not earlier.is_gone:
            return self.place(comment)
        found = anchor(comment, [self.lines[index].text for index in self.old_side])
        quoted = self.old_side[found.comment.line - 1 : found.comment.end_line]
        if found.is_gone or not set(quoted).intersection(self.changed):
            return self.among_removed(comment) or self.near(comment)
        return Place(comment, quoted[0], quoted[-1])

    def near(self, comment: LineComment) -> Place:
        """Returns a place at the comment's line number, for a comment whose lines are gone."""
        near = self.new_side[min(comment.end_line, len(self.new_side)) - 1] if self.new_side else -1
        return Place(comment, near, near, is_gone=True)

    def among_new(self, comment: LineComment) -> Place | None:
        found = anchor(comment, [self.lines[index].text for index in self.new_side])
        if found.is_gone:
            return None
        moved = found.comment
        last = min(moved.end_line, len(self.new_side))
        return Place(moved, self.new_side[moved.line - 1], self.new_side[last - 1])

    def among_removed(self, comment: LineComment) -> Place | None:
        removed = [index for index in self.changed if self.lines[index].old]
        if not removed:
            return None
        start = 1 + min(
            range(len(removed)),
            key=lambda at: abs(self.nearest_number(removed[at]) - comment.line),
        )
        wanted = replace(comment, line=start, end_line=start + comment.quote.count("\n"))
        found = anchor(wanted, [self.lines[index].text for index in removed])
        if found.is_gone:
            return None
        first = removed[found.comment.line - 1]
        last = removed[min(found.comment.end_line, len(removed)) - 1]
        number = self.nearest_number(first)
        moved = replace(comment, line=number, end_line=number + comment.end_line - comment.line)
        return Place(moved, first, last)

    def matches(self, pattern: re.Pattern[str]) -> list[int]:
        return [index for index, text in enumerate(self.texts) if pattern.search(text)]


def as_shown(text: str) -> str:
    """Returns the text made safe for the terminal, with invisible characters revealed."""
    if text.isascii() and text.isprintable():
        return text
    return clean(with_breaks_shown(text))
