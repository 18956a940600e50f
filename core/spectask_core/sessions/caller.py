"""Tells an agent's process from the person's, so that no agent acts in the person's name.

A host names its session in the environment of each command, and all that the command starts
inherits the name. The name counts only in a project where that session's hooks have reported, so
an agent is free to act on any other workspace, such as one that its tests make.
"""

import os

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.sessions import tmux
from spectask_core.sessions.activity import Reports, origin_of, read_reports, time_of
from spectask_core.sessions.reports import PARENT, Origin, Signal, folder_of
from spectask_core.storage import processes
from spectask_core.storage.files import list_folder
from spectask_core.storage.ledger import read_json

# OpenCode 1 and OpenClaw name no session, so our plugins set the first of these.
SESSION_VARIABLES = (
    "SPECTASK_SESSION",
    "CLAUDE_CODE_SESSION_ID",
    "CODEX_SESSION_ID",
    "OPENCODE_SESSION_ID",
)
_ASK_THE_PERSON = (
    "Only the person may do this, and the call comes from an agent's session. Nothing was changed. "
    "Ask the person to do it, in the console or in a terminal of their own."
)


def require_person(root: str) -> None:
    """Raises Refusal if this process belongs to an agent of the workspace's project."""
    if is_called_by_agent(root):
        raise Refusal(ErrorCode.APPROVAL_REQUIRED, _ASK_THE_PERSON)


def is_called_by_agent(root: str) -> bool:
    folders = (folder_of(os.environ.get(name, ""), root) for name in SESSION_VARIABLES)
    return any(os.path.isdir(folder) and not _is_persons_after_all(folder) for folder in folders)


def _is_persons_after_all(folder: str) -> bool:
    """Returns whether this process is the person's, though it has that session's variable."""
    reports = read_reports(folder)
    origin = origin_of(reports)
    if origin is None:
        return False
    return (
        _is_typed_between_turns(folder, origin, reports)
        or _is_in_watched_tmux(origin)
        or _is_terminal_that_outlived(origin)
    )


def _is_typed_between_turns(folder: str, origin: Origin, reports: Reports) -> bool:
    """Returns whether the host started this command while the agent and its subagents were idle.

    A host gives the person's `!` command the same environment as the agent's commands. But the tool
    hook comes before each of the agent's, so none of those starts while it is idle. One that runs
    on in the background was started before that.
    """
    started_at = processes.start_under(origin.process)
    if started_at is None:
        return False
    family = [reports, *map(read_reports, _subagents_of(folder, origin.session))]
    return all(_has_rested_since(started_at, each) for each in family)


def _has_rested_since(moment: float, reports: Reports) -> bool:
    worked_at = time_of(reports, Signal.TURN, Signal.CALL)
    return worked_at < time_of(reports, Signal.START, Signal.STOP, Signal.END) < moment


def _subagents_of(folder: str, session: str) -> list[str]:
    agents = os.path.dirname(folder)
    folders = (f"{agents}/{name}" for name in list_folder(agents))
    return [each for each in folders if read_json(f"{each}/{PARENT}") == session]


def _is_in_watched_tmux(origin: Origin) -> bool:
    """Returns whether this process is in an attached tmux session on a server not the host's.

    A tmux server that an agent started passes the agent's variables on to every window. A session
    of that server is the person's while they are attached to it.
    """
    hosts_own = ("", origin.tmux_socket, origin.server_socket)
    return tmux.own_socket() not in hosts_own and tmux.is_attached()


def _is_terminal_that_outlived(origin: Origin) -> bool:
    """Returns whether this process has a terminal and the session's host has quit.

    An editor or a terminal that an agent opened keeps its variables after that.
    """
    return processes.is_alive(origin.process) is False and os.isatty(0)
