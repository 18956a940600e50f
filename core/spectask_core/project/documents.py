"""The ledger's copies of the documents that a person wrote, or is asked to judge."""

import os

from spectask_core.code.records import AnyRecord, id_of_record
from spectask_core.errors import Damaged
from spectask_core.faults import logged
from spectask_core.project.roots import ledger_of
from spectask_core.storage.files import (
    read_bytes,
    remove,
    signature,
    write_disposable,
    write_durably,
)
from spectask_core.storage.ledger import RecordId
from spectask_core.tasks.layout import task_folder
from spectask_core.tasks.model import Run
from spectask_core.workflows.model import GATES, PhaseStatus
from spectask_core.workflows.review import document_paths

_DOCUMENTS = "documents"  # in a record's folder
TASK_DOCUMENTS = ("brief.md", "spec.md", "plan.md")


class KeptDocuments:
    """The ledger's copies of one record's documents.

    Without git nothing takes a document away, so no copy is kept.
    """

    def __init__(self, root: str, file: str, record: AnyRecord, record_id: RecordId) -> None:
        self.ledger = ledger_of(root)
        self.folder = f"{record_id}/{_DOCUMENTS}"
        self.is_wanted = record.concerns_person or record.has_decisions
        self.paths = _paths_of(root, file, record) if self.ledger.tree and self.is_wanted else []

    def copy_of(self, path: str) -> str:
        """Returns the path of the copy. Its suffix keeps it out of searches for Markdown files."""
        return f"{self.ledger.folder}/{self.folder}/{os.path.basename(path)}.copy"

    def keep(self) -> None:
        for path in self.paths:
            changed_at = signature(path)[1]
            if changed_at and changed_at >= signature(self.copy_of(path))[0]:
                with logged("Keeping a document", Damaged, OSError):
                    self.ledger.path_to_write(f"{self.folder}/")
                    write_disposable(self.copy_of(path), read_bytes(path))

    def lost(self) -> tuple[str, ...]:
        gone = (path for path in self.paths if not os.path.lexists(path))
        return tuple(path for path in gone if os.path.exists(self.copy_of(path)))

    def put_back(self) -> None:
        for path in self.lost():
            os.makedirs(os.path.dirname(path), exist_ok=True)
            write_durably(path, read_bytes(self.copy_of(path)))

    def forget_lost(self) -> None:
        for path in self.lost():
            remove(self.copy_of(path))


def documents_of(root: str, file: str, record: AnyRecord) -> KeptDocuments:
    return KeptDocuments(root, file, record, id_of_record(file, record))


def _paths_of(root: str, file: str, record: AnyRecord) -> list[str]:
    if isinstance(record, Run):
        return [f"{task_folder(file)}/{name}" for name in TASK_DOCUMENTS]
    shown = (PhaseStatus.ASKING, PhaseStatus.DONE)
    gates = [gate for gate in GATES if gate in record.phases and record.status_of(gate) in shown]
    return [path for gate in gates for path in document_paths(record, gate, file, root)]
