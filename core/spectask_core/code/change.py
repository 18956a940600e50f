"""The true change of a piece of work or a session: all of it, and only it.

What changed is shown, or named with the reason why it is not.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.checkpoints import Checkpoint, Lanes, Size
from spectask_core.code.composing import Pair, composed
from spectask_core.code.diffs import DiffLine, FileChange, file_changes, lines_of, printable_path
from spectask_core.code.moments import Moment
from spectask_core.code.sharing import owners_of
from spectask_core.code.store import ContentStore
from spectask_core.code.subject import PathSet, Subject, WorkSubject
from spectask_core.code.trail import trail_of
from spectask_core.code.versions import Version, is_aside
from spectask_core.errors import ErrorCode, LedgerDamage, Refusal
from spectask_core.storage.git import GitFailed
from spectask_core.wording import abridged, counted
from spectask_core.workflows.model import Workflow

NO_GIT = "This is not a git repository, so the change cannot be told."
UNDONE = "Taken back since, but not by the agent"

Place = tuple[str, str]  # the id of a work tree, and a path
Versions = dict[Place, Version]


class Change(Struct, frozen=True):
    files: tuple[FileChange, ...] = ()  # the work's own first, then those of others
    notices: tuple[str, ...] = ()  # what is not shown, or not certain, and why
    named: int = 0  # how many files the notices name
    story: "Story | None" = None  # None if the change cannot be told

    @property
    def own_files(self) -> list[FileChange]:
        return [file for file in self.files if file.by is None]

    @property
    def size(self) -> Size:
        own = self.own_files
        lines = (sum(file.added for file in own), sum(file.removed for file in own))
        return Size(len(own), *lines, self.named, is_told=self.story is not None)

    @property
    def versions(self) -> Versions | None:
        """Returns what a decision is bound to: the whole change, whatever span is shown."""
        return self.story.versions if self.story else None

    def lines(self, file: FileChange, context: int = 3) -> list[DiffLine]:
        """Raises GitFailed."""
        assert self.story
        return lines_of(self.story.store, file, context)


class Story:
    """A subject's steps up to one moment, from which any span of them can be told."""

    def __init__(
        self,
        subject: Subject,
        snapshots: SnapshotCache,
        checkpoints: Sequence[Checkpoint] | None = None,
        until: float = 0.0,
    ) -> None:
        """Raises GitFailed, LedgerDamage or OSError."""
        assert subject.home
        self.subject = subject
        self.snapshots = snapshots
        self.store = ContentStore(subject.home)
        self.store.create()
        self.lanes = trail_of(subject, snapshots, checkpoints, until)
        self.pairs = self.pairs_in(self.lanes)
        end = subject.end_among(checkpoints)
        self.owners = end.owners if end and end.owners is not None else self.find_owners()

    def pairs_in(self, lanes: Lanes) -> dict[Place, Pair]:
        return {
            (tree_id, path): pair
            for tree_id, lane in lanes.items()
            for path, pair in composed(self.store, lane).items()
            if not self.subject.is_ours(path)
        }

    def find_owners(self) -> dict[str, str]:
        paths = [path for (_, path), pair in self.pairs.items() if pair.is_change]
        if paths and isinstance(self.subject, WorkSubject):
            return owners_of(self.subject, self.lanes, paths, self.snapshots)
        return {}

    def owner_of(self, path: str, pair: Pair) -> str | None:
        return self.owners.get(path) or pair.by or None

    @cached_property
    def own_code(self) -> dict[Place, Pair]:
        """Returns the files of the work's own code, also those that are as before again."""
        return {
            (tree_id, path): pair
            for (tree_id, path), pair in self.pairs.items()
            if not (self.owner_of(path, pair) or why_aside(pair._replace(is_undone=False)))
        }

    @property
    def versions(self) -> Versions:
        pairs = self.own_code.items()
        return {place: pair.new for place, pair in pairs if pair.is_change and not pair.is_undone}

    @cached_property
    def turns(self) -> list[str]:
        """Returns the turns in which a session has worked on it, oldest first."""
        marks = (each for lane in self.lanes.values() for each in lane if each.turn)
        own = (each for each in marks if self.subject.part in ("", each.task_id))
        return list(dict.fromkeys(each.turn for each in sorted(own, key=lambda each: each.time)))

    def whole(self) -> Change:
        return self.told(self.lanes, self.pairs)

    def since(self, marks: Sequence[Checkpoint]) -> Change:
        """Returns what came after the last of these checkpoints, or all if there is none."""
        if not marks:
            return self.whole()
        lanes = {
            tree_id: [each for each in lane if each.time > marks[-1].time]
            for tree_id, lane in self.lanes.items()
        }
        for mark in marks:
            if mark.time == marks[-1].time and mark.unseen and mark.work_tree in lanes:
                lanes[mark.work_tree].insert(0, replace(mark, edits=mark.unseen, is_own=True))
        return self.told(lanes, self.pairs_in(lanes))

    def of_turn(self, turn: str) -> Change:
        lanes = {tree_id: list(steps_in(lane, turn)) for tree_id, lane in self.lanes.items()}
        return self.told(lanes, self.pairs_in(lanes))

    def told(self, lanes: Lanes, pairs: Mapping[Place, Pair]) -> Change:
        shown: dict[str, dict[str, Pair]] = {}
        named: dict[str, dict[str, None]] = {}
        for (tree_id, path), pair in pairs.items():
            if not pair.is_change:
                continue
            if not (why := why_aside(pair)):
                shown.setdefault(tree_id, {})[path] = pair
            elif not self.owner_of(path, pair):
                named.setdefault(why, {})[printable_path(path)] = None
        files = {
            (file.path, file.version): replace(file, by=self.owner_of(file.path, own[file.path]))
            for tree_id, own in shown.items()
            for file in file_changes(self.store, tree_id, own)
        }
        marked = with_declared(self.subject, list(files.values()))
        doubts = dict.fromkeys(each.doubt for lane in lanes.values() for each in lane if each.doubt)
        notices = (*doubts, *(f"{why}: {abridged(paths)}." for why, paths in named.items()))
        ordered = tuple(sorted(marked, key=lambda file: file.by or ""))
        return Change(ordered, notices, sum(map(len, named.values())), self)

    def moved_since(self, time: float) -> list[str]:
        """Returns the work's own files that are not as they were then."""
        moved: list[str] = []
        for tree_id, lane in self.lanes.items():
            later = [edit for each in lane if each.time > time for edit in each.edits]
            first = {edit.path: edit.before for edit in reversed(later)}
            last = {edit.path: edit.after for edit in later}
            changed = (path for path in last if not first[path].is_same(last[path]))
            moved += (printable_path(path) for path in changed if (tree_id, path) in self.own_code)
        return moved

    def as_seen(self, mark: Checkpoint, path: str) -> Version:
        """Returns one of the work's files as the person saw it for a decision."""
        steps = (each for each in self.lanes.get(mark.work_tree, []) if each.time > mark.time)
        later = [*mark.unseen, *(edit for each in steps for edit in each.edits)]
        latest = self.pairs[mark.work_tree, path].new
        return next((edit.before for edit in later if edit.path == path), latest)


