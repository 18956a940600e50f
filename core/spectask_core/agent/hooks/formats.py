"""A hook's input and output in spectask's own terms, and the means to translate a host's."""

import os
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple

PROMPT_HOOK = "before-prompt-build"
TOOL_HOOK = "before-tool-call"
STOP_HOOK = "stop"
HOOKS = (PROMPT_HOOK, TOOL_HOOK, STOP_HOOK)
START_EVENTS = ("SessionStart", "SubagentStart")

Json = dict[str, Any]


class ToolKind(StrEnum):
    EDIT = "edit"
    SHELL = "shell"
    OTHER = "other"


class HookInput(NamedTuple):
    cwd: str
    session: str
    parent_session: str  # set only for a subagent
    tool: str
    params: Json
    event: str
    sent_back: bool  # the stop hook has already sent the agent back in this turn
    tool_kind: ToolKind = ToolKind.OTHER
    bare_tool: str = ""  # `tool` without the prefix that hosts put before spectask's tools
    is_persons_prompt: bool = False  # not a start, a notification, a heartbeat or a wake
    call_id: str = ""  # the host's id for this tool call
    process: str = ""  # identifies the host's process, where one process has one conversation
    continues_process: bool = False  # it takes the place of the process's last session
    forked_from: str = ""  # the session whose conversation it starts with
    project_dir: str = ""  # where the host was started
    shows_context: bool = False  # the host shows the model the `context` of a tool hook's answer


class ToolNames:
    """What a host calls its tools that edit files or run commands, and how it prefixes ours."""

    def __init__(self, *, edit: Sequence[str], shell: Sequence[str], our_prefix: str) -> None:
        self.edit = edit
        self.shell = shell
        self.our_prefix = our_prefix


class HookFormat:
    """spectask's own format. A host's subclass overrides what it spells differently."""

    cwd_key = "cwd"
    session_key = "session"
    subagent_key = "agent_id"
    tool_key = "tool"
    params_key = "params"
    event_key = "hook_event_name"
    sent_back_key = "stop_hook_active"

    def output(self, hook: str, event: str, answer: Json) -> Json | None:
        """What to print for a hook's answer, or None to print nothing."""
        return answer


def read_input(given: Json, formats: list[HookFormat], tools: list[ToolNames]) -> HookInput:
    """Where several formats or sets of tool names apply, the first one wins."""

    def text(keys: list[str]) -> str:
        return next((str(given[key]) for key in keys if given.get(key) not in (None, "")), "")

    session = text([each.session_key for each in formats])
    subagent = text([each.subagent_key for each in formats])
    tool = text([each.tool_key for each in formats])
    params = next((given[each.params_key] for each in formats if each.params_key in given), None)
    return HookInput(
        cwd=os.path.abspath(text([each.cwd_key for each in formats])),
        session=f"{session}/{subagent}" if subagent else session,
        parent_session=session if subagent else "",
        tool=tool,
        params=params if isinstance(params, dict) else {"command": params},
        event=text([each.event_key for each in formats]),
        sent_back=any(given.get(each.sent_back_key) is True for each in formats),
        tool_kind=kind_of(tool, tools),
        is_persons_prompt=text([each.event_key for each in formats]) not in START_EVENTS,
        bare_tool=without_our_prefix(tool, tools),
    )


def kind_of(tool: str, known: list[ToolNames]) -> ToolKind:
    name = normalized(tool)
    for names in known:
        if name in map(normalized, names.edit):
            return ToolKind.EDIT
        if name in map(normalized, names.shell):
            return ToolKind.SHELL
    return ToolKind.OTHER


def normalized(tool: str) -> str:
    """`apply_patch` and `ApplyPatch` are the same tool."""
    return tool.lower().replace("_", "")


def without_our_prefix(tool: str, known: list[ToolNames]) -> str:
    """One host's prefix can begin another's, so the longest is removed."""
    return min((tool.removeprefix(names.our_prefix) for names in known), key=len)
