"""The difference between versions of files: how much has changed, and the lines."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from enum import StrEnum, auto

from msgspec import Struct
from msgspec.structs import replace

from spectask_core.code.patch import FilePatch
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import BINARY, LARGEST_FILE, POINTER, TOO_LARGE, Version
from spectask_core.storage.git import git, joined, words_in
from spectask_core.storage.repository import WorkTree

MOST_LINES = 20_000  # changed, in one file
WHOLE_FILE = 10**7  # lines of context
_CRLF = "<CRLF>"
_NOT_KEPT = "has changed, but its content is no longer kept"
_FILTERED = {"lfs": "is kept in Git LFS", "git-crypt": "is encrypted by git-crypt"}
_LOCK_FILES = (
    *(".lock", ".lockb", ".lockfile", "-lock.json", "-lock.yaml", ".lock.json", ".lock.hcl"),
    *("npm-shrinkwrap.json", "go.sum", "Package.resolved"),
)
# By git's own driver that finds a function's heading, the extensions of its files.
_DRIVERS = {
    "bash": "sh bash",
    "cpp": "c h cc cpp hpp",
    "csharp": "cs",
    "css": "css",
    "elixir": "ex exs",
    "golang": "go",
    "html": "html",
    "java": "java",
    "kotlin": "kt kts",
    "markdown": "md",
    "perl": "pl pm",
    "php": "php",
    "python": "py pyi",
    "ruby": "rb",
    "rust": "rs",
}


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
    ending: str = ""  # to show after it, where the lines around it end in another way


class FileChange(Struct, frozen=True):
    path: str  # from the top of the work tree
    old_path: str
    old: Version
    new: Version
    work_tree: str
    added: int = 0
    removed: int = 0
    problem: str = ""  # why its lines cannot be shown
    declared: bool | None = None  # None where the work declares no files
    by: str | None = None  # the other task or agent whose file it is
    shared_with: tuple[str, ...] = ()  # the names of those whose edits it may hold too
    is_generated: bool = False

    @property
    def status(self) -> str:
        if self.old_path != self.path:
            return "renamed"
        return "added" if not self.old.mode else "deleted" if not self.new.mode else "modified"

    @property
    def version(self) -> str:
        """Returns a string that changes whenever the new content or mode does."""
        return str(self.new) if self.new.mode else "deleted"

    @property
    def remark(self) -> str:
        """Returns a description of the mode change, or an empty string if there is none."""
        has_new_mode = self.old.mode and self.new.mode not in ("", self.old.mode)
        return f"mode {self.old.mode} → {self.new.mode}" if has_new_mode else ""


def file_changes(store: ContentStore, patches: Sequence[FilePatch]) -> list[FileChange]:
    """Returns each file's diffstat, with renames detected. Raises GitFailed."""
    if not patches:
        return []
    sizes = store.sizes(
        each.blob for file in patches for each in (file.old, file.new) if each.has_lines
    )
    attributes = _attributes_of(store.home, [file.path for file in patches])
    files = []
    with_lines = []
    for file in patches:
        used = attributes.get((file.path, "filter"), "")
        filtered = next((why for name, why in _FILTERED.items() if used.startswith(name)), "")
        if problem := filtered or _problem_of(file, sizes):
            files.append(_file_change(file, file, problem=problem))
        else:
            with_lines.append(file)
    files += _counted_files(store, with_lines) if with_lines else ()

    def is_generated(path: str) -> bool:
        marked = attributes.get((path, "linguist-generated"), "unspecified")
        return path.endswith(_LOCK_FILES) if marked == "unspecified" else marked in ("set", "true")

    files = [replace(file, is_generated=is_generated(file.path)) for file in files]
    return sorted(files, key=lambda file: (file.is_generated, os.fsencode(file.path)))


def _file_change(
    source: FilePatch, file: FilePatch, added: int = 0, removed: int = 0, problem: str = ""
) -> FileChange:
    """Builds a `FileChange`. `source` is the same as `file`, unless the file was renamed."""
    names = tuple(sorted({*source.shared_with, *file.shared_with}))
    sides = (file.path, source.path, source.old, file.new)
    return FileChange(*sides, file.work_tree, added, removed, problem, shared_with=names)


