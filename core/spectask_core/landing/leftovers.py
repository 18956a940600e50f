"""Works out whether finished work's tree can be removed, and what would be lost with it."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from spectask_core.code.bases import fork_of, reverted_paths
from spectask_core.code.branches import Branch, branch_named
from spectask_core.code.capture import CACHES, SnapshotCache
from spectask_core.code.history import History
from spectask_core.code.made_trees import MadeTree, made_tree
from spectask_core.code.patch import Patch, load_patch
from spectask_core.code.snapshots import Dirty, TreeSnapshot
from spectask_core.code.status import changes_between, versions_at
from spectask_core.code.versions import UNTRACKED, Version, printable_path
from spectask_core.handout.work_trees import tree_made_for
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Author, Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.landing.record_move import record_files, why_record_cannot_move
from spectask_core.storage.files import is_within
from spectask_core.storage.git import LONG_SECONDS, git, words_in
from spectask_core.storage.processes import runs_under
from spectask_core.storage.repository import WorkTree
from spectask_core.wording import abridged


class Leftover(NamedTuple):
    """A work tree to clean up: why it has to stay, or which files would be deleted with it."""

    tree: WorkTree
    made: MadeTree
    stays_because: str
    ignored: tuple[str, ...]  # these and `unlanded` are deleted with the tree
    unlanded: tuple[str, ...] = ()
    is_kept: bool = False  # it stays for good, so its removal is not tried again
    holds_record: bool = False  # of the workflow that lands

    def in_words(self, opening: str, *, awaits_merge: bool = False) -> str:
        ignored, unlanded = (
            abridged(map(printable_path, each), most=100) for each in (self.ignored, self.unlanded)
        )
        if self.stays_because and awaits_merge and not self.is_kept:
            words = f"After the merge, it removes {self.tree.top}, unless {self.stays_because}."
        elif self.stays_because:
            words = f"Keeps {self.tree.top}, because {self.stays_because}."
            words += "" if self.is_kept else " It is removed once that has changed."
        else:
            window = ", closes its agent's window" if self.made.window else ""
            words = (
                f"{opening} removes {self.tree.top}{window} "
                f"and deletes the branch {self.made.branch}."
            )
            if self.holds_record:
                words += " The workflow's record and documents move to the main checkout."
        words += (
            f" These changes are on no other branch, and go with it: {unlanded}."
            if unlanded
            else ""
        )
        return f"{words} These ignored files go with it: {ignored}." if ignored else words


def leftovers_of(
    snapshot: Snapshot, item: Author, history: History, patch: Patch, branch: Branch | None
) -> tuple[Leftover, ...]:
    """Returns what would become of the patch's trees once it has landed. Raises GitFailed."""
    found = []
    for tree in filter(None, map(history.home.sibling, sorted(patch.trees))):
        if made := made_tree(tree):
            now = history.snapshots.of(tree)
            if why := why_in_use(snapshot, item, tree, made, branch):
                found.append(Leftover(tree, made, why, (), is_kept=True))
                continue
            why = why_occupied(snapshot, tree, made) or why_nested(tree)
            moving = record_files(item, tree)
            unlanded = unlanded_in(history, patch, tree, made, now)
            why = why or why_unlanded(each for each in unlanded if each not in moving)
            ignored = tuple(each for each in outside_git(tree, now) if each not in moving)
            found.append(Leftover(tree, made, why, ignored, holds_record=bool(moving)))
    return tuple(found)


def leftover_of_cancelled(snapshot: Snapshot, item: Work) -> Leftover | None:
    """Returns the tree that was made for cancelled work, unless it is in use. Raises GitFailed."""
    home = item.code.home
    tree = tree_made_for(home, item) if home else None
    if not (tree and (made := made_tree(tree))) or why_in_use(snapshot, item, tree, made, None):
        return None
    history = History(item.code, SnapshotCache())
    now = history.snapshots.of(tree)
    unlanded = unlanded_in(history, Patch(target=made.source_branch), tree, made, now)
    why = why_occupied(snapshot, tree, made) or why_nested(tree)
    return Leftover(tree, made, why, tuple(outside_git(tree, now)), tuple(unlanded))


