"""Copying files that git does not track into a new work tree."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress

from spectask_core.agent.hosts.base import Host
from spectask_core.code.hashing import stats_of
from spectask_core.errors import Damaged, ErrorCode, Refusal
from spectask_core.storage.files import content_of, is_within, write_disposable
from spectask_core.storage.git import LONG_SECONDS, GitFailed, git, joined, words_in
from spectask_core.storage.repository import WorkTree, work_tree_of

_INCLUDED = ".worktreeinclude"


def copy_included(source: WorkTree, tree: WorkTree) -> None:
    """Copies what `.worktreeinclude` lists and git ignores. Raises GitFailed or OSError.

    It overwrites nothing, and copies a link as a link.
    """
    if not os.path.isfile(source.absolute(_INCLUDED)):
        return
    listing = ("ls-files", "-z", "--others", "--ignored", f"--exclude-from={_INCLUDED}")
    listed = joined(
        f"./{each}" for each in words_in(git(source.top, *listing, seconds=LONG_SECONDS))
    )
    asking = ("--no-literal-pathspecs", "check-ignore", "-z", "--stdin")
    ignored = words_in(git(source.top, *asking, given=listed, fine=(0, 1)))
    copied, links = [], {}
    for path in (each.removeprefix("./") for each in ignored):
        is_clone = path.endswith("/")  # git lists no file of a repository within its own
        original, copy = source.absolute(path.rstrip("/")), tree.absolute(path.rstrip("/"))
        is_inside = is_within(os.path.realpath(copy), os.path.realpath(tree.top))
        if not is_inside or os.path.lexists(copy) or not (is_clone or stats_of(original)):
            continue
        os.makedirs(os.path.dirname(copy), exist_ok=True)
        if os.path.islink(original):
            os.symlink(os.readlink(original), copy)
            links[copy] = os.path.realpath(original)
        elif is_clone:
            shutil.copytree(original, copy, symlinks=True)
        else:
            _copy_with_mode(original, copy)
        copied.append(f"./{path}")
    for copy, reached in links.items():
        # Keep a link as it is only if it resolves inside the new tree. Else use its old target.
        if not (
            os.path.exists(copy) and is_within(os.path.realpath(copy), os.path.realpath(tree.top))
        ):
            os.unlink(copy)
            os.symlink(reached, copy)
    # The rule that ignores a copied file may be uncommitted, and so missing in the new tree.
    still = words_in(git(tree.top, *asking, given=joined(copied), fine=(0, 1)))
    for path in set(copied).difference(still):
        _ensure_ignored(tree.absolute(path.removeprefix("./")))


def copy_host_settings(host: Host, source: str, root: str) -> None:
    """Copies the host's uncommitted settings, without which the agent has no tools and no hooks.

    They can hold the user's keys, so what git would not commit in the source is ignored here too.
    """
    copies = {}  # from the real path of each copy to that of its original
    for path in _missing_files(host, source, root):
        copy = os.path.realpath(f"{root}/{path}")
        if is_within(copy, os.path.realpath(root)):  # a committed link may lead out of the tree
            copies[copy] = os.path.realpath(f"{source}/{path}")
    try:
        private = _not_committable(source, set(copies.values()))
        # The private files come last, because one of the others may be the `.gitignore` for them.
        for copy in sorted(copies, key=lambda each: copies[each] in private):
            if copies[copy] in private:
                _ensure_ignored(copy)
            _copy_with_mode(copies[copy], copy)
    except GitFailed as error:
        raise Refusal(ErrorCode.IO_ERROR, f"The settings were not copied: {error}") from None


def _missing_files(host: Host, source: str, root: str) -> Iterator[str]:
    """Yields the files of each part that only the source has, as relative paths."""
    for part in host.parts(source):
        with suppress(Damaged):  # the host will say what is wrong with the file
            if not part.is_present(source) or part.is_present(root):
                continue
            if not os.path.isdir(f"{source}/{part.path}"):
                yield part.path
            for folder, _, names in os.walk(f"{source}/{part.path}"):
                yield from (os.path.relpath(f"{folder}/{name}", source) for name in names)


def _not_committable(source: str, files: set[str]) -> set[str]:
    """Returns those of these real paths that are ignored, or lie outside the source's work tree."""
    tree = work_tree_of(os.path.realpath(source))
    inside = [tree.relative(each) for each in files if tree and is_within(each, tree.top)]
    if not (tree and inside):
        return files
    listed = git(tree.top, "ls-files", "-z", "-c", "-o", "--exclude-standard", "--", *inside)
    return files - {tree.absolute(each) for each in os.fsdecode(listed).split("\0")}


def _ensure_ignored(file: str) -> None:
    """Makes git ignore the file, or raises Refusal if that is not possible.

    A new rule goes into `info/exclude`, because a changed `.gitignore` would be committed.
    """
    tree = work_tree_of(os.path.dirname(file))
    if tree is None or _is_ignored(tree, file):
        return
    pattern = re.sub(r"[\\*?\[ ]", r"\\\g<0>", tree.relative(file))
    rule = b"# spectask: copied to a new work tree\n/%s\n" % os.fsencode(pattern)
    exclude = f"{tree.common_dir}/info/exclude"
    if rule not in content_of(exclude):
        os.makedirs(os.path.dirname(exclude), exist_ok=True)
        with open(exclude, "ab") as opened:
            opened.write(b"\n" + rule)
    if not _is_ignored(tree, file):  # the commit tracks it, or has a rule with `!` for it
        message = (
            f"{tree.relative(file)} stays out of your commits, but git would commit a copy in "
            f"{tree.top}, so none was made. Commit its removal and the rule that ignores it."
        )
        raise Refusal(ErrorCode.IO_ERROR, message)


def _is_ignored(tree: WorkTree, file: str) -> bool:
    try:
        git(tree.top, "--no-literal-pathspecs", "check-ignore", "-q", "--", file)
    except GitFailed:  # git also exits with an error if the file is not ignored
        return False
    return True


def _copy_with_mode(original: str, copy: str) -> None:
    """Copies a file and its mode. The copy is never more readable than the original."""
    with open(original, "rb") as opened:
        write_disposable(copy, opened)
    shutil.copymode(original, copy)
