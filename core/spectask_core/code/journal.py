"""The journal of a work tree: the edits between its snapshots, each with who was at work.

Steps are only ever appended. A small file beside them has the last snapshot and the length of the
journal, and is replaced last, so a step whose writer was killed is simply taken again.
"""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from spectask_core.code.branches import commit_before, source_branch
from spectask_core.code.capture import CLOCK_TICK, SnapshotCache
from spectask_core.code.claims import JOURNALS, claims_since, last_actor_file
from spectask_core.code.comparing import Difference, difference_between
from spectask_core.code.hashing import named_only, stats_of
from spectask_core.code.ignoring import added_rules, with_hidden_files, with_untracked_files
from spectask_core.code.reflog import last_move_in
from spectask_core.code.snapshots import TreeSnapshot, aside_in, birth_of
from spectask_core.code.store import ContentStore
from spectask_core.code.versions import ABSENT, IGNORED, OUTSIDE, FileEdit, Version, as_json
from spectask_core.code.workers import PERSON, Worker, authors_of_unclaimed
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.faults import log_fault
from spectask_core.storage.files import (
    PRIVATE,
    beside,
    content_of,
    digest,
    is_within,
    remove,
    signature,
    write_disposable,
)
from spectask_core.storage.flock import flocked
from spectask_core.storage.git import SECONDS, GitFailed
from spectask_core.storage.ledger import AGENTS, ledger_in, read_json
from spectask_core.storage.processes import is_alive
from spectask_core.storage.repository import MAIN, WorkTree, work_tree_of

NO_START = "It has no checkpoint at its start, so this is all that differs from the commit before."
_LOST_START = "A snapshot is no longer kept, so this may hold edits from before it."
_CUT_OFF = "Its agent went in the middle of a turn, so later edits may be shown too."
_MID_REBASE = "Its agent stopped in the middle of a rebase, so edits after that are shown too."
_DAMAGED = "A part of its work tree's journal is damaged, so edits may be missing."


class Step(Struct, frozen=True, omit_defaults=True):
    time: float = 0.0
    workers: tuple[Worker, ...] = ()
    edits: tuple[FileEdit, ...] = ()
    arrived: tuple[str, ...] = ()  # commits from elsewhere
    swept: tuple[str, ...] = ()  # files that were committed with edits of somebody not at work
    doubt: str = ""  # a warning that it may have extra or missing edits


class State(Struct, omit_defaults=True):
    """The journal's current state, from which the next step starts."""

    length: int = 0
    time: float = 0.0
    snapshot: TreeSnapshot | None = None
    workers: list[Worker] = []
    doubt: str = ""
    editors: dict[str, list[str]] = {}  # of each uncommitted file, the names of who has edited it
    claims: dict[str, list[str]] = {}  # by shift, the files that it is about to edit
    rules: dict[str, str] = {}  # the ignore rules that agents have added, each with its owner
    source: str = ""  # the branch from which a linked tree was started
    bases: dict[str, Version] = {}  # a workflow's uncommitted code, on which this tree builds


def journal_name(tree: WorkTree) -> str:
    return f"{digest(tree.id)}-{birth_of(tree)}"


