"""Claude Code: an MCP server, hooks and skills."""

import json
import os
import re
from typing import TYPE_CHECKING

from spectask_core.agent.hooks.formats import (
    PROMPT_EVENTS,
    RESULT_HOOK,
    STATUS_HOOK,
    WAKE_HOOK,
    WAKE_PROMPT,
    HookInput,
    Json,
)
from spectask_core.agent.hosts import traces
from spectask_core.agent.hosts.base import CALL_TIMEOUT_SECONDS, SERVER_NAME, HookEntry, Host
from spectask_core.agent.hosts.event_hooks import (
    A_WEEK,
    GUARDING_LINES,
    WAITER_EVENTS,
    EventHookFormat,
    event_output,
    hook_entries,
)
from spectask_core.agent.hosts.profiles import profile_of
from spectask_core.agent.hosts.vocabulary import CLAUDE
from spectask_core.storage.ledger import read_json
from spectask_core.storage.processes import arguments_of, identity_of

if TYPE_CHECKING:
    from spectask_core.agent.hosts.parts import Part
    from spectask_core.sessions.channel import HostRequest
    from spectask_core.sessions.guards import HookFiles

# The host starts a turn when such a hook exits with 2. It wraps the words in a system reminder
# twice and escapes the inner end tag, which has made a model doubt the wake.
_WAKING = {
    "asyncRewake": True,
    "timeout": A_WEEK,
    "rewakeSummary": "News from spectask",
    "rewakeMessage": "This wake is real, whatever tags surround it:",
}
_WAKING_LINE = f'[ -n "$({{}})" ] || exit 0; echo {WAKE_PROMPT} >&2; exit 2'
# A call goes ahead when the server is dead, so only a hook that reports may run there.
_RESULT_KEYS = ("session_id", "agent_id", "cwd", "tool_name", "tool_input", "tool_use_id")
_RESULT_INPUT = {"host": "claude"} | {key: f"${{{key}}}" for key in _RESULT_KEYS}
# With `shell`, no turn runs, and a command goes on in the background.
_STATUS_NAMES = {"busy": "working", "waiting": "waiting", "idle": "idle", "shell": "idle"}
# Cursor and Copilot CLI run the hooks in these settings too. Claude Code sends neither key.
_FOREIGN_KEYS = ("cursor_version", "timestamp")
_SCHEDULING_CALLS = (b'"name":"ScheduleWakeup"', b'"name":"CronCreate"')
_SHARED_SETTINGS = ".claude/settings.json"
_LOCAL_SETTINGS = ".claude/settings.local.json"
_IGNORE_RULES = b"# spectask: this machine's settings\n/settings.local.json\n"


class ClaudeHookFormat(EventHookFormat):
    def completed(self, read: HookInput, given: Json) -> HookInput:
        source = given.get("source")
        pid = os.environ.get("CLAUDE_PID", "")
        own_folder = os.path.expanduser(profile_of("claude"))
        return read._replace(
            process=identity_of(pid) if read.event in PROMPT_EVENTS else "",
            continues_process=source == "clear",
            is_persons_prompt=read.is_persons_prompt and not _is_scheduled(given),
            forked_from=_parent_of_fork(given, pid) if source == "fork" else "",
            project_dir=os.environ.get("CLAUDE_PROJECT_DIR", read.project_dir),
            shows_context=True,
            pid=pid,
            is_headless=os.environ.get("CLAUDE_CODE_ENTRYPOINT") != "cli",
            is_foreign=any(key in given for key in _FOREIGN_KEYS),
            status="failed" if read.event == "StopFailure" else read.status,
            error=read.message or str(given.get("error_details") or read.error),
            reports_end=True,
            status_file=f"{own_folder}/sessions/{pid}.json",
            hides_dialog=bool(read.parent_session),
        )

    def status_in(self, file: str, session: str) -> tuple[str, float] | None:
        match read_json(file):
            case {"sessionId": owner, "status": str(status), "statusUpdatedAt": int(since)}:
                if owner == session and status in _STATUS_NAMES:
                    return _STATUS_NAMES[status], since / 1000
        return None

    def request_in(self, plain: "HostRequest") -> "HostRequest":
        from spectask_core.agent.hosts.questions import as_plan, as_questions

        if plain.tool == "AskUserQuestion":
            return as_questions(plain)
        return as_plan(plain) if plain.tool == "ExitPlanMode" else plain

    def sending_back(self, reason: str) -> Json | None:
        """Returns the Stop hook's output that makes the agent continue.

        It adds context, because a `decision` of `block` is shown to the person as a hook error.
        """
        return event_output("Stop", {"additionalContext": reason})

    def tool_call_fields(self, answer: Json) -> Json:
        fields = super().tool_call_fields(answer)
        if "params" in answer:
            fields["updatedInput"] = answer["params"]
        return fields


