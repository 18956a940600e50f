"""The difference between two git trees: its files, and their lines."""

import os
from enum import StrEnum, auto

from msgspec import Struct

from spectask_core.storage.git import git

STATUSES = {"A": "added", "D": "deleted", "R": "renamed"}
MOST_LINES = 20_000  # changed, in one file


class LineKind(StrEnum):
    HUNK = auto()  # its text is git's heading
    SAME = auto()
    ADDED = auto()
    REMOVED = auto()
    NOTE = auto()  # such as a missing newline at the end


class DiffLine(Struct, frozen=True, gc=False):
    kind: LineKind
    text: str
    old: int | None = None  # its number in the old file
    new: int | None = None


class FileChange(Struct, frozen=True):
    path: str  # from the top of the work tree
    status: str  # added, deleted, renamed or modified
    added: int
    removed: int
    old_path: str
    version: str  # changes whenever the new content or mode does
    base: str  # the trees that are compared
    tip: str
    remark: str = ""  # what has changed beside lines
    problem: str = ""  # why its lines cannot be shown
    declared: bool | None = None  # None where the work declares no files
    by: str | None = None  # the other task whose file it is


def spelled(path: str) -> str:
    """With the bytes that are not UTF-8 written out, so that it can be shown and stored."""
    return os.fsencode(path).decode(errors="backslashreplace")


def files_between(folder: str, base: str, tip: str) -> list[FileChange]:
    if base == tip:
        return []
    output = git(folder, "diff-tree", "-r", "-z", "-M", "--raw", "--numstat", base, tip)
    words = iter(os.fsdecode(output).split("\0"))
    raw = []
    counts = []
    for word in filter(None, words):
        if word.startswith(":"):
            old_mode, mode, _, blob, letter = word[1:].split()
            old_path = next(words)
            path = next(words) if letter[0] == "R" else old_path
            raw.append((path, old_path, letter[0], old_mode, mode, blob))
        else:
            added, removed, path = word.split("\t", 2)
            if not path:  # a rename: its two paths follow
                next(words), next(words)
            counts.append((added, removed))
    files = []
    for (path, old_path, letter, old_mode, mode, blob), (added, removed) in zip(
        raw, counts, strict=True
    ):
        lines = (0, 0) if added == "-" else (int(added), int(removed))
        has_new_mode = old_mode != mode and letter not in "AD"
        files.append(
            FileChange(
                path,
                STATUSES.get(letter, "modified"),
                *lines,
                old_path,
                f"{mode} {blob}",
                base,
                tip,
                remark=f"mode {old_mode} → {mode}" if has_new_mode else "",
                problem="is a binary file" if added == "-" else too_long(sum(lines)),
            )
        )
    return files


def paths_between(folder: str, base: str, tip: str) -> set[str]:
    if base == tip:
        return set()
    output = git(folder, "diff-tree", "-r", "-z", "--name-only", base, tip)
    return set(os.fsdecode(output).split("\0"))


def too_long(lines: int) -> str:
    return f"has more than {MOST_LINES:,} changed lines" if lines > MOST_LINES else ""


def lines_of(folder: str, file: FileChange, context: int = 3) -> list[DiffLine]:
    """Nothing for a file with a `problem`. Raises GitFailed."""
    from unidiff.patch import PatchSet

    if file.problem:
        return []
    options = ("-r", "-p", "-M", f"-U{context}", "--no-ext-diff", "--no-textconv")
    patch = git(folder, "diff-tree", *options, file.base, file.tip, "--", file.old_path, file.path)
    source = [f"{line}\n" for line in patch.decode(errors="replace").split("\n")[:-1]]
    kinds = {"+": LineKind.ADDED, "-": LineKind.REMOVED, " ": LineKind.SAME}
    lines = []
    for hunk in (hunk for part in PatchSet(source) for hunk in part):
        old = f"{hunk.source_start},{hunk.source_length}"
        new = f"{hunk.target_start},{hunk.target_length}"
        lines.append(DiffLine(LineKind.HUNK, f"@@ -{old} +{new} @@ {hunk.section_header}".rstrip()))
        for line in hunk:
            kind = kinds.get(line.line_type, LineKind.NOTE)
            text = line.value.removesuffix("\n").removesuffix("\r")
            lines.append(DiffLine(kind, text, line.source_line_no, line.target_line_no))
    return lines


def content_in(folder: str, tree: str, path: str) -> str:
    """Raises GitFailed."""
    return git(folder, "cat-file", "blob", f"{tree}:{path}").decode("utf-8-sig", "replace")
