"""The `next_action` of an answer about a run or a workflow."""

from spectask_core.agent.tools.base import Call
from spectask_core.errors import Refusal
from spectask_core.storage.fields import Doc
from spectask_core.tasks.model import Run


def whats_next(call: Call) -> Doc:
    """Returns the answer's `next_action` key.

    A broken config is reported in it and not raised, so that the call's result is not lost.
    """
    record = call.edit.current() if call.edit else call.record
    assert record is not None
    try:
        if isinstance(record, Run):
            return {"next_action": call.next_action(record)}
        from spectask_core.agent.tools.workflow_calls import next_action_in  # slow to import

        words = next_action_in(call, record)
    except Refusal as refusal:
        words = f"Tell the person: {refusal.message}"
    return {"next_action": words}