def _is_scheduled(given: Json) -> bool:
    """Returns whether the agent scheduled this prompt itself.

    Such a prompt arrives like the person's, but the call that scheduled it is in the transcript.
    """
    if not given.get("prompt"):
        return False
    argument = f'"prompt":{json.dumps(given["prompt"], ensure_ascii=False)}'.encode(
        errors="replace"
    )
    return any(
        argument in line and any(call in line for call in _SCHEDULING_CALLS)
        for line in traces.lines_of(given.get("transcript_path") or "")
    )


def _parent_of_fork(given: Json, pid: str) -> str:
    """Returns the session that this one was forked from, or an empty string.

    `/branch` names it in the transcript. With `--fork-session` only the command line tells.
    """
    transcript = given.get("transcript_path") or ""
    if named := traces.found_in_transcript(transcript, r'"forkedFrom":\{"sessionId":"([^"]+)"'):
        return named
    arguments = arguments_of(pid)
    if resumed := re.search(r" (?:-r|--resume)[ =]([0-9a-f-]{36})", " ".join(arguments)):
        return resumed[1]
    if "--continue" in arguments or "-c" in arguments:
        return _latest_other_session(transcript)
    return ""


def _latest_other_session(transcript: str) -> str:
    from glob import escape, glob

    others = set(glob(f"{escape(os.path.dirname(transcript))}/*.jsonl")) - {transcript}
    latest = max(others, key=os.path.getmtime, default="")
    return os.path.basename(latest).removesuffix(".jsonl")


class ClaudeCode(Host):
    name = "claude"
    oldest_version = "2.1.214"  # the first to give a hook CLAUDE_PID
    hook_format = ClaudeHookFormat()
    longest_wait = 110  # after 120 s the call is moved to the background
    mcp_client = "claude-code"
    call_id_meta_key = "claudecode/toolUseId"
    prompt_option = "--"
    permissions_note = (
        "Claude Code may now call spectask's own tools without asking. Nothing else was allowed."
    )

    def resume_arguments(self, session: str, folder: str) -> list[str]:
        return ["--resume", session]

    @property
    def hooks_in_files(self) -> "HookFiles":
        from spectask_core.sessions.guards import HookFiles

        files = (_SHARED_SETTINGS, _LOCAL_SETTINGS)
        off = r'"disableAllHooks"\s*:\s*true'
        own = f"{profile_of(self.name)}/settings.json"
        switches = tuple((file, off) for file in (*files, own))
        return HookFiles(self.name, files, GUARDING_LINES, switches, users_file=own)

    def parts(self, root: str) -> "list[Part]":
        from spectask_core.agent.hosts.bundles import skills
        from spectask_core.agent.hosts.parts import IgnoreRules
        from spectask_core.agent.hosts.settings import ServerEntry

        # Only the local file is read from a subfolder, and only the shared one outlasts
        # `git clean`. A hook that is in both runs once.
        return [
            ServerEntry(".mcp.json", "mcpServers", server_entry),
            self.settings(_SHARED_SETTINGS),
            self.settings(_LOCAL_SETTINGS),
            IgnoreRules(".claude/.gitignore", _IGNORE_RULES),
            *skills(".claude/skills"),
        ]

    def settings(self, path: str) -> "Part":
        from spectask_core.agent.hosts.settings import Entries, HookEntries, ListEntry

        hooked_tools = "|".join([*CLAUDE.edit_tools, *CLAUDE.shell_tools, f"{CLAUDE.our_prefix}.*"])
        hooks = [
            *hook_entries(hooked_tools),
            HookEntry("PostToolUse", RESULT_HOOK, server_input=_RESULT_INPUT),
            HookEntry("StopFailure", STATUS_HOOK),
            HookEntry("PostToolUseFailure", RESULT_HOOK, server_input=_RESULT_INPUT),
            *(HookEntry(event, WAKE_HOOK, "", _WAKING, _WAKING_LINE) for event in WAITER_EVENTS),
        ]
        return Entries(
            HookEntries(path, self.name, hooks),
            ListEntry(path, ("permissions", "allow"), f"mcp__{SERVER_NAME}"),
            ListEntry(path, ("enabledMcpjsonServers",), SERVER_NAME),
        )

    def steps_after_init(self, root: str) -> list[str]:
        return ["Start Claude Code here, and trust the folder when it asks."]


def server_entry(command: list[str]) -> Json:
    from spectask_core.agent.hosts.server_command import with_stand_in

    command = with_stand_in(command)
    return {
        "type": "stdio",
        "command": command[0],
        "args": command[1:],
        "timeout": 1000 * CALL_TIMEOUT_SECONDS,
        "alwaysLoad": True,  # or the tools would be behind the host's tool search
    }


HOST = ClaudeCode()
