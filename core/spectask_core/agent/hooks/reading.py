"""Parsing a hook's input, whichever host has sent it."""

import json
import os
from collections.abc import Iterable
from typing import Any

from spectask_core.agent.hooks.formats import WAKE_PROMPT, HookFormat, HookInput, Json, ToolKind
from spectask_core.agent.hosts.vocabulary import COMMON, VOCABULARIES, Vocabulary

_START_EVENTS = ("SessionStart", "SubagentStart")


def format_of(host: str) -> HookFormat:
    if not host:
        return HookFormat()
    from spectask_core.agent.hosts.base import host_named

    return host_named(host).hook_format


def parse_input(source: bytes, host: str) -> HookInput:
    given = json.loads(source)
    return format_of(host).completed(_read_input(given, host), given)


def _read_input(given: Json, host: str) -> HookInput:
    """Reads the input with every host's keys and tool names, trying the named host's first."""
    known = [VOCABULARIES.get(host, COMMON), COMMON, *VOCABULARIES.values()]

    def text(*keys: str) -> str:
        return next((str(given[key]) for key in keys if given.get(key) not in (None, "")), "")

    session = text(*(each.session_key for each in known))
    subagent = text("agent_id")
    parent_session = session if subagent else text("parent_session")
    tool = text(*(each.tool_key for each in known))
    params = next((given[each.params_key] for each in known if each.params_key in given), None)
    event = text("hook_event_name")
    openings = (WAKE_PROMPT, *(opening for each in known for opening in each.own_prompt_openings))
    is_hosts_prompt = (
        event in _START_EVENTS
        or given.get("is_persons_prompt") is False
        or text("prompt").lstrip().startswith(openings)
    )
    read = HookInput(
        cwd=os.path.abspath(text(*(each.cwd_key for each in known))),
        session=f"{session}/{subagent}" if subagent else session,
        parent_session=parent_session,
        tool=tool,
        params=params if isinstance(params, dict) else {"command": params},
        event=event,
        sent_back=given.get("stop_hook_active") is True,
        tool_kind=_kind_of(tool, known),
        bare_tool=_without_our_prefix(tool, known),
        is_persons_prompt=not (is_hosts_prompt or parent_session),
        call_id=text(*(each.call_id_key for each in known)),
        process=text("process"),
        continues_process=given.get("continues_process") is True,
        forked_from=text("forked_from"),
        project_dir=text("project_dir"),
        shows_context=given.get("shows_context") is True,
        host=host,
        pid=text("pid"),
        role=text("agent_type", "role") if parent_session else "",
        is_start=event == "SessionStart",
        is_compaction=given.get("source") == "compact",
        prompt=text("prompt"),
        message=text("last_assistant_message"),
        status=text("status"),
        error=text("error"),
        takes_answer=given.get("takes_answer") is not False,
        has_background_work=bool(given.get("background_tasks")),
    )
    return _with_parameters_read(read, known)


def _with_parameters_read(read: HookInput, known: list[Vocabulary]) -> HookInput:
    def values(keys: Iterable[str]) -> list[Any]:
        return [read.params[key] for key in dict.fromkeys(keys) if read.params.get(key)]

    if read.tool_kind is ToolKind.EDIT:
        paths = values(key for names in known for key in names.path_keys)
        return read._replace(named_paths=tuple(each for each in paths if isinstance(each, str)))
    if read.tool_kind is not ToolKind.SHELL:
        return read
    if commands := values(key for names in known for key in names.command_keys):
        command = commands[0]
        read = read._replace(command=command if isinstance(command, list) else str(command))
    workdir_keys = [key for names in known for key in names.workdir_keys]
    if not (workdirs := values(workdir_keys)):
        return read
    return read._replace(
        cwd=os.path.normpath(os.path.join(read.cwd, os.path.expanduser(str(workdirs[0])))),
        params={key: value for key, value in read.params.items() if key not in workdir_keys},
        project_dir=read.project_dir or read.cwd,
    )


def _kind_of(tool: str, known: list[Vocabulary]) -> ToolKind:
    name = _normalized(tool)
    for names in known:
        if name in map(_normalized, names.edit_tools):
            return ToolKind.EDIT
        if name in map(_normalized, names.shell_tools):
            return ToolKind.SHELL
    return ToolKind.OTHER


def _normalized(tool: str) -> str:
    """Returns a tool's name in a form in which `apply_patch` and `ApplyPatch` are equal."""
    return tool.lower().replace("_", "")


def _without_our_prefix(tool: str, known: list[Vocabulary]) -> str:
    """Removes the longest matching prefix, because one host's prefix can begin another's."""
    return min((tool.removeprefix(names.our_prefix) for names in known), key=len)
