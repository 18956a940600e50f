"""A hook's input and output in spectask's own terms, and the means to translate a host's."""

from collections.abc import Mapping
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
PROMPT_EVENTS = ("SessionStart", "UserPromptSubmit", "")  # only these need `HookInput.process`

Json = dict[str, Any]


class ToolKind(StrEnum):
    EDIT = "edit"
    SHELL = "shell"
    OTHER = "other"


class Terminal(NamedTuple):
    """The terminal in which the person sees a session. Unknown fields are empty."""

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


class HookFormat:
    """spectask's own format. A host's subclass overrides what the host does differently."""

    def completed(self, read: HookInput, given: Json) -> HookInput:
        """Returns the input with what this host reports in other ways than by an input key."""
        return read

    def output(self, hook: str, event: str, answer: Json) -> Json | None:
        """Returns what to print for a hook's answer, or None to print nothing."""
        return answer

    def request_in(self, plain: "HostRequest") -> "HostRequest":
        """Returns the permission request as a question or a plan, if it is one."""
        return plain

    def status_in(self, file: str, session: str) -> tuple[str, float] | None:
        """Returns the host's own status (`working`, `waiting` or `idle`) and when it began."""
        return None

    def error_in(self, file: str) -> tuple[str, float] | None:
        """Returns the error that ended the last turn and its time, if no hook reports errors."""
        return None

    def runs_call(self, pid: str, call_id: str, since: float) -> bool:
        """Returns whether the host is seen to have started that call after that time."""
        return False

    def wake(self, session: str, pid: str) -> bool:
        """Starts a turn, or returns False if the waiter's output does that. Raises OSError."""
        return False
