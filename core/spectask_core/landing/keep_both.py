"""Resolves a conflict in which both sides have only added lines."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from spectask_core.code.lines import content_from, lines_in
from spectask_core.code.merging import Merged, MergeTarget, bases_of, edited_tree
from spectask_core.code.patch import FilePatch
from spectask_core.code.status import versions_at
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import Version, printable_path
from spectask_core.storage.git import git

_CONTEXT = 2  # lines
# Without the base between the markers, git would fold lines that both sides end with into one.
_MERGE = ("merge-file", "-p", "--diff3", "--marker-size=60", "target", "base", "work")
_CONFLICT = re.compile(
    rb"(?ms)^<{60} target\r?\n(.*?)^\|{60} base\r?\n(.*?)^={60}\r?\n(.*?)^>{60} work\r?\n"
)


class BothKept(NamedTuple):
    tree: str
    lines: list[str]  # to show: each file's name, then its lines, with + before the work's


def with_both_kept(
    store: ContentStore, files: Sequence[FilePatch], target: MergeTarget, result: Merged
) -> BothKept | None:
    """Resolves the conflicts by keeping both sides' added lines, the target's first.

    Returns None if either side did more than add lines. Raises GitFailed.
    """
    bases = bases_of(store, files, target)
    new = {file.path: file.new for file in files}
    there = versions_at(store, target.tree, result.conflicts)
    in_result = versions_at(store, result.tree, result.conflicts)
    resolved = {}
    shown: list[str] = []
    for path in result.conflicts:
        parts = _parts(store, there[path], bases[path], new[path]) if path in new else []
        if len(parts) < 2 or any(parts[2::4]):
            return None
        resolved[path] = Version(in_result[path].mode, store.add(b"".join(parts)))
        shown.append(printable_path(path))
        for at in range(1, len(parts), 4):
            before, theirs, _, own, after = map(lines_in, parts[at - 1 : at + 4])
            marked = [b"  " + each for each in (*before[-_CONTEXT:], *theirs)]
            marked += [b"+ " + each for each in own] + [b"  " + each for each in after[:_CONTEXT]]
            shown += (each.decode(errors="replace").rstrip("\r\n") for each in marked)
    return BothKept(edited_tree(store, result.tree, resolved), shown)


def _parts(store: ContentStore, *sides: Version) -> list[bytes]:
    """Merges the file, and returns pieces of merged text with a conflict's three sides between."""
    texts = store.lines(sides)
    if not all(each.mode and each.blob in texts for each in sides):
        return []
    with tempfile.TemporaryDirectory() as folder:
        for name, each in zip(_MERGE[-3:], sides, strict=True):
            Path(folder, name).write_bytes(content_from(texts[each.blob]))
        return _CONFLICT.split(git(folder, *_MERGE, isolated=True, fine=range(128)))
