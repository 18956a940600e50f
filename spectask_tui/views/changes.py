"""A change, as lines of text."""

from collections.abc import Iterator

from spectask_core.code.change import Change
from spectask_core.code.diffs import FileChange, LineKind
from spectask_core.code.git import GitFailed
from spectask_tui.text import Line

SIGNS = {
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
        line.append((f" · {others} of other tasks", "muted"))
    return line


def file_heading(file: FileChange) -> Line:
    name = f"{file.old_path} → {file.path}" if file.old_path != file.path else file.path
    line = [(name, "bold"), (f"  {file.status}, +{file.added} −{file.removed}", "muted")]
    if file.remark:
        line.append((f", {file.remark}", "muted"))
    if file.by:
        line.append((f"  belongs to {file.by}", "accent"))
    elif file.declared is False:
        line.append(("  ⚠ not declared", "warn"))
    return line


def patch(change: Change) -> Iterator[Line]:
    if change.tips:
        yield headline(change)
    for notice in change.notices:
        yield [(notice, "warn")]
    for file in change.files:
        yield []
        yield file_heading(file)
        if file.problem:
            yield [(f"It {file.problem}.", "muted")]
        try:
            for line in change.lines(file):
                sign, style = SIGNS[line.kind]
                yield [(sign + line.text, style)]
        except GitFailed as failure:
            yield [(str(failure), "warn")]