class Journal:
    """One work tree's journal. Changes stay in memory unless it comes from `writing_journal`."""

    def __init__(self, home: WorkTree, name: str) -> None:
        self.name = name
        self.path = f"{ledger_in(home).folder}/{JOURNALS}/{name}"
        self.new_steps: list[Step] = []
        try:
            self.state = msgspec.convert(read_json(f"{self.path}.state"), State)
        except msgspec.ValidationError:
            self.state = State(length=signature(self.path)[2])

    @property
    def position(self) -> int:
        """Returns where the next step will begin."""
        return self.state.length + len(_encoded(self.new_steps))

    def steps(self, start: int, stop: int | None = None) -> list[Step]:
        """Returns the steps between two positions. Without `stop`, unsaved steps are included."""
        stored = self.state.length if stop is None else min(stop, self.state.length)
        data = b""
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            file.seek(start)
            data = file.read(max(0, stored - start))
        steps = [_decoded(line) for line in data.splitlines() if line]
        steps += [Step(doubt=_DAMAGED)] if len(data) < stored - start else []
        return steps + (self.new_steps if stop is None else [])

    def add_worker(self, worker: Worker) -> None:
        """Adds the worker, replacing any with the same shift."""
        self.state.workers = [each for each in self.state.workers if each.shift != worker.shift]
        self.state.workers.append(worker)

    def remove_worker(self, worker: Worker) -> None:
        """Removes the worker, or only marks it as having left.

        It stays for one more step if git has failed, and for as long as its rebase is unfinished.
        """
        self.add_worker(replace(worker, has_left=True))
        if not (self.state.doubt or (self.state.snapshot and self.state.snapshot.is_rebasing)):
            self.state.workers.pop()

    def catch_up(self, tree: WorkTree, snapshots: SnapshotCache) -> None:
        """Adds a step with the edits up to now. If it raises GitFailed, nothing has changed."""
        state = self.state
        now, taken_at = snapshots.timed(tree)
        if state.snapshot and taken_at <= state.time:
            return
        source = state.source or (source_branch(tree) if tree.id != MAIN else "")
        gone = [each for each in state.workers if each.process and is_alive(each.process) is False]
        if state.snapshot or state.workers:
            now = self._add_step(tree, now, _CUT_OFF if gone else "")
        gone += (each for each in state.workers if each.has_left and not now.is_rebasing)
        state.workers = [each for each in state.workers if each not in gone]
        state.snapshot, state.time, state.source, state.doubt = now, taken_at, source, ""

    def _add_step(self, tree: WorkTree, now: TreeSnapshot, doubt: str) -> TreeSnapshot:
        """Adds the step that ends at `now`, and returns the snapshot for the next to start from."""
        state = self.state
        earlier, guess = self._start_of_step(tree, now)
        doubt = guess or state.doubt or doubt
        if earlier.is_rebasing and state.workers and all(each.has_left for each in state.workers):
            doubt = doubt or _MID_REBASE  # finishing the rebase reapplies some of the work's edits
        now = with_untracked_files(tree, earlier, now)
        difference = difference_between(tree, earlier, now, state.time)
        unclaimed = authors_of_unclaimed(state.workers)
        added = added_rules(ContentStore(tree), difference.edits, earlier, now) if unclaimed else ()
        rules = state.rules | {rule: each.owner for rule in added for each in unclaimed}
        owners = {each.owner for each in state.workers}
        in_force = [rule for rule, owner in rules.items() if owner in owners]
        if in_force or earlier.hidden:
            now = with_hidden_files(tree, earlier, now, in_force)
            difference = difference_between(tree, earlier, now, state.time)
        state.rules = rules
        swept = self._swept(difference, earlier) if unclaimed else ()
        edits = self._attributed(tree, difference.edits, now, is_certain=not doubt)
        if edits or swept or difference.arrived:
            step = Step(time.time(), tuple(state.workers), edits, difference.arrived, swept, doubt)
            self.new_steps.append(step)
        return now

    def _start_of_step(self, tree: WorkTree, now: TreeSnapshot) -> tuple[TreeSnapshot, str]:
        """Returns the snapshot to compare with, and a warning if that is only a guess."""
        earlier = self.state.snapshot
        if earlier and (
            earlier.head in ("", now.head) or ContentStore(tree).sizes([earlier.head], tree)
        ):
            return earlier, ""
        since = self.state.time or min(each.since for each in self.state.workers)
        known = earlier or TreeSnapshot(last_move=last_move_in(tree))
        files = aside_in(now) | known.files  # what is never committed cannot be compared
        guess = replace(known, head=commit_before(tree, since), files=files, excludes=now.excludes)
        return guess, _LOST_START if earlier else NO_START

    def _swept(self, difference: Difference, earlier: TreeSnapshot) -> tuple[str, ...]:
        names = {each.name for each in self.state.workers}
        dirty = (path for path in difference.committed if path in earlier.files)
        return tuple(path for path in dirty if {*self.state.editors.get(path, [PERSON])} - names)

    def _attributed(
        self, tree: WorkTree, edits: Sequence[FileEdit], now: TreeSnapshot, *, is_certain: bool
    ) -> tuple[FileEdit, ...]:
        """Returns the edits with their authors, and notes who has edited each uncommitted file."""
        state = self.state
        claims, latest = self._claims(tree)
        claimed = {path for paths in claims.values() for path in paths}
        unseen = (_unseen_by_git(tree, path, now, state.time) for path in sorted(claimed))
        unclaimed = authors_of_unclaimed(state.workers)
        found = []
        for edit in (*edits, *filter(None, unseen)):
            authors = [each for each in state.workers if edit.path in claims[each.shift]]
            maybe = [] if authors or (unclaimed and is_certain) else [PERSON]
            maybe = [PERSON] if any(each.is_person for each in authors) else maybe
            authors = authors or unclaimed
            is_clean = edit.before.is_same(edit.committed)
            earlier = [] if is_clean else state.editors.get(edit.path, [PERSON])
            by = (*(each.shift for each in authors), *maybe)
            found.append(replace(edit, by=by, earlier=tuple(earlier)))
            state.editors[edit.path] = sorted({*earlier, *(each.name for each in authors), *maybe})
        state.editors = {path: names for path, names in state.editors.items() if path in now.files}
        edited = {edit.path for edit in found}
        waiting = {shift: sorted(paths - edited) for shift, paths in latest.items()}
        state.claims = {shift: paths for shift, paths in waiting.items() if paths}
        return tuple(found)

    def _claims(self, tree: WorkTree) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
        """Returns two maps by shift: all the files it has claimed, and those of its last call."""
        top = os.path.realpath(tree.top)
        claims, latest = {}, {}
        for worker in self.state.workers:
            folder = f"{ledger_in(tree).folder}/{AGENTS}/{worker.session}"
            since = max(self.state.time, worker.since)
            named = claims_since(folder, since) if worker.session else {}
            times = {path.removeprefix(f"{top}/"): at for path, at in named.items()}
            waiting = set(self.state.claims.get(worker.shift, ()))
            last_call = max(times.values(), default=0.0)
            claims[worker.shift] = waiting.union(times)
            latest[worker.shift] = {path for path in times if times[path] == last_call} or waiting
        return claims, latest

    def save(self) -> None:
        """Writes the new steps and the state. The caller must hold the lock. Raises OSError."""
        if data := _encoded(self.new_steps):
            with open(os.open(self.path, os.O_WRONLY | os.O_CREAT, PRIVATE), "wb") as file:
                file.seek(self.state.length)
                file.write(data)
                file.truncate()
        self.state.length += len(data)
        self.new_steps = []
        if (state := as_json(self.state)) != content_of(f"{self.path}.state"):
            write_disposable(f"{self.path}.state", state)


