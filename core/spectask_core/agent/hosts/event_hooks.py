"""Claude Code's hook events and their JSON, which Codex uses too."""

from spectask_core.agent.hooks.formats import (
    END_HOOK,
    PERMISSION_HOOK,
    PROMPT_HOOK,
    STOP_HOOK,
    TOOL_HOOK,
    WAKE_HOOK,
    HookFormat,
    Json,
)
from spectask_core.agent.hosts.base import HookEntry

IN_BACKGROUND = {"async": True}
_A_DAY = 86_400
A_WEEK = 7 * _A_DAY
WAITER_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")
GUARDING_LINES = tuple(f" hook {each} --host " for each in (PROMPT_HOOK, TOOL_HOOK, STOP_HOOK))


def hook_entries(hooked_tools: str = "") -> list[HookEntry]:
    """Returns all hooks but the waiter and the result hook, which each host runs its own way."""
    return [
        HookEntry("SessionStart", PROMPT_HOOK),
        HookEntry("UserPromptSubmit", PROMPT_HOOK),
        HookEntry("PreToolUse", TOOL_HOOK, hooked_tools),
        HookEntry("Stop", STOP_HOOK),
        HookEntry("SubagentStart", PROMPT_HOOK),
        HookEntry("PermissionRequest", PERMISSION_HOOK, "", {"timeout": _A_DAY}),
        HookEntry("SubagentStop", END_HOOK, "", IN_BACKGROUND),
        HookEntry("SessionEnd", END_HOOK, "", {"timeout": 3}),
    ]


class EventHookFormat(HookFormat):
    def output(self, hook: str, event: str, answer: Json) -> Json | None:
        if not answer:
            return None
        if hook == STOP_HOOK:
            return self.sending_back(answer["reason"])
        if hook == PROMPT_HOOK:
            return event_output(event or "UserPromptSubmit", _prompt_fields(event, answer))
        if hook == PERMISSION_HOOK:
            return event_output("PermissionRequest", {"decision": _permission_fields(answer)})
        if hook == WAKE_HOOK:
            return answer
        return event_output("PreToolUse", self.tool_call_fields(answer))

    def sending_back(self, reason: str) -> Json | None:
        return {"decision": "block", "reason": reason}

    def tool_call_fields(self, answer: Json) -> Json:
        if answer.get("block"):
            return {"permissionDecision": "deny", "permissionDecisionReason": answer["reason"]}
        return {"additionalContext": answer["context"]} if answer.get("context") else {}


def _prompt_fields(event: str, answer: Json) -> Json:
    # The host keeps what a hook adds, so the part that never changes is sent only at the start.
    keys = ["context"] if event == "UserPromptSubmit" else ["system_context", "context"]
    context = "\n\n".join(answer[key] for key in keys if answer.get(key))
    return {"additionalContext": context} if context else {}


def _permission_fields(answer: Json) -> Json:
    """Returns the decision on this one call. It sets no rule and no mode."""
    if not answer["allow"]:
        return {"behavior": "deny", "message": answer["reason"]}
    return {"behavior": "allow"} | (
        {"updatedInput": answer["params"]} if "params" in answer else {}
    )


def event_output(event: str, fields: Json) -> Json | None:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}} if fields else None
