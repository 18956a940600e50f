"""A hook's input and output in spectask's own terms, and the means to translate a host's."""

import os
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from spectask_core.sessions.channel import HostRequest

PROMPT_HOOK = "before-prompt-build"
TOOL_HOOK = "before-tool-call"
STOP_HOOK = "stop"
RESULT_HOOK = "after-tool-call"
STATUS_HOOK = "status"
END_HOOK = "session-end"
PERMISSION_HOOK = "permission-request"
WAKE_HOOK = "wait-for-wake"
HOOKS = (
    PROMPT_HOOK,
    TOOL_HOOK,
    STOP_HOOK,
    RESULT_HOOK,
    STATUS_HOOK,
    END_HOOK,
    PERMISSION_HOOK,
    WAKE_HOOK,
)
# It holds no decision: the prompt hook adds those, once the host has really started a turn.
WAKE_PROMPT = "spectask has news from the person who supervises you."
START_EVENTS = ("SessionStart", "SubagentStart")
PROMPT_EVENTS = ("SessionStart", "UserPromptSubmit", "")  # only these need `HookInput.process`

Json = dict[str, Any]


class ToolKind(StrEnum):
    EDIT = "edit"
    SHELL = "shell"
    OTHER = "other"


class Terminal(NamedTuple):
    """Where the person sees a session. What is not known is empty."""

    process: str = ""
    tmux_socket: str = ""
    tmux_pane: str = ""

    @classmethod
    def of(cls, process: str, environment: Mapping[str, str]) -> "Terminal":
        socket = environment.get("TMUX", "").rsplit(",", 2)[0]
        return cls(process, socket, environment.get("TMUX_PANE", ""))


class HookInput(NamedTuple):
    cwd: str
    session: str
    parent_session: str  # set only for a subagent
    tool: str
    params: Json
    event: str
    sent_back: bool  # the stop hook has already sent the agent back in this turn
    tool_kind: ToolKind = ToolKind.OTHER
    bare_tool: str = ""  # `tool` without the prefix that hosts put before spectask's tools
    is_persons_prompt: bool = False  # not a start, a notification, a heartbeat or a wake
    call_id: str = ""  # the host's id for this tool call
    process: str = ""  # identifies the host's process, where one process has one conversation
    continues_process: bool = False  # it takes the place of the process's last session
    forked_from: str = ""  # the session whose conversation it starts with
    project_dir: str = ""  # where the host was started
    shows_context: bool = False  # the host shows the model the `context` of a tool hook's answer
    named_paths: tuple[str, ...] = ()  # the files that an edit names; none for a patch
    command: str | list[Any] = ""  # a shell tool's line, or its words
    host: str = ""
    pid: str = ""  # of the host's process, even where that has many conversations
    terminal: Terminal | None = None  # only if that process is a server, apart from the terminal
    role: str = ""  # a subagent's kind
    is_start: bool = False  # a session begins, and has no prompt yet
    is_compaction: bool = False  # it looks like a start, but can come in the middle of a turn
    is_headless: bool = False  # the process ends with its turn
    reports_end: bool = False  # the host calls the end hook when it quits
    prompt: str = ""
    message: str = ""  # the agent's last
    status: str = ""  # for the status hook
    error: str = ""  # with the status `failed`: why the turn broke off
    is_foreign: bool = False  # another program runs the hooks that were written for this host
    has_background_work: bool = False
    status_file: str = ""  # where the host keeps its own status
    takes_answer: bool = True  # the host acts on what the permission hook answers
    hides_dialog: bool = False  # the host shows no dialog while the permission hook runs


class ToolNames(NamedTuple):
    """What a host calls its tools that edit files or run commands, and their parameters."""

    edit: tuple[str, ...]
    shell: tuple[str, ...]
    our_prefix: str  # before the names of spectask's tools
    path_keys: tuple[str, ...] = ()
    command_keys: tuple[str, ...] = ("command",)
    workdir_keys: tuple[str, ...] = ()


