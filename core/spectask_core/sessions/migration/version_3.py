"""Converting the checkpoints of version 3, each of which held the edits since the one before.

Every record had its own copy of those steps, so each gets a journal of its own for them, which the
tree's journal continues. An approval was a time, and becomes a patch only if that is exact.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import dropwhile

from msgspec import Struct
from msgspec.structs import replace

from spectask_core.code.bases import fork_of
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.claims import JOURNALS
from spectask_core.code.diffs import file_changes
from spectask_core.code.journal import Journal, State, Step, journal_name
from spectask_core.code.patch import HIDDEN, NESTED, FilePatch, Patch, save_patch, with_contents
from spectask_core.code.shifts import begin_shift
from spectask_core.code.snapshots import TreeSnapshot
from spectask_core.code.status import versions_at
from spectask_core.code.store import ContentStore
from spectask_core.code.subject import Subject, WorkSubject
from spectask_core.code.tree_history import Edits
from spectask_core.code.versions import FileEdit, Version
from spectask_core.code.workers import PERSON, Worker, WorkRef
from spectask_core.storage.checkpoints import Approval, Checkpoint, Entry, Moment, Positions, Size
from spectask_core.storage.files import digest
from spectask_core.storage.git import GitFailed
from spectask_core.storage.ledger import AGENTS, ledger_in

UNHOOKED = "unhooked"  # stood for the session of an agent without hooks, before its task's id
_BEGINS = ("start", "turn")


class OldEdit(Struct, frozen=True, array_like=True):
    path: str
    before: Version
    after: Version
    incoming: tuple[tuple[Version, Version], ...] = ()
    by: str = ""  # another agent


class OldCheckpoint(Struct, frozen=True):
    moment: str
    work_tree: str
    time: float
    branch: str = ""
    task_id: str = ""
    subject: str = ""
    decision: str = ""
    session: str = ""
    turn: str = ""
    is_visit: bool = False
    snapshot: str = ""
    shot_at: float = 0.0
    head: str = ""
    hidden: tuple[str, ...] = ()
    nested: tuple[str, ...] = ()
    edits: tuple[OldEdit, ...] = ()
    is_own: bool = False
    arrived: tuple[str, ...] = ()
    work: str = ""  # the name of the work to which a session's step belonged
    doubt: str = ""
    size: Size | None = None
    owners: dict[str, str] | None = None  # the files of other tasks
    unseen: tuple[OldEdit, ...] = ()  # what had changed since the person read what they judged


class OldLanding(Struct, frozen=True):
    approved_at: float = 0.0
    since: float = 0.0  # up to which it had landed before
    is_waiting: bool = False
    commit: str = ""
    target: str = ""
    folder: str = ""
    has_moved: bool = False
    looked_at: str = ""
    pushed_to: str = ""
    pull_request: str = ""


class Conversion:
    """Converts one record's checkpoints. Its methods raise GitFailed, OSError or Refusal."""

    def __init__(
        self,
        subject: Subject,
        old: Sequence[OldCheckpoint],
        last_snapshots: Mapping[str, TreeSnapshot],
        snapshots: SnapshotCache,
    ) -> None:
        """`last_snapshots` has one for each tree that is still there, by its id."""
        assert subject.home
        self.subject = subject
        self.home = subject.home
        self.content = ContentStore(self.home)
        self.old = _from_its_start(subject, old)
        self.last_snapshots = last_snapshots
        self.snapshots = snapshots
        self.journals: dict[str, Journal] = {}  # by the id of the tree
        self.positions: dict[float, Positions] = {}  # by the time of a checkpoint
        self.checkpoints: list[Checkpoint] = []

    def store(self, landings: Mapping[str, OldLanding], left: Sequence[Checkpoint] = ()) -> None:
        """Writes the converted journals, checkpoints and approvals.

        `left` says what a session has left to review.
        """
        at_work: dict[str, dict[str, OldCheckpoint]] = {}  # by tree and session, how each began
        heads: dict[str, str] = {}
        for each in self.old:
            self._add(each, at_work.setdefault(each.work_tree, {}), heads.get(each.work_tree, ""))
            heads[each.work_tree] = each.head or heads.get(each.work_tree, "")
        for tree_id, journal in self.journals.items():
            self._catch_up(tree_id, journal, list(at_work[tree_id].values()))
        approvals = [
            each for task_id in landings for each in self._approvals(task_id, landings[task_id])
        ]
        checkpoints = [*self._with_patches(landings), *self._resized(left, landings.get(""))]
        with self.subject.changing_checkpoints() as record:
            record.checkpoints[:] = sorted(checkpoints, key=lambda each: each.time)
            record.approvals[:] = approvals
        for tree_id, begun in at_work.items():
            for each in begun.values():
                work, tree = self._part(each.task_id), self.home.sibling(tree_id)
                is_open = isinstance(work, WorkSubject) and not work.has_ended
                if (
                    tree
                    and is_open
                    and isinstance(work, WorkSubject)
                    and each.session.startswith(UNHOOKED)
                ):
                    begin_shift(tree, Worker(), work.lineage(), self.snapshots)

    def _part(self, task_id: str) -> Subject:
        is_work = isinstance(self.subject, WorkSubject)
        return replace(self.subject, task_id=task_id) if is_work else self.subject

    def _journal(self, tree_id: str) -> Journal:
        if tree_id not in self.journals:
            tree = self.home.sibling(tree_id) if tree_id in self.last_snapshots else None
            name = f"{journal_name(tree) if tree else digest(tree_id)}.{digest(self.subject.id)}"
            ledger_in(self.home).path_to_write(f"{JOURNALS}/{name}")
            self.journals[tree_id] = Journal(self.home, name)
            self.journals[tree_id].state = State()  # an earlier try may have been killed
        return self.journals[tree_id]

    def _worker(self, begun: OldCheckpoint) -> Worker:
        work = self._part(begun.task_id)
        works = (work.ref,) if isinstance(work, WorkSubject) else ()
        shift = f"{begun.time} {begun.task_id}"
        return Worker(shift, begun.time, agent=self.subject.id, turn=begun.turn, works=works)

    def _add(self, old: OldCheckpoint, at_work: dict[str, OldCheckpoint], head: str) -> None:
        journal = self._journal(old.work_tree)
        if old.edits or old.arrived:
            workers = [self._worker(each) for each in at_work.values() or [old]]
            journal.new_steps.append(self._step(old, workers, head))
            journal.save()
        self.positions[old.time] = {each.name: each.position for each in self.journals.values()}
        new = Checkpoint(Moment.TURN, old.time, old.task_id, old.subject, old.decision)
        if old.moment in _BEGINS or not any(
            each.work_tree == old.work_tree for each in self.checkpoints
        ):
            entry = Entry(journal.name, journal.position, old.head, old.turn, old.is_visit)
            self.checkpoints.append(
                replace(new, work_tree=old.work_tree, branch=old.branch, entry=entry)
            )
        if old.moment not in ("turn", "rest", "now") and not old.work:
            place = (
                {"work_tree": old.work_tree, "branch": old.branch} if old.moment == "start" else {}
            )
            self.checkpoints.append(replace(new, moment=Moment(old.moment), size=old.size, **place))
        if old.moment in _BEGINS and old.session:
            known = at_work.get(old.session, old)
            at_work[old.session] = replace(old, turn=old.turn or known.turn)
        elif old.moment == "rest":
            at_work.pop(old.session, None)
        elif old.moment == "end":
            for session in [
                name for name, each in at_work.items() if old.task_id in ("", each.task_id)
            ]:
                del at_work[session]

    def _step(self, old: OldCheckpoint, workers: list[Worker], head: str) -> Step:
        if old.work:
            works = (WorkRef("", "", old.work, ""),)
            workers = [replace(each, shift=f"{old.time}", works=works) for each in workers[:1]]
        own = tuple(each.shift for each in workers) if old.is_own else (PERSON,)
        committed = {each.path: each.before for each in old.edits}
        with suppress(GitFailed):  # the commit is no longer kept
            committed |= versions_at(self.content, head, committed) if head else {}
        edits = []
        for each in old.edits:
            earlier = () if each.before.is_same(committed[each.path]) else (PERSON,)
            sides = (each.path, each.before, each.after, committed[each.path])
            edits.append(
                FileEdit(*sides, old.branch, each.incoming, (each.by,) if each.by else own, earlier)
            )
        others = {each.by for each in old.edits} - {""}
        workers += (Worker(name, agent=f"{AGENTS}/{name.partition(':')[2]}") for name in others)
        return Step(old.time, tuple(workers), tuple(edits), old.arrived, doubt=old.doubt)

    def _catch_up(self, tree_id: str, journal: Journal, at_work: list[OldCheckpoint]) -> None:
        """Adds the step from its last snapshot to now, where the tree's own journal begins."""
        lane = [each for each in self.old if each.work_tree == tree_id]
        if (tree := self.home.sibling(tree_id)) and tree_id in self.last_snapshots:
            journal.state.snapshot = self.last_snapshots[tree_id]
            journal.state.time = max(each.shot_at or each.time for each in lane)
            journal.state.workers = (
                [] if self.subject.has_ended else list(map(self._worker, at_work))
            )
            journal.catch_up(tree, self.snapshots)
        journal.state = State(journal.state.length)
        journal.save()

    def _edits(self, task_id: str, since: float, until: float) -> dict[str, Edits]:
        """Returns, by tree, the steps between two checkpoints."""
        subject = self._part(task_id)
        start, stop = self.positions.get(since, {}), self.positions.get(until, {})
        return {
            tree_id: Edits(
                subject,
                each.steps(start.get(each.name, 0), stop.get(each.name, 0)),
                lambda worker: worker.works_on(subject.id, task_id),
            )
            for tree_id, each in self.journals.items()
        }

    def _patch(self, task_id: str, since: float, until: float) -> Patch:
        """Returns the change as it was shown at that time."""
        known = [each for each in self.old if each.time <= until]
        last = [each for each in known if each.time == until and each.task_id == task_id]
        others = {path for each in last for path in each.owners or ()}
        seen = {edit.path: edit.before for each in last for edit in each.unseen}
        files: dict[str, FilePatch] = {}
        parts = {
            key: each.as_made(self.content, key)
            for key, each in self._edits(task_id, since, until).items()
        }
        for tree_id, part in parts.items():
            look = next(
                (each for each in reversed(known) if each.work_tree == tree_id and each.shot_at),
                None,
            )
            for file in (each for each in part.files if each.path not in others):
                is_nested = look and file.path.startswith(tuple(f"{each}/" for each in look.nested))
                stays_out = (
                    HIDDEN if look and file.path in look.hidden else NESTED if is_nested else ""
                )
                old = files.get(file.path, file).old
                files[file.path] = replace(
                    file, old=old, base=old, new=seen.get(file.path, file.new), stays_out=stays_out
                )
        warnings = tuple(each for part in parts.values() for each in part.warnings)
        named = tuple(each for part in parts.values() for each in part.named)
        target = next((each.branch for each in self.old if not each.work_tree), self.home.branch())
        return Patch(tuple(files[path] for path in sorted(files)), target, warnings, named)

    def _with_patches(self, landings: Mapping[str, OldLanding]) -> Iterator[Checkpoint]:
        """Yields the checkpoints, with a patch on the last one of each kind.

        Only that one is ever compared with.
        """
        ends = [
            Checkpoint(Moment.REST, each.time) for each in self.old[-1:] if self.subject.is_work
        ]
        checkpoints = [*self.checkpoints, *ends]
        last = {(each.moment, each.task_id, each.subject): each for each in checkpoints}
        for each in checkpoints:
            if each.moment in _BEGINS or last[each.moment, each.task_id, each.subject] is not each:
                yield each
                continue
            landing = landings.get(each.task_id, OldLanding())
            landed = (landing.since, 0.0 if landing.is_waiting else landing.approved_at)
            since = max((time for time in landed if time < each.time), default=0.0)
            patch = save_patch(self.home, self._patch(each.task_id, since, each.time))
            yield replace(each, patch=patch, positions=self.positions[each.time])

    def _size(self, patch: Patch) -> Size:
        files = file_changes(self.content, patch.files)
        lines = (sum(each.added for each in files), sum(each.removed for each in files))
        return Size(len(files), *lines, len(patch.named))

    def _resized(
        self, left: Sequence[Checkpoint], landing: OldLanding | None
    ) -> Iterator[Checkpoint]:
        """Yields the checkpoints with their sizes measured again.

        Version 3 counted the person's neighbouring lines too.
        """
        for each in left if self.old else ():
            size = self._size(
                self._patch("", landing.approved_at if landing else 0.0, self.old[-1].time)
            )
            yield replace(each, size=size) if size.files else each

    def _approvals(self, task_id: str, old: OldLanding) -> Iterator[Approval]:
        if old.since:
            positions = self.positions.get(old.since, {})
            yield Approval(old.since, "", Size(), task_id, positions=positions, is_empty=True)
        marks = [each for each in self.old if each.time == old.approved_at]
        patch = with_contents(self.home, self._patch(task_id, old.since, old.approved_at))
        patch = replace(patch, target=self.home.branch() if task_id else old.target)
        exact = self._with_forks(patch, task_id, old) if marks and not old.has_moved else None
        is_lost = old.is_waiting and exact is None
        yield Approval(
            old.approved_at,
            "" if is_lost else save_patch(self.home, exact or patch, durably=True),
            self._size(patch),
            task_id,
            next((each.decision for each in marks), ""),
            patch.target,
            old.looked_at,
            self.positions.get(old.approved_at, {}),
            old.since,
            is_empty=not (old.is_waiting or old.commit or task_id),
            folder=old.folder,
            is_outdated=is_lost,
            commit=old.commit,
            has_joined=bool(task_id) and not old.is_waiting,
            pushed_to=old.pushed_to,
            pull_request=old.pull_request,
        )

    def _with_forks(self, patch: Patch, task_id: str, old: OldLanding) -> Patch | None:
        """Returns the patch with each file's fork point, or None if it would not be exact.

        It is exact if each file is the work's edit of the branch's version, and nobody else's.
        """
        edits = self._edits(task_id, old.since, old.approved_at)
        files: list[FilePatch] = [each for each in patch.files if each.stays_out]
        for tree_id in patch.trees:
            looks = (each for each in reversed(self.old) if each.time <= old.approved_at)
            head = next(
                (each.head for each in looks if each.work_tree == tree_id and each.shot_at), ""
            )
            fork = fork_of(self.home, head, patch.target)
            own = [each for each in patch.landing_files if each.work_tree == tree_id]
            at_fork = versions_at(self.content, fork, [each.path for each in own])
            for file in own:
                is_alone = all(each.is_own for each in edits[tree_id].own[file.path])
                if file.shared_with or not (
                    is_alone and (task_id or file.old.is_same(at_fork[file.path]))
                ):
                    return None
                files.append(replace(file, fork=fork))
        return replace(patch, files=tuple(sorted(files, key=lambda each: each.path)))


def _from_its_start(subject: Subject, old: Sequence[OldCheckpoint]) -> list[OldCheckpoint]:
    """Returns the checkpoints from when the work's own agent began.

    An agent that only created the task for another has not worked on it.
    """
    if subject.is_work and not subject.started:
        return []
    start = next((each for each in old if each.moment == "start" and not each.task_id), None)
    if start is None or not start.session:
        return list(old)
    kept = list(
        dropwhile(lambda each: each.session != start.session and each.time < start.time, old)
    )
    return kept if len(kept) == len(old) else [replace(kept[0], edits=()), *kept[1:]]
