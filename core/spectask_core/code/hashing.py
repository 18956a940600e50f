"""Turning files on disk into versions. Only small text, and what git tracks, is copied."""

import os
import stat
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress

from msgspec.structs import replace

from spectask_core.code.store import EXACT_CASE, ContentStore
from spectask_core.code.versions import (
    BINARY,
    LARGEST_FILE,
    ONE_TOO_MANY,
    SNIFFED_BYTES,
    TOO_LARGE,
    UNREADABLE,
    Version,
    is_aside,
)
from spectask_core.storage.git import LONG_SECONDS, GitFailed, GitTooSlow, joined, words_in
from spectask_core.storage.repository import WorkTree

# More new files than this at once are probably a dependency folder missing from `.gitignore`.
_MOST_NEW_FILES = 2_000
_MOST_NEW_BYTES = 32 * 2**20
_SETTINGS = ("-c", "core.safecrlf=false", "-c", "core.ignoreStat=false", "-c", "index.sparse=false")


def stats_of(path: str) -> os.stat_result | None:
    """Returns the `lstat` of a regular file or a symlink, or None for anything else."""
    try:
        stats = os.lstat(path)
    except OSError:
        return None
    return stats if stat.S_ISREG(stats.st_mode) or stat.S_ISLNK(stats.st_mode) else None


def stamp_of(stats: os.stat_result) -> str:
    return f"{stats.st_size} {stats.st_mtime_ns}"


def time_in_stamp(version: Version) -> float:
    return int(version.stamp.partition(" ")[2] or 0) / 1e9


def named_only(stats: os.stat_result, why: str) -> Version:
    """Returns a version with no stored content, identified by the file's size and mtime."""
    return Version("100644", "", stamp_of(stats), why)


def _is_binary(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return not os.path.islink(path) and b"\0" in file.read(SNIFFED_BYTES)
    return False


class Hasher:
    def __init__(self, store: ContentStore, tree: WorkTree, deadline: float) -> None:
        self.store = store
        self.tree = tree
        self.deadline = deadline

    def versions(
        self, files: Mapping[str, os.stat_result], committed: Mapping[str, Version]
    ) -> dict[str, Version]:
        """Hashes the files, and returns their versions by path.

        The newest go first, so that the limit on new files does not cut off the work's own.
        """
        found = {}
        text: list[str] = []
        binary: list[str] = []
        new_files = new_bytes = 0
        for path in sorted(files, key=lambda each: -files[each].st_ctime_ns):
            stats = files[path]
            is_new = path not in committed or not committed[path].mode
            if stats.st_size > LARGEST_FILE:
                found[path] = named_only(stats, TOO_LARGE)
                continue
            new_files += is_new
            new_bytes += stats.st_size if is_new else 0
            if is_new and (new_files > _MOST_NEW_FILES or new_bytes > _MOST_NEW_BYTES):
                found[path] = named_only(stats, ONE_TOO_MANY)
            else:
                (binary if is_new and _is_binary(self.tree.absolute(path)) else text).append(path)
        for paths, why in ((text, ""), (binary, BINARY)):
            entries = self.entries(paths, committed, stores=not why)
            for path in paths:
                stats = files[path]
                found[path] = (
                    Version(*entries[path], stamp_of(stats), why)
                    if path in entries
                    else named_only(stats, UNREADABLE)
                )
        self.store.keep(self.tree, (each.blob for each in found.values() if each.has_lines))
        return found

    def entries(
        self, paths: list[str], committed: Mapping[str, Version], *, stores: bool
    ) -> dict[str, tuple[str, str]]:
        """Returns each file's mode and blob. A file that git rejects is skipped."""
        try:
            return self.through_an_index(paths, committed, stores=stores) if paths else {}
        except GitTooSlow:
            raise
        except GitFailed:
            halves = (paths[::2], paths[1::2]) if len(paths) > 1 else ()
            parts = (self.entries(half, committed, stores=stores) for half in halves)
            return {path: entry for part in parts for path, entry in part.items()}

    def through_an_index(
        self, paths: list[str], committed: Mapping[str, Version], *, stores: bool
    ) -> dict[str, tuple[str, str]]:
        """Hashes the files in a temporary index, and returns each one's mode and blob.

        The index makes git treat modes and line endings as `git add` does.
        """
        with tempfile.TemporaryDirectory(dir=self.store.folder) as folder:

            def run(*arguments: str, given: bytes = b"") -> bytes:
                seconds = max(0.01, self.deadline - time.monotonic())
                index = f"{folder}/index"
                return self.store.git_in(
                    self.tree,
                    *_SETTINGS,
                    *EXACT_CASE,
                    *arguments,
                    given=given,
                    index=index,
                    seconds=seconds,
                )

            known = ((path, committed[path]) for path in paths if path in committed)
            if seeds := [f"{each}\t{path}" for path, each in known if each.has_lines]:
                run("update-index", "-z", "--index-info", given=joined(seeds))
            options = ("--add", "--replace", *(() if stores else ("--info-only",)))
            run("update-index", *options, "-z", "--stdin", given=joined(paths))
            listed = (each.split("\t", 1) for each in words_in(run("ls-files", "-s", "-z")))
            return {path: (fields.split()[0], fields.split()[1]) for fields, path in listed}


def read_again(
    tree: WorkTree, versions: Mapping[str, Version], *, copies: bool
) -> dict[str, Version]:
    """Rehashes the files whose content was not stored, and returns those still unchanged on disk.

    With `copies`, their content is stored too.
    """
    wanted = {
        path: each
        for path, each in versions.items()
        if each.why_not_stored and not is_aside(each) and (copies or not each.blob)
        if (stats := stats_of(tree.absolute(path))) and (each.blob or each.stamp == stamp_of(stats))
    }
    hasher = Hasher(ContentStore(tree), tree, time.monotonic() + LONG_SECONDS)
    return {
        path: replace(wanted[path], mode=mode, blob=blob)
        for path, (mode, blob) in hasher.entries(list(wanted), {}, stores=copies).items()
        if wanted[path].blob in ("", blob)
    }
