"""Working the tmux in which the person sits: opening a window, and going to a pane."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from spectask_core.errors import ErrorCode, Refusal

SECONDS = 10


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
    """Only if it still runs that process, since a new server numbers its panes afresh."""
    if tmux("-S", socket, "display-message", "-p", "-t", pane, "#{pane_pid}") == pid:
        tmux("-S", socket, "kill-pane", "-t", pane)


def open_window(
    name: str, folder: str, command: Sequence[str], variables: Mapping[str, str]
) -> tuple[str, str]:
    """Returns the pane and the pid. With several words, tmux runs a command without a shell."""
    # The window comes first, so that it stays to show why even a command that fails at once did.
    pane = tmux(
        "new-window", "-d", "-P", "-F", "#{pane_id}", "-n", as_format(name), "--", "cat", "-"
    )
    with suppress(Refusal):  # tmux knows these since 3.2 and 3.3
        tmux("set-option", "-p", "-t", pane, "remain-on-exit", "failed")
        # tmux's own last line would push the first one, which often has the cause, off the screen.
        tmux("set-option", "-p", "-t", pane, "remain-on-exit-format", "")
    # A new pane has the environment of tmux's server, and not ours.
    given = (word for each in variables.items() for word in ("-e", "=".join(each)))
    try:
        tmux("respawn-pane", "-k", *given, "-t", pane, "-c", as_format(folder), "--", *command)
    except Refusal:
        tmux("kill-pane", "-t", pane)
        raise
    with suppress(Refusal):  # it has ended already
        return pane, tmux("display-message", "-p", "-t", pane, "#{pane_pid}")
    return pane, ""


def as_format(text: str) -> str:
    """tmux would expand `#{…}` in it, and run `#(…)`."""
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
            timeout=SECONDS,
            check=False,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise Refusal(ErrorCode.IO_ERROR, f"tmux could not be run: {error}") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise Refusal(ErrorCode.IO_ERROR, f"tmux says: {said}")
    return done.stdout.decode().strip()


def let_notifications_through() -> None:
    """Sets an option of our own pane alone."""
    own_pane = ("set-option", "-p", "-t", os.environ.get("TMUX_PANE", ""), "allow-passthrough")
    for value in ("all", "on"):  # tmux 3.4 has both, 3.3 the second, and 3.2 needs neither
        with suppress(Refusal):
            tmux(*own_pane, value)
            return


def reset_notifications() -> None:
    with suppress(Refusal):
        tmux("set-option", "-p", "-u", "-t", os.environ.get("TMUX_PANE", ""), "allow-passthrough")


def passed_through(sequence: str) -> str:
    """tmux keeps an escape sequence that it does not know from the terminal, unless so wrapped."""
    escape = "\x1b"
    wrapped = f"{escape}Ptmux;{sequence.replace(escape, 2 * escape)}{escape}\\"
    return wrapped if is_in_tmux() else sequence
