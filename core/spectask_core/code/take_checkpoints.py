"""Taking checkpoints. A failure is logged, and never fails the call that caused the checkpoint."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.code.branches import branch_named
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.change import as_change
from spectask_core.code.history import History
from spectask_core.code.journal import journal_name
from spectask_core.code.moments import Occasion
from spectask_core.code.patch import Patch, save_patch, with_contents
from spectask_core.code.shifts import begin_shift, end_work, late_entry, note_late_start, rest_work
from spectask_core.code.subject import Subject, WorkSubject
from spectask_core.code.tidying import tidy_if_due
from spectask_core.code.workers import Worker
from spectask_core.errors import LedgerDamage, Refusal
from spectask_core.faults import logged
from spectask_core.storage.checkpoints import Approval, Checkpoint, Moment, Size
from spectask_core.storage.git import GitFailed, object_id
from spectask_core.storage.repository import MAIN, WorkTree, work_tree_of
from spectask_core.traits import Act

AS_SEEN = (Moment.JUDGEMENT, Moment.COMMENT, Moment.LOOK)


class Review(NamedTuple):
    """A person's decision, with the patch that they were shown."""

    decision: str = ""  # its uid
    shown: Patch | None = None
    checked: History | None = None  # the code, as it was found to be what the person has seen
    was_read: bool = False


def take_checkpoints(
    whole: Subject,
    occasions: Sequence[Occasion],
    snapshots: SnapshotCache,
    *,
    before: WorkSubject | None = None,
    agents_tree: WorkTree | None = None,
    has_hooks: bool | None = None,
    review: Review = Review(),  # noqa: B008 - it cannot change
) -> None:
    """Takes a checkpoint for each occasion, and starts or ends shifts to match.

    `has_hooks` says whether the calling agent has hooks. It is None if a person is the caller.
    """
    if whole.home is None:
        return
    with logged("Taking a checkpoint", OSError, Refusal):
        if before:
            note_late_start(before)
        for task_id in dict.fromkeys(each.task_id for each in occasions):
            own = [each for each in occasions if each.task_id == task_id]
            for moment in dict.fromkeys(each.moment for each in own):
                if isinstance(work := _part_of(whole, task_id), WorkSubject):
                    _move_workers(work, moment, snapshots, agents_tree, has_hooks, review.decision)
            if telling := [each for each in own if each.moment != Moment.START]:
                _note_patch(_part_of(whole, task_id), telling, snapshots, review)
    tidy_if_due(whole.home)


def _part_of(whole: Subject, task_id: str) -> Subject:
    """Returns a copy of the subject for that execute task, which rereads its checkpoints."""
    return replace(whole, task_id=task_id) if isinstance(whole, WorkSubject) else replace(whole)


def _move_workers(
    work: WorkSubject,
    moment: Moment,
    snapshots: SnapshotCache,
    agents_tree: WorkTree | None,
    has_hooks: bool | None,
    decision: str,
) -> None:
    """Starts, idles or ends the work's shifts for this moment, and records a start checkpoint.

    An agent without hooks has no turns, so it counts as present until its work ends.
    """
    home = work.home
    assert home is not None
    entered = {(each.work_tree, each.entry.journal) for each in work.checkpoints if each.entry}
    trees = [tree for tree in home.all_trees() if (tree.id, journal_name(tree)) in entered]
    has_had_turns = any(each.entry and each.entry.turn for each in work.stored.checkpoints)
    if moment == Moment.START:
        # An MCP server stays where its host started, so the main checkout is weak evidence.
        place = work.place()
        goes_on = place and not (agents_tree and agents_tree.id != MAIN)
        tree = (work.work_tree() if goes_on else agents_tree) or home
        start = Checkpoint(moment, time.time(), work.part, decision=decision)
        is_placed = has_hooks is not None or not place or place.work_tree == tree.id
        if is_placed and (has_hooks is False or not (has_hooks or has_had_turns)):
            begin_shift(tree, Worker(), work.lineage(), snapshots)
        with work.changing_checkpoints() as record:
            record.checkpoints.append(
                replace(start, work_tree=tree.id, branch=tree.branch()) if is_placed else start
            )
    elif moment in (Moment.WAIT, Moment.HANDOVER):
        if not (has_had_turns or work.part) and work.started and moment == Moment.WAIT:
            trees = list(dict.fromkeys([*trees, agents_tree or next(iter(trees), home)]))
            begin_shift(trees[-1], Worker(), work.lineage(), snapshots, takes_over=True)
        for tree in trees:
            rest_work(tree, work, snapshots)
    elif moment == Moment.END:
        for tree in trees:
            end_work(tree, work, snapshots)


