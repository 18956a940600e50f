"""OpenClaw: skills, and a plugin that carries the tools and hooks (`openclaw_plugin.js`)."""

import json
import os
from typing import TYPE_CHECKING

from spectask_core.agent.hooks.formats import HookFormat, Json, ToolNames
from spectask_core.agent.hosts.base import SHARED_SKILLS_FOLDER, Host

if TYPE_CHECKING:
    from spectask_core.agent.hosts.parts import Part

PLUGIN_ID = "spectask"
PLUGIN_FOLDER = ".openclaw/spectask-plugin"
COMMAND_FILE = "spectask.json"
USER_SETTINGS = "~/.openclaw/openclaw.json"
OUTPUT_KEYS = {
    "context": "prependContext",
    "system_context": "appendSystemContext",
    "reason": "blockReason",
}


class OpenClawHookFormat(HookFormat):
    cwd_key = "workspaceDir"
    session_key = "sessionKey"
    tool_key = "toolName"

    def output(self, hook: str, event: str, answer: Json) -> Json:
        return {OUTPUT_KEYS.get(key, key): value for key, value in answer.items() if value}


class OpenClaw(Host):
    name = "openclaw"
    # The plugin's tools have no prefix. This one appears when `spectask mcp` is used instead.
    tools = ToolNames(
        edit=("write", "edit", "apply_patch"), shell=("exec",), our_prefix="spectask__"
    )
    hook_format = OpenClawHookFormat()

    def parts(self) -> "list[Part]":
        from spectask_core.agent.hosts.bundles import Plugin, skills

        return [Plugin(PLUGIN_FOLDER, plugin_files, COMMAND_FILE), *skills(SHARED_SKILLS_FOLDER)]

    def steps_after_init(self, root: str) -> list[str]:
        settings = json.dumps(user_settings(root), ensure_ascii=False)
        return [f"Merge this into {USER_SETTINGS}, then restart the gateway:\n{settings}"]

    def steps_after_remove(self, root: str) -> list[str]:
        return [f"take the plugin {PLUGIN_ID} out of {USER_SETTINGS}."]


def user_settings(root: str) -> Json:
    return {
        "plugins": {
            "load": {"paths": [f"{root}/{PLUGIN_FOLDER}"]},
            "entries": {PLUGIN_ID: {"enabled": True, "hooks": {"allowConversationAccess": True}}},
        }
    }


def plugin_files(command: list[str]) -> dict[str, bytes]:
    from spectask_core.agent.hosts.bundles import json_file
    from spectask_core.agent.tools.registry import all_tools
    from spectask_core.agent.tools.schema import input_schema
    from spectask_core.storage.files import read_bytes

    package = {
        "name": PLUGIN_ID,
        "private": True,
        "type": "module",
        "openclaw": {"extensions": ["./index.js"]},
    }
    switch = {"type": "boolean", "default": True, "description": "false turns the prompt hook off"}
    manifest = {
        "id": PLUGIN_ID,
        "activation": {"onStartup": True},
        "contracts": {"tools": list(all_tools())},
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
    return {
        "package.json": json_file(package),
        "openclaw.plugin.json": json_file(manifest),
        COMMAND_FILE: json_file({"command": command, "tools": tools}),
        "index.js": read_bytes(f"{os.path.dirname(__file__)}/openclaw_plugin.js"),
    }
