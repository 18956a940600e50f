"""Recording who starts and stops working in a tree. These functions raise OSError or Refusal."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from spectask_core.code.branches import commit_before
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.journal import Journal, Step, journal_name, writing_journal
from spectask_core.code.subject import Subject, WorkSubject
from spectask_core.code.workers import Worker, new_shift
from spectask_core.faults import logged
from spectask_core.storage.checkpoints import Checkpoint, Entry, Moment
from spectask_core.storage.git import GitFailed
from spectask_core.storage.processes import identity_of
from spectask_core.storage.repository import WorkTree
from spectask_core.tasks.model import Run


def begin_shift(
    tree: WorkTree,
    worker: Worker,
    works: Sequence[WorkSubject],
    snapshots: SnapshotCache,
    *,
    session: Subject | None = None,
    takes_over: bool = False,
) -> None:
    """Starts the worker's shift on these works, ending its previous shift in the tree.

    With `takes_over`, the works also get the turn's earlier edits that belong to no other work.
    """
    refs = tuple(each.ref for each in works)
    worker = replace(worker, works=refs)
    with writing_journal(tree, snapshots) as journal:
        present = [each for each in journal.state.workers if not each.has_left]
        last = next((each for each in present if _is_same_agent(each, worker)), None)
        if last and takes_over and last.works == refs:
            return
        if last and takes_over and not last.works:
            worker = replace(last, works=refs)
            journal.new_steps.append(Step(time.time(), (worker,)))
        else:
            worker = replace(
                worker, shift=new_shift(), since=time.time(), position=journal.position
            )
            worker = replace(worker, process=worker.process or (last.process if last else ""))
        for each in present:  # an agent with hooks replaces any hookless worker on these works
            is_replaced = worker.agent and not each.agent and each.works[0] in refs
            if each.shift != worker.shift and (each == last or is_replaced):
                journal.remove_worker(each)
        journal.add_worker(worker)
    for subject in (*works, *([session] if session else [])):
        note_entry(subject, tree, journal, worker)


def _is_same_agent(one: Worker, other: Worker) -> bool:
    return (
        one.session == other.session if other.agent else (one.agent, one.owner) == ("", other.owner)
    )


def note_entry(subject: Subject, tree: WorkTree, journal: Journal, worker: Worker) -> None:
    """Adds a checkpoint with the journal position at which the subject started or resumed."""
    snapshot = journal.state.snapshot
    head = snapshot.head if snapshot else ""
    entry = Entry(journal.name, worker.position, head, worker.turn, worker.is_visit)
    with subject.changing_checkpoints() as record:
        own = (each.entry for each in record.checkpoints if each.task_id == subject.part)
        if not any(
            each and replace(each, position=entry.position, head=head) == entry for each in own
        ):
            place = {"work_tree": tree.id, "branch": tree.branch()}
            record.checkpoints.append(
                replace(Checkpoint(Moment.TURN, time.time(), subject.part, entry=entry), **place)
            )


def end_shift(
    tree: WorkTree, session: str, snapshots: SnapshotCache, *, goes_on_because: str = ""
) -> None:
    """Ends the session's shifts in the tree.

    If it may go on working unobserved, they stay open and the next step warns `goes_on_because`.
    """
    with writing_journal(tree, snapshots) as journal:
        own = [each for each in journal.state.workers if each.session == session]
        if goes_on_because and own:
            journal.state.doubt = goes_on_because
        for each in () if goes_on_because else own:
            journal.remove_worker(each)


def rest_work(tree: WorkTree, work: WorkSubject, snapshots: SnapshotCache) -> None:
    """Marks the work's agents without hooks as idle, after a hand-over or while they wait."""
    with writing_journal(tree, snapshots) as journal:
        for each in journal.state.workers:
            if not (each.agent or each.rests_since) and each.works[0] == work.ref:
                journal.add_worker(replace(each, rests_since=time.time()))


def end_work(tree: WorkTree, work: WorkSubject, snapshots: SnapshotCache) -> None:
    """Ends the shifts on finished work, so its agents' later edits are no longer counted for it."""
    with writing_journal(tree, snapshots) as journal:
        for each in journal.state.workers:
            others = tuple(ref for ref in each.works if not ref.is_part_of(work.id, work.part))
            if (
                others == each.works
                or each.has_left
                or (not each.agent and each.works[0] in others)
            ):
                continue
            journal.remove_worker(each)
            if each.agent:
                shift = {"shift": new_shift(), "since": time.time(), "position": journal.position}
                journal.add_worker(replace(each, works=others, **shift))


@contextmanager
def writing_for(
    tree: WorkTree, work: Subject, paths: Sequence[str], *, by_person: bool = False
) -> Iterator[None]:
    """Attributes the block's edits of these files to the work, even if this process is killed.

    With `by_person`, they are attributed to the person too.
    """
    works = tuple(each.ref for each in work.lineage()) if isinstance(work, WorkSubject) else ()
    with writing_journal(tree, SnapshotCache()) as journal:
        worker = Worker(
            new_shift(),
            time.time(),
            journal.position,
            agent="" if works else work.id,
            works=works,
            process=identity_of(str(os.getpid())),
            is_visit=True,
            is_person=by_person,
        )
        journal.add_worker(worker)
        journal.state.claims[worker.shift] = list(paths)
    note_entry(work, tree, journal, worker)
    try:
        yield
    finally:
        with writing_journal(tree, SnapshotCache()) as journal:
            journal.remove_worker(worker)


def late_entry(tree: WorkTree, head: str) -> Entry:
    """Returns a journal entry for work that started from this commit without being recorded."""
    name = journal_name(tree)
    return Entry(name, Journal(tree, name).position, head, is_late=True)


def note_late_start(before: WorkSubject) -> None:
    """Adds a start checkpoint, dated back, for work that began without spectask.

    Such work has made edits already, so a later checkpoint cannot serve as its start.
    """
    record, home = before.record, before.home
    starts = (
        [before.started]
        if isinstance(record, Run)
        else [each.started_at for each in record.tasks.values()]
    )
    if home and any(starts) and not before.stored.checkpoints:
        started = min(filter(None, starts))
        with logged("Finding where work began", GitFailed):
            entry = late_entry(home, commit_before(home, started))
            with replace(before, task_id="").changing_checkpoints() as stored:
                start = Checkpoint(
                    Moment.START, started, work_tree=home.id, branch=home.branch(), entry=entry
                )
                stored.checkpoints.extend(() if stored.checkpoints else [start])
