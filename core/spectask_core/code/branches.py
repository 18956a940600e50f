"""Asking the repository about its branches and commits. These functions raise GitFailed."""

import os
import re
from functools import lru_cache
from typing import NamedTuple

from spectask_core.code.cache import recall, remember
from spectask_core.code.snapshots import birth_of
from spectask_core.code.store import ContentStore
from spectask_core.storage.files import signature
from spectask_core.storage.git import git, object_id
from spectask_core.storage.repository import WorkTree, first_line, main_checkout

_LISTED_COMMITS = (1_000, 100_000)
_MOST_SWITCHES = 200


class Branch(NamedTuple):
    name: str
    tip: str  # empty before its first commit

    @property
    def ref(self) -> str:
        """Returns the full ref name, because a tag of the same name would hide the short one."""
        return f"refs/heads/{self.name}"


def tip_of(home: WorkTree, ref: str) -> str:
    """Returns the ref's commit, or an empty string if there is no such ref."""
    if re.fullmatch("[0-9a-f]{40,64}", loose := first_line(f"{home.common_dir}/{ref}")):
        return loose
    tables = (f"{home.common_dir}/{name}" for name in ("packed-refs", "reftable/tables.list"))
    return _packed_tip(home.common_dir, ref, (loose, *map(signature, tables)))


@lru_cache(maxsize=256)
def _packed_tip(common_dir: str, ref: str, version: object) -> str:
    asking = ("--git-dir=.", "show-ref", "--verify", "--hash", "--", ref)
    return git(common_dir, *asking, fine=(0, 1, 128)).decode().strip()


def branch_named(home: WorkTree, name: str) -> Branch | None:
    """Returns the branch if it has a commit or is checked out but unborn, or else None."""
    tip = tip_of(home, f"refs/heads/{name}") if name else ""
    is_there = tip or (name and any(tree.branch() == name for tree in home.all_trees()))
    return Branch(name, tip) if is_there else None


def remote_tips(home: WorkTree, name: str) -> list[str]:
    """Returns the tips of the branch's upstream and of the remote branches of the same name."""
    refs = _remote_refs(home.common_dir, name, signature(f"{home.common_dir}/config"))
    return [tip for ref in refs if (tip := tip_of(home, ref))]


@lru_cache(maxsize=64)
def _remote_refs(common_dir: str, name: str, config_version: object) -> list[str]:
    asking = ("--git-dir=.", "for-each-ref", "--format=%(upstream)", f"refs/heads/{name}")
    upstream = os.fsdecode(git(common_dir, *asking)).split()
    remotes = os.fsdecode(git(common_dir, "--git-dir=.", "remote")).split()
    return list(dict.fromkeys([*upstream, *(f"refs/remotes/{each}/{name}" for each in remotes)]))


def merge_base(store: ContentStore, one: str, *others: str, tree: WorkTree | None = None) -> str:
    """Returns the last commit that `one` shares with any of the others, or an empty string."""
    others = tuple(filter(None, others))
    if not (one and others) or one in others:
        return one if others else ""
    asking = ("merge-base", one, *others)
    if isinstance(known := recall(*asking), str):
        return known
    if found := store.git_in(tree or store.home, *asking, fine=(0, 1, 128)).decode().strip():
        remember(found, *asking)  # an empty result is not cached: a commit may just be missing
    return found


def is_ancestor(store: ContentStore, commit: str, tip: str) -> bool:
    return bool(commit) and merge_base(store, commit, tip) == commit


def is_on_branch(store: ContentStore, commit: str, tip: str, earlier_tip: str) -> bool:
    """Whether the commit is an ancestor of `tip`. Faster than `is_ancestor` for many calls.

    The commit must be no older than `earlier_tip`.
    """
    for count in _LISTED_COMMITS if commit and tip else ():
        listed = _last_commits(store.home.common_dir, tip, count)
        if commit in listed:
            return True
        if earlier_tip in listed or len(listed) < count:
            break
    return is_ancestor(store, commit, tip)


@lru_cache(maxsize=8)
def _last_commits(common_dir: str, tip: str, count: int) -> frozenset[str]:
    return frozenset(git(common_dir, "--git-dir=.", "rev-list", f"-{count}", tip).decode().split())


def commit_before(tree: WorkTree, time: float) -> str:
    """Returns the last commit of the tree's HEAD from before that time."""
    before = f"--before={int(time)} +0000"
    return object_id(tree.top, "rev-list", "-1", "--ignore-missing", before, "HEAD")


def source_branch(tree: WorkTree) -> str:
    """Returns the branch from which a linked tree was started."""
    reflog = ("log", "-g", "--date=unix", "--no-show-signature", "--format=%gd %gs")
    ref = f"refs/heads/{tree.branch()}"
    own = os.fsdecode(git(tree.top, *reflog, ref, "--", fine=(0, 128)))
    named = re.search(r"\} branch: Created from (?:refs/heads/)?(.+)", own)
    if named and branch_named(tree, named[1]):
        return named[1]
    # git names the start only if the person did. Otherwise it was the main checkout's branch.
    main = main_checkout(tree)
    moves = git(main.top, *reflog, f"-{_MOST_SWITCHES}", "HEAD", "--", fine=(0, 128))
    switches = re.findall(r"\{(\d+)\} checkout: moving from (\S+) to ", os.fsdecode(moves))
    born = birth_of(tree)
    later = [name for time, name in switches if int(time) > born // 10**9]
    if not later and signature(f"{main.git_dir}/HEAD")[0] > born:  # within the same second
        later = [name for _, name in switches[:1]]
    return later[-1] if later and branch_named(tree, later[-1]) else main.branch()
