"""Adding a lane's steps up to one difference for each file."""

from collections.abc import Iterable
from typing import NamedTuple

from spectask_core.code.checkpoints import Checkpoint
from spectask_core.code.store import ContentStore, merged_version
from spectask_core.code.versions import FileEdit, Version


class Pair(NamedTuple):
    """A file without the work, and with it. What came from elsewhere is in both."""

    old: Version
    new: Version
    by: str = ""  # whose it is, if it is not the work's own
    is_undone: bool = False  # somebody else has taken the work out of the file, as a stash does

    @property
    def is_change(self) -> bool:
        return not self.old.is_same(self.new)


def composed(store: ContentStore, steps: Iterable[Checkpoint]) -> dict[str, Pair]:
    """Returns a pair for each path that an agent has touched."""
    own: dict[str, Pair] = {}
    others: dict[str, Pair] = {}
    for step in steps:
        for edit in step.edits:
            by = edit.by or step.work
            if step.is_own and not by:
                own[edit.path] = edited(store, own.get(edit.path), edit)
                continue
            if edit.path in own:
                own[edit.path] = followed(store, own[edit.path], edit)
            if step.is_own:
                others[edit.path] = edited(store, others.get(edit.path), edit)._replace(by=by)
    return others | {
        path: pair for path, pair in own.items() if pair.is_change or path not in others
    }


def carried(store: ContentStore, pair: Pair, current: Version) -> Version:
    """Returns the old version with what others have made of the new one since."""
    return merged_version(store, pair.new, pair.old, current, marks_conflicts=False)


def edited(store: ContentStore, pair: Pair | None, edit: FileEdit) -> Pair:
    old = carried(store, pair, edit.before) if pair else edit.before
    return Pair(with_incoming(store, old, edit), edit.after)


def with_incoming(store: ContentStore, version: Version, edit: FileEdit) -> Version:
    """A conflict stays marked, so that the difference from this version is its resolution."""
    for base, arrived in edit.incoming:
        version = merged_version(store, base, version, arrived, marks_conflicts=True)
    return version


def followed(store: ContentStore, pair: Pair, edit: FileEdit) -> Pair:
    """Returns the pair after an edit that is not the work's."""
    old, new = (with_incoming(store, each, edit) for each in (pair.old, pair.new))
    old = carried(store, Pair(old, new), edit.after)
    if not (pair.is_change and old.is_same(edit.after)):
        return Pair(old, edit.after)
    return pair._replace(is_undone=not edit.incoming)  # with a merge, the work itself came back
