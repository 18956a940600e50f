"""Finding the edits after an approval that require a new approval."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from spectask_core.code.history import History
from spectask_core.code.patch import files_lacking, load_patch, merged_version
from spectask_core.code.store import ContentStore
from spectask_core.code.tree_history import Edits
from spectask_core.code.versions import FileEdit, Version
from spectask_core.code.workers import PERSON, Worker
from spectask_core.storage.checkpoints import Approval, read_checkpoints
from spectask_core.storage.ledger import ledger_in


class LaterEdit(NamedTuple):
    path: str
    now: Version
    by: str  # a name


def later_edits(history: History, approval: Approval) -> Iterator[LaterEdit]:
    """Yields the approved files that have been edited since. Raises GitFailed or LedgerDamage.

    Other work's edits count only if they undo approved lines and are not approved themselves. A
    person who drops a landing's commit has not edited what was approved.
    """
    patch = load_patch(history.home, approval.patch)
    own_agents = {turn.partition("/")[0] for turn in history.turns}
    for tree, edits in history.edits_after(approval):
        for file in (each for each in patch.landing_files if each.work_tree == tree.tree.id):
            later = [
                each
                for each in edits.by_path.get(file.path, ())
                if each.edit.branch in (tree.branch, "")
            ]
            now = later[-1].edit.after.in_commit if later else file.on_disk
            for edit, is_own, others in later if not now.is_same(file.on_disk) else ():
                workers = [edits.workers[shift] for shift in edit.by if shift != PERSON]
                is_own_agents = any(
                    not each.works and os.path.basename(each.agent) in own_agents
                    for each in workers
                )
                is_persons = PERSON in others and not approval.commit
                counts = (
                    is_own
                    or is_own_agents
                    or is_persons
                    or tree.owns_tree
                    or (
                        any(not _is_approved(history, edits, each) for each in workers)
                        and files_lacking(history.store, [file], {file.path: now})
                    )
                )
                if counts and not _only_merges(history.store, edit):
                    yield LaterEdit(file.path, now, min(others, default=PERSON))
                    break


def _is_approved(history: History, edits: Edits, worker: Worker) -> bool:
    """Whether the worker's work was approved after its last edit."""
    record = worker.works[0].record if worker.works else worker.agent
    edited_at = max(
        step.time for step in edits.steps if any(worker.shift in each.by for each in step.edits)
    )
    approvals = read_checkpoints(f"{ledger_in(history.home).folder}/{record}").approvals
    return any(each.time >= edited_at for each in approvals)


def _only_merges(store: ContentStore, edit: FileEdit) -> bool:
    merged = edit.before
    for base, arrived in edit.incoming:
        merged = merged_version(store, base, merged, arrived)
    return merged.is_same(edit.after)
