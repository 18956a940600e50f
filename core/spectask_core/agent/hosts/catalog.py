"""What each host needs in a project, and what is left to do outside it."""

import json
import os
import re
import shlex
from collections.abc import Callable
from functools import partial
from glob import glob
from typing import Any

from msgspec import Struct

from spectask_core.agent.hosts.parts import Bundle, Settings
from spectask_core.agent.tools.registry import all_tools
from spectask_core.agent.tools.schema import input_schema
from spectask_core.resources import skills_dir
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import read_bytes

NAME = "spectask"
CALL_SECONDS = 600
HOOK_SECONDS = 10
OUR_HOOK = re.compile(r"spectask(?:_tui)?'? hook [a-z-]+ --host ")
CODEX_EVENTS = {
    "SessionStart": "before-prompt-build",
    "UserPromptSubmit": "before-prompt-build",
    "PreToolUse": "before-tool-call",
    "Stop": "stop",
}
CLAUDE_EVENTS = CODEX_EVENTS | {"SubagentStart": "before-prompt-build"}
CLAUDE_TOOLS = f"Write|Edit|MultiEdit|NotebookEdit|Bash|PowerShell|mcp__{NAME}__.*"
OPENCLAW_PLUGIN = ".openclaw/spectask-plugin"


class Host(Struct, frozen=True):
    parts: tuple[Settings | Bundle, ...]  # the first is its own, and shows that the host is set up
    steps: Callable[[str], list[str]]


def server(path: str, section: str, entry: Callable[[list[str]], Doc]) -> Settings:
    def add(doc: Any, command: list[str]) -> None:
        ours = doc.setdefault(section, {}).setdefault(NAME, {})
        for key, value in entry([*command, "mcp"]).items():
            if key not in ours or (
                key in ("command", "args") and ours[key] != value
            ):  # a tuned time-out stays
                ours[key] = value

    def strip(doc: Any) -> None:
        if doc.get(section, {}).pop(NAME, None) is not None and not doc[section]:
            del doc[section]

    return Settings(path, add, strip)


def is_our_hook(hook: Doc) -> bool:
    return bool(OUR_HOOK.search(hook.get("command", "")))


def add_hooks(host: str, events: dict[str, str], doc: Doc, command: list[str]) -> None:
    for event, name in events.items():
        line = shlex.join([*command, "hook", name, "--host", host])
        groups = doc.setdefault("hooks", {}).setdefault(event, [])
        ours = [hook for group in groups for hook in group.get("hooks", []) if is_our_hook(hook)]
        for hook in ours:
            hook["command"] = line
        if not ours:
            matcher = {"matcher": CLAUDE_TOOLS} if (host, event) == ("claude", "PreToolUse") else {}
            groups.append(
                {
                    **matcher,
                    "hooks": [{"type": "command", "command": line, "timeout": HOOK_SECONDS}],
                }
            )


def strip_hooks(doc: Doc) -> None:
    for event, groups in list(doc.get("hooks", {}).items()):
        for group in [each for each in groups if any(map(is_our_hook, each.get("hooks", [])))]:
            group["hooks"] = [hook for hook in group["hooks"] if not is_our_hook(hook)]
            if not group["hooks"]:
                groups.remove(group)
            if not groups:
                del doc["hooks"][event]
            if not doc["hooks"]:
                del doc["hooks"]


def files_in(folder: str) -> dict[str, bytes]:
    names = sorted(glob("**", root_dir=folder, recursive=True))
    return {
        name: read_bytes(f"{folder}/{name}") for name in names if os.path.isfile(f"{folder}/{name}")
    }


def skills(folder: str) -> tuple[Bundle, ...]:
    def shipped(name: str, command: list[str]) -> dict[str, bytes]:
        return files_in(f"{skills_dir()}/{name}")

    return tuple(
        Bundle(f"{folder}/{name}", partial(shipped, name)) for name in ("spec-task", "state")
    )


def openclaw_plugin(command: list[str]) -> dict[str, bytes]:
    setting = {"type": "boolean", "default": True, "description": "false turns the prompt hook off"}
    tools = [
        {
            "name": tool.name,
            "description": tool.description,
            "parameters": input_schema(tool.params),
        }
        for tool in all_tools().values()
    ]
    documents = {
        "package.json": {
            "name": NAME,
            "private": True,
            "type": "module",
            "openclaw": {"extensions": ["./index.js"]},
        },
        "openclaw.plugin.json": {
            "id": NAME,
            "activation": {"onStartup": True},
            "contracts": {"tools": list(all_tools())},
            "configSchema": {
                "type": "object",
                "additionalProperties": False,
                "properties": {"enforceOnSubAgents": setting},
            },
        },
        "spectask.json": {"command": command, "tools": tools},
    }
    files = {name: json.dumps(doc, indent=2).encode() + b"\n" for name, doc in documents.items()}
    return files | {"index.js": read_bytes(f"{os.path.dirname(__file__)}/openclaw_plugin.js")}


def openclaw_settings(root: str) -> Doc:
    entry = {"enabled": True, "hooks": {"allowConversationAccess": True}}
    return {"plugins": {"load": {"paths": [f"{root}/{OPENCLAW_PLUGIN}"]}, "entries": {NAME: entry}}}


def claude_server(line: list[str]) -> Doc:
    return {"type": "stdio", "command": line[0], "args": line[1:], "timeout": 1000 * CALL_SECONDS}


def opencode_server(line: list[str]) -> Doc:
    return {"type": "local", "command": line, "enabled": True, "timeout": 1000 * CALL_SECONDS}


def codex_server(line: list[str]) -> Doc:
    return {
        "command": line[0],
        "args": line[1:],
        "startup_timeout_sec": 30,
        "tool_timeout_sec": CALL_SECONDS,
    }


HOSTS = {
    "claude": Host(
        (
            server(".mcp.json", "mcpServers", claude_server),
            Settings(
                ".claude/settings.json", partial(add_hooks, "claude", CLAUDE_EVENTS), strip_hooks
            ),
            *skills(".claude/skills"),
        ),
        lambda root: ["Start Claude Code here, and accept the MCP server spectask when it asks."],
    ),
    "openclaw": Host(
        (Bundle(OPENCLAW_PLUGIN, openclaw_plugin), *skills(".agents/skills")),
        lambda root: [
            "Merge this into ~/.openclaw/openclaw.json, then restart the gateway:\n"
            + json.dumps(openclaw_settings(root), ensure_ascii=False)
        ],
    ),
    "opencode": Host(
        (server("opencode.json", "mcp", opencode_server), *skills(".agents/skills")),
        lambda root: [],
    ),
    "codex": Host(
        (
            server(".codex/config.toml", "mcp_servers", codex_server),
            Settings(".codex/hooks.json", partial(add_hooks, "codex", CODEX_EVENTS), strip_hooks),
            *skills(".agents/skills"),
        ),
        lambda root: [
            "Trust this project when Codex asks, or add to ~/.codex/config.toml:\n"
            f'[projects.{json.dumps(root, ensure_ascii=False)}]\ntrust_level = "trusted"',
            "Trust spectask's hooks in Codex: it runs no hook until you do.",
        ],
    ),
}
