"""Running one hook. Each loads only what it needs: the tool hook runs before every step of every agent."""

import json

from spectask_core.agent.hooks.formats import Json, for_host, read_input


def run_hook(hook: str, host: str, source: bytes) -> tuple[Json | None, str]:
    """What to print, and the fault if there was one. A fault of ours never blocks the agent."""
    try:
        given = read_input(json.loads(source))
        if hook == "before-tool-call":
            from spectask_core.agent.hooks.tool_calls import before_tool_call as handle
        elif hook == "before-prompt-build":
            from spectask_core.agent.hooks.prompt import before_prompt_build as handle
        else:
            from spectask_core.agent.hooks.stop import before_stop as handle
        return for_host(host, hook, given.event, handle(given)), ""
    except Exception as error:
        return for_host(host, hook, "", {}), f"{type(error).__name__}: {error}"
