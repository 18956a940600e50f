"""Taking a snapshot of a work tree. It touches no file, index or ref of the project."""

import os
import re
import time
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from spectask_core.code.hashing import Hasher, named_only, stamp_of, stats_of
from spectask_core.code.ours import is_ours
from spectask_core.code.reflog import last_move_in
from spectask_core.code.snapshots import Dirty, TimedSnapshot, TreeSnapshot
from spectask_core.code.status import Status, passed_over, paths_around_tasks, read_status
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import (
    ABSENT,
    GITS_OWN,
    IGNORED,
    POINTER,
    UNTRACKED,
    Version,
    as_json,
    is_aside,
)
from spectask_core.errors import io_refusal
from spectask_core.faults import log_fault
from spectask_core.storage.files import content_of, digest, list_folder, signature, write_disposable
from spectask_core.storage.git import SECONDS, GitFailed, GitTooSlow
from spectask_core.storage.ledger import read_json
from spectask_core.storage.repository import WorkTree, work_tree_at

MEMORIES = "trees"  # in the store
CLOCK_TICK = 0.02  # seconds within which a second write may leave a file's time as it is
_REBASE_FOLDERS = ("rebase-merge", "rebase-apply")
CACHES = re.compile(
    r"(^|/)(__pycache__|\.[\w-]*cache|\.?venv|node_modules|\.tox|\.nox|\.hypothesis|\.gradle)/"
    r"|\.(pyc|tsbuildinfo|flock)$|(^|/)\.(DS_Store|coverage|eslintcache)$"
)
# What tools leave behind at every run. It is left out if git ignores it.
LEFT_BY_TOOLS = re.compile(rf"{CACHES.pattern}|\.(o|obj|class|log|swp)$")
_BRANCH_SECTIONS = re.compile(rb'(?m)^\[branch ".*\n(?:[ \t].*\n)*')


class Memory(Struct):
    """What the last snapshot of a tree found, cached so the next only has to run `git status`."""

    time: float = 0.0
    head: str = ""
    index: tuple[int, ...] = ()
    passed_over: dict[str, Version] = {}
    versions: dict[str, Version] = {}


class SnapshotCache:
    """Snapshots each work tree once, so that all callers see the same moment."""

    def __init__(self, seconds: float = SECONDS) -> None:
        self.seconds = seconds
        self.taken: dict[str, TimedSnapshot | GitFailed] = {}  # by the tree's top

    def of(self, tree: WorkTree) -> TreeSnapshot:
        """Returns the tree's snapshot, taking it on the first call. Raises GitFailed."""
        return self.timed(tree).snapshot

    def timed(self, tree: WorkTree) -> TimedSnapshot:
        """Returns the tree's snapshot with the time at which it was taken. Raises GitFailed."""
        if tree.top not in self.taken:
            began = time.time()
            try:
                if not self.seconds:
                    raise GitTooSlow("git is too slow here to wait for it at each turn")
                (store := ContentStore(tree)).create()
                snapshot = Capture(store, tree, time.monotonic() + self.seconds).snapshot()
                self.taken[tree.top] = TimedSnapshot(snapshot, began)
            except GitFailed as failure:
                self.taken[tree.top] = failure
            except OSError as error:
                self.taken[tree.top] = GitFailed(io_refusal(error).message)
        taken = self.taken[tree.top]
        if isinstance(taken, GitFailed):
            raise taken
        return taken


