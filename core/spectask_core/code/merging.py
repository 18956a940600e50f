"""Merging a patch onto other code. It happens in the store, and touches no work tree."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spectask_core.code.branches import is_ancestor, merge_base
from spectask_core.code.hashing import read_again
from spectask_core.code.patch import FilePatch, files_lacking
from spectask_core.code.snapshots import TreeSnapshot
from spectask_core.code.status import versions_at
from spectask_core.code.store import EXACT_CASE, ContentStore
from spectask_core.code.versions import POINTER, Version, is_aside
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.git import GitFailed, git, words_in
from spectask_core.storage.repository import WorkTree
from spectask_core.wording import version_in

_OLDEST_GIT = (2, 38)  # which has `merge-tree --write-tree`
_SCRATCH = b"refs/scratch"  # fast-import requires a ref name; this one is never written
# git would move a new file into a folder that the other side has renamed, unasked.
_MERGE = (
    "-c",
    "merge.directoryRenames=false",
    "merge-tree",
    "--write-tree",
    "-z",
    "--name-only",
    "--no-messages",
)


class MergeTarget(NamedTuple):
    """The code that a patch is merged onto: a commit, possibly with more changes on top."""

    commit: str
    tree: str
    unstored: Mapping[str, Version] = {}  # files of which `tree` lacks the content


class Merged(NamedTuple):
    tree: str  # with markers where there are conflicts
    conflicts: tuple[str, ...] = ()  # both sides have changed these
    needs_unlanded_edits: tuple[str, ...] = ()  # the patch builds on edits that the target lacks
    lacking: tuple[str, ...] = ()  # their new content is not in the store

    @property
    def troubled(self) -> set[str]:
        return {*self.conflicts, *self.needs_unlanded_edits, *self.lacking}


def target_at(store: ContentStore, commit: str) -> MergeTarget:
    """Returns a commit as a merge target, or the empty tree without one. Raises GitFailed."""
    asking = ("rev-parse", f"{commit}^{{tree}}") if commit else ("mktree",)
    return MergeTarget(commit, store.git(*asking).decode().strip())


def target_in(tree: WorkTree, snapshot: TreeSnapshot, paths: Sequence[str] | None) -> MergeTarget:
    """Returns HEAD plus the tree's uncommitted files as a merge target. Raises GitFailed.

    With `paths`, only those uncommitted files are included.
    """
    store = ContentStore(tree)
    files = {
        path: each.on_disk
        for path, each in snapshot.files.items()
        if (not is_aside(each.on_disk) if paths is None else path in paths)
    }
    files |= read_again(tree, files, copies=True)
    unstored = _not_in_store(store, files)
    stored = {path: each for path, each in files.items() if path not in unstored}
    return MergeTarget(snapshot.head, tree_with(store, snapshot.head, stored), unstored)


def tree_with(store: ContentStore, commit: str, files: Mapping[str, Version]) -> str:
    """Returns the commit's tree with these versions. Raises GitFailed."""
    script = _commit_script(1, commit, _edits_script(files)) + b"get-mark :1\n"
    return target_at(store, _imported(store, script)[0]).tree


def edited_tree(store: ContentStore, tree: str, files: Mapping[str, Version]) -> str:
    """Returns the id of the git tree with these versions put into it. Raises GitFailed."""
    script = _commit_script(1, "", b'M 040000 %s ""\n' % tree.encode() + _edits_script(files))
    return target_at(store, _imported(store, script + b"get-mark :1\n")[0]).tree


def _not_in_store(store: ContentStore, files: Mapping[str, Version]) -> dict[str, Version]:
    blobs = {path: each for path, each in files.items() if each.mode not in ("", POINTER)}
    known = store.sizes(each.blob for each in blobs.values() if each.blob)
    return {path: each for path, each in blobs.items() if each.blob not in known}


def bases_of(
    store: ContentStore, files: Sequence[FilePatch], target: MergeTarget
) -> dict[str, Version]:
    """Returns the version to use as each file's merge base.

    That is `old` if the target lacks the fork, since it then lacks what the work committed there.
    """
    forks = {file.fork for file in files}
    is_behind = {each: not each or is_ancestor(store, each, target.commit) for each in forks}
    return {file.path: file.base if is_behind[file.fork] else file.old for file in files}


