"""The true change of a piece of work: what differs in its work tree, committed or not."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from spectask_core.code.capture import LARGEST_FILE, Capture, capture
from spectask_core.code.checkpoints import Checkpoint, Moment, Size, end_among
from spectask_core.code.diffs import DiffLine, FileChange, files_between, lines_of, spelled
from spectask_core.code.sharing import owners_of
from spectask_core.code.subject import PathSet, Subject
from spectask_core.faults import logged
from spectask_core.storage.git import GitFailed, git, object_id
from spectask_core.storage.repository import WorkTree
from spectask_core.wording import abridged
from spectask_core.workflows.model import Workflow

NO_GIT = "This is not a git repository, so the change cannot be told."


class Change(Struct, frozen=True):
    files: tuple[FileChange, ...] = ()  # the work's own first, then those of other tasks
    notices: tuple[str, ...] = ()  # what is not shown, or not certain, and why
    folder: str = ""  # where git is asked
    tips: dict[str, str] = {}  # what each work tree held, by its id

    @property
    def own_files(self) -> list[FileChange]:
        return [file for file in self.files if file.by is None]

    @property
    def size(self) -> Size:
        own = self.own_files
        return Size(len(own), sum(file.added for file in own), sum(file.removed for file in own))

    def lines(self, file: FileChange, context: int = 3) -> list[DiffLine]:
        """Raises GitFailed."""
        return lines_of(self.folder, file, context)


def whole_change(subject: Subject, now: Capture | None = None) -> Change:
    return change_from(subject, first_start, now)


def change_since_review(subject: Subject) -> Change:
    """All of it, if nobody has judged it yet."""
    judged = {each.work_tree: each for each in subject.judgements()}
    return change_from(subject, lambda own: judged.get(own[0].work_tree) or first_start(own))


def change_while_waiting(subject: Subject) -> Change:
    """Since the gate began to wait, or the pause began. Ask only while one does."""
    waits = [each for each in subject.checkpoints if each.moment == Moment.WAIT]
    if not waits:
        return Change()
    trees = {each.work_tree: each for each in waits if each.time == waits[-1].time}
    return change_from(subject, lambda own: trees.get(own[0].work_tree))


def first_start(own: list[Checkpoint]) -> Checkpoint | None:
    return next((each for each in own if each.moment in (Moment.START, Moment.WAIT)), None)


def change_from(
    subject: Subject,
    base_among: Callable[[list[Checkpoint]], Checkpoint | None],
    now: Capture | None = None,
) -> Change:
    """`base_among` picks, from the checkpoints of one work tree, the one to start at."""
    home = subject.home
    if home is None:
        return Change(notices=(NO_GIT,))
    by_tree: dict[str, list[Checkpoint]] = {}
    for each in subject.checkpoints:
        by_tree.setdefault(each.work_tree, []).append(each)
    is_one_agents = subject.task_id or not isinstance(subject.record, Workflow)
    if is_one_agents and (start := subject.last_start()):
        by_tree = {start.work_tree: by_tree[start.work_tree]}
    try:
        if not any(map(first_start, by_tree.values())):
            return without_checkpoint(subject, home)
        files: list[FileChange] = []
        notices: list[str] = []
        tips = {}
        for tree_id, own in by_tree.items():
            if base := base_among(own):
                tip = now or tip_of(subject, home, own, notices)
                tips[tree_id] = tip.tree
                files += files_between(home.top, base.tree, tip.tree)
                notices += left_out_notice(subject, tip, base.left_out)
    except GitFailed as failure:
        return Change(notices=(f"The change cannot be told: {failure}",))
    return Change(attributed(subject, files), tuple(notices), home.top, tips)


def tip_of(subject: Subject, home: WorkTree, own: list[Checkpoint], notices: list[str]) -> Capture:
    if subject.has_ended and (end := end_among(own)):
        return Capture(end.tree, end.left_out)
    if tree := home.sibling(own[-1].work_tree):
        if subject.has_ended:
            notices.append("Its end has no checkpoint, so later edits are shown too.")
        return capture(tree)
    notices.append(f"Its work tree {own[-1].work_tree} was removed. This is its last checkpoint.")
    return Capture(own[-1].tree, own[-1].left_out)


def without_checkpoint(subject: Subject, home: WorkTree) -> Change:
    """The nearest that can be told: all that differs from the last commit before its start."""
    if not subject.started:
        return Change(notices=("It has not started yet.",))
    before = f"--before={int(subject.started)} +0000"
    commit = object_id(home.top, "rev-list", "-1", "--ignore-missing", before, "HEAD")
    base = commit or git(home.top, "mktree").decode().strip()
    tip = capture(home)
    notice = (
        "It has no checkpoint, so this is all that differs from the last commit before its start."
    )
    files = attributed(subject, files_between(home.top, base, tip.tree))
    return Change(
        files, (notice, *left_out_notice(subject, tip, ())), home.top, {home.id: tip.tree}
    )


def left_out_notice(subject: Subject, tip: Capture, before: Sequence[str]) -> list[str]:
    older = set(before)
    paths = [path for path in tip.left_out if path not in older and not subject.is_ours(path)]
    cause = f"over {LARGEST_FILE // 2**20} MiB, unreadable, or too many"
    return [f"Left out, as {cause}: {abridged(paths)}."] if paths else []


def attributed(subject: Subject, files: list[FileChange]) -> tuple[FileChange, ...]:
    """Without our own files, and with whether each was declared, and whose it is."""
    unique = {(file.path, file.version): file for file in files if not subject.is_ours(file.path)}
    found = list(unique.values())
    if isinstance(subject.record, Workflow) and subject.record.tasks:
        found = within_workflow(subject, subject.record, found)
    owners: dict[str, str] = {}
    with logged("Telling whose file is whose", GitFailed):  # then nothing is known to be another's
        owners = owners_of(subject, found)
    found = [replace(file, by=file.by or owners.get(file.path)) for file in found]
    return tuple(sorted(found, key=lambda file: file.by or ""))


def within_workflow(
    subject: Subject, workflow: Workflow, files: list[FileChange]
) -> list[FileChange]:
    own_tasks = [subject.task] if subject.task else workflow.tasks.values()
    declared = PathSet(
        [path for task in own_tasks for path in subject.files_of(task, as_planned=True).entries]
    )
    reported = subject.files_of(subject.task, as_planned=False) if subject.task else declared
    others = {task.id: subject.files_of(task, as_planned=False) for task in subject.neighbours()}
    marked = []
    for file in files:
        owners = (task_id for task_id, paths in others.items() if file.path in paths)
        by = None if file.path in reported else next(owners, None)
        marked.append(replace(file, declared=file.path in declared, by=by))
    return marked


def moved_files(subject: Subject, earlier: str, later: str) -> list[str]:
    """The work's own that differ between two trees. If git cannot tell, any may."""
    try:
        files = files_between(subject.home.top, earlier, later) if subject.home else []
    except GitFailed:
        return ["git cannot tell which files"]
    return [spelled(file.path) for file in attributed(subject, files) if file.by is None]


def moved_between(subject: Subject, earlier: dict[str, str], later: dict[str, str]) -> list[str]:
    """Given the `tips` of two changes."""
    trees = sorted(earlier.keys() & later.keys())
    return [path for tree in trees for path in moved_files(subject, earlier[tree], later[tree])]


def outdated_evidence(subject: Subject, change: Change) -> set[str]:
    """The criteria claimed, and the commands checked, before the last change."""
    evidence = (each for each in subject.checkpoints if each.moment in (Moment.CLAIM, Moment.CHECK))
    latest = {each.subject: each for each in evidence if each.work_tree in change.tips}
    pairs = {(each.tree, change.tips[each.work_tree]) for each in latest.values()}
    moved = {earlier for earlier, later in pairs if moved_files(subject, earlier, later)}
    return {name for name, each in latest.items() if each.tree in moved}
