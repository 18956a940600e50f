"""OpenCode: an MCP server, skills, and a plugin for the hooks (`opencode_plugin.js`)."""

from typing import TYPE_CHECKING

from spectask_core.agent.hooks.formats import HookFormat, Json, ToolNames
from spectask_core.agent.hosts.base import CALL_TIMEOUT_SECONDS, SHARED_SKILLS_FOLDER, Host

if TYPE_CHECKING:
    from spectask_core.agent.hosts.parts import Part


class OpenCode(Host):
    name = "opencode"
    tools = ToolNames(
        edit=("write", "edit", "apply_patch", "patch"),
        shell=("bash",),
        our_prefix="spectask_",
        path_keys=("filePath",),
        workdir_keys=("workdir",),
    )
    hook_format = HookFormat()  # the plugin speaks spectask's own
    longest_wait = CALL_TIMEOUT_SECONDS - 10
    mcp_client = "opencode"

    def parts(self) -> "list[Part]":
        from spectask_core.agent.hosts.bundles import Plugin, script, skills
        from spectask_core.agent.hosts.settings import ServerEntry

        return [
            ServerEntry("opencode.json", "mcp", server_entry),
            Plugin(".opencode/plugins", {"spectask.js": script("opencode_plugin.js")}),
            *skills(SHARED_SKILLS_FOLDER),
        ]


def server_entry(command: list[str]) -> Json:
    return {
        "type": "local",
        "command": command,
        "enabled": True,
        "timeout": 1000 * CALL_TIMEOUT_SECONDS,
    }
