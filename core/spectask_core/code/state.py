"""A record's change sizes and landings. The loader reads them only through this module."""

from typing import NamedTuple

from spectask_core.storage.checkpoints import Approval, Landing, Record, Size, read_checkpoints
from spectask_core.storage.events import Event, in_force
from spectask_core.storage.repository import WorkTree
from spectask_core.traits import Act
from spectask_core.workflows.model import COMPLETED


class CodeState(NamedTuple):
    """A record's change sizes and landings, by execute task id. The key "" is the whole record."""

    sizes: dict[str, Size] = {}  # as of the last checkpoint
    landings: dict[str, Landing] = {}


NO_CODE = CodeState()


def read_code_state(home: WorkTree, folder: str, events: tuple[Event, ...]) -> CodeState:
    """Returns the sizes and landings of the record whose ledger folder is `folder`.

    It runs git only if the record has an approval.
    """
    record = read_checkpoints(folder)
    if not (record.checkpoints or record.approvals):
        return NO_CODE
    landings = {}
    for task_id in {each.task_id for each in record.approvals}:
        from spectask_core.code.landed import approvals_in_force, landing_of  # slow to import

        if landing := landing_of(home, approvals_in_force(record, events, task_id)):
            landings[task_id] = landing
    sizes = {each.task_id: each.size for each in record.checkpoints if each.size}
    if (lost := _unrecorded_approval(record, events)) and not sizes.get("", Size()).is_nothing:
        landings[""] = Landing(Approval(lost.time, "", sizes[""], is_outdated=True), True)
    return CodeState(sizes, landings)


def _unrecorded_approval(record: Record, events: tuple[Event, ...]) -> Event | None:
    """Returns the last sign-off, if its writer was killed before it had stored the patch."""
    decisions = (each for each in reversed(in_force(events)) if each.is_decision)
    for each in (each for each in decisions if not each.task_id):
        if each.result == COMPLETED or (each.action == Act.APPROVE and not each.subject):
            return None if any(mark.decision == each.uid for mark in record.checkpoints) else each
    return None
