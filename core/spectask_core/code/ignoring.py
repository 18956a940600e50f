"""An ignore rule that the work has added itself hides none of its files."""

import os
import time
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from spectask_core.code.capture import LEFT_BY_TOOLS
from spectask_core.code.hashing import Hasher, stats_of
from spectask_core.code.snapshots import Dirty, TreeSnapshot
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import ABSENT, IGNORED, FileEdit, Version
from spectask_core.storage.git import SECONDS, git, joined, words_in
from spectask_core.storage.repository import WorkTree

MOST_IN_A_FOLDER = 100  # more is a build's output, and the folder is only named


def added_rules(
    store: ContentStore, edits: Sequence[FileEdit], earlier: TreeSnapshot, later: TreeSnapshot
) -> set[str]:
    def rules_in(version: Version) -> list[str]:
        return os.fsdecode(store.content(version)).splitlines() if version.has_lines else []

    added = set(later.excludes).difference(earlier.excludes)
    for edit in edits:
        if os.path.basename(edit.path) == ".gitignore" and not edit.by:
            known = [edit.before, *(arrived for _, arrived in edit.incoming)]
            added.update(set(rules_in(edit.after)).difference(*map(rules_in, known)))
    return {rule.strip() for rule in added if rule.strip()[:1] not in ("", "#")}


def with_hidden_files(
    store: ContentStore,
    tree: WorkTree,
    earlier: TreeSnapshot,
    snapshot: TreeSnapshot,
    rules: Collection[str],
) -> TreeSnapshot:
    """Returns the snapshot with the files that these rules hide, and that no other hid before."""
    hidden_before = set(ignored_in(earlier))
    candidates = [each for each in ignored_in(snapshot) if each not in hidden_before]
    if not candidates:
        return snapshot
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
        paths = list(islice(files_below(tree, path), MOST_IN_A_FOLDER + 1))
        if len(paths) > MOST_IN_A_FOLDER or LEFT_BY_TOOLS.search(path):
            named[path] = Version("040000", "", "folder", IGNORED)
        else:
            opened.add(path)
            on_disk |= {each: stats for each in paths if (stats := stats_of(tree.absolute(each)))}
    versions = Hasher(store, tree, time.monotonic() + SECONDS).versions(on_disk, {}) | named
    files = {
        path: snapshot.files.get(path, Dirty(ABSENT, ABSENT))._replace(on_disk=each)
        for path, each in versions.items()
    }
    folders = tuple(each for each in snapshot.ignored_folders if each not in opened)
    return replace(
        snapshot, files=snapshot.files | files, ignored_folders=folders, hidden=tuple(on_disk)
    )


def ignored_in(snapshot: TreeSnapshot) -> list[str]:
    files = (
        path for path, each in snapshot.files.items() if each.on_disk.why_not_stored == IGNORED
    )
    return [*files, *snapshot.ignored_folders]


def files_below(tree: WorkTree, path: str) -> Iterator[str]:
    if not path.endswith("/"):
        yield path
    for folder, _, names in os.walk(tree.absolute(path)):
        paths = (os.path.relpath(f"{folder}/{name}", tree.top) for name in names)
        yield from (each for each in paths if not LEFT_BY_TOOLS.search(each))
