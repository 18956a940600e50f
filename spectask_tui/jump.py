"""Going to the terminal in which an agent runs."""

import os
import shlex
import subprocess

from spectask_core.items.agent import AgentItem
from spectask_core.sessions.processes import is_alive
from spectask_tui.presenters.agent import where_it_runs

TMUX_TIMEOUT = 5


def jump_to(agent: AgentItem) -> str:
    """Returns where it runs if tmux cannot take the person there, and else nothing."""
    origin = agent.origin
    if not agent.is_live:
        return f"{agent.name} is gone. It ran {where_it_runs(agent)}."
    words = f"{agent.name} runs {where_it_runs(agent)}."
    if not origin.tmux_pane or (origin.process and not is_alive(origin.process)):
        return words
    tmux = ["tmux", "-S", origin.tmux_socket]
    if os.environ.get("TMUX", "").rsplit(",", 2)[0] != origin.tmux_socket:
        return f"{words} To get there: {shlex.join([*tmux, 'attach', '-t', origin.tmux_pane])}"
    pane = ["-t", origin.tmux_pane]
    command = [
        *tmux,
        "select-window",
        *pane,
        ";",
        "select-pane",
        *pane,
        ";",
        "switch-client",
        *pane,
    ]
    try:
        done = subprocess.run(command, capture_output=True, timeout=TMUX_TIMEOUT, check=False)
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        return f"{words} tmux failed: {error}"
    said = done.stderr.decode(errors="replace").strip()
    return f"{words} tmux says: {said}" if done.returncode else ""
