"""Codex: an MCP server, skills, and hooks in Claude Code's layout."""

import json
from typing import TYPE_CHECKING

from spectask_core.agent.hooks.formats import PROMPT_HOOK, STOP_HOOK, TOOL_HOOK, Json, ToolNames
from spectask_core.agent.hosts.base import CALL_TIMEOUT_SECONDS, SHARED_SKILLS_FOLDER, Host
from spectask_core.agent.hosts.claude import ClaudeHookFormat

if TYPE_CHECKING:
    from spectask_core.agent.hosts.parts import Part

HOOK_BY_EVENT = {
    "SessionStart": PROMPT_HOOK,
    "UserPromptSubmit": PROMPT_HOOK,
    "PreToolUse": TOOL_HOOK,
    "Stop": STOP_HOOK,
}


class CodexHookFormat(ClaudeHookFormat):
    def changed_params(self, params: Json) -> Json | None:
        """Codex gets no `updatedInput`; the call goes on as the agent made it."""
        return None


class Codex(Host):
    name = "codex"
    tools = ToolNames(
        edit=("apply_patch",),
        shell=("Bash", "exec_command", "shell_command", "local_shell"),
        our_prefix="mcp__spectask__",
    )
    hook_format = CodexHookFormat()

    def parts(self) -> "list[Part]":
        from spectask_core.agent.hosts.bundles import skills
        from spectask_core.agent.hosts.settings import HookEntries, ServerEntry

        return [
            ServerEntry(".codex/config.toml", "mcp_servers", server_entry),
            HookEntries(".codex/hooks.json", self.name, HOOK_BY_EVENT),
            *skills(SHARED_SKILLS_FOLDER),
        ]

    def steps_after_init(self, root: str) -> list[str]:
        return [
            "Trust this project when Codex asks, or add to ~/.codex/config.toml:\n"
            f'[projects.{json.dumps(root, ensure_ascii=False)}]\ntrust_level = "trusted"',
            "Trust spectask's hooks in Codex: it runs no hook until you do.",
        ]


def server_entry(command: list[str]) -> Json:
    return {
        "command": command[0],
        "args": command[1:],
        "startup_timeout_sec": 30,
        "tool_timeout_sec": CALL_TIMEOUT_SECONDS,
    }
