"""Ending a session's turn, and noting what it leaves to review. Raises OSError or Refusal."""

import os
import time
from contextlib import suppress

from msgspec.structs import replace

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.change import change_of
from spectask_core.code.store import ContentStore
from spectask_core.code.tidying import tidy_if_due
from spectask_core.sessions.decisions import read_record
from spectask_core.sessions.turn_marks import open_turns
from spectask_core.sessions.turns import LONGEST_START, SLOW, Turns
from spectask_core.sessions.unreviewed import note_unreviewed
from spectask_core.storage.files import remove
from spectask_core.storage.git import GitFailed
from spectask_core.traits import Act

LONGEST_END = 120.0  # seconds


def end_turns(turns: Turns, doubt: str = "", *, stays_open: bool = False) -> None:
    """The caller holds the turn's lock. The top session ends its subagents' turns too."""
    is_top = turns.name == os.path.basename(turns.top_folder)
    marks = open_turns(turns.top_folder) if is_top else turns.own_marks
    turns.snapshots = SnapshotCache(LONGEST_END)
    began = time.monotonic()
    for mark in marks:
        if tree := turns.tree.sibling(mark.tree_id):
            with suppress(GitFailed):  # the checkpoint puts it on record
                turns.snapshots.shot(ContentStore(turns.tree), tree)
    is_quick = time.monotonic() - began < LONGEST_START / 2
    if turns.is_slow and is_quick and marks:
        remove(f"{turns.ledger.folder}/{SLOW}")
    for mark in marks:
        turns.leave(mark, doubt, stays_open=stays_open or (turns.is_slow and not is_quick))
    if marks and (is_top or not open_turns(turns.top_folder)):
        sum_up_session(turns)
    tidy_if_due(ContentStore(turns.tree))


def sum_up_session(turns: Turns) -> None:
    decisions = read_record(turns.top_folder).events
    subject = replace(turns.subject, decisions=decisions)
    approved = {each.uid for each in decisions if each.action == Act.APPROVE}
    approvals = [each for each in subject.judgements() if each.decision in approved]
    change = change_of(subject, lambda story: story.since(approvals), turns.snapshots)
    note_unreviewed(turns.top_folder, change.size, decisions)
