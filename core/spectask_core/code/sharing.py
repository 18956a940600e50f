"""Attributing an edit with several possible authors, by the files that each one's work lists."""

import os
from contextlib import suppress

from spectask_core.code.records import id_of_record, store_of
from spectask_core.code.subject import PathSet, Subject, WorkSubject
from spectask_core.code.workers import Worker, WorkRef
from spectask_core.errors import Damaged, Refusal
from spectask_core.storage.repository import work_tree_of
from spectask_core.tasks.model import Run


class Listings:
    """The files that each piece of work lists as its own.

    These are a run's outputs, a workflow's documents, and what an execute task declares or reports.
    """

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.known: dict[WorkRef, PathSet] = {}

    def narrowed(self, workers: list[Worker], path: str) -> list[Worker]:
        """Returns those of the workers whose work lists the file, or else all of them."""
        if len({each.owner for each in workers}) < 2:
            return workers
        listing = [each for each in workers if each.works and path in self._of(each.works[0])]
        return listing or workers

    def _of(self, ref: WorkRef) -> PathSet:
        if ref not in self.known:
            work = self._find(ref)
            self.known[ref] = _listed_by(work) if work else PathSet([])
        return self.known[ref]

    def _find(self, ref: WorkRef) -> WorkSubject | None:
        for tree in self.subject.home.all_trees() if self.subject.home else ():
            file = tree.absolute(ref.file)
            with suppress(
                Damaged, OSError, Refusal
            ):  # the person sees a damaged one in their inbox
                record = store_of(file).load(file)[1]
                if id_of_record(file, record) == ref.record:
                    return WorkSubject(self.subject.root, file, record, ref.task_id)
        return None


def _listed_by(work: WorkSubject) -> PathSet:
    if isinstance(work.record, Run):
        trees = ((work_tree_of(path), path) for path in work.record.outputs if os.path.isabs(path))
        return PathSet([tree.relative(path) for tree, path in trees if tree])
    return work.files_of(work.task, as_planned=False) if work.task else PathSet([*work.documents])