def _note_patch(
    subject: Subject, occasions: Sequence[Occasion], snapshots: SnapshotCache, review: Review
) -> None:
    moments = {each.moment for each in occasions}
    is_approval = _is_approval(subject, moments, review.decision)
    untold = Size(is_told=False)
    checkpoint = Checkpoint(Moment.END, time.time(), subject.part, "", review.decision, size=untold)
    approval = Approval(
        checkpoint.time, "", untold, subject.part, review.decision, is_outdated=True
    )
    shown = ""
    with logged("Storing a patch", GitFailed, LedgerDamage):
        history = review.checked or History(subject, snapshots, is_recorded=True)
        patch = history.current_patch if Moment.END in moments else history.patch
        patch = with_contents(history.home, patch) if is_approval else patch
        checkpoint = with_patch(checkpoint, history, patch, durably=is_approval)
        shown = save_patch(history.home, review.shown) if review.shown else checkpoint.patch
        approval = replace(approval_of(history, checkpoint, patch), was_read=review.was_read)
    with subject.changing_checkpoints() as record:
        for moment, _, about in occasions:
            patch_id = shown if moment in AS_SEEN else checkpoint.patch
            record.checkpoints.append(
                replace(checkpoint, moment=moment, subject=about, patch=patch_id)
            )
        if is_approval and (not subject.part or _has_left_home(subject)):
            is_outdated = approval.is_outdated or not (review.decision or subject.part)
            record.approvals.append(replace(approval, is_outdated=is_outdated))


def with_patch(
    checkpoint: Checkpoint, history: History, patch: Patch, *, durably: bool = False
) -> Checkpoint:
    """Stores the patch, and returns the checkpoint with it. Raises GitFailed or OSError."""
    tree_id, branch = history.place
    return replace(
        checkpoint,
        work_tree=tree_id,
        branch=branch,
        patch=save_patch(history.home, patch, durably=durably),
        positions=history.positions,
        size=as_change(history, patch).size,
    )


def _is_approval(subject: Subject, moments: set[Moment], decision: str) -> bool:
    """Whether the checkpoint also records an approval.

    It does for a sign-off, a finished execute task, and work that ends after an earlier approval.
    """
    if isinstance(subject, WorkSubject):
        was_approved = any(not each.task_id for each in subject.stored.approvals)
        is_due = bool(decision or subject.part or was_approved)
        return Moment.END in moments and subject.is_completed and is_due
    approvals = (each.uid for each in subject.events if each.action == Act.APPROVE)
    return Moment.JUDGEMENT in moments and decision in approvals


def _has_left_home(task: Subject) -> bool:
    """Whether an execute task was worked on outside its workflow's tree."""
    assert task.home
    return any(each.entry and each.work_tree != task.home.id for each in task.checkpoints)


def approval_of(history: History, checkpoint: Checkpoint, patch: Patch) -> Approval:
    """Returns the approval of the checkpoint's patch. Raises GitFailed."""
    home, task_id = history.home, history.subject.part
    branch = branch_named(home, patch.target)
    elsewhere = sorted(patch.trees - {home.id}) if task_id else []
    trees = (home.sibling(each) for each in elsewhere)
    return Approval(
        checkpoint.time,
        checkpoint.patch,
        checkpoint.size or Size(),
        task_id,
        checkpoint.decision,
        patch.target,
        branch.tip if branch else "",
        checkpoint.positions,
        follows=history.settled[0].time if history.settled else 0.0,
        is_empty=patch.is_empty or bool(task_id and not elsewhere),
        folder=next((each.top if each else "a work tree that was removed" for each in trees), ""),
    )


def find_agents_tree(home: WorkTree, places: Sequence[str]) -> WorkTree | None:
    """Returns the agent's work tree among those of the places, preferring a linked one.

    An MCP server stays in the folder where its host started, so the main checkout is weak evidence.
    """
    trees = [tree for place in places if place and (tree := work_tree_of(place))]
    related = [tree for tree in trees if tree.common_dir == home.common_dir]
    return next((tree for tree in related if tree.id != MAIN), related[0] if related else None)


def follow_unhooked_agent(work: WorkSubject, tree: WorkTree, snapshots: SnapshotCache) -> None:
    """Moves the work from the main checkout to the linked tree that its agent has entered.

    Without hooks the move is only seen afterwards, so the change there starts at the branch's fork.
    """
    place, main = work.place(), tree.sibling(MAIN)
    if tree.id == MAIN or work.has_ended or not (main and place and place.work_tree == MAIN):
        return
    with logged("Following an agent into its work tree", GitFailed, OSError, Refusal):
        entry = late_entry(tree, object_id(tree.top, "merge-base", "HEAD", "main-worktree/HEAD"))
        end_work(main, work, snapshots)
        with work.changing_checkpoints() as record:
            start = Checkpoint(
                Moment.START, time.time(), work.part, "", "", tree.id, tree.branch(), entry
            )
            record.checkpoints.append(start)
        begin_shift(tree, Worker(), work.lineage(), snapshots)
