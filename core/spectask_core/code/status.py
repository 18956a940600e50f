"""Asking git which files of a work tree have changed, and which versions a commit has."""

import os
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from spectask_core.code.snapshots import TreeSnapshot
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import ABSENT, POINTER, Version, in_git
from spectask_core.storage.files import list_folder
from spectask_core.storage.git import git, words_in
from spectask_core.storage.repository import WorkTree
from spectask_core.tasks.layout import SCHEMAS, TASKS_FOLDER

_OPTIONS = (
    *("--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
    *("--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty"),
)
PATHS_AT_ONCE = 500
MANY_TASKS = 200  # from here on, git spends more time in their folders than it takes to avoid them
MOST_NAMES = 100  # on one command line
_COMPARISONS_PER_TASK = 1_000  # git makes that many in less time than it walks one task's folders
_INDEX_BYTES_PER_FILE = 80
# A lower-case tag is assume-unchanged, and S is skip-worktree.
_FLAGGED_OR_POINTER = rb"\0(?:([a-zS]) (\d+)|. (%s)) (\w+) 0\t([^\0]+)" % POINTER.encode()


Changes = dict[str, tuple[Version, Version]]  # by path, the old and the new version


class Status(NamedTuple):
    head: str
    branch: str
    tracked: dict[str, Version]  # by path, what HEAD has
    deleted: set[str]
    untracked: list[str]  # a nested repository ends with a slash
    ignored: list[str]  # so does a folder


def read_status(tree: WorkTree, seconds: float, paths: Iterable[str] = ()) -> Status:
    """Runs `git status` on these paths, or on the whole tree if there are none."""
    status = Status("", "", {}, set(), [], [])
    for entry in words_in(git(tree.top, "status", *_OPTIONS, "--", *paths, seconds=seconds)):
        kind, _, rest = entry.partition(" ")
        if kind == "?":
            status.untracked.append(rest)
        elif kind == "!":
            status.ignored.append(rest)
        elif kind == "#":
            name, _, value = rest.partition(" ")
            if name == "branch.oid" and value != "(initial)":
                status = status._replace(head=value)
            elif name == "branch.head" and value != "(detached)":
                status = status._replace(branch=value)
        else:
            if kind == "u":  # of an unmerged file, HEAD has the second stage
                *_, mode, _, mode_on_disk, _, blob, _, path = rest.split(" ", 9)
            else:
                *_, mode, _, mode_on_disk, blob, _, path = rest.split(" ", 7)
            status.tracked[path] = in_git(mode, blob)
            if not int(mode_on_disk):
                status.deleted.add(path)
    return status


def paths_around_tasks(tree: WorkTree, index_size: int, seconds: float) -> set[str]:
    """Returns paths that cover all but the tasks' folder, or none if the whole tree is faster.

    git walks a folder even if it is told to exclude it. But it compares every file with every path
    that it is given, which in a large tree can take longer than that walk.
    """
    tasks = len(list_folder(tree.absolute(TASKS_FOLDER)))
    if tasks < MANY_TASKS:
        return set()
    names = _top_level_names(tree, seconds) - {TASKS_FOLDER}
    names.add(f"{TASKS_FOLDER}/{SCHEMAS}")
    comparisons = len(names) * index_size // _INDEX_BYTES_PER_FILE
    is_quicker = len(names) <= MOST_NAMES and comparisons < tasks * _COMPARISONS_PER_TASK
    return names if is_quicker else set()


def _top_level_names(tree: WorkTree, seconds: float) -> set[str]:
    """Returns the top-level names on disk and in HEAD. An unborn HEAD has none."""
    listing = git(tree.top, "ls-tree", "-z", "--name-only", "HEAD", seconds=seconds, fine=(0, 128))
    return {*words_in(listing), *os.listdir(tree.top)} - {".git"}


def passed_over(tree: WorkTree, seconds: float) -> dict[str, Version]:
    """Returns the entries of the index whose edits `git status` does not report."""
    listing = git(tree.top, "ls-files", "-z", "-v", "-s", seconds=seconds)
    # In a sparse checkout git clears the flag itself, for any file that is there.
    is_sparse = os.path.exists(f"{tree.git_dir}/info/sparse-checkout")
    return {
        os.fsdecode(path): in_git((mode or pointer).decode(), blob.decode())
        for tag, mode, pointer, blob, path in re.findall(_FLAGGED_OR_POINTER, b"\0" + listing)
        if not (is_sparse and tag == b"S")
    }


def changes_between(store: ContentStore, tree: WorkTree, earlier: str, later: str) -> Changes:
    """Returns the diff of two commits. An empty id means the empty tree. Raises GitFailed."""
    if earlier == later:
        return {}
    commits = [each or store.git("mktree").decode().strip() for each in (earlier, later)]
    options = ("-r", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
    words = words_in(store.git_in(tree, "diff-tree", *options, *commits))
    changes = {}
    for fields, path in zip(words[::2], words[1::2], strict=True):
        old_mode, mode, old_blob, blob, _ = fields[1:].split()
        changes[path] = (in_git(old_mode, old_blob), in_git(mode, blob))
    return changes


def versions_at(store: ContentStore, commit: str, paths: Collection[str]) -> dict[str, Version]:
    """Returns what a commit or a tree has at each of these paths. Raises GitFailed."""
    found = dict.fromkeys(paths, ABSENT)
    asked = ("--", *paths) if len(paths) <= PATHS_AT_ONCE else ("-r",)
    listing = store.git("ls-tree", "-z", commit, *asked) if commit and paths else b""
    for fields, path in (entry.split("\t", 1) for entry in words_in(listing)):
        mode, kind, blob = fields.split()
        if kind != "tree" and path in found:
            found[path] = Version(mode, blob)
    return found


def versions_in(
    tree: WorkTree, snapshot: TreeSnapshot, paths: Collection[str]
) -> dict[str, Version]:
    """Returns what the snapshot has on disk at each of these paths. Raises GitFailed."""
    found = {path: snapshot.files[path].on_disk for path in paths if path in snapshot.files}
    return found | versions_at(ContentStore(tree), snapshot.head, {*paths} - found.keys())
