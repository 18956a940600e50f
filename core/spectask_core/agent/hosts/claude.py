"""Claude Code: an MCP server, hooks and skills."""

from typing import TYPE_CHECKING

from spectask_core.agent.hooks.formats import (
    PROMPT_HOOK,
    STOP_HOOK,
    TOOL_HOOK,
    HookFormat,
    Json,
    ToolNames,
)
from spectask_core.agent.hosts.base import CALL_TIMEOUT_SECONDS, Host

if TYPE_CHECKING:
    from spectask_core.agent.hosts.parts import Part

HOOK_BY_EVENT = {
    "SessionStart": PROMPT_HOOK,
    "UserPromptSubmit": PROMPT_HOOK,
    "PreToolUse": TOOL_HOOK,
    "Stop": STOP_HOOK,
    "SubagentStart": PROMPT_HOOK,
}


class ClaudeHookFormat(HookFormat):
    session_key = "session_id"
    tool_key = "tool_name"
    params_key = "tool_input"

    def output(self, hook: str, event: str, answer: Json) -> Json | None:
        if not answer:
            return None
        if hook == STOP_HOOK:
            return {"decision": "block", "reason": answer["reason"]}
        if hook == PROMPT_HOOK:
            return self.added_context(event, answer)
        if answer.get("block"):
            return event_output(
                "PreToolUse", permissionDecision="deny", permissionDecisionReason=answer["reason"]
            )
        return self.changed_params(answer["params"])

    def added_context(self, event: str, answer: Json) -> Json | None:
        # The host keeps what a hook adds, so the part that never changes is sent only at the start.
        keys = ["context"] if event == "UserPromptSubmit" else ["system_context", "context"]
        context = "\n\n".join(answer[key] for key in keys if answer.get(key))
        if not context:
            return None
        return event_output(event or "UserPromptSubmit", additionalContext=context)

    def changed_params(self, params: Json) -> Json | None:
        return event_output("PreToolUse", updatedInput=params)


def event_output(event: str, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


class ClaudeCode(Host):
    name = "claude"
    tools = ToolNames(
        edit=("Write", "Edit", "MultiEdit", "NotebookEdit"),
        shell=("Bash", "PowerShell"),
        our_prefix="mcp__spectask__",
    )
    hook_format = ClaudeHookFormat()

    def parts(self) -> "list[Part]":
        from spectask_core.agent.hosts.bundles import skills
        from spectask_core.agent.hosts.settings import HookEntries, ServerEntry

        hooked_tools = "|".join([*self.tools.edit, *self.tools.shell, f"{self.tools.our_prefix}.*"])
        matchers = {"PreToolUse": hooked_tools}
        return [
            ServerEntry(".mcp.json", "mcpServers", server_entry),
            HookEntries(".claude/settings.json", self.name, HOOK_BY_EVENT, matchers),
            *skills(".claude/skills"),
        ]

    def steps_after_init(self, root: str) -> list[str]:
        return ["Start Claude Code here, and accept the MCP server spectask when it asks."]


def server_entry(command: list[str]) -> Json:
    return {
        "type": "stdio",
        "command": command[0],
        "args": command[1:],
        "timeout": 1000 * CALL_TIMEOUT_SECONDS,
    }
