"""Codex: an MCP server, skills, and hooks in Claude Code's layout."""

import json
import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING

from spectask_core.agent.hooks.formats import (
    PROMPT_EVENTS,
    RESULT_HOOK,
    STATUS_HOOK,
    WAKE_HOOK,
    WAKE_PROMPT,
    HookInput,
    Json,
    Terminal,
)
from spectask_core.agent.hosts import codex_daemon, traces
from spectask_core.agent.hosts.base import (
    CALL_TIMEOUT_SECONDS,
    SHARED_SKILLS_FOLDER,
    HookEntry,
    Host,
)
from spectask_core.agent.hosts.event_hooks import (
    A_WEEK,
    GUARDING_LINES,
    IN_BACKGROUND,
    WAITER_EVENTS,
    EventHookFormat,
    hook_entries,
)
from spectask_core.agent.hosts.profiles import profile_of
from spectask_core.storage.processes import (
    arguments_of,
    has_descendant_with_variable,
    identity_of,
    program_of,
)
from spectask_core.storage.repository import main_checkout, same_place_in, work_tree_of

if TYPE_CHECKING:
    from spectask_core.agent.hosts.parts import Part
    from spectask_core.sessions.guards import HookFiles

_QUEUE_TIMEOUT = 30
_EDGE_OF_TURN = rb'"payload":\{"type":"(task_started|task_complete|turn_aborted)"'


class CodexHookFormat(EventHookFormat):
    def completed(self, read: HookInput, given: Json) -> HookInput:
        source = given.get("source")
        pid = str(os.getppid())
        transcript = str(given.get("transcript_path") or "")
        if read.event in PROMPT_EVENTS:
            process, terminal = _process_and_terminal(pid, transcript)
        else:
            process, terminal = "", Terminal() if codex_daemon.is_daemon(pid) else None
        if terminal and not (read.is_persons_prompt or read.is_start):
            process, terminal = "", Terminal()  # a wake can reach a session with no terminal
        return read._replace(
            process=process,
            terminal=terminal,
            continues_process=source == "clear",
            forked_from=_parent_of_fork(transcript) if source == "fork" else "",
            project_dir=os.getcwd(),  # the input's `cwd` follows a command's `workdir`
            shows_context=True,
            pid=pid,
            status_file=transcript,
            reports_end=True,
            status="interrupted" if read.event == "Interrupt" else "",
            hides_dialog=True,
        )

    def error_in(self, file: str) -> tuple[str, float] | None:
        from datetime import datetime

        lines = reversed(traces.last_lines_of(file))
        edge = next((each for each in lines if re.search(_EDGE_OF_TURN, each)), b"")
        with suppress(ValueError):  # there is none, or it is still being written
            match json.loads(edge):
                case {"timestamp": str(moment), "payload": {"error": {"message": str(message)}}}:
                    return _in_plain_words(message), datetime.fromisoformat(moment).timestamp()
        return None

    def runs_call(self, pid: str, call_id: str, since: float) -> bool:
        return has_descendant_with_variable(pid, "CODEX_TOOL_CALL_ID", call_id, since)

    def wake(self, session: str, pid: str) -> bool:
        import subprocess

        program = program_of(pid)
        command = [program if os.path.isfile(program) else "codex", "queue", "--thread", session]
        try:
            subprocess.run(
                [*command, "--message", WAKE_PROMPT],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_QUEUE_TIMEOUT,
                check=True,
            )
        except subprocess.SubprocessError as error:
            raise OSError(f"codex queue failed: {error}") from None
        return True


def _process_and_terminal(pid: str, transcript: str) -> tuple[str, Terminal | None]:
    """Returns an id for the session's process, and its terminal if it runs in an app server.

    The id stays the same through `/clear`. An app server holds many conversations, so there it is
    the terminal's.
    """
    arguments = arguments_of(pid)
    if "app-server" in arguments:
        terminal = codex_daemon.terminal_of(transcript, os.getcwd())
        return terminal.process, terminal
    if not arguments and codex_daemon.is_daemon(pid):
        # No terminal can be seen either, so the folder has to stand for it.
        return f"{identity_of(pid)} {os.getcwd()}", Terminal()
    return identity_of(pid), None


