"""Going to the terminal in which an agent runs."""

import shlex
from contextlib import nullcontext

from textual.app import App

from spectask_core.errors import Refusal
from spectask_core.items.agent import AgentItem
from spectask_core.sessions import tmux
from spectask_core.storage.processes import is_alive
from spectask_tui.presenters.agent import where_it_runs


def jump_to(app: App[None], agent: AgentItem) -> str:
    """Goes to the agent's tmux pane. Returns "", or where it runs if tmux cannot go there."""
    origin = agent.origin
    if not agent.is_live:
        return f"{agent.name} is gone. It ran {where_it_runs(agent)}."
    words = f"{agent.name} runs {where_it_runs(agent)}."
    if not origin.tmux_pane or (origin.shown_by and not is_alive(origin.shown_by)):
        return words
    failure = jump_to_pane(app, origin.tmux_socket, origin.tmux_pane)
    return failure and f"{words} {failure}"


def jump_to_pane(app: App[None], socket: str, pane: str) -> str:
    """Goes to a tmux pane. Returns why it could not, or an empty string.

    Outside tmux it attaches, and returns only when the person has detached.
    """
    if tmux.is_in_tmux() and socket not in ("", tmux.own_socket()):  # tmux refuses to nest
        return f"To get there: {shlex.join(['tmux', '-S', socket, 'attach', '-t', pane])}"
    try:
        if tmux.is_in_tmux():
            tmux.go_to_pane(pane)
        else:
            tmux.tmux("-S", socket, "has-session", "-t", pane)
            with nullcontext() if app.is_headless else app.suspend():
                tmux.attach(socket, pane)
    except Refusal as refusal:
        return refusal.message
    return ""