class Capture:
    """Takes one snapshot of a work tree or of a repository nested in it."""

    def __init__(self, store: ContentStore, tree: WorkTree, deadline: float) -> None:
        self.store = store
        self.tree = tree
        self.deadline = deadline
        self.is_nested = tree.common_dir != store.home.common_dir
        self.memory_file = f"{store.folder}/{MEMORIES}/{digest(tree.top)}"
        self.memory = Memory()
        with suppress(msgspec.ValidationError):
            self.memory = msgspec.convert(read_json(self.memory_file), Memory)
        self.new_memory = Memory(time.time())
        self.has_hashed = False

    @property
    def seconds_left(self) -> float:
        return max(0.01, self.deadline - time.monotonic())

    def snapshot(self) -> TreeSnapshot:
        tree = self.tree
        last_move = last_move_in(tree)
        index = signature(f"{tree.git_dir}/index")
        _, _, index_size, _ = index
        paths = () if self.is_nested else paths_around_tasks(tree, index_size, self.seconds_left)
        status = read_status(tree, self.seconds_left, paths)
        is_known = index == self.memory.index
        hidden = self.memory.passed_over if is_known else passed_over(tree, self.seconds_left)
        committed = hidden | status.tracked
        committed |= {path.rstrip("/"): committed.get(path, ABSENT) for path in status.untracked}
        committed = {path: each for path, each in committed.items() if not self.is_ours(path)}

        nested = self.nested(status, committed)
        on_disk = self.versions(committed, status.deleted.difference(status.untracked))
        for path, each in committed.items():
            if path in nested:
                on_disk[path] = Version(POINTER, nested[path].head or "none")
            elif each.mode == POINTER and os.path.isdir(tree.absolute(path)):  # not checked out
                on_disk[path] = each
        on_disk |= self.ignored_files(status) | ({} if self.is_nested else _gits_own_files(tree))
        for path in status.deleted.intersection(on_disk, committed):  # `git rm --cached`
            if on_disk[path].is_same(committed[path]) or is_aside(on_disk[path]):
                on_disk[path] = replace(on_disk[path], why_not_stored=UNTRACKED)

        if status.head not in ("", self.memory.head):
            self.store.keep_commit(tree, status.head)
        self.remember(status.head, index, hidden)
        folders = (each for each in status.ignored if each.endswith("/"))
        excludes = os.fsdecode(content_of(f"{tree.common_dir}/info/exclude")).splitlines()
        return TreeSnapshot(
            status.head,
            status.branch,
            last_move,
            os.path.exists(f"{tree.git_dir}/MERGE_HEAD"),
            {
                path: Dirty(committed.get(path, ABSENT), on_disk.get(path, ABSENT))
                for path in sorted({*committed, *on_disk})
            },
            tuple(each for each in folders if not self.is_ours(each)),
            tuple(each for each in excludes if not each.startswith("#")),
            is_rebasing=any(os.path.isdir(f"{tree.git_dir}/{each}") for each in _REBASE_FOLDERS),
            nested=nested,
        )

    def is_ours(self, path: str) -> bool:
        """Whether the path is one of spectask's own files. In a nested repository, none is."""
        return not self.is_nested and is_ours(self.tree, path)

    def nested(self, status: Status, committed: dict[str, Version]) -> dict[str, TreeSnapshot]:
        """Returns snapshots of the submodules and nested repositories, by path.

        A work tree of the same repository is skipped, because it is not part of this one.
        """
        paths = {path[:-1] for path in status.untracked if path.endswith("/")}
        paths.update(path for path, each in committed.items() if each.mode == POINTER)
        paths.update(path for path in status.tracked if os.path.isdir(self.tree.absolute(path)))
        nested = {}
        for path in sorted(paths.intersection(committed)):
            inner = work_tree_at(self.tree.absolute(path))
            if inner and inner.common_dir not in (self.tree.common_dir, self.store.home.common_dir):
                try:
                    nested[path] = Capture(self.store, inner, self.deadline).snapshot()
                except GitTooSlow:
                    raise
                except GitFailed as failure:  # the change still lists it as a gitlink
                    log_fault("Looking into a nested repository", failure)
                    nested[path] = TreeSnapshot()
        return nested

    def versions(self, committed: dict[str, Version], deleted: set[str]) -> dict[str, Version]:
        found = {}
        changed = {}
        for path in committed.keys() - deleted:
            if stats := stats_of(self.tree.absolute(path)):
                known = self.memory.versions.get(path)
                if known and self.still_holds(known, stats):
                    found[path] = known
                else:
                    changed[path] = stats
        self.has_hashed = bool(changed)
        found |= Hasher(self.store, self.tree, self.deadline).versions(changed, committed)
        self.new_memory.versions = dict(found)
        return found

    def still_holds(self, known: Version, stats: os.stat_result) -> bool:
        """Whether the cached version is still valid for the file on disk."""
        is_untouched = stats.st_ctime < self.memory.time - CLOCK_TICK
        is_stored = not known.has_lines or self.store.has(known.blob)
        return is_untouched and known.stamp == stamp_of(stats) and is_stored

    def ignored_files(self, status: Status) -> dict[str, Version]:
        paths = (each for each in status.ignored if not LEFT_BY_TOOLS.search(each))
        found = ((path, stats_of(self.tree.absolute(path))) for path in paths)
        return {
            path: named_only(stats, IGNORED)
            for path, stats in found
            if stats and not self.is_ours(path)
        }

    def remember(self, head: str, index: tuple[int, ...], hidden: dict[str, Version]) -> None:
        """Saves what the snapshot found, if anything is new. Each write makes a console reload."""
        new = replace(self.new_memory, head=head, index=index, passed_over=hidden)
        if self.has_hashed or replace(new, time=self.memory.time) != self.memory:
            write_disposable(self.memory_file, as_json(new))


def _gits_own_files(tree: WorkTree) -> dict[str, Version]:
    """Returns versions of git's config and hooks, since both can make git run a program.

    The config's branch sections are ignored, because every push of a new branch adds one.
    """
    settings = _BRANCH_SECTIONS.sub(b"", content_of(f"{tree.common_dir}/config"))
    found = {".git/config": Version("100644", "", digest(os.fsdecode(settings)), GITS_OWN)}
    for name in list_folder(f"{tree.common_dir}/hooks"):
        if not name.endswith(".sample") and (stats := stats_of(f"{tree.common_dir}/hooks/{name}")):
            found[f".git/hooks/{name}"] = named_only(stats, GITS_OWN)
    return found
