"""Ending a session's turn, and noting what it leaves to review. Raises OSError or Refusal."""

import os
import time
from contextlib import suppress

from msgspec.structs import replace

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.change import Change, change_of, since
from spectask_core.code.moments import Occasion
from spectask_core.code.subject import SessionSubject
from spectask_core.code.take_checkpoints import take_checkpoints, with_patch
from spectask_core.code.tidying import tidy_if_due
from spectask_core.errors import LedgerDamage, Refusal
from spectask_core.faults import logged
from spectask_core.sessions.decisions import read_record
from spectask_core.sessions.open_turns import turn_lock
from spectask_core.sessions.turn_marks import open_turns
from spectask_core.sessions.turns import LONGEST_START, SLOW, Turns, loaded
from spectask_core.sessions.unreviewed import unreviewed_in
from spectask_core.storage.checkpoints import Checkpoint, Moment, Size
from spectask_core.storage.files import remove
from spectask_core.storage.git import GitFailed
from spectask_core.storage.repository import WorkTree

_LONGEST_END = 120.0  # seconds
_TOO_SLOW = "Edits from outside its turns may be shown too, because git is too slow here."


def end_turns(turns: Turns, *, goes_on_because: str = "") -> None:
    """Ends the session's open turns, and records checkpoints and what is left to review.

    The top session ends its subagents' turns too. The caller holds the turn's lock.
    """
    is_top = turns.name == os.path.basename(turns.top_folder)
    marks = open_turns(turns.top_folder) if is_top else turns.own_marks
    turns.snapshots = SnapshotCache(_LONGEST_END)
    began = time.monotonic()
    for tree in filter(None, (turns.tree.sibling(mark.tree_id) for mark in marks)):
        with suppress(GitFailed):  # the journal records the failure
            turns.snapshots.of(tree)
    if turns.is_slow and time.monotonic() - began >= LONGEST_START / 2:
        goes_on_because = goes_on_because or _TOO_SLOW
    elif turns.is_slow and marks:
        remove(f"{turns.ledger.folder}/{SLOW}")
    for mark in marks:
        turns.leave(mark, goes_on_because=goes_on_because)
    for work in (each for one in {mark.work for mark in marks} for each in loaded(one)):
        if work.started and not work.has_ended:
            take_checkpoints(work, [Occasion(Moment.REST, work.task_id)], turns.snapshots)
    if marks and (is_top or not open_turns(turns.top_folder)):
        _note_what_is_left(turns)
    tidy_if_due(turns.tree)


def end_cut_off_turn(folder: str, tree: WorkTree) -> None:
    """Ends the open turn of a session whose host was killed.

    Such a host has called no hook, so whoever next writes about the session calls this.
    """
    with logged("Ending a turn", OSError, Refusal), turn_lock(folder):
        end_turns(Turns([folder], tree))


def _subject_of(turns: Turns) -> SessionSubject:
    return replace(turns.subject, decisions=read_record(turns.top_folder).events)


def _to_review(subject: SessionSubject, snapshots: SnapshotCache, *, is_recorded: bool) -> Change:
    """Returns what is new since the person's approval, or all if they have sent it back since."""
    approved = {each.decision for each in subject.stored.approvals}
    last = [each for each in subject.judgements()[-1:] if each.decision in approved]
    return change_of(subject, lambda each: since(each, last), snapshots, is_recorded=is_recorded)


def size_so_far(folder: str, tree: WorkTree) -> Size:
    """Returns what a session with an open turn would leave to review. It stores nothing."""
    with suppress(LedgerDamage):  # the damage is shown as an item of its own
        return _to_review(
            _subject_of(Turns([folder], tree)), SnapshotCache(), is_recorded=False
        ).size
    return Size()


def _note_what_is_left(turns: Turns) -> None:
    subject = _subject_of(turns)
    change = _to_review(subject, turns.snapshots, is_recorded=True)
    last = unreviewed_in(subject.stored, subject.events)
    if change.size.is_nothing and (
        last is None or last.size.is_nothing or last.is_approved(subject.events)
    ):
        return
    checkpoint = Checkpoint(Moment.REST, time.time())
    with logged("Storing a patch", GitFailed):
        if change.history:
            checkpoint = with_patch(checkpoint, change.history, change.history.patch)
    with subject.changing_checkpoints() as record:
        record.checkpoints.append(replace(checkpoint, size=change.size))
