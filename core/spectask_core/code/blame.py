"""Separating one piece of work's lines from everyone else's, by tracking each line's edits.

Every line that the file has ever had keeps its place in one list, with the edit that added it and
the one that removed it. Any version of the file is then a selection from that list.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from spectask_core.code.lines import Lines, distance, hunks_between, matching_lines

_MOST_VIEWS = 20  # recent revisions to search for the one that the work has committed


class Revision(NamedTuple):
    """A file's lines after one edit. A revision with no author came from git, as in a pull."""

    lines: Lines
    is_own: bool = False
    others: frozenset[str] = frozenset()  # who else has, or may have, made it
    removed_upstream: frozenset[bytes] = frozenset()  # by the commits that came with it


class Blamed(NamedTuple):
    old: list[bytes]  # the base without the work's edits
    new: list[bytes]  # the base with them
    shared_with: frozenset[str]  # whose edits could not be kept out of that


@dataclass(eq=False)
class _Edit:
    """The smallest part of a revision that can be applied on its own."""

    revision: Revision
    number: int  # of the revision
    removed: "list[_Line]" = field(default_factory=list)
    added: "list[_Line]" = field(default_factory=list)


@dataclass(eq=False)
class _Line:
    text: bytes
    added_by: _Edit | None = None
    removed_by: _Edit | None = None  # it stays if somebody puts the line back, as a stash does
    is_restored: bool = False  # the work itself has put it back

    @property
    def is_added(self) -> bool:
        """Whether the work has added it."""
        return self.added_by is not None and self.added_by.revision.is_own

    @property
    def is_removed(self) -> bool:
        """Whether the work has removed it and has not restored it."""
        return bool(self.removed_by and self.removed_by.revision.is_own) and not self.is_restored


def blame(first: Lines, revisions: Sequence[Revision], base: Lines) -> Blamed:
    """Returns the work's part of the revisions, as an edit of the branch's file, `base`."""
    weave = _Weave(first)
    for number, revision in enumerate(revisions):
        weave.add(revision, number)
    in_base = set(weave.lines_of_base(base))
    present = set(weave.present)
    edits = _with_entangled(weave.own_edits, present, in_base)
    upstream = {text for each in revisions for text in each.removed_upstream}
    old, new = [], []
    shared_with = {
        name for edit in edits if _counts(edit, present) for name in edit.revision.others
    }
    for line in weave.lines:
        is_added = line.added_by in edits
        if line in present:
            is_old = line in in_base and not is_added
            is_back = line.is_restored and not (line.added_by and line.added_by.revision.others)
            is_new = line in in_base or is_added or is_back
        elif line.removed_by not in edits or line.is_restored:
            is_old = is_new = line in in_base
        else:
            was_there = line in in_base or (line.is_removed and line.text not in upstream)
            is_old, is_new = was_there and not line.is_added, False
            if is_old and line not in in_base and line.added_by:
                shared_with |= line.added_by.revision.others
        old += [line.text] * is_old
        new += [line.text] * is_new
    return Blamed(old, new, frozenset(shared_with))


def _counts(edit: _Edit, present: set[_Line]) -> bool:
    """Whether the edit still has an effect on the current file."""
    return any(each in present for each in edit.added) or any(
        each not in present and not each.is_added for each in edit.removed
    )


def _with_entangled(own: list[_Edit], present: set[_Line], in_base: set[_Line]) -> set[_Edit]:
    """Returns the work's edits, plus others' edits that rewrote its lines or that it rewrote."""

    def is_uncommitted(edit: _Edit | None) -> bool:
        removed = edit.removed if edit and edit.revision.others else []
        return any(each in in_base or is_uncommitted(each.added_by) for each in removed)

    def neighbours(edit: _Edit) -> Iterator[_Edit]:
        for line in edit.added:
            later = line.removed_by
            if line not in present and later and later.added and later.revision.others:
                yield later
        for line in edit.removed:
            is_gone = line not in present and line not in in_base
            if is_gone and line.added_by and is_uncommitted(line.added_by):
                yield line.added_by

    found = set(own)
    queue = list(own)
    while queue:
        fresh = set(neighbours(queue.pop())) - found
        found |= fresh
        queue += fresh
    return found


