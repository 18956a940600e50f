"""A patch as a person reads it: its files with their sizes, its notices, and spans of it."""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from spectask_core.code.capture import SnapshotCache
from spectask_core.code.diffs import DiffLine, FileChange, file_changes, lines_of
from spectask_core.code.history import History
from spectask_core.code.later_edits import later_edits
from spectask_core.code.patch import FilePatch, Patch, changed_paths, interdiff, load_patch
from spectask_core.code.subject import PathSet, Subject, WorkSubject
from spectask_core.code.versions import printable_path
from spectask_core.errors import ErrorCode, LedgerDamage, Refusal
from spectask_core.faults import logged
from spectask_core.storage.checkpoints import Checkpoint, Moment, Size
from spectask_core.storage.git import GitFailed
from spectask_core.wording import counted
from spectask_core.workflows.model import Workflow

_NO_GIT = "This is not a git repository, so the change cannot be told."


class Change(Struct, frozen=True):
    files: tuple[FileChange, ...] = ()  # the work's own first, then those of others
    notices: tuple[str, ...] = ()  # what is not shown, or not certain, and why
    named: int = 0  # how many files the notices name
    history: History | None = None  # None if the change cannot be determined

    @property
    def own_files(self) -> list[FileChange]:
        return [file for file in self.files if file.by is None]

    @property
    def size(self) -> Size:
        own = self.own_files
        lines = (sum(file.added for file in own), sum(file.removed for file in own))
        return Size(len(own), *lines, self.named, is_told=self.history is not None)

    @property
    def patch(self) -> Patch | None:
        """Returns the whole patch, whatever span is shown. A decision is bound to this."""
        return self.history.patch if self.history else None

    def lines(
        self, file: FileChange, context: int = 3, *, hides_space: bool = False
    ) -> list[DiffLine]:
        """Returns the lines of the file's diff. Raises GitFailed."""
        assert self.history
        return lines_of(self.history.store, file, context, hides_space=hides_space)


def as_change(
    history: History, *patches: Patch, others: Iterable[tuple[str, FilePatch]] = ()
) -> Change:
    """Builds the change that shows these patches. Raises GitFailed.

    `others` holds other authors' files to show beside them, each with its author's name.
    """
    files = [each for patch in patches for each in file_changes(history.store, patch.files)]
    owners: dict[str, list[FilePatch]] = {}
    for name, file in others:
        owners.setdefault(name, []).append(file)
    for name in sorted(owners):
        files += (replace(each, by=name) for each in file_changes(history.store, owners[name]))
    notices = dict.fromkeys(each for patch in patches for each in patch.notices)
    named = {each.path for patch in patches for each in patch.named}
    named -= {file.path for file in files}
    return Change(
        tuple(_with_declared(history.subject, files)), tuple(notices), len(named), history
    )


def _with_declared(subject: Subject, files: list[FileChange]) -> list[FileChange]:
    if not (isinstance(subject, WorkSubject) and isinstance(subject.record, Workflow)):
        return files
    tasks = [subject.task] if subject.task else subject.record.tasks.values()
    declared = PathSet(
        [path for task in tasks for path in subject.files_of(task, as_planned=True).entries]
    )
    return [replace(file, declared=file.path in declared) for file in files] if tasks else files


def change_of(
    subject: Subject,
    span: Callable[[History], Change],
    snapshots: SnapshotCache | None = None,
    *,
    is_recorded: bool = False,
) -> Change:
    """Returns the part of the subject's change that `span` selects, or a notice if that fails."""
    if subject.home is None:
        return Change(notices=(_NO_GIT,))
    try:
        history = History(subject, snapshots or SnapshotCache(), is_recorded=is_recorded)
        if history.stays or not subject.is_work:
            history.patch  # noqa: B018 - so that `Change.patch` cannot fail
            return span(history)
        return Change(notices=("It has not started yet.",), history=history)
    except (GitFailed, OSError, LedgerDamage) as failure:
        cause = f"{failure.path} {failure.cause}" if isinstance(failure, Refusal) else failure
        return Change(notices=(f"The change cannot be told: {cause}",))


def own_change(history: History) -> Change:
    return as_change(history, history.patch)


def _whole(history: History) -> Change:
    patch, landing = history.patch, history.landing
    if landing and landing.commit and not (patch.files or patch.named or history.subject.is_work):
        last = load_patch(history.home, landing.approval.patch)  # so that it can still be read
        return as_change(history, replace(last, warnings=("This has landed, and nothing is new.",)))
    return as_change(history, patch, others=history.of_others())


