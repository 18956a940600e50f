"""A git repository and its work trees, read from git's own small files.

Hooks call this at every step of every agent, so starting git would be too slow.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import NamedTuple

from spectask_core.faults import log_fault, logged
from spectask_core.storage.files import list_folder, signature

MAIN = ""  # the id of the work tree that is no linked one


class WorkTree(NamedTuple):
    top: str
    git_dir: str
    common_dir: str

    @property
    def id(self) -> str:
        """Returns an id that is unique in the repository, and survives a move of it or the tree."""
        return MAIN if self.git_dir == self.common_dir else os.path.basename(self.git_dir)

    def branch(self) -> str:
        """Returns the current branch's name, or an empty string if HEAD is detached."""
        return _branch_of(self.git_dir)

    def relative(self, path: str) -> str:
        return path[len(self.top) + 1 :]

    def absolute(self, path: str) -> str:
        return f"{self.top}/{path}" if path else self.top

    def has_siblings(self) -> bool:
        return self.id != MAIN or os.path.isdir(f"{self.common_dir}/worktrees")

    def sibling(self, tree_id: str) -> "WorkTree | None":
        """Returns the repository's work tree with this id, or None if there is none."""
        if tree_id == self.id:
            return self
        if tree_id == MAIN:
            return _main_tree(self.common_dir)
        return _linked_tree(self.common_dir, tree_id)

    def all_trees(self) -> "list[WorkTree]":
        """Returns all the repository's work trees, the main checkout first."""
        others = work_trees(self.common_dir) if self.has_siblings() else []
        trees = [self if tree.id == self.id else tree for tree in others]
        return trees if self in trees else [self, *trees]


def first_line(file: str) -> str:
    try:
        with open(file, "rb") as opened:
            return os.fsdecode(opened.readline(8_192)).strip()
    except (OSError, ValueError):
        return ""


def _branch_of(git_dir: str) -> str:
    branch = first_line(f"{git_dir}/HEAD").partition("ref: refs/heads/")[2]
    if branch == ".invalid":  # under reftable, HEAD is a stub
        return _branch_in_reftable(git_dir, signature(f"{git_dir}/reftable/tables.list"))
    return branch


@lru_cache(maxsize=256)
def _branch_in_reftable(git_dir: str, tables_version: object) -> str:
    from spectask_core.storage.git import GitFailed, git

    with logged("Reading a branch's name", GitFailed):
        ref = git(git_dir, "--git-dir=.", "symbolic-ref", "-q", "HEAD", fine=(0, 1))
        return os.fsdecode(ref).strip().removeprefix("refs/heads/")
    return ""


def is_git_dir(folder: str) -> bool:
    return os.path.isfile(f"{folder}/HEAD") and os.path.isdir(f"{folder}/objects")


def work_tree_at(folder: str) -> WorkTree | None:
    git_dir = f"{folder}/.git"
    if pointer := first_line(git_dir).removeprefix("gitdir: "):
        git_dir = os.path.join(folder, pointer)
    if not os.path.isfile(f"{git_dir}/HEAD"):
        return None
    git_dir = os.path.realpath(git_dir)
    common_dir = os.path.normpath(os.path.join(git_dir, first_line(f"{git_dir}/commondir")))
    return WorkTree(folder, git_dir, common_dir)


_FOUND: ContextVar[dict[str, WorkTree | None] | None] = ContextVar("found", default=None)


@contextmanager
def trees_found_once() -> Iterator[None]:
    """Caches `work_tree_of` for the block, which is one call, hook or reload."""
    token = _FOUND.set({})
    try:
        yield
    finally:
        _FOUND.reset(token)


def work_tree_of(path: str) -> WorkTree | None:
    """Returns the innermost work tree that contains the path, which need not exist."""
    found = _FOUND.get()
    found = {} if found is None else found
    passed = []
    while path not in found:
        passed.append(path)
        if os.access(f"{path}/.git", os.F_OK):
            found[path] = work_tree_at(path)
        elif (parent := os.path.dirname(path)) == path:
            found[path] = None
        else:
            path = parent
    found.update(dict.fromkeys(passed, found[path]))
    return found[path]


def look_again() -> None:
    """Clears the cache of `work_tree_of`. Call it after a wait, since work trees come and go."""
    if found := _FOUND.get():
        found.clear()


def _main_tree(common_dir: str) -> WorkTree | None:
    """Returns the main checkout, or None for a bare repository."""
    folder, name = os.path.split(common_dir)
    is_usual = name == ".git" and os.path.exists(f"{common_dir}/index")
    top = folder if is_usual else _unusual_top(common_dir, signature(f"{common_dir}/config"))
    return _tree_if_of(top, common_dir) if top else None


@lru_cache(maxsize=64)
def _unusual_top(common_dir: str, config_version: object) -> str:
    """Asks git for the main checkout of a submodule. A bare repository has none."""
    from spectask_core.storage.git import GitFailed, git  # most hooks start no process

    def setting(*arguments: str) -> str:
        return os.fsdecode(git(common_dir, "config", "--file=config", *arguments)).strip()

    try:
        if setting("--bool", "--default=false", "core.bare") == "true":
            return ""
        return os.path.normpath(os.path.join(common_dir, setting("--default=..", "core.worktree")))
    except GitFailed as failure:
        log_fault("Finding the main checkout", failure)
        return ""


def _linked_tree(common_dir: str, tree_id: str) -> WorkTree | None:
    git_dir = f"{common_dir}/worktrees/{tree_id}"
    dot_git = first_line(f"{git_dir}/gitdir")
    top = os.path.dirname(os.path.normpath(os.path.join(git_dir, dot_git)))
    return _tree_if_of(top, common_dir) if dot_git else None


def _tree_if_of(top: str, common_dir: str) -> WorkTree | None:
    """Returns the work tree at `top` if it belongs to this repository, or else None.

    git keeps listing a tree that was deleted, or that belongs to a copy of the repository.
    """
    tree = work_tree_at(top)
    return tree if tree and tree.common_dir == common_dir else None


def work_trees(common_dir: str) -> list[WorkTree]:
    """Returns the repository's work trees, the main checkout first.

    In a bare repository, the tree on the default branch counts as the main checkout.
    """
    ids = sorted(list_folder(f"{common_dir}/worktrees"))
    linked = [tree for tree_id in ids if (tree := _linked_tree(common_dir, tree_id))]
    if main := _main_tree(common_dir):
        return [main, *linked]
    default = _branch_of(common_dir)
    return sorted(linked, key=lambda tree: tree.branch() != default)


def main_checkout(tree: WorkTree) -> WorkTree:
    return tree.sibling(MAIN) or tree.all_trees()[0]


def same_place_in(tree: WorkTree, path: str) -> str:
    """Returns the matching path in `tree`, or the path itself if it is not in that repository."""
    own = work_tree_of(path)
    if own is None or own.common_dir != tree.common_dir:
        return path
    return tree.absolute(own.relative(path))
