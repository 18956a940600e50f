"""Finding the lines of a change that only moved, within or between files, according to git."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from spectask_core.code.diffs import FileChange, flat_tree
from spectask_core.code.store import ContentStore

# git marks a moved line only by its colour, so every other colour is turned off.
_PLAIN = ("meta", "frag", "func", "context", "old", "new", "whitespace")
_COLOURS = {**dict.fromkeys(_PLAIN, "normal"), "oldMoved": "bold", "newMoved": "bold"}
_MOVED = b"\x1b[1m"
_HEADING = re.compile(rb"diff --git a/(\d+) |@@ -(\d+)\S* \+(\d+)")


class Moved(NamedTuple):
    """The numbers of the lines moved out of the old file, and of those moved into the new one."""

    old: set[int]
    new: set[int]


def moved_lines(store: ContentStore, files: Sequence[FileChange]) -> dict[FileChange, Moved]:
    """Returns each file's moved lines, as `git diff --color-moved` finds them. Raises GitFailed."""
    files = [each for each in files if not (each.problem or each.is_generated)]
    if not (any(each.added for each in files) and any(each.removed for each in files)):
        return {}
    sides = ([each.old for each in files], [each.new for each in files])
    colours = (word for name, to in _COLOURS.items() for word in ("-c", f"color.diff.{name}={to}"))
    options = ("-U0", "--no-renames", "--color=always", "--color-moved=blocks")
    output = store.git(*colours, "diff", *options, *(flat_tree(store, each) for each in sides))
    found = {each: Moved(set(), set()) for each in files}
    moved, old, new = Moved(set(), set()), 0, 0
    for line in output.split(b"\n"):
        sign = line.removeprefix(_MOVED)[:1]
        if heading := _HEADING.match(line):
            moved = found[files[int(heading[1])]] if heading[1] else moved
            old, new = int(heading[2] or 0), int(heading[3] or 0)
        elif sign == b"-":
            moved.old.update([old] if line.startswith(_MOVED) else [])
            old += 1
        elif sign == b"+":
            moved.new.update([new] if line.startswith(_MOVED) else [])
            new += 1
    return found