def outside_git(tree: WorkTree, now: TreeSnapshot) -> list[str]:
    """Returns the files and folders that no commit has, apart from caches. Raises GitFailed."""
    asking = ("status", "--porcelain", "-z", "--ignored=matching", "-unormal", "--no-renames")
    entries = words_in(git(tree.top, *asking, seconds=LONG_SECONDS))
    ignored = (each[3:] for each in entries if each.startswith("!!"))
    untracked = (
        path for path, each in now.files.items() if each.on_disk.why_not_stored == UNTRACKED
    )
    return list(dict.fromkeys(each for each in (*ignored, *untracked) if not CACHES.search(each)))


def agents_in(agents: Iterable[AgentItem], tree: WorkTree) -> list[AgentItem]:
    return [each for each in agents if each.is_live and each.work_tree == tree.top]


def why_in_use(
    snapshot: Snapshot, item: Author, tree: WorkTree, made: MadeTree, branch: Branch | None
) -> str:
    """Returns why the tree is still needed, or an empty string. Raises GitFailed.

    `branch` is the one on which the item lands, if it does.
    """
    if tree.branch() != made.branch or (branch and branch.name == made.branch):
        return f"it is on {tree.branch() or 'no branch'}"
    moving = {item.file} if branch else set()
    for workspace in snapshot.workspaces:
        has_records = workspace.tasks or workspace.workflows.keys() - moving
        if has_records and is_within(workspace.root, tree.top):
            return "it holds the record of a task or a workflow"
    return why_record_cannot_move(item, tree)


def why_occupied(snapshot: Snapshot, tree: WorkTree, made: MadeTree) -> str:
    """Returns what still runs in the tree, in words, or an empty string.

    An agent in a window that spectask opened does not count, since spectask may close that window.
    """
    if is_within(os.path.realpath(os.curdir), os.path.realpath(tree.top)):
        return "spectask itself runs in it"
    for agent in agents_in(snapshot.agents, tree):
        if not (made.window and runs_under(agent.origin.shown_by, made.window.process)):
            return f"{agent.name} still runs in it"
    return ""


def why_nested(tree: WorkTree) -> str:
    inner = (
        each.top for each in tree.all_trees() if each != tree and is_within(each.top, tree.top)
    )
    return next((f"the work tree {each} lies in it" for each in inner), "")


def why_unlanded(paths: Iterable[str]) -> str:
    names = abridged(map(printable_path, paths), most=5)
    return names and f"these have not landed: {names}"


def unlanded_in(
    history: History,
    patch: Patch,
    tree: WorkTree,
    made: MadeTree,
    now: TreeSnapshot,
    landed_on: Branch | None = None,
) -> list[str]:
    """Returns the files that differ from where the tree forked, and that no patch has.

    With `landed_on`, a file whose change that branch has since reverted counts as unlanded too.
    """
    store = history.store
    fork = fork_of(tree, now.head, landed_on.name if landed_on else patch.target, made.start)
    files = {
        path: Dirty(*each) for path, each in changes_between(store, tree, fork, now.head).items()
    }
    for path, each in now.files.items():
        files[path] = Dirty(files.get(path, each).committed, each.on_disk.in_commit)
    earlier = [load_patch(tree, each.patch) for each in reversed(history.settled) if each.patch]
    landed = {file.path: file for each in (*earlier, patch) for file in each.landing_files}
    reverted = reverted_paths(store, landed.values(), landed_on.tip) if landed_on else set()
    branch = landed_on or branch_named(tree, patch.target)
    on_target = versions_at(store, branch.tip if branch else "", files)

    def is_accounted_for(path: str, at_fork: Version, on_disk: Version) -> bool:
        known = [at_fork, made.seeded.get(path, at_fork), on_target[path]]
        known += [landed[path].new] if path in landed.keys() - reverted else []
        return any(map(on_disk.is_same, known))

    unlanded = [path for path, each in files.items() if not is_accounted_for(path, *each)]
    unlanded += (folder for folder in now.nested if _has_own_work(tree.absolute(folder)))
    return unlanded


def _has_own_work(top: str) -> bool:
    """Returns whether a nested repository has uncommitted changes or unpushed commits.

    A submodule's commits are stored with the work tree, so they would be deleted with it.
    """
    unpushed = ("rev-list", "-1", "--all", "--not", "--remotes", "--tags")
    return bool(
        git(top, "status", "--porcelain", "--ignore-submodules=none") or git(top, *unpushed)
    )
