"""`task_ask`: putting a question to the person, and waiting for the answer."""

from contextlib import suppress
from typing import Annotated, Any

from spectask_core import questions
from spectask_core.agent.budget import Budget
from spectask_core.agent.sources import source_of
from spectask_core.agent.tools import task_wait
from spectask_core.agent.tools.base import Call, Tool
from spectask_core.agent.tools.params import Id, Text, ToolParams, remark
from spectask_core.agent.tools.task_wait import TaskWait, Timeout
from spectask_core.agent.tools.workflow_calls import (
    assess_record,
)
from spectask_core.assessment import Party
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.questions import Question
from spectask_core.sessions.receipts import Handover
from spectask_core.storage.fields import Doc
from spectask_core.storage.times import format_time
from spectask_core.storage.transaction import Store
from spectask_core.tasks.store import RUN_STORE
from spectask_core.workflows.store import WORKFLOW_STORE

_STILL_OPEN = "To go on waiting, ask it again with task_ask."


class TaskAsk(ToolParams, kw_only=True):
    task_dir: str | None = None
    kb_dir: str | None = None
    task_id: Annotated[Id | None, remark("With kb_dir: the execute task that it is about")] = None
    question: Text
    options: Annotated[list[Id], remark("They may also answer in their own words")] = []
    timeout_seconds: Timeout = 50


def task_ask(params: TaskAsk, call: Call) -> Doc:
    text = params.question.strip()
    options = list(dict.fromkeys(filter(None, map(str.strip, params.options))))
    if not text:
        raise Refusal(ErrorCode.INVALID_PARAMS, "question: is blank. Say what you need to know.")
    wait = TaskWait(**params.given("task_dir", "kb_dir", "task_id", "timeout_seconds"))
    task_wait.locate(wait, call)
    task_id = "".join(call.task_ids)
    store: Store[Any] = RUN_STORE if params.task_dir else WORKFLOW_STORE
    with store.edit(call.file, call.actor) as edit:
        call.record = edit.before
        _require_unfinished(call)
        source = source_of(call.root, call.file, edit.before, Handover(call.readers))
        unseen = {each.uid for each in source.unseen()}
        questions.ask(edit, text, options, task_id, unseen)
    call.changed = True
    call.record = store.read(call.file)[1]
    asked = questions.find_question(call.record.events, text, options, task_id)

    def as_it_stands() -> Question | None:
        """Returns the question's current state, or None if it has ended unanswered.

        Another caller may have collected its answer.
        """
        assert call.record is not None
        return questions.follow(call.record.events, asked) if asked else None

    def is_settled() -> bool:
        question = as_it_stands()
        if question is None or question.answer:
            return True
        with suppress(Refusal):  # a broken config must not swallow a decision
            return _has_ended(call)
        return False

    budget = Budget.for_answer()
    handed = task_wait.wait_for_decisions(wait, call, budget, until=is_settled)
    answer = {"answer": None} | task_wait.answer_to_wait(call, handed, budget)
    answer.pop("message", None)
    question = as_it_stands()
    if question and (decision := question.answer):
        if not call.is_abandoned:
            # The agent gets the answer even if recording that fails.
            with suppress(Refusal), store.edit(call.file, call.actor) as edit:
                questions.collect(edit, question)
        said = {"by": decision.actor, "at": format_time(decision.time)}
        return answer | {"answer": decision.comment, **said, "timed_out": False}
    if is_settled():
        return answer | {"timed_out": False, "message": "The question has ended unanswered."}
    first = "" if answer["timed_out"] else "Act on the decisions first. "
    return answer | {"next_action": f"No answer yet. {first}{_STILL_OPEN}"}


def _has_ended(call: Call) -> bool:
    return assess_record(call).waits_for == Party.NOBODY


def _require_unfinished(call: Call) -> None:
    if _has_ended(call):
        hold = assess_record(call).hold
        words = hold.advice() if hold else "This work has ended, so it takes no question."
        raise Refusal(ErrorCode.TASK_ENDED, words)


TOOLS = (
    Tool(
        "task_ask",
        "Ask the person a question about a task or a workflow, and wait for `answer`.",
        TaskAsk,
        task_ask,
    ),
)
