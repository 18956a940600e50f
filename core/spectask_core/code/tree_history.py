"""One piece of work's edits in one work tree. The methods raise GitFailed or LedgerDamage."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence

from msgspec.structs import replace

from spectask_core.code.bases import before_own_commits, fork_of, landed_files, with_landed
from spectask_core.code.branches import branch_named
from spectask_core.code.file_history import Authored, FileHistory, file_patches, without_gaps
from spectask_core.code.journal import NO_START, State, Step
from spectask_core.code.lazy import lazy
from spectask_core.code.made_trees import MadeTree, made_tree
from spectask_core.code.ours import is_ours
from spectask_core.code.patch import (
    HIDDEN,
    NESTED,
    FilePatch,
    Named,
    Patch,
    has_change,
    merged_version,
)
from spectask_core.code.sharing import Listings
from spectask_core.code.snapshots import TreeSnapshot
from spectask_core.code.status import changes_between, versions_at, versions_in
from spectask_core.code.store import ContentStore
from spectask_core.code.subject import Subject
from spectask_core.code.versions import FileEdit, Version, is_aside
from spectask_core.code.workers import PERSON, Worker
from spectask_core.storage.checkpoints import Approval, Entry
from spectask_core.storage.repository import MAIN, WorkTree, main_checkout

_TAKEN_BACK = "Taken back since, but not by the agent"
_COPIED = "Changed, but does not land, because it came with the tree's set-up"
_SWEPT = "Committed together with edits that are yours or another agent's"
_MERGING = "A merge is under way in its work tree, so the files of that are shown too."


class Edits:
    """A range of journal steps, with each file's edits attributed to the work or to others."""

    def __init__(
        self,
        subject: Subject,
        steps: Sequence[Step],
        is_own: Callable[[Worker], bool],
        at_work: Sequence[Worker] = (),
    ) -> None:
        self.subject = subject
        self.steps = steps
        self.is_own = is_own
        # Use each shift's latest record, because a task takes over the turn in which it starts.
        self.workers = {each.shift: each for step in steps for each in step.workers}
        self.workers |= {each.shift: each for each in at_work}
        self.listings = Listings(subject)

    def authored(self, edit: FileEdit) -> Authored:
        workers = self.listings.narrowed(
            [self.workers[each] for each in edit.by if each != PERSON], edit.path
        )
        others = {self.subject.name_for(each.name) for each in workers if not self.is_own(each)}
        return Authored(
            edit, any(map(self.is_own, workers)), frozenset(others | {PERSON} & {*edit.by})
        )

    @lazy
    def by_path(self) -> dict[str, list[Authored]]:
        found: dict[str, list[Authored]] = {}
        for edit in (edit for step in self.steps for edit in step.edits):
            if edit.path not in self.subject.documents:
                found.setdefault(edit.path, []).append(self.authored(edit))
        return found

    @lazy
    def own(self) -> dict[str, list[Authored]]:
        """Returns the edits of the files that the work has touched, from its first one on."""
        firsts = {
            path: next((at for at, each in enumerate(edits) if each.is_own), None)
            for path, edits in self.by_path.items()
        }
        return {path: self.by_path[path][at:] for path, at in firsts.items() if at is not None}

    @lazy
    def own_steps(self) -> list[Step]:
        """Returns the steps during which the work was under way."""
        return [
            step
            for step in self.steps
            if any(self.is_own(self.workers[each.shift]) for each in step.workers)
        ]

    def of_others(self, tree_id: str) -> Iterator[tuple[str, FilePatch]]:
        """Yields the files that only other agents edited meanwhile, each with its author."""
        found: dict[str, tuple[str, FilePatch]] = {}
        for edit in (edit for step in self.own_steps for edit in step.edits):
            if edit.path in self.by_path and edit.path not in self.own and not is_aside(edit.after):
                old = found[edit.path][1].old if edit.path in found else edit.before.in_commit
                if names := self.authored(edit).others - {PERSON}:
                    found[edit.path] = (
                        min(names),
                        FilePatch(edit.path, old, edit.after, old, tree_id),
                    )
        return (each for each in found.values() if not each[1].old.is_same(each[1].new))

    def history(self, edits: Sequence[Authored], now: Version, base: Version) -> FileHistory:
        first = edits[0].edit
        own = {each.name for each in self.workers.values() if self.is_own(each)}
        earlier = frozenset(
            self.subject.name_for(name) for name in first.earlier if name not in own
        )
        is_unknown = first.earlier and not earlier
        return FileHistory(
            without_gaps(edits, now), base, frozenset([PERSON]) if is_unknown else earlier
        )

    def as_made(self, store: ContentStore, tree_id: str) -> Patch:
        """Returns the work's edits against the files as it found them, and not against a branch."""
        histories = []
        for edits in self.own.values():
            edits = edits[: max(at for at, each in enumerate(edits) if each.is_own) + 1]
            found = edits[0].edit.before.in_commit
            first = edits[0]._replace(edit=replace(edits[0].edit, committed=found, earlier=()))
            for base, arrived in (pair for each in edits for pair in each.edit.incoming):
                found = merged_version(store, base, found, arrived)
            histories.append(self.history([first, *edits[1:]], edits[-1].edit.after, found))
        files = (replace(each, work_tree=tree_id) for each in file_patches(store, histories))
        changed = tuple(each for each in files if not each.old.is_same(each.new))
        return Patch(changed, "", self.uncertainties(), tuple(self.named(self.own, changed)))

    def uncertainties(self) -> tuple[str, ...]:
        steps = (each for each in self.steps if not each.time or each in self.own_steps)
        return tuple(dict.fromkeys(each.doubt for each in steps if each.doubt))

    def named(self, paths: Collection[str], shown: Collection[FilePatch]) -> Iterator[Named]:
        """Yields the changed paths that no commit would include, such as ignored files."""
        for path in sorted({*paths} - {file.path for file in shown}):
            before, after = self.by_path[path][0].edit.before, self.by_path[path][-1].edit.after
            version = after if after.mode else before
            if is_aside(version) and not before.is_same(after):
                yield Named(version.why_not_stored, path, after.stamp)


