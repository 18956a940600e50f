"""OpenClaw: skills, and a plugin that carries the tools and hooks (`openclaw_plugin.js`)."""

import json
from typing import TYPE_CHECKING

from spectask_core.agent.hooks.formats import (
    PROMPT_HOOK,
    TOOL_HOOK,
    HookFormat,
    HookInput,
    Json,
    ToolKind,
)
from spectask_core.agent.hosts.base import SHARED_SKILLS_FOLDER, Host

if TYPE_CHECKING:
    from spectask_core.agent.hosts.parts import Part
    from spectask_core.sessions.guards import HookFiles

_PLUGIN_ID = "spectask"
_PLUGIN_FOLDER = ".openclaw/spectask-plugin"
_USER_SETTINGS = "~/.openclaw/openclaw.json"
_PROMPT_KEYS = {"context": "prependContext", "system_context": "appendSystemContext"}
_BLOCK_KEYS = {"reason": "blockReason"}


class OpenClawHookFormat(HookFormat):
    def completed(self, read: HookInput, given: Json) -> HookInput:
        if given.get("toolKind") != "code_mode_exec":
            return read
        # This `exec` runs JavaScript, and each call that the script makes has a hook of its own.
        return read._replace(tool_kind=ToolKind.OTHER, command="")

    def output(self, hook: str, event: str, answer: Json) -> Json:
        keys = _PROMPT_KEYS if hook == PROMPT_HOOK else _BLOCK_KEYS
        return {keys.get(key, key): value for key, value in answer.items() if value}


class OpenClaw(Host):
    name = "openclaw"
    oldest_version = "2026.9.6"
    hook_format = OpenClawHookFormat()
    permissions_note = (
        "The lines for OpenClaw add spectask's own tools to its tool profile, and nothing else."
    )

    @property
    def hooks_in_files(self) -> "HookFiles":
        from spectask_core.sessions.guards import HookFiles

        return HookFiles(self.name, (f"{_PLUGIN_FOLDER}/index.js",), (PROMPT_HOOK, TOOL_HOOK))

    def parts(self, root: str) -> "list[Part]":
        from spectask_core.agent.hosts.bundles import skills

        return [_plugin(), *skills(SHARED_SKILLS_FOLDER)]

    def steps_after_init(self, root: str) -> list[str]:
        settings = json.dumps(_user_settings(root), ensure_ascii=False)
        return [
            f"Merge this into {_USER_SETTINGS}, then restart the gateway:\n{settings}",
            "That makes this project the agents' workspace. To give it to one agent only, "
            "set agents.entries.ID.workspace instead.",
        ]

    def steps_after_remove(self, root: str) -> list[str]:
        return [f"take the plugin {_PLUGIN_ID} out of {_USER_SETTINGS}, also from tools.alsoAllow."]


def _user_settings(root: str) -> Json:
    return {
        "plugins": {
            "load": {"paths": [f"{root}/{_PLUGIN_FOLDER}"]},
            "entries": {_PLUGIN_ID: {"enabled": True, "hooks": {"allowConversationAccess": True}}},
        },
        "tools": {"alsoAllow": [_PLUGIN_ID]},
        "agents": {"defaults": {"workspace": root}},
    }


def _plugin() -> "Part":
    from spectask_core.agent.hosts.bundles import Plugin, json_file, script
    from spectask_core.agent.tools.registry import all_tools
    from spectask_core.agent.tools.schema import input_schema

    package = {
        "name": _PLUGIN_ID,
        "private": True,
        "type": "module",
        "openclaw": {"extensions": ["./index.js"]},
    }
    switch = {"type": "boolean", "default": True, "description": "false turns the prompt hook off"}
    manifest = {
        "id": _PLUGIN_ID,
        "activation": {"onStartup": True},
        "contracts": {
            "tools": list(all_tools()),
            "agentToolResultMiddleware": ["openclaw", "codex"],
        },
        "configSchema": {
            "type": "object",
            "additionalProperties": False,
            "properties": {"enforceOnSubAgents": switch},
        },
    }
    tools = [
        {"name": name, "description": tool.description, "parameters": input_schema(tool.params)}
        for name, tool in all_tools().items()
    ]
    files = {
        "package.json": json_file(package),
        "openclaw.plugin.json": json_file(manifest),
        "index.js": script("openclaw_plugin.js"),
    }
    return Plugin(_PLUGIN_FOLDER, files, {"tools": tools})


HOST = OpenClaw()
