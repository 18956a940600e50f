"""Every tool, and the one way in which any of them is called."""

import os
import time
from collections.abc import Iterator

from spectask_core.agent import delivery
from spectask_core.agent.budget import Budget
from spectask_core.agent.cutting import cut_text, fitted
from spectask_core.agent.sources import SHARED_READER, Source, sources_of_work
from spectask_core.agent.tools.base import Call, Caller, Tool
from spectask_core.agent.tools.checkpoint_after_call import note_code
from spectask_core.agent.tools.params import decode
from spectask_core.agent.waiting import say_how_to_wait
from spectask_core.code.ours import holds_tasks
from spectask_core.errors import Damaged, ErrorCode, Refusal, io_refusal
from spectask_core.faults import logged
from spectask_core.project.documents import documents_of
from spectask_core.project.registered_folders import register_nested, register_workflow
from spectask_core.project.roots import find_root, ledger_of
from spectask_core.project.settings import config_file
from spectask_core.sessions import bindings
from spectask_core.sessions.receipts import WHOLE, Handover
from spectask_core.sessions.reports import Report, Signal, write_report
from spectask_core.storage.fields import Doc, plain
from spectask_core.storage.repository import trees_found_once, work_tree_of
from spectask_core.tasks.layout import STATUS_FILE
from spectask_core.wording import nearest
from spectask_core.workflows.model import Workflow

_LONGEST_MESSAGE = 6_000  # characters; one may quote what was sent


def _each_tool() -> Iterator[Tool]:
    """Yields the tools, most called first. A module is imported only when it is reached."""
    from spectask_core.agent.tools import on_runs

    yield from on_runs.TOOLS
    from spectask_core.agent.tools import on_records

    yield from on_records.TOOLS
    from spectask_core.agent.tools import state

    yield from state.TOOLS
    from spectask_core.agent.tools import task_wait

    yield from task_wait.TOOLS
    from spectask_core.agent.tools import task_ask

    yield from task_ask.TOOLS
    from spectask_core.agent.tools import on_project

    yield from on_project.TOOLS


def all_tools() -> dict[str, Tool]:
    return {tool.name: tool for tool in sorted(_each_tool(), key=lambda tool: tool.name)}


def find_tool(name: str) -> Tool:
    if found := next((tool for tool in _each_tool() if tool.name == name), None):
        return found
    known = list(all_tools())
    raise Refusal(
        ErrorCode.INVALID_PARAMS,
        f"There is no tool {name}.{nearest(name, known)} The tools: {', '.join(known)}.",
    )


def refused(refusal: Refusal) -> Doc:
    message = cut_text(refusal.message, _LONGEST_MESSAGE)
    return {"success": False, "error": refusal.code, "message": message}


def call_tool(name: str, given: object, caller: Caller) -> Doc:
    """Runs a tool and returns its answer. A refusal is returned as an answer, not raised."""
    with trees_found_once():
        return _answer_to(Call(name, caller, given))


def _answer_to(call: Call) -> Doc:
    stored_in = ""
    try:
        tool = find_tool(call.tool)
        stored_in = tool.stored_in
        params = decode(tool.params, call.given)
        call.agent = params.agent or ""
        answer = {"success": True, **tool.handler(params, call)}
    except Refusal as refusal:
        answer = refused(refusal)
    except OSError as error:
        answer = refused(io_refusal(error))
    with logged(
        "Following up a tool call", Refusal, OSError
    ):  # the answer is returned even if the bookkeeping fails
        _follow_up(call, answer)
    if call.session:
        say_how_to_wait(answer, call.agent_folder)
    return fitted(plain(answer), stored_in or call.file)


def _follow_up(call: Call, answer: Doc) -> None:
    if call.session:  # even a refused call uses up its announcement
        _note_name(call)
    if call.caller.host:
        _note_hook(call)
    if "decisions" not in answer and not call.is_abandoned:
        budget = Budget.for_answer()
        budget.is_spent = not call.caller.takes_decisions
        sources = [*call.sources_of_agent, *_sources_of_call(call, succeeded=answer["success"])]
        answer |= delivery.as_answer(delivery.deliver(sources, budget), budget)
    if call.file:
        _follow_up_on_work(call, answer)


def _note_hook(call: Call) -> None:
    from spectask_core.sessions.guards import note_call

    root = find_root(call.caller.cwd)  # where the host was started, and has its settings
    if root and config_file(root):
        with logged("Noting whether a hook ran", OSError):
            note_call(root, call.caller.host, had_hook=bool(call.session))


def _note_name(call: Call) -> None:
    """Records the first name that an agent gives. It keeps that, whatever role it plays later."""
    if (
        call.agent
        and call.agent_folder
        and not os.path.exists(f"{call.agent_folder}/{Signal.NAME}")
    ):
        with logged("Noting an agent's name", OSError):
            write_report(call.agent_folder, Signal.NAME, Report(time.time(), call.agent))


def _follow_up_on_work(call: Call, answer: Doc) -> None:
    session = call.session
    is_workflow = not call.file.endswith(STATUS_FILE)
    if is_workflow and call.changed:
        from spectask_core.project.ignored_records import ignore_workflow

        with logged("Having git ignore a workflow", Damaged, Refusal, OSError):
            ignore_workflow(call.root, call.file)
    if session and answer["success"] and not call.other_work_refusal(call.work_folder):
        work = bindings.SessionWork(call.root, call.work_folder, is_workflow, call.task_ids)
        if call.leaves_execute:
            bindings.start_afresh(session, work, call.places)
        else:
            is_its_own = call.announcement.is_certain or bool(call.started)
            bindings.take_up(session, work, call.places, insists=call.changed and is_its_own)
    if call.changed and (home := work_tree_of(call.file)):
        note_code(call, home)
    if call.changed:
        if record := call.edit.current() if call.edit else call.record:
            documents_of(call.root, call.file, record).keep()
        register_nested(call.root)
        if is_workflow:
            register_workflow(call.root, call.file)


def _sources_of_call(call: Call, *, succeeded: bool) -> list[Source]:
    if not (call.file and call.record):
        return []
    to = call.readers
    is_known = succeeded and to != [SHARED_READER]
    is_known = is_known and (holds_tasks(call.root) or ledger_of(call.root).tree is not None)
    is_named = bool(call.agent or call.session)
    owns = (WHOLE, *call.started) if is_known and is_named and call.changed else ()
    handover = Handover(to, enrols=is_known, owns=owns)
    return sources_of_work(call.root, call.file, call.record, handover, _own_tasks(call))


def _own_tasks(call: Call) -> set[str]:
    """Returns the ids of the execute tasks whose decisions a call about one of them gets.

    These include the caller's other tasks, but not another agent's.
    """
    if not (call.task_ids and isinstance(call.record, Workflow)):
        return set()
    claimed = (
        task.id
        for task in call.record.tasks.values()
        if call.agent and task.claimed_by == call.agent
    )
    work = None if call.agent else bindings.work_of(call.session, call.root)
    return {
        *call.task_ids,
        *claimed,
        *(work.task_ids if work and work.folder == call.folder else ()),
    }
