"""Going to the terminal in which an agent runs."""

import shlex

from spectask_core.errors import Refusal
from spectask_core.items.agent import AgentItem
from spectask_core.sessions import tmux
from spectask_core.storage.processes import is_alive
from spectask_tui.presenters.agent import where_it_runs


def jump_to(agent: AgentItem) -> str:
    """Returns where it runs if tmux cannot take the person there, and else nothing."""
    origin = agent.origin
    if not agent.is_live:
        return f"{agent.name} is gone. It ran {where_it_runs(agent)}."
    words = f"{agent.name} runs {where_it_runs(agent)}."
    if not origin.tmux_pane or (origin.shown_by and not is_alive(origin.shown_by)):
        return words
    if tmux.own_socket() != origin.tmux_socket:
        attach = ["tmux", "-S", origin.tmux_socket, "attach", "-t", origin.tmux_pane]
        return f"{words} To get there: {shlex.join(attach)}"
    failure = jump_to_pane(origin.tmux_pane)
    return failure and f"{words} {failure}"


def jump_to_pane(pane: str) -> str:
    """Returns why it could not."""
    try:
        tmux.go_to_pane(pane)
    except Refusal as refusal:
        return refusal.message
    return ""