def merged(store: ContentStore, files: Sequence[FilePatch], target: MergeTarget) -> Merged:
    """Merges the files onto the target as git would, and checks that no part of them is lost."""
    bases = bases_of(store, files, target)
    new = {file.path: file.new for file in files}
    opaque = {*_not_in_store(store, new), *target.unstored.keys() & new}
    unknown = {*opaque, *_not_in_store(store, bases)}  # for these the fork's own version stands in
    earliest = min((file.fork for file in files), default="")
    fork = merge_base(store, earliest, target.commit) or target.commit
    script = [
        _commit_script(
            1, fork, _edits_script({path: bases[path] for path in bases.keys() - unknown})
        ),
        _commit_script(2, ":1", b'M 040000 %s ""\n' % target.tree.encode()),
        _commit_script(3, ":1", _edits_script({path: new[path] for path in new.keys() - opaque})),
        b"get-mark :2\nget-mark :3\n",
    ]
    sides = _imported(store, b"".join(script))
    tree, *clashes = words_in(store.git_in(store.home, *EXACT_CASE, *_MERGE, *sides, fine=(0, 1)))
    clashes = [path.removesuffix(f"~{sides[0]}").removesuffix(f"~{sides[1]}") for path in clashes]
    clashes += _lost_in_merge(
        store, [each for each in files if each.path not in {*opaque, *clashes}], tree, sides, bases
    )
    there = versions_at(store, target.tree, {*opaque, *clashes}) | dict(target.unstored)
    missing = sorted(path for path in opaque if not there[path].is_same(new[path]))
    lacking = tuple(path for path in missing if there[path].is_same(bases[path]))
    clashes += (path for path in missing if path not in lacking)
    at_fork = versions_at(store, fork, clashes)
    builds_on = tuple(
        path
        for path in clashes
        if path in bases and bases[path].mode and there[path].is_same(at_fork[path])
        if not bases[path].is_same(at_fork[path])
    )
    return Merged(
        tree, tuple(path for path in clashes if path not in builds_on), builds_on, lacking
    )


def merged_trees(store: ContentStore, base: str, ours: str, theirs: str) -> Merged:
    """Merges three whole trees. Raises GitFailed."""
    trees = enumerate((base, ours, theirs), 1)
    script = [
        _commit_script(mark, "" if mark == 1 else ":1", b'M 040000 %s ""\n' % tree.encode())
        for mark, tree in trees
    ]
    sides = _imported(store, b"".join([*script, b"get-mark :2\nget-mark :3\n"]))
    tree, *clashes = words_in(store.git(*_MERGE, *sides, fine=(0, 1)))
    return Merged(tree, tuple(clashes))


def _lost_in_merge(
    store: ContentStore,
    files: Sequence[FilePatch],
    tree: str,
    sides: Sequence[str],
    bases: Mapping[str, Version],
) -> list[str]:
    """Returns the files whose change the merge has partly lost, as with a `merge=ours` driver."""
    doubtful = files_lacking(store, files, versions_at(store, tree, [each.path for each in files]))
    if not doubtful:
        return []
    # The file may have been renamed there. Merge again in the store, which has no drivers.
    plain, *clashes = words_in(store.git(*_MERGE, *sides, fine=(0, 1)))
    is_plain = plain == tree and not clashes
    olds = {file.path: file.old for file in files}
    ours, theirs = (versions_at(store, each, doubtful) for each in (tree, plain))
    return [
        path
        for path in doubtful
        if not (
            bases[path].is_same(olds[path])
            and (is_plain or (ours[path].mode and ours[path] == theirs[path]))
        )
    ]


def _commit_script(mark: int, parent: str, edits: bytes) -> bytes:
    """Returns the fast-import commands for a commit.

    Its date is fixed, so repeating a merge creates no new objects.
    """
    head = b"reset %s\ncommit %s\nmark :%d\ncommitter <> 0 +0000\ndata 0\n" % (
        _SCRATCH,
        _SCRATCH,
        mark,
    )
    return head + (b"from %s\n" % parent.encode() if parent else b"") + edits + b"\n"


def _edits_script(files: Mapping[str, Version]) -> bytes:
    """Returns the fast-import commands that write or delete these files.

    Deletions come first, since a file may replace a folder.
    """
    lines = []
    for path, each in sorted(files.items(), key=lambda entry: bool(entry[1].mode)):
        quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(path))
        lines.append(f'M {each} "{quoted}"\n' if each.mode else f'D "{quoted}"\n')
    return "".join(lines).encode()


def _imported(store: ContentStore, script: bytes) -> list[str]:
    """Runs a fast-import script in the store, and returns the ids that it prints.

    fast-import reads only the folders that change, whereas an index would hold every file.
    """
    loose = ("-c", "fastimport.unpackLimit=1000000")  # the store is tidied object by object
    given = script + b"reset %s\n" % _SCRATCH
    return store.git(*loose, "fast-import", "--quiet", given=given).decode().split()


def require_modern_git() -> None:
    """Raises Refusal if git cannot be run or is too old for `merge-tree --write-tree`."""
    try:
        words = git("/", "--version").decode().strip()
    except GitFailed as failure:
        raise Refusal(ErrorCode.IO_ERROR, f"This needs git, and {failure}.") from None
    if version_in(words) < _OLDEST_GIT:
        oldest = ".".join(map(str, _OLDEST_GIT))
        raise Refusal(
            ErrorCode.IO_ERROR, f"This needs git {oldest} or later, and you have {words}."
        )
