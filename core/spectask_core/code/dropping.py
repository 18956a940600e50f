"""Taking lines of a change out of its work tree, and putting them back.

These functions raise GitFailed, LedgerDamage, OSError or Refusal.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from spectask_core.code.applying import write_files
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.diffs import WHOLE_FILE, DiffLine, FileChange, LineKind, lines_of
from spectask_core.code.hashing import read_again
from spectask_core.code.history import History
from spectask_core.code.lines import hunks_between, union
from spectask_core.code.made_trees import made_tree
from spectask_core.code.patch import FilePatch, Patch, load_patch, save_patch, version_of
from spectask_core.code.shifts import writing_for
from spectask_core.code.status import versions_in
from spectask_core.code.store import ContentStore
from spectask_core.code.subject import Subject
from spectask_core.code.versions import ABSENT, POINTER, Version, printable_path
from spectask_core.code.workers import PERSON
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.repository import WorkTree
from spectask_core.wording import abridged


class Selection(NamedTuple):
    """The part of a file's diff to drop, as it was shown to the person."""

    file: FileChange
    lines: frozenset[DiffLine] | None = None  # None for the whole file

    @property
    def place(self) -> str:
        """Returns the path, with the first line number if only some lines are selected."""
        path = printable_path(self.file.path)
        if not self.lines:
            return path
        added = [each.new for each in self.lines if each.new]
        return f"{path}:{min(added or [each.old or 0 for each in self.lines])}"


def hunk_at(store: ContentStore, file: FileChange, number: int) -> frozenset[DiffLine]:
    """Returns the hunk that contains that line of the new file, or a deletion next to it."""
    before = 0
    beside: frozenset[DiffLine] = frozenset()
    for is_changed, run in _runs(store, file):
        numbers = [each.new for each in run if each.new]
        if is_changed and number in numbers:
            return frozenset(run)
        if is_changed and not numbers and number in (before, before + 1):
            beside = frozenset(run)
        before = max(numbers, default=before)
    if not beside:
        message = f"Line {number} of {printable_path(file.path)} is no part of the change."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    return beside


def _runs(store: ContentStore, file: FileChange) -> Iterator[tuple[bool, list[DiffLine]]]:
    """Yields the file's lines in runs, each with whether they have changed."""
    lines = (each for each in lines_of(store, file, WHOLE_FILE) if each.old or each.new)
    for is_changed, run in groupby(lines, lambda each: each.kind != LineKind.SAME):
        yield is_changed, list(run)


def drop(history: History, selections: Sequence[Selection]) -> str:
    """Reverts the selections in the work tree, and returns the id of a patch that undoes this."""
    wanted = [each for selection in selections for each in _without(history, selection)]
    edits = _on_disk(history.home, wanted)
    if not edits:
        raise Refusal(ErrorCode.INVALID_PARAMS, "None of those lines is part of the change.")
    undoing = (FilePatch(each.path, each.new, each.old, each.new, each.work_tree) for each in edits)
    patch_id = save_patch(history.home, Patch(tuple(undoing)), durably=True)
    _write(history.subject, edits)
    return patch_id


def bring_back(subject: Subject, patch_id: str) -> None:
    """Undoes a drop by applying the patch that `drop` returned."""
    assert subject.home
    _write(subject, _on_disk(subject.home, load_patch(subject.home, patch_id).files))


def _without(history: History, selection: Selection) -> Iterator[FilePatch]:
    """Yields the edit from the work's own version of the file to the one without the selection."""
    file = selection.file
    own = history.current_patch.by_path.get(file.path)
    name = printable_path(file.path)
    if file.by:
        raise _refusal(f"{name} belongs to {file.by}.")
    if own is None or not own.new.is_same(file.new):
        message = f"{name} is no longer as you saw it, so nothing was dropped. Look again."
        raise Refusal(ErrorCode.STALE_VIEW, message)
    if own.stays_out or own.stays_on_disk or POINTER in (own.old.mode, own.new.mode):
        raise _refusal(f"{name} is no plain file of the repository. Have the agent take it out.")
    tree = history.home.sibling(own.work_tree)
    # The person can tell their own lines, and a tree that we made has nobody else's.
    is_told_apart = selection.lines is not None or (tree and made_tree(tree))
    if others := sorted({*own.shared_with} - ({PERSON} if is_told_apart else set())):
        whose = abridged("yours" if each == PERSON else f"of {each}" for each in others)
        raise _refusal(f"{name} may hold edits {whose} too. Edit it instead.")
    if selection.lines is not None:
        kept = _with_lines_taken_back(history.store, file, selection.lines)
        yield FilePatch(file.path, own.new, kept, own.new, own.work_tree)
    elif file.old_path == file.path:
        yield FilePatch(file.path, own.new, file.old, own.new, own.work_tree)
    else:
        yield FilePatch(file.path, own.new, ABSENT, own.new, own.work_tree)
        yield FilePatch(file.old_path, ABSENT, file.old, ABSENT, own.work_tree)


