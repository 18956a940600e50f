"""A change, as lines of text."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from spectask_core.code.change import Change
from spectask_core.code.diffs import FileChange, LineKind, lines_of
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import printable_path
from spectask_core.items.base import Author, Item
from spectask_core.storage.git import GitFailed
from spectask_core.storage.repository import MAIN
from spectask_core.wording import abridged
from spectask_tui.text import Line
from spectask_tui.views import blocks
from spectask_tui.views.blocks import Block, Para
from spectask_tui.views.invisible import revealed, with_breaks_shown

_LISTED_FILES = 200
_SIGNS = {
    LineKind.HUNK: ("", "muted"),
    LineKind.SAME: (" ", ""),
    LineKind.ADDED: ("+", "good"),
    LineKind.REMOVED: ("-", "bad"),
    LineKind.NOTE: ("\\", "muted"),
}


def headline(change: Change) -> Line:
    line = [(str(change.size), "bold")]
    if undeclared := sum(file.declared is False for file in change.own_files):
        line.append((f" · {undeclared} not declared", "warn"))
    if others := len(change.files) - len(change.own_files):
        line.append((f" · {others} of others", "muted"))
    return line


def file_heading(file: FileChange) -> Line:
    name = f"{file.old_path} → {file.path}" if file.old_path != file.path else file.path
    line = [
        (with_breaks_shown(printable_path(name)), "bold"),
        (f"  {file.status}, +{file.added} −{file.removed}", "muted"),
    ]
    if file.remark:
        line.append((f", {file.remark}", "muted"))
    if file.is_generated:
        line.append((", generated", "muted"))
    if file.shared_with:
        line.append((f"  ⚠ shared with {abridged(file.shared_with)}", "warn"))
    if file.by:
        line.append((f"  belongs to {file.by}", "accent"))
    elif file.declared is False:
        line.append(("  ⚠ not declared", "warn"))
    return line


def patch(change: Change) -> Iterator[Line]:
    if change.history:
        yield headline(change)
    for notice in change.notices:
        yield [(notice, "warn")]
    if change.history:
        yield from _file_lines(change.history.store, change.files)


def _file_lines(store: ContentStore, files: Sequence[FileChange]) -> Iterator[Line]:
    for file in files:
        yield []
        yield file_heading(file)
        if file.problem:
            yield [(f"It {file.problem}.", "muted")]
        try:
            for line in lines_of(store, file):
                sign, style = _SIGNS[line.kind]
                yield [(sign + with_breaks_shown(line.text), style), (line.ending, "warn")]
        except GitFailed as failure:
            yield [(str(failure), "warn")]


def first_lines(change: Change, most: int) -> list[Block]:
    return list(_patch_start(change.history.store, change.files, most)) if change.history else []


@lru_cache(maxsize=8)  # the Changes tab asks again every few seconds
def _patch_start(store: ContentStore, files: tuple[FileChange, ...], most: int) -> list[Block]:
    lines = list(islice(_file_lines(store, files), most + 1))
    page: list[Block] = [
        Para([(revealed(blocks.shortened(words)), style) for words, style in line])
        for line in lines[:most]
    ]
    return (
        [*page, blocks.notice("There is more. The review has all of it.")] if lines[most:] else page
    )


def file_list(change: Change) -> list[Block]:
    listed: list[Block] = [Para(file_heading(file), [("· ", "muted")]) for file in change.files]
    return blocks.capped(listed, _LISTED_FILES) if len(listed) > 1 else []


def undeclared(change: Change) -> list[Block]:
    paths = [file.path for file in change.own_files if file.declared is False]
    return [blocks.notice(f"Changed, but not declared: {abridged(paths)}")] if paths else []


def waiting_summary(change: Change, wait: str) -> list[Block]:
    """Returns a warning that names the files changed during a pause or at a gate, if any."""
    if not change.files:
        return []
    paths = abridged(file.path for file in change.files)
    return [blocks.notice(f"Code changed while {wait}: {change.size} ({paths})")]


def where(item: Item) -> str:
    """Returns the item's branch and work tree in words. It reads the ledger and runs no git."""
    start = item.code.place() if isinstance(item, Author) else None
    if start is None or start.work_tree is None:
        return ""
    if start.work_tree != MAIN and start.branch == start.work_tree:
        return f"work tree {start.work_tree}"
    branch = f"branch {start.branch}" if start.branch else "no branch"
    return branch if start.work_tree == MAIN else f"{branch} in tree {start.work_tree}"
