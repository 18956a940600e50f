"""Putting a parcel onto other code. It happens in the store, and touches no work tree."""

import os
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from spectask_core.code.parcel import Parcel, Part, read_again
from spectask_core.code.snapshots import TreeSnapshot
from spectask_core.code.status import changes_between, listed_versions
from spectask_core.code.store import ContentStore, merged_version
from spectask_core.code.versions import ABSENT, POINTER, Version, is_aside
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.git import GitFailed, git, object_id, words_in
from spectask_core.storage.repository import WorkTree
from spectask_core.wording import version_in

OLDEST_GIT = (2, 38)  # which has `merge-tree --write-tree`
SCRATCH = b"refs/scratch"  # fast-import wants a name, and never writes this one


class Ground(NamedTuple):
    """The code that a parcel is put onto: a commit, or that with more on top."""

    commit: str
    tree: str
    unstored: Mapping[str, Version] = {}  # files of which `tree` lacks the content


class Merged(NamedTuple):
    tree: str  # with markers where there are conflicts
    conflicts: tuple[str, ...] = ()  # both sides have changed these
    unfounded: tuple[str, ...] = ()  # the work builds on edits of these that the ground lacks
    lacking: tuple[str, ...] = ()  # their new content is not in the store

    @property
    def is_clean(self) -> bool:
        return not (self.conflicts or self.unfounded or self.lacking)


def ground_at(store: ContentStore, commit: str) -> Ground:
    return Ground(commit, object_id(store.home.top, "rev-parse", f"{commit}^{{tree}}"))


def ground_in(
    parcel: Parcel,
    tree: WorkTree,
    snapshot: TreeSnapshot,
    *,
    whole: bool = False,
    copies: bool = False,
) -> Ground:
    """Returns a work tree as it is, as far as the parcel's files go unless it is to be `whole`."""
    store = parcel.store
    paths = parcel.paths
    files = {
        path: each.on_disk
        for path, each in snapshot.files.items()
        if path in paths or (whole and not is_aside(each.on_disk))
    }
    files |= read_again(store, tree, files, copies=copies)
    unstored = not_in_store(store, files)
    stored = {path: each for path, each in files.items() if path not in unstored}
    script = commit_script(1, snapshot.head, edits_script(stored)) + b'ls :1 ""\n'
    return Ground(snapshot.head, imported(store, script)[2], unstored)


def not_in_store(store: ContentStore, files: Mapping[str, Version]) -> dict[str, Version]:
    blobs = {path: each for path, each in files.items() if each.mode not in ("", POINTER)}
    known = store.sizes(each.blob for each in blobs.values() if each.blob)
    return {path: each for path, each in blobs.items() if each.blob not in known}


def merged(parcel: Parcel, ground: Ground) -> Merged:
    """Raises GitFailed."""
    result = Merged(ground.tree)
    for part in parcel.parts:
        tree, *troubles = merged_part(parcel.store, part, ground._replace(tree=result.tree))
        result = Merged(tree, *(old + new for old, new in zip(result[1:], troubles, strict=True)))
    return result


def holds(ground: Ground, parcel: Parcel) -> bool:
    """Whether all of the change is there already."""
    return not parcel.stuck and merged(parcel, ground) == Merged(ground.tree)


