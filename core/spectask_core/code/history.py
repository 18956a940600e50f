"""The history of a piece of work across its work trees, from which its patch is built."""

from collections.abc import Callable, Iterator, Sequence
from itertools import dropwhile
from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.code.bases import reverted_paths
from spectask_core.code.branches import branch_named, commit_before
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.journal import Journal, State, journal_name, writing_journal
from spectask_core.code.landed import approvals_in_force, landing_of
from spectask_core.code.lazy import lazy
from spectask_core.code.lines import changed_lines
from spectask_core.code.made_trees import made_tree, was_removed_by_us
from spectask_core.code.patch import FilePatch, Named, Patch, load_patch, merged_version
from spectask_core.code.shifts import late_entry
from spectask_core.code.store import ContentStore
from spectask_core.code.subject import Subject
from spectask_core.code.tree_history import Edits, TreeHistory
from spectask_core.code.versions import Version
from spectask_core.code.workers import PERSON, Worker
from spectask_core.storage.checkpoints import Approval, Checkpoint, Entry, Landing, Positions
from spectask_core.storage.repository import MAIN, WorkTree, main_checkout

_REMOVED = "Its work tree {} was removed. This is its last checkpoint."
_LEFT = "Its work tree is on another branch now. This is the change as it was handed over."
_IN_TWO_TREES = "Edited in several work trees, whose edits are put together here"
_NO_END = "Its end has no checkpoint, so later edits are shown too."


class Stay(NamedTuple):
    """The work's time in one work tree."""

    tree_id: str
    tree: WorkTree | None  # None once it is removed
    entries: list[Entry]