def steps_in(lane: Sequence[Checkpoint], turn: str) -> Iterator[Checkpoint]:
    current = ""
    for each in lane:
        if each.is_own and current == turn:
            yield replace(each, work="")
        current = each.turn or current


def why_aside(pair: Pair) -> str:
    """Returns the heading under which the file is only named, if it is."""
    version = pair.new if pair.new.mode else pair.old
    if is_aside(version):
        return version.why_not_stored
    return UNDONE if pair.is_undone else ""


def with_declared(subject: Subject, files: list[FileChange]) -> list[FileChange]:
    if not (isinstance(subject, WorkSubject) and isinstance(subject.record, Workflow)):
        return files
    tasks = [subject.task] if subject.task else subject.record.tasks.values()
    declared = PathSet(
        [path for task in tasks for path in subject.files_of(task, as_planned=True).entries]
    )
    return [replace(file, declared=file.path in declared) for file in files] if tasks else files


def change_of(
    subject: Subject,
    span: Callable[[Story], Change],
    snapshots: SnapshotCache | None = None,
    checkpoints: Sequence[Checkpoint] | None = None,
) -> Change:
    if subject.home is None:
        return Change(notices=(NO_GIT,))
    try:
        story = Story(subject, snapshots or SnapshotCache(), checkpoints)
        if story.lanes or not isinstance(subject, WorkSubject):
            return span(story)
        return Change(notices=("It has not started yet.",), story=story)
    except (GitFailed, OSError, LedgerDamage) as failure:
        cause = f"{failure.path} {failure.cause}" if isinstance(failure, Refusal) else failure
        return Change(notices=(f"The change cannot be told: {cause}",))


def whole_change(subject: Subject, snapshots: SnapshotCache | None = None) -> Change:
    return change_of(subject, Story.whole, snapshots)


def change_since_review(subject: Subject, snapshots: SnapshotCache | None = None) -> Change:
    """All of it, if nobody has judged it yet."""
    return change_of(subject, lambda story: story.since(subject.judgements()), snapshots)


def change_in_turn(subject: Subject, number: int, snapshots: SnapshotCache | None = None) -> Change:
    """Turns are counted from 1. Raises Refusal if there is no such turn."""

    def of_turn(story: Story) -> Change:
        if not 1 <= number <= len(story.turns):
            message = f"There is no turn {number}: it has {counted(len(story.turns), 'turn')}."
            raise Refusal(ErrorCode.INVALID_PARAMS, message)
        return story.of_turn(story.turns[number - 1])

    return change_of(subject, of_turn, snapshots)


def change_while_waiting(subject: Subject) -> Change:
    """Since the gate began to wait, or the pause began. Ask only while one does."""
    waits = subject.marks(Moment.WAIT)
    return change_of(subject, lambda story: story.since(waits)) if waits else Change()


def moved_places(earlier: Versions, later: Versions) -> list[Place]:
    def has_moved(place: Place) -> bool:
        return not (place in earlier and place in later and earlier[place].is_same(later[place]))

    return sorted(filter(has_moved, {*earlier, *later}))


def moved_between(earlier: Versions | None, later: Versions | None) -> list[str]:
    """Takes the `versions` of two changes. If one of them could not be told, any file may."""
    if earlier is None or later is None:
        return [] if earlier is later else ["git cannot tell which files"]
    return [printable_path(path) for _, path in moved_places(earlier, later)]


def outdated_evidence(subject: Subject, change: Change) -> set[str]:
    """The criteria claimed, and the commands checked, before the last change."""
    evidence = (each for each in subject.checkpoints if each.moment in (Moment.CLAIM, Moment.CHECK))
    latest = {each.subject: each.time for each in evidence}
    story = change.story
    stale = {time for time in set(latest.values()) if story and story.moved_since(time)}
    return {name for name, time in latest.items() if time in stale}
