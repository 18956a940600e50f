"""Helpers for code that handles both runs and workflows."""

import os
from typing import Any

from spectask_core.storage.ledger import RecordId
from spectask_core.storage.transaction import Store
from spectask_core.tasks import layout
from spectask_core.tasks.layout import STATUS_FILE
from spectask_core.tasks.model import Run
from spectask_core.tasks.store import RUN_STORE
from spectask_core.workflows.model import TaskStatus, Workflow
from spectask_core.workflows.store import WORKFLOW_STORE

AnyRecord = Run | Workflow


def store_of(file: str) -> Store[Any]:
    return RUN_STORE if file.endswith(STATUS_FILE) else WORKFLOW_STORE


def id_of_record(file: str, record: AnyRecord) -> RecordId:
    return store_of(file).id_of(file, record)


def target_of(file: str, record: AnyRecord) -> str:
    """Returns the record's name, without the workspace prefix that a snapshot may add."""
    if isinstance(record, Run):
        return layout.target_of(file)
    return record.name or os.path.basename(os.path.dirname(file))


def running_tasks(record: AnyRecord) -> set[str]:
    tasks = () if isinstance(record, Run) else record.tasks.values()
    return {task.id for task in tasks if task.status == TaskStatus.RUNNING}