def _attributes_of(tree: WorkTree, paths: list[str]) -> dict[tuple[str, str], str]:
    """Returns the `filter` and `linguist-generated` git attributes, by path and name."""
    asking = ("check-attr", "-z", "--stdin", "filter", "linguist-generated")
    asked = joined(f"./{path}" for path in paths)
    words = words_in(git(tree.top, *asking, given=asked, fine=(0, 128)))
    entries = zip(words[::3], words[1::3], words[2::3], strict=False)
    return {(path.removeprefix("./"), name): value for path, name, value in entries}


def _problem_of(file: FilePatch, sizes: Mapping[str, int]) -> str:
    if POINTER in (file.old.mode, file.new.mode):
        old, new = (each.blob[:10] or "none" for each in (file.old, file.new))
        return f"is a repository of its own, whose commit went from {old} to {new}"
    for version in (file.new, file.old):
        if version.why_not_stored:
            return version.why_not_stored
        if version.mode and version.blob not in sizes:
            return _NOT_KEPT
        if sizes.get(version.blob, 0) > LARGEST_FILE:
            return TOO_LARGE
    return ""


def flat_tree(store: ContentStore, versions: Sequence[Version]) -> str:
    """Returns a git tree with each file named by its index, so that odd paths cannot break it."""
    lines = (f"{each.mode} blob {each.blob}\t{n}\n" for n, each in enumerate(versions) if each.mode)
    return store.git("mktree", given="".join(lines).encode()).decode().strip()


def _counted_files(store: ContentStore, patches: Sequence[FilePatch]) -> list[FileChange]:
    old_tree = flat_tree(store, [file.old for file in patches])
    new_tree = flat_tree(store, [file.new for file in patches])
    files = []
    for line in store.git("diff-tree", "-M", "--numstat", old_tree, new_tree).decode().splitlines():
        added, removed, names = line.split("\t")
        numbers = names.split(" => ")
        source, file = patches[int(numbers[0])], patches[int(numbers[-1])]
        lines = (0, 0) if added == "-" else (int(added), int(removed))
        problem = BINARY if added == "-" else _too_long(sum(lines))
        files.append(_file_change(source, file, *lines, problem))
    return files


def _too_long(lines: int) -> str:
    return f"has more than {MOST_LINES:,} changed lines" if lines > MOST_LINES else ""


def lines_of(
    store: ContentStore, file: FileChange, context: int = 3, *, hides_space: bool = False
) -> list[DiffLine]:
    """Returns the lines of the file's diff, or none if it has a `problem`. Raises GitFailed."""
    from unidiff.patch import PatchSet

    if file.problem:
        return []
    blobs = [each.blob or store.add(b"") for each in (file.old, file.new)]
    options = [f"-U{context}", *(["--ignore-all-space"] if hides_space else [])]
    with tempfile.NamedTemporaryFile("w", buffering=1) as attributes:
        print(f"* diff={_driver_for(file.path)}", file=attributes)
        patch = store.git("-c", f"core.attributesFile={attributes.name}", "diff", *options, *blobs)
    source = [f"{line}\n" for line in patch.decode(errors="replace").split("\n")[:-1]]
    kinds = {"+": LineKind.ADDED, "-": LineKind.REMOVED, " ": LineKind.SAME}
    hunks = [hunk for part in PatchSet(source) for hunk in part]
    endings = {
        line.value.endswith("\r\n") for hunk in hunks for line in hunk if line.line_type in kinds
    }
    lines = []
    for hunk in hunks:
        old = f"{hunk.source_start},{hunk.source_length}"
        new = f"{hunk.target_start},{hunk.target_length}"
        lines.append(DiffLine(LineKind.HUNK, f"@@ -{old} +{new} @@ {hunk.section_header}".rstrip()))
        for line in hunk:
            kind = kinds.get(line.line_type, LineKind.NOTE)
            text = line.value.removesuffix("\n").removesuffix("\r")
            ending = _CRLF if len(endings) > 1 and line.value.endswith("\r\n") else ""
            lines.append(DiffLine(kind, text, line.source_line_no, line.target_line_no, ending))
    return lines


def _driver_for(path: str) -> str:
    extension = os.path.splitext(path)[1][1:]
    return next((name for name, known in _DRIVERS.items() if extension in known.split()), "default")


def text_of_version(store: ContentStore, version: Version) -> str:
    """Returns the version's content, decoded as UTF-8. Raises GitFailed."""
    return store.content(version).decode("utf-8-sig", "replace")
