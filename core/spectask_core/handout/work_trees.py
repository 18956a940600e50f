"""A new work tree and branch for one piece of work. Nothing here removes one."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from spectask_core.agent.hosts.base import Host
from spectask_core.errors import Damaged, ErrorCode, Refusal
from spectask_core.handout.names import name_from, numbered
from spectask_core.storage.files import content_of, is_within, write_disposable
from spectask_core.storage.git import GitFailed, git
from spectask_core.storage.repository import WorkTree, main_checkout, work_tree_of

CHECKOUT_SECONDS = 600


class NewTree(Struct, frozen=True):
    top: str
    branch: str
    source: str  # the top of the tree from whose last commit it starts
    source_branch: str


def plan_tree(root: str, words: str) -> NewTree:
    """Beside the main checkout, so that no search or commit in that meets it."""
    source = work_tree_of(root)
    if source is None:
        raise Refusal(ErrorCode.INVALID_PARAMS, f"A work tree needs git, and {root} has none.")
    try:
        refs = git(source.top, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
        has_commit = git(source.top, "rev-list", "-1", "--ignore-missing", "HEAD", "--")
    except GitFailed as error:
        raise Refusal(ErrorCode.IO_ERROR, str(error)) from None
    if not has_commit:
        message = "A work tree starts from a commit, and there is none yet. Commit first."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    # A branch `a/b` keeps git from making `a`.
    taken = {ref.partition("/")[0].casefold() for ref in os.fsdecode(refs).splitlines()}
    container = f"{main_checkout(source).top}.worktrees"
    name = next(
        each
        for each in numbered(name_from(words))
        if each.casefold() not in taken and not os.path.lexists(f"{container}/{each}")
    )
    return NewTree(f"{container}/{name}", name, source.top, source.branch())


def create_tree(tree: NewTree) -> None:
    arguments = ("worktree", "add", "--quiet", "-b", tree.branch, tree.top, "HEAD")
    try:
        os.makedirs(os.path.dirname(tree.top), exist_ok=True)  # or git would leave the branch
        git(tree.source, *arguments, seconds=CHECKOUT_SECONDS)
    except GitFailed as error:
        raise Refusal(ErrorCode.IO_ERROR, f"The work tree was not made: {error}") from None


def copy_host_settings(host: Host, source: str, root: str) -> None:
    """Copies the settings that were not committed, or the agent would have no tools and no hooks.

    They can hold the user's keys, so what git would not commit in the source is ignored here too.
    """
    copies = {}  # from the real path of each copy to that of its original
    for path in missing_files(host, source, root):
        copy = os.path.realpath(f"{root}/{path}")
        if is_within(copy, os.path.realpath(root)):  # a committed link may lead out of the tree
            copies[copy] = os.path.realpath(f"{source}/{path}")
    try:
        private = not_committable(source, set(copies.values()))
        # The private files come last, because one of the others may be the `.gitignore` for them.
        for copy in sorted(copies, key=lambda each: copies[each] in private):
            if copies[copy] in private:
                ensure_ignored(copy)
            copy_with_mode(copies[copy], copy)
    except GitFailed as error:
        raise Refusal(ErrorCode.IO_ERROR, f"The settings were not copied: {error}") from None


def missing_files(host: Host, source: str, root: str) -> Iterator[str]:
    """Yields the files of each part that only the source has, as relative paths."""
    for part in host.parts(source):
        with suppress(Damaged):  # the host will say what is wrong with the file
            if not part.is_present(source) or part.is_present(root):
                continue
            if not os.path.isdir(f"{source}/{part.path}"):
                yield part.path
            for folder, _, names in os.walk(f"{source}/{part.path}"):
                yield from (os.path.relpath(f"{folder}/{name}", source) for name in names)


def not_committable(source: str, files: set[str]) -> set[str]:
    """Returns those of these real paths that are ignored, or lie outside the source's work tree."""
    tree = work_tree_of(os.path.realpath(source))
    inside = [tree.relative(each) for each in files if tree and is_within(each, tree.top)]
    if not (tree and inside):
        return files
    listed = git(tree.top, "ls-files", "-z", "-c", "-o", "--exclude-standard", "--", *inside)
    return files - {tree.absolute(each) for each in os.fsdecode(listed).split("\0")}


def ensure_ignored(file: str) -> None:
    """A new rule goes into `info/exclude`, because a changed `.gitignore` would be committed."""
    tree = work_tree_of(os.path.dirname(file))
    if tree is None or is_ignored(tree, file):
        return
    pattern = re.sub(r"[\\*?\[ ]", r"\\\g<0>", tree.relative(file))
    rule = b"# spectask: copied to a new work tree\n/%s\n" % os.fsencode(pattern)
    exclude = f"{tree.common_dir}/info/exclude"
    if rule not in content_of(exclude):
        os.makedirs(os.path.dirname(exclude), exist_ok=True)
        with open(exclude, "ab") as opened:
            opened.write(b"\n" + rule)
    if not is_ignored(tree, file):  # the commit tracks it, or has a rule with `!` for it
        message = (
            f"{tree.relative(file)} stays out of your commits, but git would commit a copy in "
            f"{tree.top}, so none was made. Commit its removal and the rule that ignores it."
        )
        raise Refusal(ErrorCode.IO_ERROR, message)


def is_ignored(tree: WorkTree, file: str) -> bool:
    try:
        git(tree.top, "--no-literal-pathspecs", "check-ignore", "-q", "--", file)
    except GitFailed:  # which is also how git says no
        return False
    return True


def copy_with_mode(original: str, copy: str) -> None:
    """At no moment can anyone read the copy who cannot read the original."""
    with open(original, "rb") as opened:
        write_disposable(copy, opened)
    shutil.copymode(original, copy)
