"""Each host's way of putting a hook's input and output."""

import os
from typing import Any, NamedTuple

HOOKS = ("before-prompt-build", "before-tool-call", "stop")
HOSTS = ("claude", "codex", "openclaw")
START_EVENTS = ("SessionStart", "SubagentStart")

Json = dict[str, Any]


class HookInput(NamedTuple):
    cwd: str
    session: str
    parent_session: str  # of a sub-agent
    tool: str
    params: Json
    event: str
    sent_back: bool  # the Stop hook has done so once already

    @property
    def is_new_prompt(self) -> bool:
        return self.event not in START_EVENTS


def read_input(given: Json) -> HookInput:
    def first(*keys: str) -> str:
        return next((str(given[key]) for key in keys if given.get(key) not in (None, "")), "")

    session, inner = first("session", "session_id", "sessionKey"), first("agent_id")
    params = given.get("params", given.get("tool_input"))
    return HookInput(
        cwd=os.path.abspath(first("cwd", "workspaceDir")),
        session=f"{session}/{inner}" if inner else session,
        parent_session=session if inner else "",
        tool=first("tool", "tool_name", "toolName"),
        params=params if isinstance(params, dict) else {"command": params},
        event=first("hook_event_name"),
        sent_back=given.get("stop_hook_active") is True,
    )


def for_host(host: str, hook: str, event: str, answer: Json) -> Json | None:
    """None is to print nothing."""
    if not host:
        return answer
    if host == "openclaw":
        names = {
            "context": "prependContext",
            "system_context": "appendSystemContext",
            "reason": "blockReason",
        }
        return {names.get(key, key): value for key, value in answer.items() if value}
    if hook == "stop":
        return {"decision": "block", "reason": answer["reason"]} if answer else None
    if hook == "before-tool-call":
        event, specific = "PreToolUse", {}
        if answer.get("block"):
            specific = {"permissionDecision": "deny", "permissionDecisionReason": answer["reason"]}
        elif answer and host == "claude":
            specific = {"updatedInput": answer["params"]}
    else:  # these hosts keep what a hook adds, so the stable part is said once, at the start
        parts = [
            answer.get("system_context") if event != "UserPromptSubmit" else "",
            answer.get("context"),
        ]
        context = "\n\n".join(filter(None, parts))
        event, specific = (
            event or "UserPromptSubmit",
            {"additionalContext": context} if context else {},
        )
    return {"hookSpecificOutput": {"hookEventName": event, **specific}} if specific else None