def since(history: History, marks: Sequence[Checkpoint]) -> Change:
    """Returns the change since the last unlanded one of these checkpoints, or else all of it."""
    settled = history.landing.settled if history.landing and not history.end else None
    marks = [each for each in marks if each.patch and not (settled and each.time <= settled.time)]
    if not marks:
        return own_change(history)
    earlier = load_patch(history.home, marks[-1].patch)
    difference = interdiff(history.store, earlier, history.patch)
    change = as_change(history, difference, others=_later_edits_of_others(history, difference))
    # An approval is of the whole patch, so the person is told of all that is shared in it.
    whole = replace(history.patch, named=difference.named)
    return replace(change, notices=whole.notices)


def _later_edits_of_others(history: History, shown: Patch) -> list[tuple[str, FilePatch]]:
    """Returns the edits outside the patch that caused its landing to be refused."""
    landing = history.landing
    if not (
        landing and landing.is_waiting and landing.approval.is_outdated and landing.approval.patch
    ):
        return []
    approved = load_patch(history.home, landing.approval.patch).by_path
    return [
        (by, replace(approved[path], old=approved[path].on_disk, new=now, shared_with=()))
        for path, now, by in later_edits(history, landing.approval)
        if path not in shown.by_path
    ]


def whole_change(
    subject: Subject, snapshots: SnapshotCache | None = None, *, is_recorded: bool = False
) -> Change:
    return change_of(subject, _whole, snapshots, is_recorded=is_recorded)


def change_since_review(subject: Subject, snapshots: SnapshotCache | None = None) -> Change:
    """Returns the change since the last review, or all of it if there has been none."""
    judgements = subject.judgements()
    return change_of(
        subject, lambda each: since(each, judgements) if judgements else _whole(each), snapshots
    )


def change_in_turn(subject: Subject, number: int, snapshots: SnapshotCache | None = None) -> Change:
    """Returns the change made in a turn, counted from 1. Raises Refusal if there is none."""

    def of_turn(history: History) -> Change:
        if not 1 <= number <= len(history.turns):
            message = f"There is no turn {number}: it has {counted(len(history.turns), 'turn')}."
            raise Refusal(ErrorCode.INVALID_PARAMS, message)
        change = as_change(history, *history.of_turn(history.turns[number - 1]))
        shared = replace(history.patch, warnings=(), named=()).notices
        return replace(change, notices=tuple(dict.fromkeys([*change.notices, *shared])))

    return change_of(subject, of_turn, snapshots)


def change_while_waiting(subject: Subject) -> Change:
    """Returns the change since the work began to wait at a gate or was paused.

    Call it only while the work is waiting or paused.
    """
    waits = subject.marks(Moment.WAIT)
    return change_of(subject, lambda history: since(history, waits)) if waits else Change()


def files_changed_between(earlier: Change, later: Change) -> list[str]:
    """Returns the files that differ between two readings of a change.

    If one reading failed, any file may differ, and the list has a phrase that says so.
    """
    if earlier.patch is None or later.history is None:
        return [] if earlier.history is later.history else ["git cannot tell which files"]
    return files_changed_since(earlier.patch, later.history)


def files_changed_since(earlier: Patch, history: History) -> list[str]:
    """Returns the files whose diff has changed, or that now also hold someone else's edits."""
    later = history.patch
    known = earlier.by_path
    newly_shared = (
        file.path
        for file in later.files
        if file.path in known and {*file.shared_with} - {*known[file.path].shared_with}
    )
    with logged("Comparing two patches", GitFailed, LedgerDamage):
        paths = {*changed_paths(history.store, earlier, later), *newly_shared}
        for approval in (each for each in history.settled[:1] if each.patch and paths):
            landed = load_patch(history.home, approval.patch).files
            paths -= {each.path for each in landed if each.path not in later.by_path}
        return sorted(map(printable_path, paths))
    return ["git cannot tell which files"]


def outdated_evidence(subject: Subject, change: Change) -> set[str]:
    """Returns the criteria claimed, and the commands checked, before the last change."""
    history = change.history
    evidence = (each for each in subject.checkpoints if each.moment in (Moment.CLAIM, Moment.CHECK))
    latest = {each.subject: (each.patch, each.task_id) for each in evidence if each.patch}
    stale = set()
    for patch_id, task_id in set(latest.values()) if history else ():
        assert history
        with logged("Comparing evidence with the code", GitFailed, LedgerDamage):
            then = load_patch(history.home, patch_id)
            paths = changed_paths(history.store, then, history.patch)
            if any(task_id == subject.part or path in then.by_path for path in paths):
                stale.add(patch_id)
    return {name for name, (patch_id, _) in latest.items() if patch_id in stale}
