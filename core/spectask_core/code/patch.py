"""A patch: what a piece of work has changed, as a value that is stored once and never changes."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from spectask_core.code.hashing import read_again
from spectask_core.code.lines import Lines, changed_lines, content_from, has_edit, union
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import Version, as_json, printable_path
from spectask_core.code.workers import PERSON
from spectask_core.errors import LedgerDamage
from spectask_core.storage.files import PRIVATE, digest, signature, write_disposable, write_durably
from spectask_core.storage.ledger import ledger_in, read_undamaged
from spectask_core.storage.repository import WorkTree
from spectask_core.wording import abridged

PATCHES = "patches"  # in the ledger
# Why a file that is shown with its lines does not land.
HIDDEN = "hidden"  # git ignores it, by a rule that the work has added
NESTED = "nested"  # it lies in a repository of its own

Texts = Mapping[str, Lines]  # by blob


class FilePatch(Struct, frozen=True, omit_defaults=True):
    path: str
    old: Version  # without the work
    new: Version
    # What the branch had. It differs from `old` if the work has committed some of its edits there,
    # or has rewritten lines that somebody else had not.
    base: Version
    work_tree: str = ""
    fork: str = ""  # the commit of which `base` is
    on_disk: Version = Version()  # with everybody's edits
    shared_with: tuple[str, ...] = ()  # the names of those whose edits it may hold too
    stays_out: str = ""
    stays_on_disk: bool = False  # it is only untracked


class Named(NamedTuple):
    """A file that is not in the patch, but that the person must be told about."""

    why: str
    path: str
    stamp: str = ""  # it changes with the file


class Patch(Struct, frozen=True, omit_defaults=True, dict=True):
    files: tuple[FilePatch, ...] = ()
    target: str = ""  # the branch that it is for
    warnings: tuple[str, ...] = ()
    named: tuple[Named, ...] = ()

    @cached_property
    def id(self) -> str:
        return digest(as_json(self).decode())

    @cached_property
    def by_path(self) -> dict[str, FilePatch]:
        return {file.path: file for file in self.files}

    @property
    def landing_files(self) -> list[FilePatch]:
        """Returns the files that a landing would commit."""
        return [file for file in self.files if not file.stays_out]

    @property
    def is_empty(self) -> bool:
        """Whether git would commit none of it."""
        return all(file.stays_out == HIDDEN for file in self.files)

    @property
    def is_shared(self) -> bool:
        return any(file.shared_with for file in self.landing_files)

    @property
    def trees(self) -> set[str]:
        return {file.work_tree for file in self.files}

    def paths_that_stay_out(self, why: str) -> list[str]:
        return [file.path for file in self.files if file.stays_out == why]

    @property
    def notices(self) -> tuple[str, ...]:
        listed: dict[str, list[str]] = {}
        for file in self.files:
            for name in file.shared_with:
                whose = "your edits" if name == PERSON else f"edits of {name}"
                listed.setdefault(f"May hold {whose} too, which would land with it", []).append(
                    file.path
                )
            if file.stays_on_disk:
                listed.setdefault("Only untracked, so your copy stays on disk", []).append(
                    file.path
                )
        for why, path, _ in self.named:
            listed.setdefault(why, []).append(path)
        sentences = (
            f"{why}: {abridged(map(printable_path, paths))}." for why, paths in listed.items()
        )
        return (*self.warnings, *sentences)


def save_patch(home: WorkTree, patch: Patch, *, durably: bool = False) -> str:
    """Stores the patch and its blobs, and returns its id. Raises GitFailed or OSError."""
    path = ledger_in(home).path_to_write(f"{PATCHES}/{patch.id}")
    if durably or not any(signature(path)):
        sides = (each for file in patch.files for each in (file.old, file.new, file.base))
        ContentStore(home).keep(home, (each.blob for each in sides if each.has_lines))
        if durably:
            write_durably(path, as_json(patch), mode=PRIVATE)
        else:
            write_disposable(path, as_json(patch))
    return patch.id


def load_patch(home: WorkTree, patch_id: str) -> Patch:
    """Returns the stored patch. Raises LedgerDamage if it is damaged or no longer kept."""
    path = f"{ledger_in(home).folder}/{PATCHES}/{patch_id or 'none'}"
    return _parsed(path, signature(path))


@lru_cache(maxsize=64)
def _parsed(path: str, version: object) -> Patch:
    try:
        return msgspec.convert(read_undamaged(path), Patch)
    except msgspec.ValidationError:
        raise LedgerDamage(path) from None


def with_contents(home: WorkTree, patch: Patch, *, copies: bool = True) -> Patch:
    """Returns the patch with its binary and large files hashed from disk. Raises GitFailed."""
    files = dict(patch.by_path)
    for tree in filter(None, map(home.sibling, patch.trees)):
        own = {each.path: each.new for each in patch.landing_files if each.work_tree == tree.id}
        for path, version in read_again(tree, own, copies=copies).items():
            files[path] = replace(files[path], new=version)
    return replace(patch, files=tuple(files.values()))


def has_change(texts: Texts, version: Version, old: Version, new: Version) -> bool:
    """Whether the version contains the change from `old` to `new`, possibly among others."""
    if version.is_same(new) or old.is_same(new):
        return True
    has_mode = version.mode == new.mode or old.mode == new.mode
    if not (version.mode and new.mode and has_mode and _are_texts(texts, version, old, new)):
        return bool(version.mode and has_mode and old.blob and old.blob == new.blob)
    return has_edit(texts[version.blob], texts[old.blob], texts[new.blob])


def files_lacking(
    store: ContentStore, files: Iterable[FilePatch], versions: Mapping[str, Version]
) -> list[str]:
    """Returns the paths at which these versions lack some of the change. Raises GitFailed."""
    differing = [file for file in files if not versions[file.path].is_same(file.new)]
    texts = store.lines(
        each
        for file in differing
        if not versions[file.path].is_same(file.base)  # the base needs no line comparison
        for each in (versions[file.path], file.old, file.new, file.base)
    )
    return [
        file.path
        for file in differing
        if not all(
            has_change(texts, versions[file.path], old, file.new) for old in (file.old, file.base)
        )
    ]


def _are_texts(texts: Texts, *versions: Version) -> bool:
    return all((each.has_lines or not each.mode) and each.blob in texts for each in versions)


def is_same_change(store: ContentStore, one: FilePatch, other: FilePatch) -> bool:
    """Whether both remove and add the same lines, on whatever base. Raises GitFailed."""
    if one.new.is_same(other.new) or one.old.is_same(other.old):
        return one.new.is_same(other.new)
    sides = (one.old, one.new, other.old, other.new)
    texts = store.lines(sides)
    if one.new.mode != other.new.mode or not _are_texts(texts, *sides):
        return False
    first, second = (
        changed_lines(texts[each.old.blob], texts[each.new.blob]) for each in (one, other)
    )
    return first == second


def changed_paths(store: ContentStore, earlier: Patch, later: Patch) -> list[str]:
    """Returns the paths that the two patches change differently. Raises GitFailed."""
    pairs = (
        (path, earlier.by_path.get(path), later.by_path.get(path))
        for path in sorted({*earlier.by_path, *later.by_path})
    )
    return [
        path
        for path, one, other in pairs
        if not (one and other and is_same_change(store, one, other))
    ]


def interdiff(store: ContentStore, earlier: Patch, later: Patch) -> Patch:
    """Returns what the later patch does that the earlier did not, on the later one's base."""
    files = []
    for path in changed_paths(store, earlier, later):
        one, other = earlier.by_path.get(path), later.by_path.get(path)
        if one and other:
            files.append(replace(other, old=merged_version(store, one.old, one.new, other.old)))
        elif one:
            files.append(
                replace(one, old=one.new, new=one.old, shared_with=(), stays_on_disk=False)
            )
        elif other:
            files.append(other)
    named = tuple(each for each in later.named if each not in earlier.named)
    return replace(
        later, files=tuple(each for each in files if not each.old.is_same(each.new)), named=named
    )


def merged_version(store: ContentStore, base: Version, ours: Version, theirs: Version) -> Version:
    """Returns `ours` with what changed from `base` to `theirs`, for a person to read.

    A conflict keeps the lines of both sides, or `ours` if it is not text. Raises GitFailed.
    """
    if base.is_same(theirs) or ours.is_same(theirs):
        return ours
    if base.is_same(ours):
        return theirs
    texts = store.lines((base, ours, theirs))
    if not (ours.mode and theirs.mode and _are_texts(texts, base, ours, theirs)):
        return ours
    lines = union(*(texts[each.blob] for each in (base, ours, theirs)))
    return version_of(store, theirs.mode if ours.mode == base.mode else ours.mode, lines, texts)


def version_of(store: ContentStore, mode: str, lines: Sequence[bytes], known: Texts) -> Version:
    """Returns a version with these lines, storing a new blob unless `known` has one."""
    blobs = (blob for blob, each in known.items() if blob and each == lines)
    return Version(mode, next(blobs, "") or store.add(content_from(lines)))
