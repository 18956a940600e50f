"""A new work tree and branch for one piece of work. Nothing here removes one."""

import os
import shutil
from contextlib import suppress

from msgspec import Struct

from spectask_core.agent.hosts.base import Host
from spectask_core.errors import Damaged, ErrorCode, Refusal
from spectask_core.handout.names import name_from, numbered
from spectask_core.storage.files import is_within
from spectask_core.storage.git import GitFailed, git
from spectask_core.storage.repository import main_checkout, work_tree_of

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
    """Those that were not committed. Without them, the agent would have no tools and no hooks."""
    missing = []
    for part in host.parts(source):
        with suppress(Damaged):  # the host will say what is wrong with the file
            if part.is_present(source) and not part.is_present(root):
                missing.append(part.path)
    for path in missing:
        original, copy = f"{source}/{path}", f"{root}/{path}"
        if not is_within(os.path.realpath(copy), os.path.realpath(root)):
            continue  # a committed link leads out of the tree
        os.makedirs(os.path.dirname(os.path.realpath(copy)), exist_ok=True)
        if os.path.isdir(original):
            shutil.copytree(original, os.path.realpath(copy), dirs_exist_ok=True)
        else:
            shutil.copy(original, copy)
