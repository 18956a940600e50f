"""OpenCode: an MCP server and skills, but no hooks."""

from typing import TYPE_CHECKING

from spectask_core.agent.hooks.formats import Json, ToolNames
from spectask_core.agent.hosts.base import CALL_TIMEOUT_SECONDS, SHARED_SKILLS_FOLDER, Host

if TYPE_CHECKING:
    from spectask_core.agent.hosts.parts import Part


class OpenCode(Host):
    name = "opencode"
    tools = ToolNames(
        edit=("write", "edit", "apply_patch", "patch"), shell=("bash",), our_prefix="spectask_"
    )

    def parts(self) -> "list[Part]":
        from spectask_core.agent.hosts.bundles import skills
        from spectask_core.agent.hosts.settings import ServerEntry

        return [ServerEntry("opencode.json", "mcp", server_entry), *skills(SHARED_SKILLS_FOLDER)]


def server_entry(command: list[str]) -> Json:
    return {
        "type": "local",
        "command": command,
        "enabled": True,
        "timeout": 1000 * CALL_TIMEOUT_SECONDS,
    }
