"""`spectask init --user`: connecting a host once, in the person's own settings."""

import os
from functools import partial

from spectask_core.agent.hooks.once import RUN_EACH_COPY
from spectask_core.agent.hosts.base import SHARED_SKILLS_FOLDER
from spectask_core.agent.hosts.claude import server_entry
from spectask_core.agent.hosts.claude_state import StateFileEntry
from spectask_core.agent.hosts.opencode import settings_file
from spectask_core.agent.hosts.parts import Part
from spectask_core.agent.hosts.profiles import PROFILES, profile_of
from spectask_core.agent.hosts.registry import HOSTS
from spectask_core.agent.hosts.settings import Entries, HookEntries, ServerEntry
from spectask_core.agent.hosts.setup import Report
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.project.known_projects import forget_project
from spectask_core.project.roots import ledger_of, own_config_folder
from spectask_core.project.settings import config_file
from spectask_core.project.user_install import LEFT_OUT, is_adopted, own_ledger
from spectask_core.sessions.upgrade import upgrade
from spectask_core.storage.files import content_of, is_within, remove

_HOOK_FILES = ("settings.json", "hooks.json")
_APPROVED_SERVERS = ("enabledMcpjsonServers",)


def user_parts(name: str) -> list[Part]:
    """Returns the project's parts, moved to where the host keeps the person's. Raises Refusal."""
    home = own_ledger().top
    places = _places_for(name, home)
    parts = []
    for each in HOSTS[name].parts(os.devnull):
        is_state = name == "claude" and isinstance(each, ServerEntry)
        part = StateFileEntry(each.path, "mcpServers", server_entry) if is_state else each
        for old, new in places.items():
            if is_within(part.path, old):
                part.path = os.path.relpath(new + part.path.removeprefix(old), home)
                part.command_file = None
                part.is_users = True
                parts.append(part)
                break
        if isinstance(part, Entries):
            # In the person's settings this would approve any repository's server of our name.
            kept = (
                entry for entry in part.parts if getattr(entry, "keys", ()) != _APPROVED_SERVERS
            )
            part.parts = tuple(kept)
        if isinstance(part, HookEntries) and name in RUN_EACH_COPY:
            part.flags = ["--user"]
    return parts


def _places_for(name: str, home: str) -> dict[str, str]:
    """Maps each path in a project to its place in the person's own settings."""
    match name:
        case "claude":
            folder = os.path.expanduser(profile_of(name))
            moved = "" if profile_of(name) == PROFILES[name][1] else folder
            return {
                ".mcp.json": f"{moved or home}/.claude.json",
                ".claude/settings.json": f"{folder}/settings.json",
                ".claude/skills": f"{folder}/skills",
            }
        case "codex":
            folder = os.path.expanduser(profile_of(name))
            return {".codex": folder, SHARED_SKILLS_FOLDER: f"{home}/{SHARED_SKILLS_FOLDER}"}
        case "opencode":
            folder = f"{os.path.dirname(own_config_folder())}/opencode"
            return {
                "opencode.json": f"{folder}/{settings_file(folder)}",
                ".opencode": folder,
                SHARED_SKILLS_FOLDER: f"{folder}/skills",
            }
    message = f"{name} is connected for each project, with `spectask init --host {name}`."
    raise Refusal(ErrorCode.INVALID_PARAMS, message)


def set_up_for_user(hosts: list[str], command: list[str]) -> Report:
    ledger = own_ledger()
    report = Report()
    for name, parts in {name: user_parts(name) for name in hosts}.items():
        for part in parts:
            report.mention_edits(ledger.top, part)
            report.attempt(part.path, partial(part.install, ledger.top, command))
        own = [profile_of(name)] if name in PROFILES else []
        ledger.write(f"hosts/{name}", [*_other_profiles(name), *own])
        report.hints += filter(None, [HOSTS[name].permissions_note])
        if name in RUN_EACH_COPY:
            report.steps.append(f"Trust spectask's hooks in {name}: it runs no hook until you do.")
    return report


def tear_down_for_user(hosts: list[str]) -> Report:
    ledger = own_ledger()
    report = Report()
    for name in hosts:
        others = _other_profiles(name)
        for part in (each for each in user_parts(name) if not (others and _is_for_all(each, name))):
            report.mention_edits(ledger.top, part)
            report.attempt(part.path, partial(part.uninstall, ledger.top))
        if others:
            ledger.write(f"hosts/{name}", others)
        elif not report.problems:
            remove(f"{ledger.folder}/hosts/{name}")
    return report


def _other_profiles(name: str) -> list[str]:
    """Returns the folders of the host's other profiles that still have our hooks."""
    if name not in PROFILES:
        return []
    folders = {*(own_ledger().read(f"hosts/{name}") or ()), PROFILES[name][1]}
    own = os.path.expanduser(profile_of(name))
    return [
        folder
        for folder in sorted(folders)
        if (path := os.path.expanduser(folder)) != own
        if any(f"--host {name}".encode() in content_of(f"{path}/{file}") for file in _HOOK_FILES)
    ]


def _is_for_all(part: Part, name: str) -> bool:
    """Returns whether every profile of the host reads this part."""
    return name == "codex" and is_within(part.path, SHARED_SKILLS_FOLDER)


def leave_out(root: str) -> None:
    """Excludes a repository from the person's own hooks. Raises Refusal or OSError."""
    if config_file(root) and not is_adopted(root):
        message = "This project is connected itself. `spectask init --remove` undoes that."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    if ledger_of(root).tree is None:
        raise Refusal(
            ErrorCode.INVALID_PARAMS, "Outside a git repository the hooks do nothing anyway."
        )
    upgrade(root, is_writing=True)
    ledger_of(root).write(LEFT_OUT, "")
    forget_project(root)
