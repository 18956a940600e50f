"""Following a session into and out of work trees, for its own change and that of its work."""

import os
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from spectask_core.code.batches import batch_for, note_missing_start, stored_shot
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.checkpoints import Checkpoint, lanes_of, read_checkpoints
from spectask_core.code.moments import Moment
from spectask_core.code.records import running_tasks, store_of, target_of
from spectask_core.code.store import ContentStore
from spectask_core.code.subject import SessionSubject, WorkSubject
from spectask_core.errors import Damaged, Refusal
from spectask_core.sessions.bindings import work_of
from spectask_core.sessions.open_turns import turn_lock
from spectask_core.sessions.receipts import receipts_of_work
from spectask_core.sessions.reports import write_privately
from spectask_core.sessions.turn_marks import JoinedWork, OpenTurn, open_turns, works_in
from spectask_core.sessions.turn_texts import current_turn
from spectask_core.storage.files import is_within, remove
from spectask_core.storage.git import GitFailed, GitTooSlow
from spectask_core.storage.ledger import AGENTS, RecordId, ledger_in
from spectask_core.storage.repository import WorkTree

LONGEST_START = 3.0  # seconds for which an agent waits for git
SLOW = "slow"  # in the ledger; an empty file that says that starts do not wait for git


class Turns:
    """One session's. Its methods raise OSError or Refusal."""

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

    def blank(self, moment: Moment, mark: OpenTurn, task_id: str = "") -> Checkpoint:
        turn = current_turn(self.top_folder) if moment == Moment.TURN else ""
        fields = {"session": mark.session, "turn": turn, "is_visit": mark.is_visit}
        return replace(Checkpoint(moment, mark.tree_id, 0.0, task_id=task_id), **fields)

    def look_ahead(self) -> None:
        """Takes the snapshot that `enter` will need, unless the last turn's is under way."""
        # `enter` meets the same failure, and tells of it.
        with suppress(OSError, Refusal, GitFailed), turn_lock(self.top_folder, 0) as is_free:
            if is_free:
                self.snapshots.shot(ContentStore(self.subject.home or self.tree), self.tree)

    def enter(
        self,
        tree: WorkTree,
        works: list[JoinedWork],
        *,
        is_visit: bool = False,
        moves: bool = False,
    ) -> None:
        """The session begins to work in the tree. If it `moves` there, it leaves the others."""
        with turn_lock(self.top_folder, 0 if self.is_slow else LONGEST_START):
            for mark in self.own_marks:
                if mark.tree_id == tree.id:
                    self.leave_works(mark, staying=works)
                elif moves and not mark.is_visit:
                    self.leave(mark)
            mark = OpenTurn(self.name, tree.id, is_visit, works)
            with batch_for(self.subject, self.snapshots) as batch:
                batch.add(self.blank(Moment.TURN, mark))
            for work in loaded(works):
                with batch_for(work, self.snapshots) as batch:
                    note_missing_start(batch, work)
                    batch.add(self.blank(Moment.TURN, mark, work.task_id))
            write_privately(self.top_folder, mark.name, mark)
        if any(isinstance(each, GitTooSlow) for each in self.snapshots.shots.values()):
            self.ledger.write(SLOW, "")

    def join(self, works: list[JoinedWork], before: WorkSubject) -> None:
        """A call has changed this work. It takes over what the turn has done for no other."""
        if not any(each.tree_id == self.tree.id and not each.is_visit for each in self.own_marks):
            self.enter(self.tree, [], moves=True)
        for mark in self.own_marks:
            if mark.works == works:
                continue
            with turn_lock(self.top_folder):
                self.leave_works(mark, staying=works)
                lane = lanes_of(read_checkpoints(self.tree, self.subject.id)).get(mark.tree_id, [])
                shot = stored_shot(ContentStore(self.tree), lane)
                for work in loaded([each for each in works if each not in mark.works]):
                    blank = self.blank(Moment.TURN, mark, work.task_id)
                    with batch_for(work, self.snapshots) as batch:
                        note_missing_start(batch, before if before.file == work.file else work)
                        if shot or not lane:
                            batch.add(blank, shot)
                        else:  # git has failed at the turn's start
                            batch.append(replace(blank, time=lane[-1].time, has_failed=True))
                write_privately(self.top_folder, mark.name, mark._replace(works=works))

    def leave_works(self, mark: OpenTurn, staying: Sequence[JoinedWork], doubt: str = "") -> None:
        """Brings its works up to now, and credits them with the session's step."""
        for work in loaded(mark.works):
            stays = JoinedWork(work.root, work.file, work.task_id) in staying and not work.has_ended
            blank = self.blank(Moment.TURN if stays else Moment.REST, mark, work.task_id)
            with batch_for(work, self.snapshots) as batch:
                batch.add(replace(blank, turn="", doubt=doubt))
                if work.is_handed_over and not work.has_ended:
                    # A prompt seldom gets here, and need not load what tells a change.
                    from spectask_core.code.take_checkpoints import sum_up

                    sum_up(batch, work)
            whole = replace(work, task_id="")
            until = whole.ended_at()
            lane = [each for each in batch.lanes[mark.tree_id] if each.time <= until]
            if whole.started and (shot := stored_shot(batch.store, lane)):
                name = target_of(work.file, work.record)
                with batch_for(self.subject, self.snapshots) as own:
                    own.add(Checkpoint(Moment.HANDOVER, mark.tree_id, 0.0, work=name), shot)

    def leave(self, mark: OpenTurn, doubt: str = "", *, stays_open: bool = False) -> None:
        self.leave_works(mark, mark.works if stays_open else [], doubt)
        blank = self.blank(Moment.TURN if stays_open else Moment.REST, mark)
        with batch_for(self.subject, self.snapshots) as batch:
            batch.add(replace(blank, doubt=doubt))
        if not stays_open:
            remove(f"{self.top_folder}/{mark.name}")


def loaded(works: Sequence[JoinedWork]) -> list[WorkSubject]:
    subjects = []
    for root, file, task_id in works:
        with suppress(Damaged, OSError, Refusal):  # the person sees a damaged one in their inbox
            record = store_of(file).load(file, even_if_damaged=True)[1]
            subjects.append(WorkSubject(root, file, record, task_id))
    return [each for each in subjects if each.home]


def works_of(sessions: Sequence[str], tree: WorkTree, *places: str) -> list[JoinedWork]:
    """Returns the unfinished work that the session has changed, or else that of its parent."""
    for session in filter(None, sessions):
        work = work_of(session, *places)
        for subject in loaded([JoinedWork(work.root, work.file())] if work else []):
            assert work and subject.home
            receipts = receipts_of_work(work.root, subject.file, subject.id).read()
            if receipts.is_owned_by(session) and subject.home.common_dir == tree.common_dir:
                works = works_in(work, running_tasks(subject.record))
                return [
                    JoinedWork(each.root, each.file, each.task_id)
                    for each in loaded(works)
                    if not each.has_ended
                ]
    return []
