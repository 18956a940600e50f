"""The contents that changes are made of, in a private repository in the ledger.

No ref of the project reaches them, so they leave with no push and outlast its `git gc`. What the
project has committed is borrowed from it, and copied as soon as a change depends on it.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Container, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from spectask_core.code.versions import LARGEST_FILE, Version
from spectask_core.storage.files import beside
from spectask_core.storage.git import SECONDS, GitFailed, git, object_id
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.locking import locked
from spectask_core.storage.repository import WorkTree

STORE = "store"  # in the ledger
MOST_KEPT_OF_A_COMMIT = 2_000  # objects


class ContentStore(NamedTuple):
    """Its methods raise GitFailed or OSError."""

    home: WorkTree  # any work tree of the repository

    @property
    def folder(self) -> str:
        return f"{ledger_in(self.home).folder}/{STORE}"

    def create(self) -> None:
        if os.path.isfile(f"{self.folder}/HEAD"):
            return
        with locked(ledger_in(self.home).path_to_write(STORE)):
            if os.path.isfile(f"{self.folder}/HEAD"):
                return
            new = beside(self.folder, "tmp")
            for folder in (new, self.folder):
                shutil.rmtree(folder, ignore_errors=True)
            hashing = object_id(self.home.top, "rev-parse", "--show-object-format")
            options = ("--bare", "--template=", f"--object-format={hashing}")
            git("/", "init", "-q", *options, new, isolated=True)
            git(new, "--git-dir=.", "hash-object", "-w", "--stdin", isolated=True)  # an empty file
            os.rename(new, self.folder)

    def git(self, *arguments: str, given: bytes = b"", fine: Container[int] = (0,)) -> bytes:
        """Runs git in the store, where no setting or attribute of the project hides a line."""
        variables = {"GIT_DIR": self.folder} | borrowing_from(self.home)
        return git(
            self.folder, *arguments, given=given, variables=variables, isolated=True, fine=fine
        )

    def git_in(
        self,
        tree: WorkTree,
        *arguments: str,
        given: bytes = b"",
        index: str = "",
        seconds: float = SECONDS,
        fine: Container[int] = (0,),
    ) -> bytes:
        """Runs git in a work tree. It reads the store's objects too, and writes only there."""
        variables = {"GIT_OBJECT_DIRECTORY": f"{self.folder}/objects"} | borrowing_from(tree)
        variables |= {"GIT_INDEX_FILE": index} if index else {}
        return git(
            tree.top, *arguments, given=given, variables=variables, seconds=seconds, fine=fine
        )

    def has(self, name: str) -> bool:
        return os.access(f"{self.folder}/objects/{name[:2]}/{name[2:]}", os.F_OK)

    def sizes(self, names: Iterable[str], tree: WorkTree | None = None) -> dict[str, int]:
        """Returns the size of each object that can be read."""
        if not (asked := "".join(f"{name}\n" for name in set(names))):
            return {}
        check = ("cat-file", "--batch-check=%(objectname) %(objectsize)")
        output = self.git_in(tree or self.home, *check, given=asked.encode()).decode()
        lines = (line.split() for line in output.splitlines())
        return {name: int(size) for name, size in lines if size.isdecimal()}

    def keep(self, tree: WorkTree, names: Iterable[str]) -> None:
        """Copies the objects that are only borrowed from this tree's repository."""
        sizes = self.sizes((name for name in set(names) if not self.has(name)), tree)
        if wanted := "".join(f"{name}\n" for name, size in sizes.items() if size <= LARGEST_FILE):
            options = ("--stdout", "-q", "--window=0")
            pack = git(tree.top, "pack-objects", *options, given=wanted.encode())
            variables = {"GIT_DIR": self.folder}
            git(self.folder, "unpack-objects", "-q", given=pack, variables=variables, isolated=True)

    def keep_commit(self, tree: WorkTree, commit: str) -> None:
        """An amend would otherwise let `git gc` take away what a snapshot rests on."""
        listed = git(tree.top, "rev-list", "--objects", "--no-object-names", f"{commit}^!").split()
        if len(listed) <= MOST_KEPT_OF_A_COMMIT:
            self.keep(tree, map(bytes.decode, listed))

    def content(self, version: Version) -> bytes:
        return self.git("cat-file", "blob", version.blob) if version.mode else b""

    def add(self, content: bytes) -> str:
        return self.git("hash-object", "-w", "--stdin", given=content).decode().strip()


def borrowing_from(tree: WorkTree) -> dict[str, str]:
    """The path is quoted, because a colon in it would end it."""
    objects = json.dumps(f"{tree.common_dir}/objects", ensure_ascii=False)
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": objects}


def merged_version(
    store: ContentStore, base: Version, ours: Version, theirs: Version, *, marks_conflicts: bool
) -> Version:
    """Returns `ours` with what changed from `base` to `theirs`, as far as that can be merged."""
    if base.is_same(theirs) or ours.is_same(theirs):
        return ours
    if base.is_same(ours):
        return theirs
    if not (ours.has_lines and theirs.has_lines and (base.has_lines or not base.mode)):
        return ours
    blob = merged_blob(store, base, ours, theirs, marks_conflicts)
    mode = theirs.mode if ours.mode == base.mode else ours.mode
    return Version(mode, blob) if blob else ours


@lru_cache(maxsize=1_024)
def merged_blob(
    store: ContentStore, base: Version, ours: Version, theirs: Version, marks_conflicts: bool
) -> str:
    """Returns nothing if git cannot merge them, as with a binary file."""
    with suppress(GitFailed), tempfile.TemporaryDirectory(dir=store.folder) as folder:
        files = {f"{folder}/ours": ours, f"{folder}/base": base, f"{folder}/theirs": theirs}
        for path, version in files.items():
            with open(path, "wb") as file:
                file.write(store.content(version))
        labels = ("-L", "this work", "-L", "base", "-L", "incoming")
        options = labels if marks_conflicts else ("--ours",)
        return store.add(store.git("merge-file", "-p", *options, *files, fine=range(128)))
    return ""
