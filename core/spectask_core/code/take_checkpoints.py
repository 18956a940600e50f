"""Taking checkpoints. A failure is put on record, and never fails the call that it follows."""

from collections.abc import Sequence

from msgspec.structs import replace

from spectask_core.code.batches import Batch, batch_for, note_missing_start
from spectask_core.code.capture import SnapshotCache, birth_of
from spectask_core.code.change import Story, Versions, change_of, moved_places
from spectask_core.code.checkpoints import (
    UNHOOKED,
    Checkpoint,
)
from spectask_core.code.moments import Moment, Occasion
from spectask_core.code.snapshots import TimedSnapshot, TreeSnapshot, aside_in
from spectask_core.code.store import ContentStore
from spectask_core.code.subject import Subject, WorkSubject
from spectask_core.code.tidying import tidy_if_due
from spectask_core.code.versions import FileEdit
from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.storage.git import GitFailed, object_id
from spectask_core.storage.repository import MAIN, WorkTree, work_tree_of
from spectask_core.traits import Act

SIZED = (Moment.HANDOVER, Moment.CLAIM, Moment.CHECK, Moment.LOOK, Moment.END)
AS_SEEN = (Moment.JUDGEMENT, Moment.COMMENT)


def sum_up(batch: Batch, subject: Subject, reviewed: Versions | None = None) -> None:
    """Notes in the subject's new checkpoints what would take git to find out later."""
    new = range(batch.first_new, len(batch.checkpoints))
    own = [at for at in new if batch.checkpoints[at].task_id == subject.part]
    change = change_of(subject, Story.whole, batch.snapshots, batch.checkpoints)
    batch.checkpoints[own[-1]] = replace(batch.checkpoints[own[-1]], size=change.size)
    if (story := change.story) is None:
        return
    moved = moved_places(reviewed, story.versions) if reviewed is not None else []
    for at in own:
        each = batch.checkpoints[at]
        if each.moment == Moment.END:
            batch.checkpoints[at] = replace(each, owners=story.owners)
        elif each.moment in AS_SEEN and reviewed is not None:
            places = (place for place in moved if place[0] == each.work_tree)
            pairs = ((place, story.pairs[place]) for place in places if place in story.pairs)
            unseen = (
                FileEdit(place[1], reviewed.get(place, pair.old), pair.new) for place, pair in pairs
            )
            batch.checkpoints[at] = replace(each, unseen=tuple(unseen))


def take_checkpoints(
    whole: Subject,
    occasions: Sequence[Occasion],
    *,
    before: WorkSubject | None = None,
    agents_tree: WorkTree | None = None,
    session: str = "",
    decision: str = "",
    reviewed: Versions | None = None,
    snapshots: SnapshotCache | None = None,
) -> None:
    """`session` is the agent's that has caused them. `reviewed` is what a person has judged."""
    if whole.home is None:
        return
    snapshots = snapshots or SnapshotCache()
    approved: list[Subject] = []
    with (
        logged("Taking a checkpoint", OSError, Refusal),
        batch_for(whole, snapshots) as batch,
    ):
        if before:
            note_missing_start(batch, before)
        subjects = {each.task_id: part_of(whole, each.task_id) for each in occasions}
        trees = {
            key: trees_for(subjects[key[0]], key[1], batch, agents_tree)
            for key in dict.fromkeys((each.task_id, each.moment) for each in occasions)
        }
        for moment, task_id, about in occasions:
            # A person's start lets an agent without hooks go on. One with hooks says so itself.
            is_unhooked = session == UNHOOKED or (
                not session and moment == Moment.START and not has_turns(batch)
            )
            who = UNHOOKED + task_id if is_unhooked else session
            for tree_id in trees[task_id, moment]:
                batch.add(Checkpoint(moment, tree_id, 0.0, "", task_id, about, decision, who))
        summed = (*SIZED, *(() if reviewed is None else AS_SEEN))
        for task_id in {
            task_id for (task_id, moment), ids in trees.items() if ids and moment in summed
        }:
            sum_up(batch, subjects[task_id], reviewed)
        approved = [each for each in subjects.values() if is_to_land(each, batch, decision)]
    for each in approved:
        from spectask_core.code.landed import note_approval  # which an agent's call seldom needs

        with logged("Noting that work waits to land", OSError):
            note_approval(
                replace(each), batch.time, snapshots
            )  # a copy has no old checkpoints cached
    tidy_if_due(ContentStore(whole.home))


def is_to_land(subject: Subject, batch: Batch, decision: str) -> bool:
    """Whether the batch signs it off, or finishes an execute task outside its workflow's tree."""
    new = subject.marks(Moment.END, Moment.JUDGEMENT, among=batch.checkpoints[batch.first_new :])
    if not isinstance(subject, WorkSubject):
        return bool(new) and any(
            each.uid == decision and each.action == Act.APPROVE for each in subject.events
        )
    trees = {each.work_tree for each in new if each.moment == Moment.END}
    is_due = trees - {batch.store.home.id} if subject.part else trees and decision
    return bool(is_due) and subject.is_completed


def has_turns(batch: Batch) -> bool:
    return any(each.moment == Moment.TURN for each in batch.checkpoints)


def part_of(whole: Subject, task_id: str) -> Subject:
    return replace(whole, task_id=task_id) if isinstance(whole, WorkSubject) else whole


def trees_for(subject: Subject, moment: Moment, batch: Batch, agents: WorkTree | None) -> list[str]:
    """Returns the ids of the work trees in which a moment is put on record."""
    home = batch.store.home
    known = list(dict.fromkeys(each.work_tree for each in subject.checkpoints))
    if moment == Moment.START:
        # An MCP server stays where its host started, so the main checkout says little.
        place = subject.place()
        goes_on = place and home.sibling(place.work_tree) and not (agents and agents.id != MAIN)
        return [place.work_tree if place and goes_on else (agents or home).id]
    if known and not (moment == Moment.WAIT and agents):
        return known
    begins = moment == Moment.WAIT and not subject.part
    return list(dict.fromkeys([*known, *([(agents or home).id] if begins else [])]))


def find_agents_tree(home: WorkTree, places: Sequence[str]) -> WorkTree | None:
    """An MCP server stays where its host started, so a linked tree among the places says more."""
    trees = [tree for place in places if place and (tree := work_tree_of(place))]
    related = [tree for tree in trees if tree.common_dir == home.common_dir]
    return next((tree for tree in related if tree.id != MAIN), related[0] if related else None)


def follow_unhooked_agent(subject: WorkSubject, tree: WorkTree, snapshots: SnapshotCache) -> None:
    """An agent may start its work in the main checkout, and only then enter a new work tree.

    Without hooks that shows only afterwards, so its change there starts where the branch forked.
    """
    place = subject.place()
    if tree.id == MAIN or subject.has_ended or place is None or place.work_tree != MAIN:
        return
    who = UNHOOKED + subject.task_id
    with (
        logged("Following an agent into its work tree", GitFailed, OSError, Refusal),
        batch_for(subject, snapshots) as batch,
    ):
        fork = object_id(tree.top, "merge-base", "HEAD", "main-worktree/HEAD")
        forked = TreeSnapshot(
            fork,
            tree.branch(),
            birth=birth_of(tree),
            files=aside_in(snapshots.shot(batch.store, tree).snapshot),
        )
        batch.add(Checkpoint(Moment.REST, MAIN, 0.0, task_id=subject.task_id, session=who))
        start = Checkpoint(Moment.START, tree.id, 0.0, task_id=subject.task_id, session=who)
        batch.add(start, TimedSnapshot(forked, place.time))
