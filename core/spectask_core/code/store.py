"""The file contents that changes are made of, kept in a private repository in the ledger.

No ref of the project reaches them, so they are never pushed and survive its `git gc`. What the
project has committed is borrowed from it, and copied as soon as a change depends on it.
"""

import io
import json
import os
import shutil
from collections.abc import Container, Iterable
from typing import NamedTuple

from spectask_core.code.lines import lines_in
from spectask_core.code.versions import ABSENT, LARGEST_FILE, LINK, SNIFFED_BYTES, Version
from spectask_core.storage.files import beside
from spectask_core.storage.git import LONG_SECONDS, SECONDS, git, object_id
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.locking import locked
from spectask_core.storage.repository import WorkTree

_STORE = "store"  # in the ledger
_MOST_KEPT_OF_A_COMMIT = 2_000  # objects
EXACT_CASE = ("-c", "core.ignoreCase=false")  # or a rename of the case alone would be lost


class ContentStore(NamedTuple):
    """The private git repository for file contents. Its methods raise GitFailed or OSError."""

    home: WorkTree  # any work tree of the repository

    @property
    def folder(self) -> str:
        return f"{ledger_in(self.home).folder}/{_STORE}"

    def create(self) -> None:
        if os.path.isfile(f"{self.folder}/HEAD"):
            return
        with locked(ledger_in(self.home).path_to_write(_STORE)):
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
        variables = {"GIT_DIR": self.folder} | _borrowing_from(self.home)
        return git(
            self.folder,
            *EXACT_CASE,
            *arguments,
            given=given,
            variables=variables,
            isolated=True,
            fine=fine,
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
        variables = {"GIT_OBJECT_DIRECTORY": f"{self.folder}/objects"} | _borrowing_from(tree)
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
        """Copies these objects from the tree's repository into the store, unless too large."""
        sizes = self.sizes((name for name in set(names) if not self.has(name)), tree)
        if wanted := "".join(f"{name}\n" for name, size in sizes.items() if size <= LARGEST_FILE):
            options = ("--stdout", "-q", "--window=0")
            pack = git(tree.top, "pack-objects", *options, given=wanted.encode())
            variables = {"GIT_DIR": self.folder}
            git(self.folder, "unpack-objects", "-q", given=pack, variables=variables, isolated=True)

    def keep_commit(self, tree: WorkTree, commit: str) -> None:
        """Copies a commit's new objects into the store, unless there are too many.

        Otherwise, after an amend, `git gc` could prune objects that a snapshot needs.
        """
        listed = git(tree.top, "rev-list", "--objects", "--no-object-names", f"{commit}^!").split()
        if len(listed) <= _MOST_KEPT_OF_A_COMMIT:
            self.keep(tree, map(bytes.decode, listed))

    def export(self, tree: str, parent: str) -> None:
        """Copies a git tree into the project's repository, except what `parent` already has."""
        self._export(f"{tree}\n" + (parent and f"^{parent}^{{tree}}\n"), "--revs")

    def export_blobs(self, blobs: Iterable[str]) -> None:
        if wanted := "".join(f"{blob}\n" for blob in blobs if self.has(blob)):
            self._export(wanted)

    def _export(self, wanted: str, *options: str) -> None:
        packing = ("pack-objects", *options, "--local", "--stdout", "-q", "--window=0")
        pack = self.git_in(self.home, *packing, given=wanted.encode(), seconds=LONG_SECONDS)
        git(self.home.top, "unpack-objects", "-q", given=pack, seconds=LONG_SECONDS)

    def content(self, version: Version) -> bytes:
        return self.git("cat-file", "blob", version.blob) if version.mode else b""

    def lines(self, versions: Iterable[Version]) -> dict[str, list[bytes]]:
        """Returns the lines of each stored text file, by blob. An absent file has no lines."""
        found: dict[str, list[bytes]] = {ABSENT.blob: []}
        blobs = {each.blob for each in versions if each.has_lines and each.mode != LINK}
        asked = "".join(f"{blob}\n" for blob in blobs).encode()
        output = io.BytesIO(self.git("cat-file", "--batch", given=asked) if blobs else b"")
        while heading := output.readline().split():
            if heading[1] == b"blob":
                content = output.read(int(heading[2]) + 1)[:-1]
                if len(content) <= LARGEST_FILE and b"\0" not in content[:SNIFFED_BYTES]:
                    found[heading[0].decode()] = lines_in(content)
        return found

    def add(self, content: bytes) -> str:
        return self.git("hash-object", "-w", "--stdin", given=content).decode().strip()


def _borrowing_from(tree: WorkTree) -> dict[str, str]:
    """Returns the environment that adds the tree's objects as an alternate.

    The path is quoted, because git would split it at a colon.
    """
    objects = json.dumps(f"{tree.common_dir}/objects", ensure_ascii=False)
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": objects}
