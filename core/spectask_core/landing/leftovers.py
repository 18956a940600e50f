"""Removing the window, the work tree and the branch that were made for work that has landed."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.code.bases import fork_of, reverted_paths
from spectask_core.code.branches import Branch, branch_named, tip_of
from spectask_core.code.capture import LEFT_BY_TOOLS, SnapshotCache
from spectask_core.code.history import History
from spectask_core.code.ignoring import ignored_in
from spectask_core.code.made_trees import MADE, MadeTree, Window, made_tree, note_made_tree
from spectask_core.code.patch import Patch, load_patch
from spectask_core.code.snapshots import Dirty, TreeSnapshot
from spectask_core.code.status import changes_between, versions_at
from spectask_core.code.versions import UNTRACKED, Version, printable_path
from spectask_core.errors import Refusal
from spectask_core.items.agent import AgentItem
from spectask_core.items.snapshot import Snapshot
from spectask_core.loading.roster import Roster
from spectask_core.sessions import tmux
from spectask_core.sessions.activity import AgentState
from spectask_core.storage.files import digest, is_within, list_folder, remove
from spectask_core.storage.git import LONG_SECONDS, GitFailed, git
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.processes import is_alive, pid_of, runs_under
from spectask_core.storage.repository import WorkTree, main_checkout
from spectask_core.supervision.checks import Progress
from spectask_core.wording import abridged

RESTS_WITHIN = 15.0  # seconds that an agent gets to end the turn for which the approval woke it


class Leftover(NamedTuple):
    tree: WorkTree
    made: MadeTree
    stays_because: str
    ignored: tuple[str, ...]  # they go with the tree

    @property
    def in_words(self) -> str:
        if self.stays_because:
            return f"Keeps {self.tree.top}, because {self.stays_because}."
        window = ", closes its agent's window" if self.made.window else ""
        words = f"Then removes {self.tree.top}{window} and deletes the branch {self.made.branch}."
        ignored = abridged(map(printable_path, self.ignored), most=100)
        return f"{words} These ignored files go with it: {ignored}." if ignored else words


def leftovers_of(
    snapshot: Snapshot, history: History, patch: Patch, branch: Branch | None
) -> tuple[Leftover, ...]:
    """Returns what would become of the patch's trees once it has landed. Raises GitFailed."""
    found = []
    for tree in filter(None, map(history.home.sibling, sorted(patch.trees))):
        if made := made_tree(tree):
            now = history.snapshots.of(tree)
            why = why_in_use(snapshot, tree, made, branch)
            why = why or why_unlanded(history, patch, tree, made, now)
            found.append(Leftover(tree, made, why, tuple(outside_git(now))))
    return tuple(found)


def outside_git(now: TreeSnapshot) -> list[str]:
    """Returns the files and folders that go with the tree, and that no commit has."""
    untracked = (
        path for path, each in now.files.items() if each.on_disk.why_not_stored == UNTRACKED
    )
    return [*ignored_in(now), *untracked]


def agents_in(agents: Iterable[AgentItem], tree: WorkTree) -> list[AgentItem]:
    return [each for each in agents if each.is_live and each.work_tree == tree.top]


def why_in_use(snapshot: Snapshot, tree: WorkTree, made: MadeTree, branch: Branch | None) -> str:
    if tree.branch() != made.branch or (branch and branch.name == made.branch):
        return f"it is on {tree.branch() or 'no branch'}"
    if inner := [
        each.top for each in tree.all_trees() if each != tree and is_within(each.top, tree.top)
    ]:
        return f"the work tree {inner[0]} lies in it"
    if is_within(os.path.realpath(os.curdir), os.path.realpath(tree.top)):
        return "spectask itself runs in it"
    for workspace in snapshot.workspaces:
        if is_within(workspace.root, tree.top) and (workspace.tasks or workspace.workflows):
            return "it holds the record of a task or a workflow"
    for agent in agents_in(snapshot.agents, tree):
        if not (made.window and runs_under(agent.origin.shown_by, made.window.process)):
            return f"{agent.name} still runs in it"
    return ""


