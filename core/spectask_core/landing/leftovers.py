"""Removing the window, the work tree and the branch that were made for work that has landed."""

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.code.arrivals import ARRIVALS
from spectask_core.code.branches import Branch, tip_of
from spectask_core.code.capture import LEFT_BY_TOOLS, SnapshotCache
from spectask_core.code.diffs import printable_path
from spectask_core.code.ignoring import ignored_in
from spectask_core.code.made_trees import MADE, MadeTree, Window, made_tree, note_made_tree
from spectask_core.code.merging import merge_base, versions_at
from spectask_core.code.parcel import Parcel
from spectask_core.code.snapshots import Dirty, TreeSnapshot
from spectask_core.code.status import changes_between
from spectask_core.code.versions import ABSENT, Version, is_aside
from spectask_core.errors import Refusal
from spectask_core.items.agent import AgentItem
from spectask_core.items.snapshot import Snapshot
from spectask_core.loading.roster import Roster
from spectask_core.sessions import tmux
from spectask_core.sessions.activity import AgentState
from spectask_core.storage.files import digest, is_within, list_folder, remove
from spectask_core.storage.git import LONG_SECONDS, GitFailed, git, joined, object_id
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
    snapshot: Snapshot, parcel: Parcel, branch: Branch | None, snapshots: SnapshotCache
) -> tuple[Leftover, ...]:
    """Raises GitFailed."""
    found = []
    for tree in filter(None, map(parcel.store.home.sibling, sorted(parcel.trees))):
        if made := made_tree(tree):
            shot = snapshots.shot(parcel.store, tree).snapshot
            why = why_in_use(snapshot, tree, made, branch) or why_unlanded(
                parcel, tree, made, branch, shot
            )
            found.append(Leftover(tree, made, why, tuple(ignored_in(shot))))
    return tuple(found)


def agents_in(agents: Iterable[AgentItem], tree: WorkTree) -> list[AgentItem]:
    return [each for each in agents if each.is_live and each.work_tree == tree.top]


def why_in_use(snapshot: Snapshot, tree: WorkTree, made: MadeTree, branch: Branch | None) -> str:
    if tree.branch() != made.branch or (branch and branch.name == made.branch):
        return f"it is on {tree.branch() or 'no branch'}"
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
    parcel: Parcel, tree: WorkTree, made: MadeTree, branch: Branch | None, shot: TreeSnapshot
) -> str:
    """Each file that differs from where the tree forked must be the parcel's, or one of ours."""
    store = parcel.store
    target = branch.tip if branch else object_id(store.home.top, "rev-parse", "HEAD")
    files = {
        path: Dirty(*each)
        for path, each in changes_between(
            store, tree, merge_base(store, shot.head, target), shot.head
        ).items()
    }
    for path, each in shot.files.items():
        if not is_aside(each.on_disk):
            files[path] = Dirty(files.get(path, each).committed, each.on_disk)
    pairs = {
        path: pair for part in parcel.within([tree.id]).parts for path, pair in part.pairs.items()
    }
    on_target = versions_at(store, target, list(files))

    def is_accounted_for(path: str, at_fork: Version, now: Version) -> bool:
        at_start = (at_fork, made.seeded.get(path, at_fork))
        if any(map(now.is_same, (*at_start, on_target.get(path, ABSENT)))):
            return True
        return (
            path in pairs
            and now.is_same(pairs[path].new)
            and any(map(pairs[path].old.is_same, at_start))
        )

    unlanded = [path for path, each in files.items() if not is_accounted_for(path, *each)]
    unlanded += (folder for folder in shot.nested if has_own_work(tree.absolute(folder)))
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
    snapshot: Snapshot, parcel: Parcel, branch: Branch | None, told: Leftover, progress: Progress
) -> str:
    """Looks again, since the checks took time. Returns what was done, in words."""
    tree, made = told.tree, told.made
    try:
        why = told.stays_because or why_at_work(snapshot, tree, progress)
        if not why:
            close_window(made.window)
            shot = SnapshotCache().shot(parcel.store, tree).snapshot
            unnamed = (each for each in ignored_in(shot) if each not in told.ignored)
            new = abridged(
                printable_path(each) for each in unnamed if not LEFT_BY_TOOLS.search(each)
            )
            why = why_in_use(snapshot, tree, made, branch) or why_unlanded(
                parcel, tree, made, branch, shot
            )
            why = why or (new and f"it has new ignored files: {new}")
        if not why:
            progress.say(f"Removing {tree.top}…")
            remove_tree(parcel.store.home, tree, made, shot)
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


def remove_tree(home: WorkTree, tree: WorkTree, made: MadeTree, shot: TreeSnapshot) -> None:
    """Takes back the files that are accounted for. git then refuses if any other is left."""
    edited = {
        path: each.committed
        for path, each in shot.files.items()
        if not (is_aside(each.on_disk) or each.on_disk.is_same(each.committed))
    }
    new = [path for path, committed in edited.items() if not committed.mode]
    git(tree.top, "update-index", "--force-remove", "-z", "--stdin", given=joined(new))
    for path in new:
        remove(tree.absolute(path))
    if any(os.path.basename(path) == ".gitignore" for path in edited):  # its rules go back too
        for path in map(tree.absolute, ignored_in(shot)):
            (shutil.rmtree if path.endswith("/") else remove)(path.rstrip("/"))
    for folder in shot.nested:  # git removes no tree with a submodule that is checked out
        shutil.rmtree(tree.absolute(folder))
        os.mkdir(tree.absolute(folder))
    shutil.rmtree(f"{tree.git_dir}/modules", ignore_errors=True)
    if tracked := edited.keys() - new:
        options = ("--source=HEAD", "-SW", "--pathspec-from-file=-", "--pathspec-file-nul")
        git(tree.top, "restore", *options, given=joined(tracked), seconds=LONG_SECONDS)
    note_made_tree(tree, replace(made, removed_at=shot.head))
    shown = ("-c", "status.showUntrackedFiles=all")  # or git would not see what it is to refuse
    git(main_checkout(home).top, *shown, "worktree", "remove", tree.top, seconds=LONG_SECONDS)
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
                for kind in (ARRIVALS, MADE):
                    remove(f"{ledger.folder}/{kind}/{name}")