def _in_plain_words(error: str) -> str:
    """Returns an error's message. Codex passes on the provider's JSON if it has no message."""
    with suppress(ValueError):
        match json.loads(error):
            case {"error": {"message": str(message)}}:
                return message
    return error


def _parent_of_fork(transcript: str) -> str:
    return traces.found_in_transcript(transcript, r'"forked_from_id":"([^"]+)"')


class Codex(Host):
    name = "codex"
    oldest_version = "0.177.3"
    hook_format = CodexHookFormat()
    longest_wait = 25  # in code mode the model goes on after 30 s, and may never read the answer
    mcp_client = "codex-mcp-client"
    call_id_meta_key = "callId"
    prompt_option = "--"
    permissions_note = (
        "Codex may now call spectask's own tools without asking. Nothing else was allowed."
    )

    def resume_arguments(self, session: str, folder: str) -> list[str]:
        """Returns the arguments that resume a session. Without `-C`, Codex asks for the folder."""
        return ["resume", "-C", folder, session]

    @property
    def hooks_in_files(self) -> "HookFiles":
        from spectask_core.sessions.guards import HookFiles

        off = r"(?m)^\s*(features\.)?(codex_)?hooks\s*=\s*false"
        switches = ((".codex/config.toml", off), (f"{profile_of(self.name)}/config.toml", off))
        own = f"{profile_of(self.name)}/hooks.json"
        return HookFiles(
            self.name,
            (".codex/hooks.json",),
            GUARDING_LINES,
            switches,
            is_in_main=True,
            users_file=own,
        )

    def parts(self, root: str) -> "list[Part]":
        from spectask_core.agent.hosts.bundles import skills
        from spectask_core.agent.hosts.settings import HookEntries, ServerEntry

        interrupt = HookEntry("Interrupt", STATUS_HOOK, "", {"timeout": 3})
        waiting = IN_BACKGROUND | {"timeout": A_WEEK}
        waiters = [HookEntry(each, WAKE_HOOK, "", waiting) for each in WAITER_EVENTS]
        result = HookEntry("PostToolUse", RESULT_HOOK, "", IN_BACKGROUND)
        hooks = [*hook_entries(), result, interrupt, *waiters]
        return [
            ServerEntry(".codex/config.toml", "mcp_servers", _server_entry),
            HookEntries(".codex/hooks.json", self.name, hooks),
            *skills(SHARED_SKILLS_FOLDER),
        ]

    def steps_after_init(self, root: str) -> list[str]:
        steps = [
            "Trust this project when Codex asks, or add to ~/.codex/config.toml:\n"
            f'[projects.{json.dumps(root, ensure_ascii=False)}]\ntrust_level = "trusted"',
            "Trust spectask's hooks in Codex: it runs no hook until you do.",
        ]
        if (tree := work_tree_of(root)) and (main := main_checkout(tree)).top != tree.top:
            steps.append(
                f"Run this init in {same_place_in(main, root)} too, if you have not: "
                "Codex reads hooks only from the main checkout."
            )
        return steps


def _server_entry(command: list[str]) -> Json:
    from spectask_core.agent.hosts.server_command import with_stand_in

    command = with_stand_in(command)
    return {
        "command": command[0],
        "args": command[1:],
        "startup_timeout_sec": 30,
        "tool_timeout_sec": CALL_TIMEOUT_SECONDS,
        "required": True,  # or the first request would not wait for the tools
        "omit_tools_from": ["deferred"],  # or they would be behind the host's tool search
        "default_tools_approval_mode": "approve",
    }


HOST = Codex()