def why_unlanded(
    history: History,
    patch: Patch,
    tree: WorkTree,
    made: MadeTree,
    now: TreeSnapshot,
    landed_on: Branch | None = None,
) -> str:
    """Each file that differs from where the tree forked must be in a patch, or be one of ours.

    Once the patch has `landed_on` a branch, that must not have taken any of it back.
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
    unlanded += (folder for folder in now.nested if has_own_work(tree.absolute(folder)))
    return (
        f"these have not landed: {abridged(map(printable_path, unlanded), most=5)}"
        if unlanded
        else ""
    )


def has_own_work(top: str) -> bool:
    """A submodule's commits lie with the work tree, so those that were not pushed would go too."""
    unpushed = ("rev-list", "-1", "--all", "--not", "--remotes", "--tags")
    return bool(
        git(top, "status", "--porcelain", "--ignore-submodules=none") or git(top, *unpushed)
    )


def clear_away(
    snapshot: Snapshot,
    history: History,
    patch: Patch,
    branch: Branch | None,
    told: Leftover,
    progress: Progress,
) -> str:
    """Looks again, since the checks took time. Returns what was done, in words."""
    tree, made = told.tree, told.made
    try:
        why = told.stays_because or why_at_work(snapshot, tree, progress)
        if not why:
            close_window(made.window)
            now = SnapshotCache().of(tree)
            unnamed = (each for each in outside_git(now) if each not in told.ignored)
            new = abridged(
                printable_path(each) for each in unnamed if not LEFT_BY_TOOLS.search(each)
            )
            why = why_in_use(snapshot, tree, made, branch)
            why = why or why_unlanded(history, patch, tree, made, now, branch)
            why = why or (new and f"it has new ignored files: {new}")
        if not why:
            progress.say(f"Removing {tree.top}…")
            remove_tree(history.home, tree, made, now.head)
    except (GitFailed, OSError, Refusal) as failure:
        why = str(failure)
    return f"{tree.top} stays, because {why}" if why else "its work tree and branch are removed"


def why_at_work(snapshot: Snapshot, tree: WorkTree, progress: Progress) -> str:
    roster = Roster()
    deadline = time.monotonic() + RESTS_WITHIN
    for round_number in count():
        agents = agents_in(roster.agents([ledger_in(tree)], snapshot.workspaces, time.time()), tree)
        busy = [
            each.name for each in agents if each.state != AgentState.IDLE or each.activity.doing
        ]
        if busy and not round_number:
            progress.say(f"Waiting for {busy[0]} to end its turn…")
        if not busy or time.monotonic() > deadline or progress.stop.wait(0.1):
            break
    return f"{busy[0]} is still at work. Land it again later to remove that" if busy else ""


def close_window(window: Window | None) -> None:
    if window and is_alive(window.process):
        tmux.close_pane(window.socket, window.pane, pid_of(window.process))
        deadline = time.monotonic() + RESTS_WITHIN
        while is_alive(window.process) and time.monotonic() < deadline:
            time.sleep(0.02)


def remove_tree(home: WorkTree, tree: WorkTree, made: MadeTree, head: str) -> None:
    """The caller has seen that nothing in it would be lost. git still refuses a locked tree."""
    note_made_tree(tree, replace(made, removed_at=head))
    git(main_checkout(home).top, "worktree", "remove", "--force", tree.top, seconds=LONG_SECONDS)
    finish_removals(main_checkout(home))
    with suppress(OSError):  # other trees lie there
        os.rmdir(os.path.dirname(tree.top))


def finish_removals(home: WorkTree) -> None:
    """Deletes the branch of each tree that we have removed, also if we were killed in between."""
    ledger = ledger_in(home)
    trees = {digest(each.id): each.branch() for each in home.all_trees()}
    for name in set(list_folder(f"{ledger.folder}/{MADE}")).difference(trees):
        match ledger.read(f"{MADE}/{name}"):
            case {"branch": str(branch), "removed_at": str(commit)}:
                ref = f"refs/heads/{branch}"
                if branch not in trees.values() and tip_of(home, ref) == commit:
                    git(home.top, "update-ref", "-d", ref, commit)
                remove(f"{ledger.folder}/{MADE}/{name}")
