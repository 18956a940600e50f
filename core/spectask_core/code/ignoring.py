"""Finding the files that the work has hidden from git, by an ignore rule or by untracking them."""

import os
import time
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from spectask_core.code.capture import LEFT_BY_TOOLS
from spectask_core.code.hashing import Hasher, stamp_of, stats_of
from spectask_core.code.snapshots import Dirty, TreeSnapshot
from spectask_core.code.status import changes_between
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import ABSENT, IGNORED, UNTRACKED, FileEdit, Version, is_aside
from spectask_core.storage.git import SECONDS, git, joined, words_in
from spectask_core.storage.repository import WorkTree

_MOST_IN_A_FOLDER = 100  # more is a build's output, and the folder is only named


def added_rules(
    store: ContentStore, edits: Sequence[FileEdit], earlier: TreeSnapshot, later: TreeSnapshot
) -> set[str]:
    """Returns the rules that were added to `.gitignore` files or to `info/exclude`."""

    def rules_in(version: Version) -> list[str]:
        return os.fsdecode(store.content(version)).splitlines() if version.has_lines else []

    added = set(later.excludes).difference(earlier.excludes)
    for edit in edits:
        if os.path.basename(edit.path) == ".gitignore":
            known = [edit.before, *(arrived for _, arrived in edit.incoming)]
            added.update(set(rules_in(edit.after)).difference(*map(rules_in, known)))
    return {rule.strip() for rule in added if rule.strip()[:1] not in ("", "#")}


def with_untracked_files(
    tree: WorkTree, earlier: TreeSnapshot, snapshot: TreeSnapshot
) -> TreeSnapshot:
    """Returns the snapshot, marking files that a commit removed but left on disk as untracked."""
    new = {path: each.on_disk for path, each in snapshot.files.items() if not each.committed.mode}
    has_moved = new and earlier.head != snapshot.head
    commits = (earlier.head, snapshot.head)
    changes = changes_between(ContentStore(tree), tree, *commits) if has_moved else {}
    removed = {path: old for path, (old, _) in changes.items()}
    removed |= {
        path: replace(each.on_disk, why_not_stored="")
        for path, each in earlier.files.items()
        if each.on_disk.why_not_stored == UNTRACKED
    }
    marked = {
        path: Dirty(ABSENT, replace(each, why_not_stored=UNTRACKED))
        for path, each in new.items()
        if path in removed and (is_aside(each) or each.is_same(removed[path]))
    }
    return replace(snapshot, files=snapshot.files | marked)


def with_hidden_files(
    tree: WorkTree,
    earlier: TreeSnapshot,
    snapshot: TreeSnapshot,
    rules: Collection[str],
) -> TreeSnapshot:
    """Returns the snapshot plus the files that these rules hide and no other rule hid before."""
    hidden_before = {each for each in ignored_in(earlier) if not _holds_any(each, earlier.hidden)}
    candidates = [each for each in ignored_in(snapshot) if each not in hidden_before]
    if not (candidates and rules):
        return _with_hidden_as_before(tree, earlier, snapshot)
    asking = ("--no-literal-pathspecs", "check-ignore", "-v", "-z", "--stdin")
    words = words_in(
        git(tree.top, *asking, given=joined(f"./{each}" for each in candidates), fine=(0, 1))
    )
    matches = zip(words[2::4], words[3::4], strict=True)
    hidden = [path.removeprefix("./") for rule, path in matches if rule in rules]

    on_disk: dict[str, os.stat_result] = {}
    named = {}
    opened = set()
    for path in hidden:
        paths = list(islice(_files_below(tree, path), _MOST_IN_A_FOLDER + 1))
        if len(paths) > _MOST_IN_A_FOLDER or LEFT_BY_TOOLS.search(path):
            named[path] = Version("040000", "", "folder", IGNORED)
        else:
            opened.add(path)
            on_disk |= {each: stats for each in paths if (stats := stats_of(tree.absolute(each)))}
    versions = (
        Hasher(ContentStore(tree), tree, time.monotonic() + SECONDS).versions(on_disk, {}) | named
    )
    files = {
        path: snapshot.files.get(path, Dirty(ABSENT, ABSENT))._replace(on_disk=each)
        for path, each in versions.items()
    }
    folders = tuple(each for each in snapshot.ignored_folders if each not in opened)
    return replace(
        snapshot, files=snapshot.files | files, ignored_folders=folders, hidden=tuple(on_disk)
    )


def _with_hidden_as_before(
    tree: WorkTree, earlier: TreeSnapshot, snapshot: TreeSnapshot
) -> TreeSnapshot:
    """Returns the snapshot plus the previously hidden files that have not changed.

    While the agent that hid them is not working, they are shown only until they change.
    """
    ignored = tuple(ignored_in(snapshot))
    kept = {
        path: earlier.files[path]
        for path in earlier.hidden
        if path.startswith(ignored) and (stats := stats_of(tree.absolute(path)))
        if stamp_of(stats) == earlier.files[path].on_disk.stamp
    }
    return replace(snapshot, files=snapshot.files | kept, hidden=tuple(kept))


def _holds_any(folder: str, paths: Collection[str]) -> bool:
    return folder.endswith("/") and any(path.startswith(folder) for path in paths)


def ignored_in(snapshot: TreeSnapshot) -> list[str]:
    files = (
        path for path, each in snapshot.files.items() if each.on_disk.why_not_stored == IGNORED
    )
    return [*files, *snapshot.ignored_folders]


def _files_below(tree: WorkTree, path: str) -> Iterator[str]:
    if not path.endswith("/"):
        yield path
    for folder, _, names in os.walk(tree.absolute(path)):
        paths = (os.path.relpath(f"{folder}/{name}", tree.top) for name in names)
        yield from (each for each in paths if not LEFT_BY_TOOLS.search(each))
