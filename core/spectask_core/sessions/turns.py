"""Following a session into and out of work trees, for its own change and that of its work."""

import os
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.records import running_tasks, store_of
from spectask_core.code.shifts import begin_shift, end_shift, note_late_start
from spectask_core.code.subject import SessionSubject, WorkSubject
from spectask_core.code.workers import Worker
from spectask_core.errors import Damaged, Refusal
from spectask_core.sessions.activity import origin_of, read_reports
from spectask_core.sessions.bindings import work_of
from spectask_core.sessions.open_turns import turn_lock
from spectask_core.sessions.receipts import receipts_of_work
from spectask_core.sessions.reports import write_privately
from spectask_core.sessions.turn_marks import JoinedWork, OpenTurn, joined_work, open_turns
from spectask_core.sessions.turn_texts import current_turn
from spectask_core.storage.files import is_within, remove
from spectask_core.storage.git import GitFailed, GitTooSlow
from spectask_core.storage.ledger import AGENTS, RecordId, ledger_in
from spectask_core.storage.repository import WorkTree

LONGEST_START = 3.0  # seconds for which an agent waits for git
SLOW = "slow"  # in the ledger; an empty file that says that starts do not wait for git


class Turns:
    """Records one session's turns in work trees. Its methods raise OSError or Refusal."""

    def __init__(self, family: list[str], tree: WorkTree, root: str = "") -> None:
        """`family` has the session's folder, and then those of the agents above it."""
        self.name = os.path.basename(family[0])
        self.top_folder = family[-1]
        self.tree = tree
        self.ledger = ledger_in(tree)
        record = RecordId(f"{AGENTS}/{os.path.basename(self.top_folder)}")
        self.subject = SessionSubject(root if is_within(root, tree.top) else tree.top, tree, record)
        self.is_slow = os.path.exists(f"{self.ledger.folder}/{SLOW}")
        self.snapshots = SnapshotCache(0 if self.is_slow else LONGEST_START)

    @property
    def own_marks(self) -> list[OpenTurn]:
        return [each for each in open_turns(self.top_folder) if each.session == self.name]

    def look_ahead(self) -> None:
        """Takes the snapshot that `enter` will need, unless the last turn's is under way."""
        # A failure is ignored here, because `enter` meets it again and reports it.
        with suppress(OSError, Refusal, GitFailed), turn_lock(self.top_folder, 0) as is_free:
            if is_free:
                self.snapshots.of(self.tree)

    def enter(
        self,
        tree: WorkTree,
        work: JoinedWork | None,
        *,
        is_visit: bool = False,
        moves: bool = False,
    ) -> None:
        """Opens the session's turn in the tree. If it `moves` there, it leaves the other trees."""
        with turn_lock(self.top_folder, 0 if self.is_slow else LONGEST_START):
            for mark in self.own_marks:
                if moves and not mark.is_visit and mark.tree_id != tree.id:
                    self.leave(mark)
            for each in loaded(work)[:1]:
                note_late_start(each)
            self._begin(tree, OpenTurn(self.name, tree.id, is_visit, work))
        if any(isinstance(each, GitTooSlow) for each in self.snapshots.taken.values()):
            self.ledger.write(SLOW, "")

    def join(self, work: JoinedWork) -> None:
        """Attaches the session's open turns to work that one of its calls has changed.

        The work takes over the turn's edits that belong to no other work.
        """
        if not any(each.tree_id == self.tree.id and not each.is_visit for each in self.own_marks):
            self.enter(self.tree, None, moves=True)
        with turn_lock(self.top_folder):
            for mark in self.own_marks:
                if tree := self.tree.sibling(mark.tree_id):
                    self._begin(tree, mark._replace(work=work), takes_over=True)

    def _begin(self, tree: WorkTree, mark: OpenTurn, *, takes_over: bool = False) -> None:
        origin = origin_of(read_reports(self.top_folder))
        worker = Worker(
            agent=self.subject.id,
            session=self.name,
            turn=current_turn(self.top_folder),
            process=origin.process if origin else "",
            is_visit=mark.is_visit,
        )
        # An agent that only creates a task for another does not work on it.
        works = [each for each in loaded(mark.work) if each.started and not each.has_ended]
        begin_shift(
            tree, worker, works, self.snapshots, session=self.subject, takes_over=takes_over
        )
        write_privately(self.top_folder, mark.name, mark)

    def leave(self, mark: OpenTurn, *, goes_on_because: str = "") -> None:
        """Ends the turn in that tree, unless there is a reason why it may go on unseen."""
        if tree := self.tree.sibling(mark.tree_id):
            end_shift(tree, mark.session, self.snapshots, goes_on_because=goes_on_because)
        if not goes_on_because:
            remove(f"{self.top_folder}/{mark.name}")


def loaded(work: JoinedWork | None) -> list[WorkSubject]:
    """Loads the work, and returns it followed by all that it is part of."""
    with suppress(Damaged, OSError, Refusal):  # the person sees a damaged one in their inbox
        if work:
            record = store_of(work.file).load(work.file, even_if_damaged=True)[1]
            subject = WorkSubject(work.root, work.file, record, work.task_id)
            whole = [replace(subject, task_id="")] if work.task_id else []
            return [*subject.lineage(), *whole] if subject.home else []
    return []


def work_of_sessions(sessions: Sequence[str], tree: WorkTree, *places: str) -> JoinedWork | None:
    """Returns the work that the session has changed, or else that of its parent."""
    for session in filter(None, sessions):
        work = work_of(session, *places)
        for subject in loaded(work and JoinedWork(work.root, work.file()))[:1]:
            assert work and subject.home
            receipts = receipts_of_work(work.root, subject.file, subject.id).read()
            if receipts.is_owned_by(session) and subject.home.common_dir == tree.common_dir:
                return joined_work(work, running_tasks(subject.record))
    return None
