"""Taking checkpoints. A failure is put on record, and never fails the call that it follows."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from spectask_core.code.capture import Camera, birth_of
from spectask_core.code.change import Story, Versions, change_of, moved_places
from spectask_core.code.checkpoints import (
    CHECKPOINTS,
    UNHOOKED,
    Checkpoint,
    Stored,
    lanes_of,
    read_stored,
    write_stored,
)
from spectask_core.code.lanes import advance, last_shot_in
from spectask_core.code.moments import Moment, Occasion
from spectask_core.code.snapshots import Shot, TreeSnapshot, aside_in, load_snapshot, save_snapshot
from spectask_core.code.store import ContentStore
from spectask_core.code.subject import Subject, WorkSubject
from spectask_core.code.tidying import tidy_if_due
from spectask_core.code.versions import FileEdit
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.faults import log_fault, logged
from spectask_core.storage.files import beside
from spectask_core.storage.flock import flocked
from spectask_core.storage.git import SECONDS, GitFailed, object_id
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.repository import MAIN, WorkTree, work_tree_of
from spectask_core.tasks.model import Run
from spectask_core.traits import Act

SIZED = (Moment.HANDOVER, Moment.CLAIM, Moment.CHECK, Moment.LOOK, Moment.END)
AS_SEEN = (Moment.JUDGEMENT, Moment.COMMENT)


class Batch:
    """The checkpoints that one moment adds to a record, under that record's lock."""

    def __init__(self, subject: Subject, camera: Camera, known: Sequence[Checkpoint]) -> None:
        assert subject.home
        self.subject = subject
        self.camera = camera
        self.store = ContentStore(subject.home)
        self.checkpoints = list(known)
        self.lanes = lanes_of(known)
        self.first_new = len(known)
        self.time = max([time.time(), *(each.time + 1e-6 for each in known[-1:])])
        self.looked_at: dict[str, Shot | None] = {}

    def append(self, checkpoint: Checkpoint) -> None:
        self.checkpoints.append(checkpoint)
        self.lanes.setdefault(checkpoint.work_tree, []).append(checkpoint)

    def add(self, blank: Checkpoint, shot: Shot | None = None) -> None:
        """Adds it with the step up to this shot, or else up to now."""
        tree = self.store.home.sibling(blank.work_tree)
        blank = replace(blank, time=self.time)
        lane = self.lanes.get(blank.work_tree, [])
        if tree is None or self.looked_at.get(tree.id, ()) is shot:
            is_failed = bool(lane) and lane[-1].time == self.time and lane[-1].has_failed
            self.append(
                replace(blank, branch=lane[-1].branch if lane else "", has_failed=is_failed)
            )
            return
        self.looked_at[tree.id] = shot
        try:
            shot = shot or self.camera.shot(self.store, tree)
            is_handed_over = self.subject.is_handed_over
            taken, snapshot = advance(
                self.store, tree, lane, blank, shot, is_handed_over=is_handed_over
            )
            name = save_snapshot(self.store, snapshot) if snapshot else ""
            self.append(replace(taken, snapshot=name))
        except GitFailed as failure:
            log_fault("Taking a checkpoint", failure)
            is_edge = blank.moment in (Moment.TURN, Moment.REST)
            doubt = f"Edits from outside its turns may be shown too, because {failure}."
            self.append(
                replace(
                    blank, branch=tree.branch(), has_failed=True, doubt=doubt if is_edge else ""
                )
            )

    def last_shot(self, tree_id: str) -> Shot | None:
        return stored_shot(self.store, self.lanes.get(tree_id, ()))

    def sum_up(self, subject: Subject, reviewed: Versions | None = None) -> None:
        """Notes in the subject's new checkpoints what would take git to find out later."""
        new = range(self.first_new, len(self.checkpoints))
        own = [at for at in new if self.checkpoints[at].task_id == subject.part]
        change = change_of(subject, Story.whole, self.camera, self.checkpoints)
        self.checkpoints[own[-1]] = replace(self.checkpoints[own[-1]], size=change.size)
        if (story := change.story) is None:
            return
        moved = moved_places(reviewed, story.versions) if reviewed is not None else []
        for at in own:
            each = self.checkpoints[at]
            if each.moment == Moment.END:
                self.checkpoints[at] = replace(each, owners=story.owners)
            elif each.moment in AS_SEEN and reviewed is not None:
                places = (place for place in moved if place[0] == each.work_tree)
                pairs = ((place, story.pairs[place]) for place in places if place in story.pairs)
                unseen = (
                    FileEdit(place[1], reviewed.get(place, pair.old), pair.new)
                    for place, pair in pairs
                )
                self.checkpoints[at] = replace(each, unseen=tuple(unseen))