def _with_lines_taken_back(
    store: ContentStore, file: FileChange, chosen: frozenset[DiffLine]
) -> Version:
    texts = store.lines((file.old, file.new))
    if file.problem or not {file.old.blob, file.new.blob} <= texts.keys():
        raise _refusal(f"{printable_path(file.path)} has no lines to choose. Drop the whole file.")
    old, new = texts[file.old.blob], texts[file.new.blob]
    restored = {each.old for each in chosen if each.kind == LineKind.REMOVED}
    dropped = {each.new for each in chosen if each.kind == LineKind.ADDED}
    lines = []
    for is_changed, run in _runs(store, file):
        removed = [each.old for each in run if is_changed and each.old]
        # In pairs, so that a line comes back in the place of the one that had replaced it.
        for was, now in zip_longest(removed, [each.new for each in run if each.new]):
            lines += [old[was - 1]] if was and was in restored else []
            lines += [new[now - 1]] if now and not (is_changed and now in dropped) else []
    if not (lines or (file.old.mode and file.new.mode)):
        return ABSENT
    return version_of(store, file.new.mode or file.old.mode, lines, texts)


def _on_disk(home: WorkTree, edits: Sequence[FilePatch]) -> list[FilePatch]:
    """Returns the edits rebased onto the files on disk, keeping everyone else's lines."""
    snapshots = SnapshotCache()
    found = []
    for edit in edits:
        if (tree := home.sibling(edit.work_tree)) is None:
            raise _refusal("Its work tree was removed.")
        now = versions_in(tree, snapshots.of(tree), [edit.path])
        old = (now | read_again(tree, now, copies=True))[edit.path]
        if old.mode and not old.blob:
            raise _refusal(f"{printable_path(edit.path)} cannot be kept for an undo.")
        is_untouched = now[edit.path].is_same(edit.old)
        new = edit.new if is_untouched else _among_other_lines(ContentStore(home), edit, old)
        if not new.is_same(old):
            found.append(FilePatch(edit.path, old, new, old, tree.id))
    return found


def _among_other_lines(store: ContentStore, edit: FilePatch, now: Version) -> Version:
    sides = (edit.old, edit.new, now)
    texts = store.lines(sides)
    if not (now.mode and all(each.blob in texts for each in sides)):
        message = f"{printable_path(edit.path)} has changed since, so nothing was done."
        raise Refusal(ErrorCode.STALE_VIEW, message)
    base, ours, theirs = (texts[each.blob] for each in sides)
    rewritten = [hunk.old for hunk in hunks_between(base, theirs) if hunk.new]
    places = (hunk.old for hunk in hunks_between(base, ours) if hunk.new)
    if any(each.start < at.start and at.stop < each.stop for at in places for each in rewritten):
        name = printable_path(edit.path)
        raise _refusal(
            f"Others have rewritten the lines around that place in {name}. Edit it instead."
        )
    mode = edit.new.mode if edit.new.mode and now.mode == edit.old.mode else now.mode
    return version_of(store, mode, union(base, ours, theirs), texts)


def _write(subject: Subject, edits: Sequence[FilePatch]) -> None:
    """Writes the edits as the work's own, so that its patch changes in a shared checkout too."""
    assert subject.home
    for tree in filter(None, map(subject.home.sibling, {each.work_tree for each in edits})):
        changes = {each.path: (each.old, each.new) for each in edits if each.work_tree == tree.id}
        with writing_for(tree, subject, list(changes)):
            write_files(tree, changes)


def _refusal(reason: str) -> Refusal:
    return Refusal(ErrorCode.INVALID_TRANSITION, reason)
