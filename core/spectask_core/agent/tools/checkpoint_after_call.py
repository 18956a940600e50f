"""Takes checkpoints of the code after a call that has changed a record."""

import os

from spectask_core.agent.tools.base import Call
from spectask_core.code.moments import Occasion, occasions_of
from spectask_core.code.records import AnyRecord, running_tasks
from spectask_core.errors import Refusal
from spectask_core.faults import logged
from spectask_core.sessions.bindings import SessionWork, work_of
from spectask_core.sessions.open_turns import tree_around
from spectask_core.sessions.reports import lineage_of
from spectask_core.sessions.turn_marks import joined_work, open_turns
from spectask_core.storage.repository import MAIN, WorkTree, work_tree_of
from spectask_core.tasks.model import Run


def note_code(call: Call, home: WorkTree) -> None:
    """Links the caller's edits to the call's work, and takes any checkpoints that are due.

    Most calls need no checkpoint, so the modules that take one are imported only when needed.
    """
    record = call.edit.current() if call.edit else call.record
    assert record is not None
    occasions = occasions_of(call.edit) if call.edit else []
    folder = call.agent_folder if call.session else ""
    tree = tree_around(call.announcement.cwd, folder) if folder else None
    if tree and tree.common_dir == home.common_dir:
        _in_a_turn(call, record, occasions, tree)
    elif occasions or any(map(_is_linked_place, (call.announcement.cwd, call.named_folder))):
        _without_hooks(call, record, occasions, home)


def _is_linked_place(path: str) -> bool:
    tree = work_tree_of(path) if path else None
    return tree is not None and tree.id != MAIN


def _in_a_turn(call: Call, record: AnyRecord, occasions: list[Occasion], tree: WorkTree) -> None:
    family = lineage_of(call.agent_folder)
    name = os.path.basename(family[0])
    work = work_of(call.session, call.root, *call.places)
    if work is None or work.folder != call.work_folder:  # the call may be another session's
        work = SessionWork(call.root, call.work_folder, not isinstance(record, Run), call.task_ids)
    joined = joined_work(work, running_tasks(record))
    marks = [each for each in open_turns(family[-1]) if each.session == name]
    is_here = any(each.tree_id == tree.id for each in marks)
    if is_here and not occasions and all(each.work == joined for each in marks):
        return
    from spectask_core.code.capture import SnapshotCache
    from spectask_core.code.shifts import note_late_start
    from spectask_core.code.subject import WorkSubject
    from spectask_core.code.take_checkpoints import take_checkpoints
    from spectask_core.sessions.turns import Turns

    turns = Turns(family, tree, call.root)
    turns.snapshots = SnapshotCache()  # a task's moments are few, and worth a longer wait
    with logged("Following a session to its work", OSError, Refusal):
        note_late_start(
            WorkSubject(call.root, call.file, call.edit.before if call.edit else record)
        )
        turns.join(joined)
    if occasions:
        now = WorkSubject(call.root, call.file, record)
        take_checkpoints(now, occasions, turns.snapshots, agents_tree=tree, has_hooks=True)


def _without_hooks(
    call: Call, record: AnyRecord, occasions: list[Occasion], home: WorkTree
) -> None:
    from spectask_core.code.capture import SnapshotCache
    from spectask_core.code.subject import WorkSubject
    from spectask_core.code.take_checkpoints import (
        find_agents_tree,
        follow_unhooked_agent,
        take_checkpoints,
    )

    snapshots = SnapshotCache()
    tree = find_agents_tree(home, (call.announcement.cwd, call.named_folder))
    earlier = call.edit.before if call.edit else record
    if tree:
        follow_unhooked_agent(
            WorkSubject(call.root, call.file, earlier, "".join(call.task_ids)), tree, snapshots
        )
    if occasions:
        take_checkpoints(
            WorkSubject(call.root, call.file, record),
            occasions,
            snapshots,
            before=WorkSubject(call.root, call.file, earlier),
            agents_tree=tree,
            has_hooks=False,
        )
