"""OpenCode: an MCP server, skills, and a plugin for the hooks (`opencode_plugin.js`).

The same files serve versions 1 and 2, whose plugins have nothing in common but their folder.
"""

import os
from typing import TYPE_CHECKING

from spectask_core.agent.hooks.formats import (
    PROMPT_HOOK,
    TOOL_HOOK,
    HookFormat,
    HookInput,
    Json,
    Terminal,
)
from spectask_core.agent.hosts.base import (
    CALL_TIMEOUT_SECONDS,
    SERVER_NAME,
    SHARED_SKILLS_FOLDER,
    Host,
)
from spectask_core.project.roots import own_config_folder
from spectask_core.storage.files import content_of
from spectask_core.storage.processes import identity_of

if TYPE_CHECKING:
    from spectask_core.agent.hosts.parts import Part
    from spectask_core.sessions.channel import HostRequest
    from spectask_core.sessions.guards import HookFiles

# OpenCode takes every `.js` file in the folder for a plugin, so the modules are `.mjs` there.
_PLUGIN_SOURCES = {
    "spectask.js": "opencode_plugin.js",
    "spectask_v2.mjs": "opencode_v2.js",
    "spectask_terminals.mjs": "opencode_terminals.js",
}
# OpenCode would add this at its start, and that edit would count as its agent's.
_NEW_SETTINGS = {"$schema": "https://opencode.ai/config.json"}


class OpenCodeHookFormat(HookFormat):
    """OpenCode's hook format, which is spectask's own because our plugin writes it."""

    def completed(self, read: HookInput, given: Json) -> HookInput:
        """Returns the input with its terminal, if version 2's service runs the session."""
        if "terminal_pid" not in given:
            return read
        process = identity_of(str(given["terminal_pid"]))
        return read._replace(terminal=Terminal.of(process, os.environ))

    def request_in(self, plain: "HostRequest") -> "HostRequest":
        from spectask_core.agent.hosts.questions import as_questions

        return as_questions(plain) if plain.tool == "question" else plain


class OpenCode(Host):
    name = "opencode"
    oldest_version = "1.19.5"
    hook_format = OpenCodeHookFormat()
    longest_wait = CALL_TIMEOUT_SECONDS - 10
    mcp_client = "opencode"
    prompt_option = "--prompt"

    def resume_arguments(self, session: str, folder: str) -> list[str]:
        return ["--session", session]

    def resume_options(self, command: list[str]) -> list[str]:
        """Returns `--mini` for version 1, which drops a resumed session's prompt without it."""
        return [] if is_version_2(command) else ["--mini"]

    @property
    def hooks_in_files(self) -> "HookFiles":
        from spectask_core.sessions.guards import HookFiles

        own = f"{os.path.dirname(own_config_folder())}/opencode/plugins/spectask.js"
        files = (".opencode/plugins/spectask.js",)
        return HookFiles(self.name, files, (PROMPT_HOOK, TOOL_HOOK), users_file=own)

    def parts(self, root: str) -> "list[Part]":
        from spectask_core.agent.hosts.bundles import Plugin, script, skills
        from spectask_core.agent.hosts.settings import ServerEntry

        plugin = {name: script(source) for name, source in _PLUGIN_SOURCES.items()}
        return [
            ServerEntry(settings_file(root), "mcp", _server_entry, _NEW_SETTINGS),
            Plugin(".opencode/plugins", plugin),
            *skills(SHARED_SKILLS_FOLDER),
        ]


def is_version_2(command: list[str]) -> bool:
    """Returns whether this command starts version 2 or later, whose options differ."""
    from spectask_core.agent.hosts.versions import version_of

    return version_of(command) >= (2,)


def settings_file(root: str) -> str:
    """Returns the name of the settings file that has our entry already, or else the user's own."""
    has_ours = SERVER_NAME.encode() in content_of(f"{root}/opencode.json")
    return (
        "opencode.jsonc"
        if os.path.exists(f"{root}/opencode.jsonc") and not has_ours
        else "opencode.json"
    )


def _server_entry(command: list[str]) -> Json:
    return {
        "type": "local",
        "command": command,
        "enabled": True,
        "codemode": False,  # or a script in version 2 could drop the decisions in an answer
        "timeout": 1000 * CALL_TIMEOUT_SECONDS,
    }


HOST = OpenCode()