class TreeHistory:
    """Builds the patch of one piece of work in one work tree."""

    def __init__(
        self,
        tree: WorkTree,
        edits: Edits,
        state: State,
        entry: Entry,
        settled: Sequence[Approval],
        joined: Sequence[FilePatch] = (),
    ) -> None:
        """`entry` is the work's first entry in this tree. `joined` has its tasks' files."""
        assert state.snapshot
        self.tree = tree
        self.store = ContentStore(tree)
        self.subject = edits.subject
        self.edits = edits
        self.state = state
        self.now: TreeSnapshot = state.snapshot
        self.entry = entry
        self.settled = settled
        self.joined = joined
        self.made: MadeTree | None = made_tree(tree)

    @lazy
    def owns_tree(self) -> bool:
        """Whether every edit here is the work's, whoever has made it."""
        return self.entry.is_late or bool(self.made and self.made.work in self.subject.file_names)

    @lazy
    def branch(self) -> str:
        """Returns the branch of the work's last edit, skipping branches that were deleted."""
        edits = (edit for step in reversed(self.edits.own_steps) for edit in reversed(step.edits))
        names = dict.fromkeys(each.branch for each in edits if self.edits.authored(each).is_own)
        kept = (name for name in names if name == self.now.branch or branch_named(self.tree, name))
        return (
            self.now.branch
            if self.owns_tree or self.now.is_rebasing
            else next(kept, self.now.branch)
        )

    @lazy
    def target(self) -> str:
        home = self.subject.home
        if self.subject.part and home:
            return home.branch()
        if self.tree.id in (MAIN, main_checkout(self.tree).id):
            return self.branch
        return self.made.source_branch if self.made else self.state.source

    @lazy
    def fork(self) -> str:
        branch = branch_named(self.tree, self.branch) if self.branch != self.now.branch else None
        start = self.made.start if self.made else ""
        return fork_of(self.tree, branch.tip if branch else self.now.head, self.target, start)

    @lazy
    def landed(self) -> dict[str, tuple[FilePatch, bool]]:
        newest_first = list(landed_files(self.tree, self.fork, self.settled))
        return {file.path: (file, is_reverted) for file, is_reverted in reversed(newest_first)}

    def patch(self) -> Patch:
        files, named = self._whole_tree() if self.owns_tree else self._own_lines()
        touched = self.edits.by_path if self.owns_tree else self.edits.own
        files += (self._outside_commits(path) for path in touched if self._stays_out(path))
        files = [self._placed(file) for file in files if not file.old.is_same(file.new)]
        named += self.edits.named(touched, files)
        if made := self.made:
            copied = [
                file
                for file in files
                if made.has_copied(file) and file.path not in self.state.bases
            ]
            named += (Named(_COPIED, file.path, str(file.new)) for file in copied)
            files = [file for file in files if file not in copied]
        if not self.owns_tree:
            shown = {file.path for file in files if file.shared_with}
            swept = {path for step in self.edits.own_steps for path in step.swept} - shown
            named += (Named(_SWEPT, path) for path in sorted(swept))
        warnings = [NO_START] if self.entry.is_late and self.tree.id == MAIN else []
        warnings += [_MERGING] if self.now.is_merging and files else []
        unsure = () if self.made and self.owns_tree else self.edits.uncertainties()
        return Patch(tuple(files), self.target, (*unsure, *warnings), tuple(named))

    def _stays_out(self, path: str) -> str:
        if path in self.now.hidden:
            return HIDDEN
        return NESTED if path.startswith(tuple(f"{each}/" for each in self.now.nested)) else ""

    def _outside_commits(self, path: str) -> FilePatch:
        edits = self.edits.own.get(path) or self.edits.by_path[path]
        old, new = edits[0].edit.before.in_commit, edits[-1].edit.after.in_commit
        return FilePatch(path, old, new, old, on_disk=new, stays_out=self._stays_out(path))

    def _placed(self, file: FilePatch) -> FilePatch:
        is_untracked = not file.new.mode and os.path.isfile(self.tree.absolute(file.path))
        # Where case is ignored, a file that was renamed in its case alone is still found.
        folder, name = os.path.split(self.tree.absolute(file.path))
        stays = is_untracked and self.branch == self.now.branch and name in os.listdir(folder)
        return replace(file, work_tree=self.tree.id, fork=self.fork, stays_on_disk=stays)

    def _bases(self, commit: str, known: dict[str, Version]) -> dict[str, Version]:
        """Returns the commit's versions, with what else the work builds on in this tree."""
        made = self.made
        for path, seeded in made.seeded.items() if made else ():
            if made and path in known and known[path].mode and not is_aside(seeded):
                at_start = versions_at(self.store, made.start, [path])[path]
                known[path] = merged_version(self.store, at_start, seeded, known[path])
        known |= {path: each for path, each in self.state.bases.items() if path in known}
        return with_landed(self.store, known, commit, self.landed)

    def _own_lines(self) -> tuple[list[FilePatch], list[Named]]:
        """Returns the file patches and named files for a shared tree: only the work's lines."""
        own = self.edits.own | self._joined_edits()
        own = {
            path: each
            for path, each in own.items()
            if not self._stays_out(path) and not os.path.isabs(path)
        }
        if self.branch == self.now.branch:
            now = versions_in(self.tree, self.now, own)
        else:  # the work stays as it was when the tree left its branch
            own = {
                path: [each for each in edits if each.is_own or each.edit.branch == self.branch]
                for path, edits in own.items()
            }
            now = {path: edits[-1].edit.after for path, edits in own.items()}
        bases = self._bases(self.fork, versions_at(self.store, self.fork, own))
        own = {
            path: each
            for path, each in own.items()
            if bases[path].mode or each[0].edit.committed.mode or not is_aside(each[-1].edit.after)
        }
        histories = [
            self.edits.history(edits, now[path], bases[path]) for path, edits in own.items()
        ]
        files = file_patches(self.store, histories)
        pairs = zip(files, histories, strict=True)
        undone = (
            file for file, each in pairs if file.old.is_same(file.new) and self._is_taken_back(each)
        )
        return files, [Named(_TAKEN_BACK, file.path) for file in undone]

    def _is_taken_back(self, history: FileHistory) -> bool:
        """Whether others have reverted the work's edit, on a branch that still exists."""
        last = max(at for at, each in enumerate(history.edits) if each.is_own)
        branch = history.edits[last].edit.branch
        is_kept = branch in ("", self.now.branch) or branch_named(self.tree, branch)
        if history.edits[-1].is_own or not is_kept:
            return False
        (then,) = file_patches(self.store, [history._replace(edits=history.edits[: last + 1])])
        return not then.old.is_same(then.new)

    def _joined_edits(self) -> dict[str, list[Authored]]:
        """Returns the edits of the files that a workflow's tasks changed.

        An edit that brought in a task's code counts as the workflow's own.
        """
        paths = {file.path for file in self.joined}
        at_start = versions_at(self.store, self.entry.head, paths)
        now = versions_in(self.tree, self.now, paths)
        found = {}
        for path in paths:
            start = Authored(FileEdit(path, at_start[path], at_start[path]))
            edits = without_gaps([start, *self.edits.by_path.get(path, ())], now[path])[1:]
            tasks = [file for file in self.joined if file.path == path]
            sides = (v for each in edits for v in (each.edit.before, each.edit.after))
            texts = self.store.lines((*sides, *(v for file in tasks for v in (file.old, file.new))))
            for at, (edit, is_own, _) in enumerate(edits):
                gains = (
                    has_change(texts, edit.after, file.old, file.new)
                    > has_change(texts, edit.before, file.old, file.new)
                    for file in tasks
                )
                if (edit.incoming or not is_own) and any(gains):
                    was = edit.committed if edit.by else edit.before
                    edits[at] = Authored(replace(edit, committed=was, incoming=()), is_own=True)
            if (
                first := next((at for at, each in enumerate(edits) if each.is_own), None)
            ) is not None:
                found[path] = edits[first:]
        return found

    def _whole_tree(self) -> tuple[list[FilePatch], list[Named]]:
        """Returns the file patches for the work's own tree: all that differs from its start."""
        made = None if self.entry.is_late else self.made
        if made:
            start = (
                self.fork if self.fork == made.start else before_own_commits(self.tree, self.fork)
            )
        else:
            start = self.entry.head
        committed = changes_between(self.store, self.tree, start, self.now.head)
        at_start = {path: each.committed for path, each in self.now.files.items()}
        at_start |= {path: old for path, (old, _) in committed.items()}
        now = {path: new for path, (_, new) in committed.items()}
        now |= {path: each.on_disk.in_commit for path, each in self.now.files.items()}
        unchanged = versions_at(self.store, start, {*self.landed, *self.state.bases} - now.keys())
        at_start, now = at_start | unchanged, now | unchanged
        paths = [path for path in sorted(now) if self._is_code(path, at_start[path], now[path])]
        olds = self._bases(start, {path: at_start[path] for path in paths})
        bases = (
            olds
            if start == self.fork
            else self._bases(self.fork, versions_at(self.store, self.fork, paths))
        )
        files = [
            FilePatch(
                path,
                olds[path],
                now[path],
                bases[path],
                on_disk=now[path],
                shared_with=self._persons(path),
            )
            for path in paths
        ]
        return files, []

    def _is_code(self, path: str, at_start: Version, now: Version) -> bool:
        if is_ours(self.tree, path) or path in self.subject.documents or self._stays_out(path):
            return False
        if path in self.landed or path in self.state.bases:
            return True
        seeded = self.made.seeded.get(path, at_start) if self.made else at_start
        return not (now.is_same(at_start) or now.is_same(seeded))

    def _persons(self, path: str) -> tuple[str, ...]:
        """Returns the person's name if they have, or may have, edited the file."""
        edits = (each for each in self.edits.by_path.get(path, ()) if not each.edit.incoming)
        is_unknown = self.entry.is_late and self.tree.id == MAIN
        return (PERSON,) if is_unknown or any(PERSON in each.others for each in edits) else ()