@contextmanager
def writing_journal(tree: WorkTree, snapshots: SnapshotCache) -> Iterator[Journal]:
    """Locks the journal, updates it, yields it and saves it. Raises OSError or Refusal.

    If git fails, the step stays open and later carries a warning.
    """
    with suppress(GitFailed):  # run git before taking the lock; a failure is handled below
        snapshots.timed(tree)
    name = journal_name(tree)
    path = ledger_in(tree).path_to_write(f"{JOURNALS}/{name}")
    with flocked(beside(path, "flock"), SECONDS) as is_taken:
        if not is_taken:
            raise Refusal(ErrorCode.LOCK_TIMEOUT, f"Another process has held {path} for too long.")
        journal = Journal(tree, name)
        doubt = ""
        try:
            journal.catch_up(tree, snapshots)
        except GitFailed as failure:
            log_fault("Taking a snapshot for a checkpoint", failure)
            doubt = f"Edits from outside its turns may be shown too, because {failure}."
        workers, known_doubt = journal.state.workers, journal.state.doubt
        journal.state.doubt = doubt or known_doubt
        yield journal
        if journal.state.workers == workers and journal.state.doubt == doubt:  # no shift changed
            journal.state.doubt = known_doubt
        journal.save()
        if len({each.owner for each in journal.state.workers}) < 2:
            remove(last_actor_file(tree))
        elif journal.state.workers != workers:
            write_disposable(last_actor_file(tree), b"nobody")


def _encoded(steps: Sequence[Step]) -> bytes:
    return b"".join(as_json(step) + b"\n" for step in steps)


def _decoded(line: bytes) -> Step:
    with suppress(ValueError):
        return msgspec.convert(json.loads(line), Step)
    return Step(doubt=_DAMAGED)


def _unseen_by_git(tree: WorkTree, path: str, now: TreeSnapshot, since: float) -> FileEdit | None:
    """Returns an edit of a file in an ignored folder, or outside the repository."""
    stats = stats_of(os.path.join(tree.top, path))
    if stats is None or stats.st_mtime < since - CLOCK_TICK:
        return None
    holder = work_tree_of(os.path.join(tree.top, path))
    if holder and holder.common_dir == tree.common_dir and holder.id != tree.id:
        return None  # that tree has a journal of its own
    if path.startswith(now.ignored_folders):
        return FileEdit(path, ABSENT, named_only(stats, IGNORED))
    tops = (os.path.realpath(each.top) for each in tree.all_trees())
    if os.path.isabs(path) and not any(is_within(path, top) for top in tops):
        return FileEdit(path, ABSENT, named_only(stats, OUTSIDE))
    return None
