"""Which decisions are only history: an agent may learn of them, but they order nothing."""

from collections.abc import Sequence

from spectask_core.storage.events import SUBTASK, Event, undone_uids
from spectask_core.tasks.model import Run
from spectask_core.workflows.model import Workflow


def lifted(record: Run | Workflow, decisions: Sequence[Event]) -> set[str]:
    """Returns the uids of the decisions that are only history, such as those undone later."""
    tasks = record.tasks.values() if isinstance(record, Workflow) else ()
    holds = {each.hold.uid for each in (record, *tasks) if each.hold}
    found = undone_uids(decisions)
    stopped = set()  # what a later decision holds, by task id
    judged = set()
    for decision in reversed(decisions):
        if decision.uid in found:
            continue
        about = (decision.task_id, "" if decision.subject == SUBTASK else decision.subject)
        if decision.uid in holds:
            stopped.add(decision.task_id)
        elif (
            decision.traits.holds
            or decision.is_only_history
            or (decision.traits.lifts and decision.task_id in stopped)
            or (decision.traits.opposite, about) in judged
        ):
            found.add(decision.uid)
        judged.add((decision.action, about))
    return found
