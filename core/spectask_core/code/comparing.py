"""What was edited between two snapshots of a work tree, apart from what git brought in."""

from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.code.branches import merge_base
from spectask_core.code.hashing import stamp_of, stats_of, time_in_stamp
from spectask_core.code.ours import is_ours
from spectask_core.code.reflog import moves_since
from spectask_core.code.snapshots import Dirty, TreeSnapshot
from spectask_core.code.status import changes_between
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import ABSENT, FileEdit, Version
from spectask_core.storage.repository import WorkTree, work_tree_at


class Difference(NamedTuple):
    edits: list[FileEdit]  # in order; after a switch of branches a path can come twice
    arrived: tuple[str, ...]  # the commits that were brought in
    committed: list[str]  # the files of the commits that were made


class _Arrival(NamedTuple):
    head: str  # at the time
    commit: str  # that was brought in
    is_undone: bool = False  # it had come before this step, and an abort has taken it out again
    is_landing: bool = False


def difference_between(
    tree: WorkTree, earlier: TreeSnapshot, later: TreeSnapshot, since: float
) -> Difference:
    """Returns the edits and commits made between two snapshots. Raises GitFailed."""
    return _Comparing(ContentStore(tree), tree, since).difference(earlier, later)


class _Comparing(NamedTuple):
    store: ContentStore
    tree: WorkTree  # the store's own, or a repository in that
    since: float

    def difference(self, earlier: TreeSnapshot, later: TreeSnapshot) -> Difference:
        """Compares two snapshots. A branch switch is no edit, so its sides are compared apart."""
        has_moved = (earlier.head, earlier.last_move) != (later.head, later.last_move)
        edits: list[FileEdit] = []
        arrived: list[str] = []
        committed: list[str] = []
        start = earlier
        head = earlier.head
        arrivals: list[_Arrival] = []
        for move in moves_since(self.tree, earlier.last_move, self.since) if has_moved else ():
            if move.takes_back:
                arrivals.append(_Arrival(move.commit, move.takes_back, is_undone=True))
            elif move.left_branch and move.commit != head:
                stop = replace(self.moved_to(start, head), branch=move.left_branch)
                edits += self.edits(start, stop, arrivals)
                arrived.append(move.commit)
                start, arrivals = self.moved_to(stop, move.commit), []
            elif move.commit != head:
                arrivals += (_Arrival(head, each, False, move.is_landing) for each in move.arrivals)
                arrived += move.arrivals
                committed += self.changes(head, move.commit) if move.is_commit else ()
            head = move.commit
        edits += self.edits(start, later, arrivals)
        sides = (each for edit in edits for each in edit.versions if each.has_lines)
        self.store.keep(self.tree, (each.blob for each in sides))
        for path, inner in later.nested.items():
            edits += self.nested_edits(path, earlier.nested.get(path), inner, later.branch)
        return Difference(edits, tuple(arrived), list(dict.fromkeys(committed)))

    def nested_edits(
        self, path: str, earlier: TreeSnapshot | None, later: TreeSnapshot, branch: str
    ) -> list[FileEdit]:
        inner = work_tree_at(self.tree.absolute(path))
        if inner is None or earlier == later:
            return []
        edits = self._replace(tree=inner).difference(earlier or TreeSnapshot(), later).edits
        return [replace(edit, path=f"{path}/{edit.path}", branch=branch) for edit in edits]

    def changes(self, earlier: str, later: str) -> dict[str, tuple[Version, Version]]:
        changes = changes_between(self.store, self.tree, earlier, later)
        if self.tree != self.store.home:
            return changes
        return {path: each for path, each in changes.items() if not is_ours(self.tree, path)}

    def moved_to(self, snapshot: TreeSnapshot, commit: str) -> TreeSnapshot:
        """Returns the snapshot as it would be with HEAD at that commit."""
        changed = self.changes(snapshot.head, commit)
        files = {path: each for path, each in snapshot.files.items() if path not in changed}
        return replace(snapshot, head=commit, files=files)

    def incoming(
        self, arrivals: list[_Arrival], earlier: TreeSnapshot, head: str
    ) -> dict[str, list[tuple[Version, Version]]]:
        """Returns what incoming commits did to each file, counting only those that `head` has."""
        found: dict[str, list[tuple[Version, Version]]] = {}
        for before, commit, is_undone, is_landing in arrivals:
            if is_undone or merge_base(self.store, head, commit, tree=self.tree) == commit:
                base = merge_base(self.store, before, commit, tree=self.tree)
                changes = self.changes(commit, base) if is_undone else self.changes(base, commit)
                for path, change in changes.items():
                    if not (is_landing and path in earlier.files):  # landings skip dirty files
                        found.setdefault(path, []).append(change)
        return found

    def edits(
        self, earlier: TreeSnapshot, later: TreeSnapshot, arrivals: list[_Arrival]
    ) -> list[FileEdit]:
        committed = self.changes(earlier.head, later.head)
        incoming = self.incoming(arrivals, earlier, later.head)
        edits = []
        for path in sorted({*committed, *earlier.files, *later.files}):
            first, last = earlier.files.get(path), later.files.get(path)
            in_head = (first or last or Dirty(ABSENT, ABSENT)).committed
            was_committed, is_committed = committed.get(path, (in_head, in_head))
            before = first.on_disk if first else was_committed
            after = last.on_disk if last else is_committed
            arrived = tuple(incoming.get(path, ()))
            edit = FileEdit(path, before, after, was_committed, later.branch, arrived)
            if not (arrived or any(map(is_committed.is_same, (was_committed, before, after)))):
                edit = replace(edit, commit=is_committed)
            if edit.commit or self.is_real(edit, earlier, later):
                edits.append(edit)
        return edits

    def is_real(self, edit: FileEdit, earlier: TreeSnapshot, later: TreeSnapshot) -> bool:
        """Whether someone edited the file, as opposed to git updating, hiding or revealing it."""
        if edit.incoming:
            first, last = edit.incoming[0][0], edit.incoming[-1][1]
            if edit.after.is_same(last) and edit.before.is_same(first):
                return False
            # The files of a conflicted merge were recorded as edits, so this step corrects that.
            return earlier.is_merging or not (
                edit.after.is_same(last) and edit.before.is_same(last)
            )
        if edit.before.is_same(edit.after):
            return False
        if not edit.after.mode and edit.path not in later.files:  # it may only have been hidden
            return not (edit.before.stamp and edit.path.startswith(later.ignored_folders))
        if not edit.before.mode and edit.path.startswith(earlier.ignored_folders):
            return not 0 < time_in_stamp(edit.after) < self.since
        if not edit.before.blob and edit.path not in later.files:  # a large file, now committed
            stats = stats_of(self.tree.absolute(edit.path))
            return not (stats and stamp_of(stats) == edit.before.stamp)
        return True