def merged_part(store: ContentStore, part: Part, ground: Ground) -> Merged:
    fork = merge_base(store, part.head, ground.commit) or ground.commit
    old = bases_of(store, part, fork)
    new = {path: pair.new for path, pair in part.pairs.items()}
    opaque = {*not_in_store(store, new), *ground.unstored.keys() & new}
    unknown = {*opaque, *not_in_store(store, old)}  # for these the fork's own version stands in
    script = [
        commit_script(1, fork, edits_script({path: old[path] for path in old.keys() - unknown})),
        commit_script(2, ":1", b'M 040000 %s ""\n' % ground.tree.encode()),
        commit_script(3, ":1", edits_script({path: new[path] for path in new.keys() - opaque})),
        b"get-mark :2\nget-mark :3\n",
    ]
    # git would move a new file into a folder that the other side has renamed, unasked.
    settings = ("-c", "merge.directoryRenames=false")
    options = ("--write-tree", "-z", "--name-only", "--no-messages")
    sides = imported(store, b"".join(script))
    output = store.git_in(store.home, *settings, "merge-tree", *options, *sides, fine=(0, 1))
    tree, *clashes = words_in(output)
    clashes = [path.removesuffix(f"~{sides[0]}").removesuffix(f"~{sides[1]}") for path in clashes]
    lacking: list[str] = []
    there = versions_at(store, ground.tree, sorted(opaque)) | dict(ground.unstored)
    for path in sorted(opaque):
        current = there.get(path, ABSENT)
        if not current.is_same(new[path]):
            (lacking if current.is_same(old[path]) else clashes).append(path)
    moved = (
        {*changes_between(store, store.home, fork, ground.tree), *ground.unstored}
        if clashes
        else ()
    )
    unfounded = tuple(path for path in clashes if old.get(path, ABSENT).mode and path not in moved)
    return Merged(
        tree, tuple(path for path in clashes if path not in unfounded), unfounded, tuple(lacking)
    )


def bases_of(store: ContentStore, part: Part, fork: str) -> dict[str, Version]:
    """Returns the old versions, with what the work has committed that the ground has too."""
    start = merge_base(store, part.start, fork) or fork
    shared = changes_between(store, store.home, start, fork)
    return {
        path: merged_version(
            store, shared[path][0], pair.old, shared[path][1], marks_conflicts=False
        )
        if path in shared
        else pair.old
        for path, pair in part.pairs.items()
    }


def merge_base(store: ContentStore, one: str, other: str) -> str:
    """Empty if they have none, or one of them is no longer kept."""
    if one == other or not (one and other):
        return one and other
    return store.git_in(store.home, "merge-base", one, other, fine=(0, 1, 128)).decode().strip()


def versions_at(store: ContentStore, tree: str, paths: list[str]) -> dict[str, Version]:
    return listed_versions(partial(store.git_in, store.home), tree, paths)


def commit_script(mark: int, parent: str, edits: bytes) -> bytes:
    """It has no date, so the same merge makes no new objects."""
    head = b"reset %s\ncommit %s\nmark :%d\ncommitter <> 0 +0000\ndata 0\n" % (
        SCRATCH,
        SCRATCH,
        mark,
    )
    return head + (b"from %s\n" % parent.encode() if parent else b"") + edits + b"\n"


def edits_script(files: Mapping[str, Version]) -> bytes:
    """Deletions come first, since a file may take the place of a folder."""
    lines = []
    for path, each in sorted(files.items(), key=lambda entry: bool(entry[1].mode)):
        quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(path))
        lines.append(f'M {each} "{quoted}"\n' if each.mode else f'D "{quoted}"\n')
    return "".join(lines).encode()


def imported(store: ContentStore, script: bytes) -> list[str]:
    """fast-import reads only the folders that change, where an index would hold every file."""
    loose = ("-c", "fastimport.unpackLimit=1000000")  # the store is tidied object by object
    given = script + b"reset %s\n" % SCRATCH
    return store.git(*loose, "fast-import", "--quiet", given=given).decode().split()


def require_modern_git() -> None:
    """Raises Refusal."""
    try:
        words = git("/", "--version").decode().strip()
    except GitFailed as failure:
        raise Refusal(ErrorCode.IO_ERROR, f"This needs git, and {failure}.") from None
    if version_in(words) < OLDEST_GIT:
        oldest = ".".join(map(str, OLDEST_GIT))
        raise Refusal(
            ErrorCode.IO_ERROR, f"This needs git {oldest} or later, and you have {words}."
        )