class History:
    """The history of a piece of work or a session, valid for one moment only.

    Its methods raise GitFailed, LedgerDamage or OSError.
    """

    def __init__(
        self, subject: Subject, snapshots: SnapshotCache, *, is_recorded: bool = False
    ) -> None:
        """With `is_recorded`, new steps are saved to the journals, so `positions` stay valid."""
        assert subject.home
        self.subject = subject
        self.home = subject.home
        self.snapshots = snapshots
        self.is_recorded = is_recorded
        self.store = ContentStore(self.home)
        self.store.create()
        subject.require_checkpoints()
        self._journals: dict[str, Journal] = {}

    @lazy
    def landing(self) -> Landing | None:
        return landing_of(self.home, self._approvals(self.subject.part))

    def _approvals(self, task_id: str) -> Iterator[Approval]:
        return approvals_in_force(self.subject.stored, self.subject.events, task_id)

    @lazy
    def settled(self) -> list[Approval]:
        """Returns the approvals that have landed, the newest first."""
        newest = self.landing.settled if self.landing else None
        return list(dropwhile(lambda each: each != newest, self._approvals(self.subject.part)))

    @lazy
    def end(self) -> Checkpoint | None:
        """Returns the checkpoint at which the work has ended, if its patch is the one to show."""
        is_outdated = self.landing and self.landing.is_waiting and self.landing.approval.is_outdated
        return None if is_outdated else self.subject.end()

    @lazy
    def stays(self) -> list[Stay]:
        subject = self.subject
        marks = [each for one in (*subject.earlier_attempts, subject) for each in one.checkpoints]
        stays: dict[str, Stay] = {}
        for each in marks:
            if each.entry and each.work_tree is not None:
                name = each.entry.journal.partition(".")[0]  # a migrated journal has an ending
                if name not in stays:
                    tree = self.home.sibling(each.work_tree)
                    stays[name] = Stay(
                        each.work_tree, tree if tree and journal_name(tree) == name else None, []
                    )
                stays[name].entries.append(each.entry)
        if not stays and subject.started:
            return [
                Stay(
                    self.home.id,
                    self.home,
                    [late_entry(self.home, commit_before(self.home, subject.started))],
                )
            ]
        return list(stays.values())

    @lazy
    def turns(self) -> list[str]:
        """Returns the turns in which a session has worked on it, oldest first."""
        marks = (
            each
            for one in (*self.subject.earlier_attempts, self.subject)
            for each in one.checkpoints
        )
        return list(
            dict.fromkeys(each.entry.turn for each in marks if each.entry and each.entry.turn)
        )

    def _journal(self, name: str, tree: WorkTree | None = None) -> Journal:
        """Returns the named journal, brought up to date if it is this tree's current one."""
        if name not in self._journals:
            is_live = tree is not None and name == journal_name(tree)
            if tree and is_live and self.is_recorded:
                with writing_journal(tree, self.snapshots):
                    pass
            journal = Journal(self.home, name)
            if tree and is_live:
                journal.catch_up(tree, self.snapshots)
            self._journals[name] = journal
        return self._journals[name]

    def _edits(
        self,
        stay: Stay,
        is_own: Callable[[Worker], bool],
        start: Positions,
        stop: Positions | None = None,
    ) -> Edits:
        """Returns the stay's edits from `start` to `stop`, or up to now without a `stop`."""
        firsts = {each.journal: each.position for each in reversed(stay.entries)}
        names = dict.fromkeys(each.journal for each in stay.entries)
        if stay.tree:
            names[journal_name(stay.tree)] = None
        steps = []
        at_work = []
        for name in (each for each in names if stop is None or each in stop):
            journal = self._journal(name, stay.tree) if stop is None else Journal(self.home, name)
            first = max(firsts.get(name, 0), start.get(name, 0))
            steps += journal.steps(first, None if stop is None else stop[name])
            at_work += journal.state.workers
        return Edits(self.subject, steps, is_own, at_work)

    def _is_own(self, stay: Stay) -> Callable[[Worker], bool]:
        """Returns a predicate for whether a worker's edits in this stay belong to the subject.

        A workflow owns its tasks' code only once that is in the workflow's own tree.
        """
        ids = [each.id for each in (*self.subject.earlier_attempts, self.subject)]
        part = self.subject.part
        takes_tasks = bool(part) or stay.tree_id == self.home.id

        def is_own(worker: Worker) -> bool:
            is_tasks = any(each.task_id for each in worker.works)
            return any(worker.works_on(each, part) for each in ids) and (
                takes_tasks or not is_tasks
            )

        return is_own

    @lazy
    def _trees(self) -> dict[int, TreeHistory]:
        """Returns the history in each tree that still exists, by index in `stays`."""
        return {
            at: self._in_tree(stay, stay.tree) for at, stay in enumerate(self.stays) if stay.tree
        }

    def _in_tree(self, stay: Stay, tree: WorkTree) -> TreeHistory:
        # Code that was reverted on the branch is still in a linked tree, and is the work's again.
        settled = (each for each in self.settled if tree.id == MAIN or not self._reverted(each))
        start = next((each.positions for each in settled), {})
        edits = self._edits(stay, self._is_own(stay), start)
        state: State = self._journal(journal_name(tree), tree).state
        joined = list(self._code_of_tasks(start)) if tree.id == self.home.id else []
        return TreeHistory(tree, edits, state, stay.entries[0], self.settled, joined)

    def _reverted(self, approval: Approval) -> set[str]:
        branch = None if approval.task_id else branch_named(self.home, approval.target)
        files = load_patch(self.home, approval.patch).landing_files if branch else []
        return reverted_paths(self.store, files, branch.tip) if branch else set()

    def _code_of_tasks(self, start: Positions) -> Iterator[FilePatch]:
        """Yields the files that a workflow's tasks changed in other trees since it last landed."""
        since = self.settled[0].time if start else 0.0
        task_ids = {each.task_id for each in self.subject.stored.approvals} - {""}
        for task_id in () if self.subject.part else task_ids:
            for approval in self._approvals(task_id):
                if approval.patch and approval.time > since:
                    yield from load_patch(self.home, approval.patch).landing_files

    @property
    def positions(self) -> Positions:
        """Returns the length of each journal at the time `current_patch` was built."""
        for stay in self.stays:
            for entry in stay.entries:
                self._journal(entry.journal, stay.tree)
        return {name: each.state.length for name, each in self._journals.items()}

    @lazy
    def patch(self) -> Patch:
        """Returns the patch that a review shows: for work that has ended, the one at its end."""
        return load_patch(self.home, self.end.patch) if self.end else self.current_patch

    @lazy
    def current_patch(self) -> Patch:
        parts = [self._part(at, stay) for at, stay in enumerate(self.stays)]
        files: dict[str, FilePatch] = {}
        named = [each for part in parts for each in part.named]
        for file in (file for part in parts for file in part.files):
            if (other := files.get(file.path)) and not other.new.is_same(file.new):
                file = replace(file, new=merged_version(self.store, other.old, file.new, other.new))
                named.append(Named(_IN_TWO_TREES, file.path))
            files[file.path] = file
        warnings = [each for part in parts for each in part.warnings]
        warnings += (
            [_NO_END]
            if self.subject.has_ended and not self.subject.end() and not self.is_recorded
            else []
        )
        targets = [part.target for part in sorted(parts, key=lambda part: bool(part.files))]
        target = targets[-1] if targets else main_checkout(self.home).branch()
        ordered = tuple(files[path] for path in sorted(files))
        return Patch(ordered, target, tuple(dict.fromkeys(warnings)), tuple(dict.fromkeys(named)))

    @property
    def place(self) -> tuple[str | None, str]:
        """Returns the id of the last tree in which the work has a change, and its branch there."""
        trees = [each for each in self._trees.values() if each.tree.id in self.current_patch.trees]
        return (trees[-1].tree.id, trees[-1].branch) if trees else (None, "")

    def _part(self, at: int, stay: Stay) -> Patch:
        if history := self._trees.get(at):
            return self._last_stored(stay, _LEFT) if self._has_left(history) else history.patch()
        later = (made_tree(each.tree) for each in self.stays[at + 1 :] if each.tree)
        if any(each and each.work in self.subject.file_names for each in later):
            return Patch()  # its code was brought into that one
        last = self._last_stored(stay, _REMOVED.format(stay.tree_id))
        is_expected = was_removed_by_us(self.home, stay.tree_id, self.subject.file_names)
        return Patch(last.files, last.target) if is_expected else last

    def _has_left(self, history: TreeHistory) -> bool:
        """Whether the work's own tree has switched to another branch while the work is idle."""
        place = self.subject.place()
        if not (history.owns_tree and place and place.work_tree == history.tree.id and place.patch):
            return False
        own = (each for each in history.state.workers if history.edits.is_own(each))
        branch = branch_named(self.home, place.branch)
        is_elsewhere = (
            branch and branch.name != history.now.branch and branch.tip != history.now.head
        )
        return bool(is_elsewhere) and all(each.rests_since for each in own)

    def _last_stored(self, stay: Stay, warning: str) -> Patch:
        """Returns the work's files in that tree at its last checkpoint, without what has landed."""
        subjects = (*self.subject.earlier_attempts, self.subject)
        marks = [each for one in subjects for each in one.marks() if each.patch]
        if not marks:
            return Patch(warnings=(warning,))
        patch = load_patch(self.home, marks[-1].patch)
        files = {file.path: file for file in patch.files if file.work_tree == stay.tree_id}
        for approval in self.settled[:1]:
            reverted = self._reverted(approval)
            for file in load_patch(self.home, approval.patch).files:
                if file.path in files.keys() - reverted and files[file.path].new.is_same(file.new):
                    del files[file.path]
        return Patch(tuple(files.values()), patch.target, (warning,) if files else ())

    @lazy
    def _shown_edits(self) -> list[tuple[str, Edits]]:
        """Returns the edits of the time that `patch` covers, each with the id of their tree."""
        if self.end is None:
            return [(each.tree.id, each.edits) for each in self._trees.values()]
        start = next((each.positions for each in self.settled if each.time < self.end.time), {})
        stop = self.end.positions
        return [
            (each.tree_id, self._edits(each, self._is_own(each), start, stop))
            for each in self.stays
        ]

    def of_others(self) -> Iterator[tuple[str, FilePatch]]:
        """Yields the files outside the patch that others edited meanwhile, with the author."""
        found = (each for tree_id, edits in self._shown_edits for each in edits.of_others(tree_id))
        return (each for each in found if each[1].path not in self.patch.by_path)

    def has_written(self, path: str, version: Version) -> bool:
        """Whether one of the work's edits produced this version of the file."""
        edits = (each for _, one in self._shown_edits for each in one.own.get(path, ()))
        return any(each.is_own and each.edit.after.is_same(version) for each in edits)

    @property
    def own_workers(self) -> list[Worker]:
        """Returns the workers that are currently working on it in any of its trees."""
        present = ((tree, each) for tree in self._trees.values() for each in tree.state.workers)
        return [each for tree, each in present if tree.edits.is_own(each) and not each.has_left]

    def persons_lines(self, path: str) -> set[bytes]:
        """Returns the lines that the person has written in that file, beside the work's."""
        edits = (each for _, one in self._shown_edits for each in one.by_path.get(path, ()))
        pairs = [
            (each.edit.before, each.edit.after)
            for each in edits
            if PERSON in each.others and not each.edit.incoming
        ]
        texts = self.store.lines(each for pair in pairs for each in pair)
        known = ((texts.get(old.blob), texts.get(new.blob)) for old, new in pairs)
        return {line for old, new in known if new for line in changed_lines(old or [], new)[1]}

    def arrived_commits(self) -> set[str]:
        """Returns the commits that merges, pulls and rebases have brought in meanwhile."""
        return {
            tip for _, edits in self._shown_edits for step in edits.steps for tip in step.arrived
        }

    def of_turn(self, turn: str) -> Sequence[Patch]:
        """Returns a patch for each tree, with the edits made during that turn."""
        found = []
        for stay in self.stays:
            if entries := [each for each in stay.entries if each.turn == turn]:
                is_works = self._is_own(stay) if self.subject.is_work else bool

                def is_own(worker: Worker, is_works: Callable[[Worker], bool] = is_works) -> bool:
                    return worker.turn == turn and is_works(worker)

                edits = self._edits(stay._replace(entries=entries), is_own, {})
                found.append(edits.as_made(self.store, stay.tree_id))
        return found

    def edits_after(self, approval: Approval) -> Iterator[tuple[TreeHistory, Edits]]:
        """Yields the steps since the approval, in each tree that is still there."""
        for at, history in self._trees.items():
            stay = self.stays[at]
            yield history, self._edits(stay, self._is_own(stay), approval.positions)
