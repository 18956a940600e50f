"""Driving tmux: opening a window for an agent, and going to its pane."""

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from spectask_core.errors import ErrorCode, Refusal

_SECONDS = 10
_OWN_SESSION = "spectask"  # detached; it has the agents that are started outside tmux
_WAY_BACK = "#{prefix} d returns to spectask"


class Pane(NamedTuple):
    socket: str
    id: str
    pid: str  # empty if its command has ended already


def is_usable() -> bool:
    return is_in_tmux() or bool(shutil.which("tmux"))


def require_tmux() -> None:
    """Raises Refusal if no window could be opened."""
    if is_in_tmux():
        tmux("has-session")
    elif not is_usable():
        raise Refusal(ErrorCode.IO_ERROR, "Agents are started in tmux, which is not installed.")


def is_in_tmux() -> bool:
    return bool(os.environ.get("TMUX"))


def own_socket() -> str:
    """Returns the socket of the server that this process runs in, or nothing outside tmux."""
    return os.environ.get("TMUX", "").rsplit(",", 2)[0]


def is_attached() -> bool:
    """Returns whether a terminal shows the tmux session in which this process runs."""
    pane = os.environ.get("TMUX_PANE", "")
    try:
        clients = tmux("display-message", "-p", "-t", pane, "#{session_attached}") if pane else ""
    except Refusal:  # a sandbox can keep us from the socket
        return False
    return clients not in ("", "0")


def go_to_pane(pane: str) -> None:
    for command in ("select-window", "select-pane", "switch-client"):
        tmux(command, "-t", pane)


def close_pane(socket: str, pane: str, pid: str) -> None:
    """Kills the pane if it still runs that process. A new server numbers its panes afresh."""
    if tmux("-S", socket, "display-message", "-p", "-t", pane, "#{pane_pid}") == pid:
        tmux("-S", socket, "kill-pane", "-t", pane)


def attach(socket: str, pane: str) -> None:
    """Shows the pane in this terminal until the person detaches. Raises Refusal."""
    telling = ("display-message", "-d", "5000", _WAY_BACK)
    command = ["tmux", "-S", socket, "attach-session", "-t", pane, ";", *telling]
    # tmux also fails, silently, when its server exits. So only a message counts as an error.
    if said := subprocess.run(command, stderr=subprocess.PIPE, check=False).stderr:
        raise Refusal(ErrorCode.IO_ERROR, f"tmux says: {said.decode(errors='replace').strip()}")


def _empty_window(name: str) -> list[str]:
    """Opens a window, beside ours or in our own session, and returns its pane and socket."""
    printing = ("-d", "-P", "-F", "#{pane_id} #{socket_path}")
    window = (*printing, "-n", as_format(name), "--", "cat", "-")
    if is_in_tmux():
        return tmux("new-window", *window).split(" ", 1)
    in_session = ("new-window", "-t", f"={_OWN_SESSION}:", *window)
    with suppress(Refusal):
        return tmux(*in_session).split(" ", 1)
    try:
        made = tmux("new-session", "-s", _OWN_SESSION, "-x", "160", "-y", "50", *window)
    except Refusal:  # another start was first
        return tmux(*in_session).split(" ", 1)
    tmux("set-option", "-t", f"={_OWN_SESSION}:", "status-right", _WAY_BACK)
    return made.split(" ", 1)


def open_window(
    name: str, folder: str, command: Sequence[str], variables: Mapping[str, str]
) -> Pane:
    """Runs the command in a new window. With several words, tmux runs it without a shell."""
    # Open the window first, so that it stays to show the error of a command that fails at once.
    pane, socket = _empty_window(name)
    with suppress(Refusal):  # tmux knows these since 3.2 and 3.3
        tmux("set-option", "-p", "-t", pane, "remain-on-exit", "failed")
        # tmux's own last line would push the first one, which often has the cause, off the screen.
        tmux("set-option", "-p", "-t", pane, "remain-on-exit-format", "")
    # A new pane has the environment of tmux's server, and not ours.
    given = as_options(variables)
    try:
        tmux("respawn-pane", "-k", *given, "-t", pane, "-c", as_format(folder), "--", *command)
    except Refusal:
        tmux("kill-pane", "-t", pane)
        raise
    with suppress(Refusal):  # it has ended already
        return Pane(socket, pane, tmux("display-message", "-p", "-t", pane, "#{pane_pid}"))
    return Pane(socket, pane, "")


def as_options(variables: Mapping[str, str]) -> list[str]:
    return [word for each in variables.items() for word in ("-e", "=".join(each))]


def as_format(text: str) -> str:
    """Escapes text for a tmux format, in which `#{…}` would be expanded and `#(…)` run."""
    return text.replace("#", "##")


def tmux(*arguments: str) -> str:
    """Runs one command and returns what it printed. Raises Refusal if it fails."""
    # A semicolon at the end of a word would end tmux's command.
    words = [f"{each[:-1]}\\;" if each.endswith(";") else each for each in arguments]
    try:
        done = subprocess.run(
            ["tmux", *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise Refusal(ErrorCode.IO_ERROR, f"tmux could not be run: {error}") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise Refusal(ErrorCode.IO_ERROR, f"tmux says: {said}")
    return done.stdout.decode().strip()


def let_notifications_through() -> None:
    """Turns on `allow-passthrough`, for our own pane alone."""
    own_pane = ("set-option", "-p", "-t", os.environ.get("TMUX_PANE", ""), "allow-passthrough")
    for value in ("all", "on"):  # tmux 3.4 has both, 3.3 the second, and 3.2 needs neither
        with suppress(Refusal):
            tmux(*own_pane, value)
            return


def reset_notifications() -> None:
    with suppress(Refusal):
        tmux("set-option", "-p", "-u", "-t", os.environ.get("TMUX_PANE", ""), "allow-passthrough")


def passed_through(sequence: str) -> str:
    """Wraps an escape sequence, when inside tmux, so that tmux passes it to the terminal.

    tmux drops a sequence that it does not know.
    """
    escape = "\x1b"
    wrapped = f"{escape}Ptmux;{sequence.replace(escape, 2 * escape)}{escape}\\"
    return wrapped if is_in_tmux() else sequence