class _Weave:
    def __init__(self, first: Lines) -> None:
        self.lines = [_Line(text) for text in first]
        self.present = list(self.lines)
        self.versions = {tuple(first): self.present}
        self.own_edits: list[_Edit] = []

    def add(self, revision: Revision, number: int) -> None:
        """Records the edits that turn the current file into this revision."""
        before = self.present
        known = set(self.lines)
        texts = tuple(revision.lines)
        if (after := self.versions.get(texts)) is None:
            after = self._aligned(before, texts, lambda line: line.is_added or line.is_removed)
        is_return = texts in self.versions
        self.present = self.versions[texts] = after
        for removed, added in self._differences(set(before), set(after)):
            fresh = [line for line in added if line not in known]
            pairs = [(removed, fresh)]
            if not (removed and fresh):
                pairs = [([line], []) for line in removed] + [([], [line]) for line in fresh]
            elif len(removed) == len(fresh):
                pairs = [([old], [new]) for old, new in zip(removed, fresh, strict=True)]
            for pair in pairs:
                self._note(_Edit(revision, number, *pair), is_return=is_return)
            for line in added if revision.is_own else ():
                line.is_restored = line in known and not line.is_added

    def _note(self, edit: _Edit, *, is_return: bool) -> None:
        for line in edit.added:
            line.added_by = edit
        for line in edit.removed:
            # Someone who only restores an earlier version does not become the line's remover.
            if edit.revision.is_own or not (line.is_removed or (is_return and line.removed_by)):
                line.removed_by, line.is_restored = edit, False
        if edit.revision.is_own:
            self.own_edits.append(edit)

    def _differences(
        self, before: set[_Line], after: set[_Line]
    ) -> Iterator[tuple[list[_Line], list[_Line]]]:
        """Yields the removed and the added lines of each hunk."""
        removed: list[_Line] = []
        added: list[_Line] = []
        for line in self.lines:
            if line in before and line in after:
                if removed or added:
                    yield removed, added
                    removed, added = [], []
            elif line in before:
                removed.append(line)
            elif line in after:
                added.append(line)
        yield removed, added

    def _aligned(
        self, view: list[_Line], texts: Lines, may_return: Callable[[_Line], bool]
    ) -> list[_Line]:
        """Maps each text to a line of the view, a restored earlier line, or a new line.

        A stray match, such as a blank line, counts as restored only if `may_return` allows it.
        """
        place = {line: at for at, line in enumerate(self.lines)}
        in_view = set(view)
        aligned = list(view)
        for hunk in reversed(hunks_between([line.text for line in view], texts)):
            start = place[view[hunk.old.start - 1]] + 1 if hunk.old.start else 0
            stop = place[view[hunk.old.stop]] if hunk.old.stop < len(view) else len(place)
            gone = [line for line in self.lines[start:stop] if line not in in_view]
            wanted = [texts[at] for at in hunk.new]
            matches = matching_lines([line.text for line in gone], wanted) if gone else {}
            is_whole = len(matches) == len(wanted)
            back = {
                at: gone[was] for at, was in matches.items() if is_whole or may_return(gone[was])
            }
            lines = [back.get(at) or _Line(text) for at, text in enumerate(wanted)]
            replaced = view[hunk.old.start : hunk.old.stop]
            # Insert a new line right after the one that it replaces, so it keeps that position.
            behind = [place[line] + 1 for line in replaced] or [start]
            for at in reversed(range(len(lines))):
                if at in back:
                    stop = place[lines[at]]
                else:
                    after_replaced = behind[at if len(replaced) == len(lines) else -1]
                    self.lines.insert(stop if back else after_replaced, lines[at])
            aligned[hunk.old.start : hunk.old.stop] = lines
        return aligned

    def lines_of_base(self, base: Lines) -> list[_Line]:
        """Returns the base's lines. The base may include the work's edits up to any revision."""
        without_own = self._with_own_edits_until(-1)
        if [line.text for line in without_own] == base:
            return without_own
        if (known := self.versions.get(tuple(base))) is not None:
            return known
        numbers = sorted({edit.number for edit in self.own_edits})[-_MOST_VIEWS:]
        views = (without_own, *map(self._with_own_edits_until, numbers))
        nearest = min(views, key=lambda view: distance([line.text for line in view], base))
        return self._aligned(nearest, base, lambda line: not line.is_added)

    def _with_own_edits_until(self, number: int) -> list[_Line]:
        """Returns the file as it is now, without the work's edits of later revisions."""
        later = {edit for edit in self.own_edits if edit.number > number}
        present = set(self.present)
        return [
            line
            for line in self.lines
            if line.added_by not in later and (line in present or line.removed_by in later)
        ]
