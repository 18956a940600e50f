"""Running one hook.

The tool hook runs before every step of every agent, so each hook imports only what it needs.
"""

import json

from spectask_core.agent.hooks.formats import (
    PROMPT_HOOK,
    TOOL_HOOK,
    HookFormat,
    HookInput,
    Json,
    ToolNames,
    read_input,
)
from spectask_core.agent.hosts.registry import HOOK_FORMATS, HOSTS

OWN_FORMAT = HookFormat()
# For agents that call the hooks without being one of the known hosts.
COMMON_TOOL_NAMES = ToolNames(
    edit=("write_file", "edit_file"),
    shell=("shell",),
    our_prefix="mcp__spectask_",
    path_keys=("path", "file"),
)


def run_hook(hook: str, host: str, source: bytes) -> tuple[Json | None, str]:
    """What to print, and the fault if there was one. A fault of ours never blocks the agent."""
    hook_format = HOOK_FORMATS[host] if host else OWN_FORMAT
    try:
        given = parse_input(source, host)
        return hook_format.output(hook, given.event, answer_to(hook, given)), ""
    except Exception as error:
        return hook_format.output(hook, "", {}), f"{type(error).__name__}: {error}"


def parse_input(source: bytes, host: str) -> HookInput:
    """Every host's keys and tool names are understood, with those of the named host first."""
    formats = [OWN_FORMAT, *HOOK_FORMATS.values()]
    tools = [COMMON_TOOL_NAMES, *(each.tools for each in HOSTS.values())]
    if host:
        formats.insert(0, HOOK_FORMATS[host])
        tools.insert(0, HOSTS[host].tools)
    return read_input(json.loads(source), formats, tools)


def answer_to(hook: str, given: HookInput) -> Json:
    if hook == TOOL_HOOK:
        from spectask_core.agent.hooks.tool_calls import before_tool_call

        return before_tool_call(given)
    if hook == PROMPT_HOOK:
        from spectask_core.agent.hooks.prompt import before_prompt_build

        return before_prompt_build(given)
    from spectask_core.agent.hooks.stop import before_stop

    return before_stop(given)
