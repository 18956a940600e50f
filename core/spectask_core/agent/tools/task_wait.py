"""`task_wait`: returning as soon as a person has decided."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

from msgspec import Meta

from spectask_core.agent import delivery
from spectask_core.agent.budget import Budget
from spectask_core.agent.sources import sources_of_work
from spectask_core.agent.tools.base import Call, Tool
from spectask_core.agent.tools.next_action import whats_next
from spectask_core.agent.tools.params import Id, ToolParams, remark
from spectask_core.agent.tools.workflow_calls import (
    assess_record,
    on_workflow,
    read_workflow,
)
from spectask_core.assessment import Reason
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.sessions.receipts import WHOLE, Handover
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import signature
from spectask_core.storage.repository import look_again
from spectask_core.tasks import layout
from spectask_core.tasks.model import Run
from spectask_core.tasks.store import RUN_STORE
from spectask_core.workflows.execute import find_execute_task
from spectask_core.workflows.store import WORKFLOW_STORE

# A few stat calls at this pace cost next to nothing, work on every file system, and use none of
# the system's watches.
_POLL_EVERY = 0.015
_REREAD_EVERY = 2.0  # where file times are coarse
_HALF_WRITTEN_FOR = 1.0

Timeout = Annotated[float, Meta(ge=0, le=86_400)]


class TaskWait(ToolParams, kw_only=True):
    task_dir: str | None = None
    kb_dir: str | None = None
    task_id: Annotated[
        Id | None, remark("With kb_dir: only this execute task and the whole workflow")
    ] = None
    agent: Annotated[str | None, remark("Your name, if agents share the work")] = None
    after: Annotated[
        Annotated[int, Meta(ge=0)] | None, remark("Those after this id, seen or not")
    ] = None
    timeout_seconds: Timeout = 50


def task_wait(params: TaskWait, call: Call) -> Doc:
    locate(params, call)
    budget = Budget.for_answer()
    handed = wait_for_decisions(params, call, budget, lambda: _is_completed(call))
    return answer_to_wait(call, handed, budget)


def _is_completed(call: Call) -> bool:
    """Returns whether the work is finished, so that nothing is left to wait for.

    Whoever reopens the work wakes its agent.
    """
    with suppress(Refusal):  # a broken config ends no wait
        return call.record is not None and assess_record(call).reason == Reason.FINISHED
    return False


def answer_to_wait(call: Call, handed: list[Doc], budget: Budget) -> Doc:
    answer: Doc = {"decisions": []} | delivery.as_answer(handed, budget)
    answer["timed_out"] = not (answer["decisions"] or budget.is_spent or _is_completed(call))
    if answer["timed_out"]:
        answer["message"] = "No decision yet. To go on waiting, call task_wait."
    if isinstance(call.record, Run):
        answer["status"] = call.record.status
    return answer | whats_next(call) if call.record else answer


def wait_for_decisions(
    params: TaskWait, call: Call, budget: Budget, until: Callable[[], bool] = lambda: False
) -> list[Doc]:
    """Waits for decisions until the time-out, and returns them.

    `until` can end the wait too. It is called whenever `call.record` has been read.
    """
    gave_up = call.caller.gave_up or threading.Event()
    deadline = time.monotonic() + min(params.timeout_seconds, call.caller.longest_wait)
    task_dir = layout.task_folder(call.file)
    watched = (
        call.file,
        f"{task_dir}/{layout.RUNS}",
        *layout.runs_above(task_dir),
        call.agent_folder,
    )
    last_signatures = None
    read_at = 0.0
    damaged_since = None
    handed: dict[tuple[str, str, int], Doc] = {}  # history alone ends no wait
    while not gave_up.is_set():
        now = time.monotonic()
        signatures = [signature(path) for path in watched]
        if signatures != last_signatures or now - read_at > _REREAD_EVERY:
            try:
                handed |= {
                    (each["target"], each["at"], each["id"]): each
                    for each in _take_decisions(params, call, budget)
                }
                if (
                    budget.is_spent
                    or any("history" not in each for each in handed.values())
                    or until()
                ):
                    break
            except Refusal:  # another program may be halfway through writing the file
                damaged_since = damaged_since or now
                if not call.record or now - damaged_since > _HALF_WRITTEN_FOR:
                    raise
            else:
                damaged_since = None
                last_signatures = signatures
                read_at = now
        if now >= deadline:
            break
        gave_up.wait(_POLL_EVERY)
    return list(handed.values())


def locate(params: TaskWait, call: Call) -> None:
    """Points the call at the run, workflow or execute task that the parameters name."""
    if params.task_dir and (params.kb_dir or params.task_id):
        raise Refusal(
            ErrorCode.INVALID_PARAMS,
            "Give task_dir for a task, or kb_dir (and perhaps task_id) for a workflow.",
        )
    if params.task_dir:
        call.on_run(params.task_dir)
        return
    try:
        on_workflow(call, params.kb_dir)
    except Refusal:
        raise Refusal(
            ErrorCode.INVALID_PARAMS, "Give task_dir or kb_dir: which work is this about?"
        ) from None
    if params.task_id:
        call.task_ids = (find_execute_task(read_workflow(call)[1], params.task_id).id,)


def _take_decisions(params: TaskWait, call: Call, budget: Budget) -> list[Doc]:
    look_again()
    if not os.path.lexists(call.file):  # its work tree may have been removed meanwhile
        locate(params, call)
    record = call.record = (RUN_STORE if params.task_dir else WORKFLOW_STORE).read(call.file)[1]
    if call.is_abandoned:
        return []
    owns = (WHOLE,) if call.changed and (call.agent or call.session) else ()  # only after task_ask
    handover = Handover(call.readers, enrols=True, owns=owns)
    about_work = sources_of_work(call.root, call.file, record, handover, call.task_ids)
    sources = [*call.sources_of_agent, *about_work]
    if params.after is None:
        return delivery.deliver(sources, budget)
    return delivery.deliver_after(sources, budget, call.file, params.after)


TOOLS = (
    Tool(
        "task_wait",
        "Wait for a person's decision, when next_action says so.",
        TaskWait,
        task_wait,
        read_only=True,
    ),
)
