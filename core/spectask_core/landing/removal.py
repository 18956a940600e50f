"""Removes the window, the work tree and the branch that were made for work which is over."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import count

from msgspec.structs import replace

from spectask_core.code.branches import Branch, tip_of
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.history import History
from spectask_core.code.landed import branch_landed_on
from spectask_core.code.made_trees import (
    MADE,
    MadeTree,
    Window,
    made_tree,
    note_made_tree,
    note_removal,
)
from spectask_core.code.patch import Patch, load_patch
from spectask_core.code.versions import printable_path
from spectask_core.errors import Refusal
from spectask_core.items.base import Author
from spectask_core.items.snapshot import Snapshot
from spectask_core.landing.leftovers import (
    Leftover,
    agents_in,
    outside_git,
    unlanded_in,
    why_in_use,
    why_nested,
    why_occupied,
    why_unlanded,
)
from spectask_core.landing.record_move import copy_record, record_files
from spectask_core.loading.roster import Roster
from spectask_core.sessions import tmux
from spectask_core.sessions.activity import AgentState
from spectask_core.storage.files import digest, list_folder, remove
from spectask_core.storage.flock import flocked
from spectask_core.storage.git import LONG_SECONDS, GitFailed, as_refusals, git
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.processes import is_alive, pid_of
from spectask_core.storage.repository import WorkTree, main_checkout, work_tree_at
from spectask_core.supervision.checks import Progress, held_when_free
from spectask_core.supervision.stayed_trees import Stayed, forget_stayed, note_stayed, stayed_trees
from spectask_core.wording import abridged

LOCK = ".landing.flock"  # in the ledger; whoever lands or removes holds it
_RESTS_WITHIN = 15.0  # seconds that an agent gets to end the turn for which the approval woke it


def clear_away(
    snapshot: Snapshot,
    item: Author,
    patch: Patch,
    branch: Branch | None,
    told: Leftover,
    progress: Progress,
    patience: float = _RESTS_WITHIN,
) -> str:
    """Removes the tree if it still holds nothing else. Returns what was done, in words."""
    tree = told.tree
    in_use = told.is_kept and told.stays_because
    if why := in_use or why_in_use(snapshot, item, tree, told.made, branch):
        forget_stayed(tree, tree.top)
        return f"{tree.top} stays, because {why}"
    agent_is_there = cause = ""
    try:
        agent_is_there = why_occupied(snapshot, tree, told.made) or _why_at_work(
            snapshot, tree, progress, patience
        )
        cause = "" if agent_is_there else _remove_if_disposable(item, patch, branch, told, progress)
    except (GitFailed, OSError, Refusal) as failure:
        cause = str(failure)
    if not (agent_is_there or cause):
        forget_stayed(tree, tree.top)
        return "its work tree and branch are removed"
    since = max((each.time for each in item.events), default=0.0)
    named = (*told.ignored, *told.unlanded)
    note_stayed(tree, Stayed(tree.top, str(item.key), named, since, cause))
    return f"{tree.top} stays, because {agent_is_there or cause}"


def _remove_if_disposable(
    item: Author, patch: Patch, branch: Branch | None, told: Leftover, progress: Progress
) -> str:
    """Removes the tree if nothing would be lost. Returns why it stays, or an empty string."""
    if why := _why_not_disposable(item, patch, branch, told):
        return why
    if told.made.window:
        _close_window(told.made.window)
        if why := _why_not_disposable(item, patch, branch, told):  # its agent may have written
            return why
    progress.say(f"Removing {told.tree.top}…", "tidying")
    copy_record(item, told.tree)
    _remove_tree(told.tree, told.made)
    return ""


def _why_not_disposable(item: Author, patch: Patch, branch: Branch | None, told: Leftover) -> str:
    """Returns what the tree holds beyond what the person was shown, in words."""
    history = History(item.code, SnapshotCache())
    now = history.snapshots.of(told.tree)
    named = {*told.ignored, *told.unlanded, *record_files(item, told.tree)}
    unlanded = unlanded_in(history, patch, told.tree, told.made, now, branch)
    new = abridged(
        printable_path(each) for each in outside_git(told.tree, now) if each not in named
    )
    return (
        why_nested(told.tree)
        or why_unlanded(each for each in unlanded if each not in named)
        or (new and f"it has new ignored files: {new}")
    )


def remove_after_merge(item: Author, told: Iterable[Leftover]) -> None:
    """Marks the trees for `remove_stayed`, which removes them once the work has landed."""
    for each in told:
        if not each.is_kept:
            note_stayed(
                each.tree, Stayed(each.tree.top, str(item.key), each.ignored, time.time(), "")
            )


def remove_cancelled(snapshot: Snapshot, item: Author, told: Leftover, progress: Progress) -> str:
    """Removes cancelled work's tree, and returns what was done, in words. Raises Refusal."""
    with as_refusals(), held_when_free(ledger_in(told.tree).path_to_write(LOCK), progress):
        return clear_away(
            snapshot, item, Patch(target=told.made.source_branch), None, told, progress
        )


def remove_stayed(snapshot: Snapshot) -> bool:
    """Tries again to remove the trees that had to stay. Returns whether there were any."""
    found = list(stayed_trees(snapshot))
    for item, stayed in found:
        tree = work_tree_at(stayed.top)
        if not (tree and (made := made_tree(tree))):
            continue
        approval = item.landing.approval if item.landing else None
        patch = load_patch(tree, approval.patch) if approval else Patch(target=made.source_branch)
        branch = branch_landed_on(tree, approval) if approval and not item.task_id else None
        with flocked(ledger_in(tree).path_to_write(LOCK), 0) as is_taken:
            if is_taken:
                told = Leftover(tree, made, "", stayed.named)
                clear_away(snapshot, item, patch, branch, told, Progress(), patience=0)
    return bool(found)


def _why_at_work(snapshot: Snapshot, tree: WorkTree, progress: Progress, patience: float) -> str:
    roster = Roster()
    deadline = time.monotonic() + patience
    for round_number in count():
        agents = agents_in(roster.agents([ledger_in(tree)], snapshot.workspaces, time.time()), tree)
        busy = [
            each.name for each in agents if each.state != AgentState.IDLE or each.activity.doing
        ]
        if busy and not round_number:
            progress.say(f"Waiting for {busy[0]} to end its turn…", "tidying")
        if not busy or time.monotonic() > deadline or progress.stop.wait(0.1):
            break
    return f"{busy[0]} is still at work" if busy else ""


def _close_window(window: Window | None) -> None:
    if window and is_alive(window.process):
        tmux.close_pane(window.socket, window.pane, pid_of(window.process))
        deadline = time.monotonic() + _RESTS_WITHIN
        while is_alive(window.process) and time.monotonic() < deadline:
            time.sleep(0.02)


def _remove_tree(tree: WorkTree, made: MadeTree) -> None:
    """Force-removes the work tree, and deletes its branch.

    The caller has checked that nothing in it would be lost. git still refuses a locked tree.
    """
    main = main_checkout(tree)
    note_made_tree(tree, replace(made, removed_at=tip_of(tree, f"refs/heads/{made.branch}")))
    git(main.top, "worktree", "remove", "--force", tree.top, seconds=LONG_SECONDS)
    note_removal(tree, made)
    finish_removals(main)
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