class HookFormat:
    """spectask's own format. A host's subclass overrides what it spells differently."""

    cwd_key = "cwd"
    session_key = "session"
    subagent_key = "agent_id"
    tool_key = "tool"
    params_key = "params"
    call_id_key = "call_id"
    event_key = "hook_event_name"
    sent_back_key = "stop_hook_active"
    own_prompt_openings: tuple[str, ...] = (WAKE_PROMPT,)  # of the prompts that are no person's

    def completed(self, read: HookInput, given: Json) -> HookInput:
        """Add what this host tells in other ways than by a key of the input."""
        return read

    def output(self, hook: str, event: str, answer: Json) -> Json | None:
        """What to print for a hook's answer, or None to print nothing."""
        return answer

    def request_in(self, plain: "HostRequest") -> "HostRequest":
        """Tell the host's questions and plans from a plain request for permission."""
        return plain

    def status_in(self, file: str, session: str) -> tuple[str, float] | None:
        """`working`, `waiting` or `idle`, and since when."""
        return None

    def error_in(self, file: str) -> tuple[str, float] | None:
        """What has ended the last turn, and when, for a host that tells no hook of it."""
        return None

    def runs_call(self, pid: str, call_id: str, since: float) -> bool:
        """Whether the host is seen to have begun that call after that time."""
        return False

    def wake(self, session: str, pid: str) -> bool:
        """Start a turn, or return False if the waiter's output does that. Raises OSError."""
        return False


def read_input(given: Json, formats: list[HookFormat], tools: list[ToolNames]) -> HookInput:
    """Where several formats or sets of tool names apply, the first one wins."""

    def text(*keys: str) -> str:
        return next((str(given[key]) for key in keys if given.get(key) not in (None, "")), "")

    session = text(*(each.session_key for each in formats))
    subagent = text(*(each.subagent_key for each in formats))
    parent_session = session if subagent else text("parent_session")
    tool = text(*(each.tool_key for each in formats))
    params = next((given[each.params_key] for each in formats if each.params_key in given), None)
    event = text(*(each.event_key for each in formats))
    is_hosts_prompt = (
        event in START_EVENTS
        or given.get("is_persons_prompt") is False
        or any(text("prompt").lstrip().startswith(each.own_prompt_openings) for each in formats)
    )
    read = HookInput(
        cwd=os.path.abspath(text(*(each.cwd_key for each in formats))),
        session=f"{session}/{subagent}" if subagent else session,
        parent_session=parent_session,
        tool=tool,
        params=params if isinstance(params, dict) else {"command": params},
        event=event,
        sent_back=any(given.get(each.sent_back_key) is True for each in formats),
        tool_kind=kind_of(tool, tools),
        bare_tool=without_our_prefix(tool, tools),
        is_persons_prompt=not (is_hosts_prompt or parent_session),
        call_id=text(*(each.call_id_key for each in formats)),
        process=text("process"),
        continues_process=given.get("continues_process") is True,
        forked_from=text("forked_from"),
        project_dir=text("project_dir"),
        shows_context=given.get("shows_context") is True,
        pid=text("pid"),
        role=text("agent_type", "role") if parent_session else "",
        is_start=event == "SessionStart",
        is_compaction=given.get("source") == "compact",
        prompt=text("prompt"),
        message=text("last_assistant_message"),
        status=text("status"),
        error=text("error"),
        takes_answer=given.get("takes_answer") is not False,
        has_background_work=bool(given.get("background_tasks")),
    )
    return formats[0].completed(with_parameters_read(read, tools), given)


def with_parameters_read(read: HookInput, known: list[ToolNames]) -> HookInput:
    def values(keys: Iterable[str]) -> list[Any]:
        return [read.params[key] for key in dict.fromkeys(keys) if read.params.get(key)]

    if read.tool_kind is ToolKind.EDIT:
        paths = values(key for names in known for key in names.path_keys)
        return read._replace(named_paths=tuple(each for each in paths if isinstance(each, str)))
    if read.tool_kind is not ToolKind.SHELL:
        return read
    if commands := values(key for names in known for key in names.command_keys):
        command = commands[0]
        read = read._replace(command=command if isinstance(command, list) else str(command))
    workdir_keys = [key for names in known for key in names.workdir_keys]
    if not (workdirs := values(workdir_keys)):
        return read
    return read._replace(
        cwd=os.path.normpath(os.path.join(read.cwd, os.path.expanduser(str(workdirs[0])))),
        params={key: value for key, value in read.params.items() if key not in workdir_keys},
        project_dir=read.project_dir or read.cwd,
    )


def kind_of(tool: str, known: list[ToolNames]) -> ToolKind:
    name = normalized(tool)
    for names in known:
        if name in map(normalized, names.edit):
            return ToolKind.EDIT
        if name in map(normalized, names.shell):
            return ToolKind.SHELL
    return ToolKind.OTHER


def normalized(tool: str) -> str:
    """`apply_patch` and `ApplyPatch` are the same tool."""
    return tool.lower().replace("_", "")


def without_our_prefix(tool: str, known: list[ToolNames]) -> str:
    """One host's prefix can begin another's, so the longest is removed."""
    return min((tool.removeprefix(names.our_prefix) for names in known), key=len)
