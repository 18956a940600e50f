"""Every tool, and the one way in which any of them is called."""

from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from spectask_core.agent import decisions, sessions
from spectask_core.agent.tools.base import Call, Caller, Tool
from spectask_core.agent.tools.params import decode
from spectask_core.errors import Refusal, io_refusal
from spectask_core.storage.fields import Doc, plain
from spectask_core.tasks.layout import STATUS_FILE, task_folder
from spectask_core.wording import nearest
from spectask_core.workspace.discovery import register_workflow
from spectask_core.workspace.roots import holds_tasks

MODULES = ("on_runs", "on_records", "state", "waiting", "on_project")  # the most called first


def each_tool() -> Iterator[Tool]:
    """Loaded one module at a time, so that a call pays little for the other tools."""
    for module in MODULES:
        yield from import_module(f"{__package__}.{module}").TOOLS


def all_tools() -> dict[str, Tool]:
    return {tool.name: tool for tool in sorted(each_tool(), key=lambda tool: tool.name)}


def find_tool(name: str) -> Tool:
    if found := next((tool for tool in each_tool() if tool.name == name), None):
        return found
    known = list(all_tools())
    raise Refusal("INVALID_PARAMS", f"There is no tool {name}.{nearest(name, known)} The tools: {', '.join(known)}.")


def refused(refusal: Refusal) -> Doc:
    return {"success": False, "error": refusal.code, "message": refusal.message}


def call_tool(name: str, given: object, caller: Caller) -> Doc:
    """A refusal is an answer too: this does not raise."""
    try:
        tool = find_tool(name)
        params = decode(tool.params, given)
    except Refusal as refusal:
        return refused(refusal)
    call = Call(caller, params, given)
    try:
        answer = {"success": True, **tool.handler(params, call)}
    except Refusal as refusal:
        answer = refused(refusal)
    except OSError as error:
        answer = refused(io_refusal(error))
    if call.file and "decisions" not in answer:
        with suppress(Refusal, OSError):  # the answer stands, whatever becomes of the bookkeeping
            follow_up(name, call, answer)
    return dict(plain(answer))


def follow_up(name: str, call: Call, answer: Doc) -> None:
    is_workflow = not call.file.endswith(STATUS_FILE)
    session = call.session or sessions.session_of_call(call.root, name, call.given)
    if call.reading:
        to = decisions.readers(call.agent, session, call.caller.connection)
        enrol = answer["success"] and to != [decisions.SHARED_READER] and holds_tasks(call.root)
        if unseen := decisions.deliver(call.root, call.file, call.reading, call.task_id, to, enrol=enrol):
            answer["decisions"] = unseen
    if session and answer["success"]:
        work = sessions.Work(
            call.root, call.folder if is_workflow else task_folder(call.file), is_workflow, call.task_id
        )
        sessions.take_up(call.root, session, work, changes=call.changed)
    if is_workflow and call.changed:
        register_workflow(call.root, call.file)
