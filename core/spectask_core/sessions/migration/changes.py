"""Migrating all that version 3 stored about changes. Each step can be run again."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from glob import escape, glob

import msgspec
from msgspec.structs import replace

from spectask_core.code.applying import note_bases
from spectask_core.code.capture import SnapshotCache
from spectask_core.code.ignoring import ignored_in
from spectask_core.code.journal import writing_journal
from spectask_core.code.made_trees import made_tree, note_made_tree
from spectask_core.code.records import id_of_record, store_of
from spectask_core.code.snapshots import TreeSnapshot, birth_of
from spectask_core.code.store import ContentStore
from spectask_core.code.subject import SessionSubject, Subject, WorkSubject
from spectask_core.code.versions import ABSENT
from spectask_core.errors import Damaged, LedgerDamage, Refusal
from spectask_core.faults import logged
from spectask_core.project.roots import root_for
from spectask_core.sessions.migration.version_3 import Conversion, OldCheckpoint, OldLanding
from spectask_core.sessions.open_turns import OPEN
from spectask_core.sessions.turn_marks import open_turns
from spectask_core.sessions.turns import Turns
from spectask_core.sessions.unreviewed import Unreviewed
from spectask_core.storage.checkpoints import CHECKPOINTS, Checkpoint, Moment
from spectask_core.storage.files import write_disposable
from spectask_core.storage.git import GitFailed, git
from spectask_core.storage.ledger import AGENTS, RecordId, ledger_in, read_json, read_undamaged
from spectask_core.storage.repository import WorkTree

_CHANGES, _LANDINGS, _UNREVIEWED = "changes.json", "landing.json", "unreviewed"
EARLIER_FOLDERS_OF_CHANGES = ("arrivals", "store/snapshots")


def take_changes(home: WorkTree, snapshots: SnapshotCache) -> Iterator[str]:
    """Migrates the work trees, checkpoints and open turns. Yields the files no longer needed."""
    ledger = escape(ledger_in(home).folder)
    if paths := glob(f"{ledger}/*/*/{_CHANGES}"):
        ContentStore(home).create()
    for tree in home.all_trees():
        with logged("Migrating a work tree", GitFailed):
            _take_made_tree(tree, snapshots)
    for folder in map(os.path.dirname, paths):
        if not os.path.exists(f"{folder}/{CHECKPOINTS}"):
            try:
                _take_record(home, folder, snapshots)
            except (GitFailed, LedgerDamage, msgspec.ValidationError):
                write_disposable(f"{folder}/{CHECKPOINTS}", b"")  # so that the person is told
                continue
        yield from (f"{folder}/{name}" for name in (_CHANGES, _LANDINGS, _UNREVIEWED))
    for folder in glob(f"{ledger}/{AGENTS}/*"):
        _take_open_turns(home, folder, snapshots)


def _take_made_tree(tree: WorkTree, snapshots: SnapshotCache) -> None:
    if (made := made_tree(tree)) and not made.start:
        if "." in made.work:  # an execute task's, which had the code of others among these
            note_bases(tree, made.seeded)
        reflog = git(tree.top, "log", "-g", "--format=%H", f"refs/heads/{made.branch}", "--")
        ignored = dict.fromkeys(ignored_in(snapshots.of(tree)), ABSENT)
        start = "".join(reflog.decode().split()[-1:])
        note_made_tree(tree, replace(made, start=start, seeded=ignored | made.seeded))


def _take_record(home: WorkTree, folder: str, snapshots: SnapshotCache) -> None:
    stored = read_undamaged(f"{folder}/{_CHANGES}") or {}
    old = msgspec.convert(stored.get("checkpoints", []), list[OldCheckpoint])
    landings = (read_undamaged(f"{folder}/{_LANDINGS}") or {}).get("landings", {})
    record = RecordId(os.path.relpath(folder, ledger_in(home).folder))
    subject: Subject | None = SessionSubject(home.top, home, record)
    if stored.get("file"):
        subject = _find_work(home, record, stored["file"])
    if subject is None:  # its status file is gone
        return
    last_snapshots = {}
    for each in (each for each in old if each.snapshot):
        snapshot = read_json(f"{ContentStore(home).folder}/snapshots/{each.snapshot}")
        tree = home.sibling(each.work_tree)
        if tree and snapshot is not None and snapshot.get("birth", 0) == birth_of(tree):
            last_snapshots[tree.id] = msgspec.convert(snapshot, TreeSnapshot)
    for tree in filter(None, map(home.sibling, {each.work_tree for each in old})):
        if not any(each.snapshot for each in old if each.work_tree == tree.id):
            last_snapshots[tree.id] = TreeSnapshot(snapshots.of(tree).head)
        with writing_journal(tree, snapshots):  # it goes on from the same snapshot
            pass
    left = []
    if unreviewed := msgspec.convert(read_json(f"{folder}/{_UNREVIEWED}"), Unreviewed | None):
        times = dict.fromkeys([unreviewed.since, unreviewed.time])
        left = [Checkpoint(Moment.REST, time, size=unreviewed.size) for time in times]
    conversion = Conversion(subject, old, last_snapshots, snapshots)
    conversion.store(msgspec.convert(landings, dict[str, OldLanding]), left)


def _find_work(home: WorkTree, record_id: str, path: str) -> WorkSubject | None:
    """Returns the copy of the record that was written last."""
    found = []
    for tree in home.all_trees():
        file = tree.absolute(path)
        with suppress(Damaged, OSError, Refusal):
            record = store_of(file).load(file, even_if_damaged=True)[1]
            if id_of_record(file, record) == record_id:
                found.append(WorkSubject(root_for(file, tree.top), file, record))
    return max(found, key=lambda each: each.record.updated, default=None)


def _take_open_turns(home: WorkTree, folder: str, snapshots: SnapshotCache) -> None:
    """Rewrites a session's open-turn marks, and enters each turn into its tree's journal.

    An old mark listed the work together with the tasks above it.
    """
    for path in glob(f"{escape(folder)}/{OPEN}*"):
        match read_json(path):
            case [session, tree_id, is_visit, [list() as work, *_]]:
                write_disposable(path, json.dumps([session, tree_id, is_visit, work]).encode())
    for mark in open_turns(folder):
        if tree := home.sibling(mark.tree_id):
            turns = Turns([f"{os.path.dirname(folder)}/{mark.session}", folder], tree)
            turns.snapshots = snapshots
            turns.enter(tree, mark.work, is_visit=mark.is_visit)