def stored_shot(store: ContentStore, lane: Sequence[Checkpoint]) -> Shot | None:
    last = last_shot_in(lane)
    snapshot = load_snapshot(store, last.snapshot) if last else None
    return Shot(snapshot, last.shot_at) if last and snapshot else None


@contextmanager
def batch_for(subject: Subject, camera: Camera) -> Iterator[Batch]:
    """Raises OSError or Refusal."""
    home = subject.home
    assert home is not None
    path = ledger_in(home).path_to_write(f"{subject.id}/{CHECKPOINTS}")
    with flocked(beside(path, "flock"), SECONDS) as is_taken:
        if not is_taken:
            raise Refusal(ErrorCode.LOCK_TIMEOUT, f"Another process has held {path} for too long.")
        batch = Batch(subject, camera, read_stored(path).checkpoints)
        yield batch
        if len(batch.checkpoints) > batch.first_new:
            write_stored(path, Stored(subject.stored_name, tuple(batch.checkpoints)))


def note_missing_start(batch: Batch, before: WorkSubject) -> None:
    """Work that began without us has done something already, so no later moment is its start."""
    record = before.record
    starts = (
        [before.started]
        if isinstance(record, Run)
        else [each.started_at for each in record.tasks.values()]
    )
    if not batch.checkpoints and any(starts):
        home = batch.store.home
        batch.append(Checkpoint(Moment.START, home.id, min(filter(None, starts)), session=UNHOOKED))


def take_checkpoints(
    whole: Subject,
    occasions: Sequence[Occasion],
    *,
    before: WorkSubject | None = None,
    agents_tree: WorkTree | None = None,
    session: str = "",
    decision: str = "",
    reviewed: Versions | None = None,
    camera: Camera | None = None,
) -> None:
    """`session` is the agent's that has caused them. `reviewed` is what a person has judged."""
    if whole.home is None:
        return
    camera = camera or Camera()
    approved: list[Subject] = []
    with (
        logged("Taking a checkpoint", OSError, Refusal),
        batch_for(whole, camera) as batch,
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
            batch.sum_up(subjects[task_id], reviewed)
        approved = [each for each in subjects.values() if is_to_land(each, batch, decision)]
    for each in approved:
        from spectask_core.code.landed import note_approval  # which an agent's call seldom needs

        with logged("Noting that work waits to land", OSError):
            note_approval(replace(each), batch.time, camera)  # a copy has no old checkpoints cached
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


def follow_unhooked_agent(subject: WorkSubject, tree: WorkTree, camera: Camera) -> None:
    """An agent may start its work in the main checkout, and only then enter a new work tree.

    Without hooks that shows only afterwards, so its change there starts where the branch forked.
    """
    place = subject.place()
    if tree.id == MAIN or subject.has_ended or place is None or place.work_tree != MAIN:
        return
    who = UNHOOKED + subject.task_id
    with (
        logged("Following an agent into its work tree", GitFailed, OSError, Refusal),
        batch_for(subject, camera) as batch,
    ):
        fork = object_id(tree.top, "merge-base", "HEAD", "main-worktree/HEAD")
        forked = TreeSnapshot(
            fork,
            tree.branch(),
            birth=birth_of(tree),
            files=aside_in(camera.shot(batch.store, tree).snapshot),
        )
        batch.add(Checkpoint(Moment.REST, MAIN, 0.0, task_id=subject.task_id, session=who))
        start = Checkpoint(Moment.START, tree.id, 0.0, task_id=subject.task_id, session=who)
        batch.add(start, Shot(forked, place.time))
