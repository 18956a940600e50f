"""Which terminal shows a Codex session that runs in an app server, such as the shared daemon.

There the hooks are the server's children, and have the environment of the terminal that happened
to start it. Nothing in their input names the session's own.
"""

import os
from collections.abc import Mapping

from spectask_core.agent.hooks.formats import Terminal
from spectask_core.agent.hosts import traces
from spectask_core.storage import processes
from spectask_core.storage.ledger import read_json

_RUNS_NO_CLIENT = {"--no-daemon", "app-server", "exec", "e", "review", "queue", "login", "sandbox"}


def _home_in(environment: Mapping[str, str]) -> str:
    return environment.get("CODEX_HOME") or f"{environment.get('HOME', '')}/.codex"


def is_daemon(pid: str) -> bool:
    """Returns whether the process is Codex's shared daemon, without needing psutil."""
    match read_json(f"{_home_in(os.environ)}/app-server-daemon/daemon.pid"):
        case {"pid": int(noted)}:
            return str(noted) == pid
    return False


def terminal_of(transcript: str, folder: str) -> Terminal:
    """Returns the session's terminal, which is known only if just one is open on its folder."""
    if traces.found_in_transcript(transcript, r'"originator":"([^"]+)"') != "codex-tui":
        return Terminal()  # an editor or an app shows it
    match [each for each in processes.in_terminals("codex") if _is_client(each, folder)]:
        case [only]:
            return Terminal.of(processes.identity_of(only.pid), only.environment)
    return Terminal()


def _is_client(process: processes.Running, folder: str) -> bool:
    return (
        _RUNS_NO_CLIENT.isdisjoint(process.arguments)
        and _home_in(process.environment) == _home_in(os.environ)
        and os.path.realpath(os.path.join(process.cwd, folder_option(process.arguments))) == folder
    )


def folder_option(arguments: list[str]) -> str:
    """Returns the value of `-C` or `--cd`. Codex does not change into that folder."""
    for word, following in zip(arguments, [*arguments[1:], ""], strict=True):
        for option in ("--cd", "-C"):
            if word.startswith(option):
                return word.removeprefix(option).removeprefix("=") or following
    return ""
