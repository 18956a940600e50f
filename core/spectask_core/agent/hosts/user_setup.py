"""`spectask init --user`: connecting a host once, in the person's own settings."""

import os
from functools import partial

from spectask_core.agent.hooks.once import RUN_EACH_COPY
from spectask_core.agent.hosts.base import SHARED_SKILLS_FOLDER
from spectask_core.agent.hosts.opencode import settings_file
from spectask_core.agent.hosts.parts import Part
from spectask_core.agent.hosts.registry import HOSTS
from spectask_core.agent.hosts.settings import Entries, HookEntries
from spectask_core.agent.hosts.setup import Report
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.project.known_projects import forget_project
from spectask_core.project.roots import ledger_of, own_config_folder
from spectask_core.project.settings import config_file
from spectask_core.project.user_install import LEFT_OUT, is_adopted, own_ledger
from spectask_core.sessions.upgrade import upgrade
from spectask_core.storage.files import is_within, remove

APPROVED_SERVERS = ("enabledMcpjsonServers",)


def user_parts(name: str) -> list[Part]:
    """Returns the project's parts, moved to where the host keeps the person's. Raises Refusal."""
    home = own_ledger().top
    places = places_for(name, home)
    parts = []
    for part in HOSTS[name].parts(os.devnull):
        for old, new in places.items():
            if is_within(part.path, old):
                part.path = os.path.relpath(new + part.path.removeprefix(old), home)
                part.command_file = None
                part.is_users = True
                parts.append(part)
                break
        if isinstance(part, Entries):
            # In the person's settings this would approve any repository's server of our name.
            kept = (each for each in part.parts if getattr(each, "keys", ()) != APPROVED_SERVERS)
            part.parts = tuple(kept)
        if isinstance(part, HookEntries) and name in RUN_EACH_COPY:
            part.flags = ["--user"]
    return parts


def places_for(name: str, home: str) -> dict[str, str]:
    """Returns, by the path in a project, the person's own."""
    match name:
        case "claude":
            moved = os.environ.get("CLAUDE_CONFIG_DIR")
            folder = moved or f"{home}/.claude"
            return {
                ".mcp.json": f"{moved or home}/.claude.json",
                ".claude/settings.json": f"{folder}/settings.json",
                ".claude/skills": f"{folder}/skills",
            }
        case "codex":
            folder = os.environ.get("CODEX_HOME") or f"{home}/.codex"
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
        ledger.write(f"hosts/{name}", "")
        report.hints += filter(None, [HOSTS[name].permissions_note])
        if name in RUN_EACH_COPY:
            report.steps.append(f"Trust spectask's hooks in {name}: it runs no hook until you do.")
    return report


def tear_down_for_user(hosts: list[str]) -> Report:
    ledger = own_ledger()
    report = Report()
    for name in hosts:
        for part in user_parts(name):
            report.mention_edits(ledger.top, part)
            report.attempt(part.path, partial(part.uninstall, ledger.top))
        if not report.problems:
            remove(f"{ledger.folder}/hosts/{name}")
    return report


def leave_out(root: str) -> None:
    """Raises Refusal or OSError."""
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
