"""What was edited between two snapshots of a work tree, apart from what git brought in."""

from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.code.arrivals import arrivals_between
from spectask_core.code.capture import is_in_our_folders
from spectask_core.code.hashing import time_in_stamp
from spectask_core.code.reflog import moves_since
from spectask_core.code.snapshots import Dirty, TreeSnapshot
from spectask_core.code.status import changes_between
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import ABSENT, FileEdit, Version
from spectask_core.storage.repository import WorkTree, work_tree_at


class Arrival(NamedTuple):
    head: str  # at the time
    commit: str  # that was brought in
    is_undone: bool = False  # it had come before this step, and an abort has taken it out again


class Step(NamedTuple):
    edits: list[FileEdit]  # in order; after a switch of branches a path can come twice
    arrived: list[str]  # the commits that were brought in
    has_switched: bool = False


def step_between(
    store: ContentStore, tree: WorkTree, earlier: TreeSnapshot, later: TreeSnapshot, since: float
) -> Step:
    """Raises GitFailed. A switch of branches edits nothing, so each side of it is told apart."""
    has_moved = (earlier.head, earlier.last_move) != (later.head, later.last_move)
    comparing = Comparing(store, tree, since)
    step = Step([], [])
    start = earlier
    head = earlier.head
    arrivals: list[Arrival] = []
    for move in moves_since(tree, earlier.last_move, since) if has_moved else ():
        if move.takes_back:
            arrivals.append(Arrival(move.commit, move.takes_back, is_undone=True))
        elif move.is_switch and move.commit != head:
            stop = comparing.moved_to(start, head)
            step.edits.extend(comparing.edits(start, stop, arrivals))
            step.arrived.append(move.commit)
            step = step._replace(has_switched=True)
            start, arrivals = comparing.moved_to(stop, move.commit), []
        elif move.commit != head:
            arrivals += (Arrival(head, commit) for commit in move.arrivals)
            step.arrived.extend(move.arrivals)
        head = move.commit
    step.edits.extend(comparing.edits(start, later, arrivals))
    store.keep(
        tree, (each.blob for edit in step.edits for each in sides_of(edit) if each.has_lines)
    )
    for path, inner in later.nested.items():
        step.edits.extend(nested_edits(store, tree, path, earlier.nested.get(path), inner, since))
    return step


def sides_of(edit: FileEdit) -> list[Version]:
    return [edit.before, edit.after, *(each for pair in edit.incoming for each in pair)]


def nested_edits(
    store: ContentStore,
    tree: WorkTree,
    path: str,
    earlier: TreeSnapshot | None,
    later: TreeSnapshot,
    since: float,
) -> list[FileEdit]:
    inner = work_tree_at(tree.absolute(path))
    if inner is None or earlier == later:
        return []
    step = step_between(store, inner, earlier or TreeSnapshot(), later, since)
    return [replace(edit, path=f"{path}/{edit.path}") for edit in step.edits]


class Comparing(NamedTuple):
    store: ContentStore
    tree: WorkTree
    since: float

    def changes(self, earlier: str, later: str) -> dict[str, tuple[Version, Version]]:
        changes = changes_between(self.store, self.tree, earlier, later).items()
        return {
            path: each
            for path, each in changes
            if not is_in_our_folders(self.store, self.tree, path)
        }

    def moved_to(self, snapshot: TreeSnapshot, commit: str) -> TreeSnapshot:
        """Returns the tree as it must have been at that commit."""
        changed = self.changes(snapshot.head, commit)
        files = {path: each for path, each in snapshot.files.items() if path not in changed}
        return replace(snapshot, head=commit, files=files)

    def merge_base(self, one: str, other: str) -> str:
        found = self.store.git_in(self.tree, "merge-base", one, other, fine=(0, 1)) if one else b""
        return found.decode().strip()

    def incoming(
        self, arrivals: list[Arrival], head: str
    ) -> dict[str, list[tuple[Version, Version]]]:
        """An arrival that is no ancestor of `head` was taken back."""
        found: dict[str, list[tuple[Version, Version]]] = {}
        for before, commit, is_undone in arrivals:
            if is_undone or self.merge_base(head, commit) == commit:
                base = self.merge_base(before, commit)
                changes = self.changes(commit, base) if is_undone else self.changes(base, commit)
                for path, change in changes.items():
                    found.setdefault(path, []).append(change)
        return found

    def edits(
        self, earlier: TreeSnapshot, later: TreeSnapshot, arrivals: list[Arrival]
    ) -> list[FileEdit]:
        committed = self.changes(earlier.head, later.head)
        incoming = self.incoming(arrivals, later.head)
        for written in arrivals_between(self.tree, earlier.arrivals, later.arrivals):
            for path, (base, arrived) in written.items():
                others = [each for each in incoming.get(path, ()) if each[1] != arrived]
                incoming[path] = others if base == arrived else [*others, (base, arrived)]
        edits = []
        for path in sorted({*committed, *earlier.files, *later.files}):
            first, last = earlier.files.get(path), later.files.get(path)
            in_head = (first or last or Dirty(ABSENT, ABSENT)).committed
            before, after = committed.get(path, (in_head, in_head))
            before = first.on_disk if first else before
            after = last.on_disk if last else after
            edit = FileEdit(path, before, after, tuple(incoming.get(path, ())))
            if self.is_real(edit, earlier, later):
                edits.append(edit)
        return edits

    def is_real(self, edit: FileEdit, earlier: TreeSnapshot, later: TreeSnapshot) -> bool:
        if edit.incoming:
            first, last = edit.incoming[0][0], edit.incoming[-1][1]
            if edit.after.is_same(last) and edit.before.is_same(first):
                return False
            # The files of a merge that stopped at a conflict were taken for edits, until now.
            return earlier.is_merging or not (
                edit.after.is_same(last) and edit.before.is_same(last)
            )
        if edit.before.is_same(edit.after):
            return False
        if not edit.after.mode and edit.path not in later.files:  # it may only have been hidden
            return not (edit.before.stamp and edit.path.startswith(later.ignored_folders))
        if not edit.before.mode and edit.path.startswith(earlier.ignored_folders):
            return not 0 < time_in_stamp(edit.after) < self.since
        return True
