"""A lane is one record's checkpoints in one work tree. This module takes a lane one step on."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from spectask_core.code.arrivals import journal_length
from spectask_core.code.capture import CLOCK_TICK, birth_of
from spectask_core.code.checkpoints import UNHOOKED, Checkpoint
from spectask_core.code.claims import editors_since
from spectask_core.code.hashing import named_only, stats_of
from spectask_core.code.ignoring import added_rules, with_hidden_files
from spectask_core.code.moments import Moment
from spectask_core.code.reflog import last_move_in
from spectask_core.code.snapshots import TimedSnapshot, TreeSnapshot, aside_in, load_snapshot
from spectask_core.code.steps import Step, step_between
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import ABSENT, IGNORED, OUTSIDE, FileEdit
from spectask_core.storage.files import is_within
from spectask_core.storage.git import object_id
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.repository import WorkTree, work_tree_of

NO_START = "It has no checkpoint at its start, so this is all that differs from the commit before."
LOST_START = "A snapshot is no longer kept, so this may hold edits from before it."
MID_REBASE = "Its agent stopped in the middle of a rebase, so edits after that are shown too."
REPLACED = "Its work tree {} was removed. This is its last checkpoint."
BY_THE_AGENT = (Moment.START, Moment.TURN, Moment.HANDOVER, Moment.CLAIM)


def workers_in(lane: Sequence[Checkpoint]) -> list[Checkpoint] | None:
    """Returns how each session began that is at work now. None if no session has ever stopped."""
    workers: dict[str, Checkpoint] = {}
    has_stopped = has_ended = False
    for each in lane:
        if each.moment in (Moment.START, Moment.TURN):
            has_ended = False
            if each.session:
                first = workers.get(each.session, each)
                workers[each.session] = replace(first, is_visit=each.is_visit and first.is_visit)
        elif each.has_failed:  # the step is still open
            continue
        elif each.moment == Moment.REST:
            workers.pop(each.session, None)
            has_stopped = True
        elif each.moment == Moment.END:
            workers.pop(UNHOOKED + each.task_id, None)
            has_ended = has_ended or not each.task_id
    if has_ended:
        return []
    return list(workers.values()) if workers or has_stopped else None


def last_shot_in(lane: Sequence[Checkpoint]) -> Checkpoint | None:
    return next((each for each in reversed(lane) if each.snapshot), None)


def start_of_step(
    store: ContentStore, tree: WorkTree, lane: Sequence[Checkpoint]
) -> tuple[TimedSnapshot, str]:
    """Returns where the next step starts, and a doubt if that is only a guess."""
    last = last_shot_in(lane)
    if last and (snapshot := load_snapshot(store, last.snapshot)):
        return TimedSnapshot(snapshot, last.shot_at), ""
    since = last.shot_at if last else lane[0].time
    return TimedSnapshot(committed_before(tree, since), since), LOST_START if last else NO_START


def committed_before(tree: WorkTree, time: float) -> TreeSnapshot:
    before = f"--before={int(time)} +0000"
    commit = object_id(tree.top, "rev-list", "-1", "--ignore-missing", before, "HEAD")
    return TreeSnapshot(
        commit, birth=birth_of(tree), last_move=last_move_in(tree), arrivals=journal_length(tree)
    )


def advance(
    store: ContentStore,
    tree: WorkTree,
    lane: Sequence[Checkpoint],
    blank: Checkpoint,
    shot: TimedSnapshot,
    *,
    is_handed_over: bool,
) -> tuple[Checkpoint, TreeSnapshot | None]:
    """Returns `blank` with its step, and the snapshot for the next one. Raises GitFailed."""
    now = shot.snapshot
    last = last_shot_in(lane)
    taken = replace(
        blank, branch=now.branch, shot_at=shot.time, head=now.head, nested=tuple(now.nested)
    )
    if not lane:
        return taken, now
    if last and shot.time <= last.shot_at:
        return replace(blank, branch=last.branch), None

    (earlier, since), doubt = start_of_step(store, tree, lane)
    if earlier.birth != now.birth:
        is_taken_up = blank.moment in (Moment.START, Moment.TURN)
        return (taken, now) if is_taken_up else (left_behind(blank, REPLACED.format(tree.id)), None)
    if earlier.head not in ("", now.head) and not store.sizes([earlier.head], tree):
        earlier, doubt = replace(earlier, head=committed_before(tree, since).head), LOST_START
    if doubt:  # what is never committed has nothing to be compared with
        earlier = replace(earlier, files=aside_in(now) | earlier.files, excludes=now.excludes)

    step = step_between(store, tree, earlier, now, since)
    can_leave = is_handed_over and blank.moment not in BY_THE_AGENT
    if can_leave and last and last.branch != now.branch and has_left(lane, step):
        where = f"on the branch {now.branch}" if now.branch else "on no branch"
        words = f"Its work tree is {where} now. This is the change as it was handed over."
        return left_behind(blank, words), None

    workers = workers_in(lane)
    is_unhooked = blank.session.startswith(UNHOOKED) and blank.moment != Moment.START
    is_own = workers != [] or is_unhooked
    if not is_own and earlier.is_rebasing and last and last.is_own:
        # Half of a rebase lacks some of the work, and whoever ends it brings that back.
        is_own = True
        doubt = doubt or (MID_REBASE if step.edits else "")
    added = added_rules(store, step.edits, earlier, now) if is_own else set()
    if rules := added.union(*(each.ignore_rules for each in lane)):
        now = with_hidden_files(store, tree, earlier, now, rules)
        step = step_between(store, tree, earlier, now, since)
        taken = replace(taken, hidden=now.hidden)
    if not is_own:
        known = set() if step.has_switched else own_paths(lane)
        edits = tuple(edit for edit in step.edits if edit.path in known)
        return replace(taken, edits=edits, arrived=tuple(step.arrived)), now

    edits = tuple(attributed(tree, lane, workers or [], step.edits, TimedSnapshot(now, since)))
    fields = {"arrived": tuple(step.arrived), "ignore_rules": tuple(added)}
    return replace(taken, edits=edits, is_own=True, doubt=doubt or blank.doubt, **fields), now


def left_behind(blank: Checkpoint, why: str) -> Checkpoint:
    """The tree may come back to the work, so only a look at it now says that it has left."""
    return replace(blank, doubt=why) if blank.moment == Moment.NOW else blank


def own_paths(lane: Sequence[Checkpoint]) -> set[str]:
    return {edit.path for each in lane if each.is_own for edit in each.edits if not edit.by}


def has_left(lane: Sequence[Checkpoint], step: Step) -> bool:
    """A branch that was made on the spot takes the work with it. Any other leaves it behind."""
    edits = [edit for each in lane if each.is_own for edit in each.edits]
    first = {edit.path: edit.before for edit in reversed(edits)}
    is_wiped = any(
        edit.path in first and edit.after.is_same(first[edit.path]) for edit in step.edits
    )
    return step.has_switched or is_wiped


def attributed(
    tree: WorkTree,
    lane: Sequence[Checkpoint],
    workers: list[Checkpoint],
    edits: list[FileEdit],
    now: TimedSnapshot,
) -> list[FileEdit]:
    """The hosts' edit tools name their files, which tells sessions in one tree apart."""
    if not workers or any(each.session.startswith(UNHOOKED) for each in workers):
        return edits
    editors = editors_since(ledger_in(tree), min(each.time for each in workers))
    sessions = {each.session for each in workers}
    top = os.path.realpath(tree.top)
    known = own_paths(lane) if all(each.is_visit for each in workers) else None
    found = []
    for edit in edits:
        named_by = editors.get(f"{top}/{edit.path}", set())
        if named_by & sessions:
            found.append(edit)
        elif known is not None and edit.path not in known:
            continue
        else:
            found.append(replace(edit, by=f"agent:{min(named_by)[:6]}") if named_by else edit)
    own = (path for path, named_by in editors.items() if named_by & sessions)
    return found + [unseen for path in own if (unseen := unseen_by_git(tree, path, now))]


def unseen_by_git(tree: WorkTree, real_path: str, since: TimedSnapshot) -> FileEdit | None:
    """Returns an edit of a file in an ignored folder, or in another repository."""
    stats = stats_of(real_path)
    if stats is None or stats.st_mtime < since.time - CLOCK_TICK:
        return None
    path = os.path.relpath(real_path, os.path.realpath(tree.top))
    holder = work_tree_of(real_path)
    if holder and holder.common_dir == tree.common_dir and holder.id != tree.id:
        return None  # that tree has a lane of its own
    if path.startswith(since.snapshot.ignored_folders):
        return FileEdit(path, ABSENT, named_only(stats, IGNORED))
    if path.startswith("../") and not is_in_repository(tree, real_path):
        return FileEdit(real_path, ABSENT, named_only(stats, OUTSIDE))
    return None


def is_in_repository(tree: WorkTree, real_path: str) -> bool:
    return any(is_within(real_path, os.path.realpath(each.top)) for each in tree.all_trees())
