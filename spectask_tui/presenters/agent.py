"""How an agent is shown."""

import os

from spectask_core.items.agent import AgentItem
from spectask_core.sessions.activity import AgentState
from spectask_core.storage.processes import pid_of
from spectask_tui.presenters.base import CHANGES, OVERVIEW, TIMELINE, Outdated, Presenter
from spectask_tui.status_styles import AGENT_STYLES, StatusStyle, style_of_status
from spectask_tui.text import Line, age, short_path
from spectask_tui.views import blocks
from spectask_tui.views.blocks import Block, fact, text
from spectask_tui.views.board import Board

_EXPLANATIONS = {
    AgentState.UNKNOWN: "Its host has reported nothing for a while. It may have been interrupted.",
    AgentState.LOST: "Its process has gone without a word.",
}


class AgentPresenter(Presenter[AgentItem]):
    kind = AgentItem
    has_long_evidence = False

    def tabs(self, item: AgentItem) -> list[str]:
        return [OVERVIEW, CHANGES, *([TIMELINE] if item.work_key else [])]

    def subtitle(self, item: AgentItem) -> str:
        return item.target

    def status_line(self, item: AgentItem, width: int, now: float) -> Line:
        lasted = age(now - item.activity.since)
        facts = ("" if lasted == "now" else f"for {lasted}", item.origin.host, place_of(item))
        return [*badge_of(item), (blocks.dotted(*facts), "muted")]

    def page(
        self, item: AgentItem, tab: str, board: Board, now: float, outdated: Outdated
    ) -> list[Block]:
        page = blocks.attention(item, board.inbox_of(item.key), now)
        if explanation := _EXPLANATIONS.get(item.state):
            page.append(text(explanation, "muted"))
        if (hold := item.hold) and (hold.is_cancel or hold.inherited_from):
            whose = f"Its {hold.inherited_from} is" if hold.inherited_from else "It is"
            page.append(text(f"{whose} {hold.status} by {hold.quote}", "warn"))
        work = board.snapshot.find(item.work_key) if item.work_key else None
        page += fact("Doing", "" if item.prompt else item.activity.doing)
        page += fact("Last said", item.last_message)
        page += fact("Work", f"{work.target} · {work.title}" if work else "none recorded")
        page += fact("Runs", where_it_runs(item))
        if item.state == AgentState.IDLE and not item.has_waiter:
            page += fact("Waking", "It cannot be woken, and reads your news with its next prompt.")
        page += fact("Last wake", item.last_wake.text, "bad")
        return page + blocks.decisions(item, board, now)

    def row_name(self, item: AgentItem) -> Line:
        return [(item.heading, "")]

    def row_style(self, item: AgentItem) -> StatusStyle:
        return _style_of(item)

    def status_names(self, item: AgentItem) -> list[str]:
        return [item.status, _style_of(item).word]

    def search_texts(self, item: AgentItem) -> list[str]:
        return [
            item.target,
            item.name,
            item.topic,
            item.origin.host,
            item.work_target,
            place_of(item),
        ]


def _style_of(agent: AgentItem) -> StatusStyle:
    """Returns the style of the agent's hold, if it has one, or else of its state.

    A hold is the person's decision and not a state: the agent may still be reading.
    """
    if agent.hold and agent.is_live and not agent.prompt:
        return style_of_status(agent.hold.status)
    return AGENT_STYLES[agent.state]


def badge_of(agent: AgentItem) -> Line:
    glyph, word, style = _style_of(agent)
    return [(f"{glyph} {word}", style)]


def place_of(agent: AgentItem) -> str:
    """Returns the agent's branch, or else the name of its work tree's folder."""
    return agent.branch or os.path.basename(agent.work_tree)


def words_of(agent: AgentItem) -> str:
    """Returns what the agent is doing, or else its last message in quotes."""
    if agent.activity.doing or agent.state == AgentState.WORKING or not agent.last_message:
        return agent.activity.doing
    return f"“{agent.last_message}”"


def where_it_runs(agent: AgentItem) -> str:
    origin = agent.origin
    words = f"in {short_path(agent.work_tree)}"
    if origin.process:
        words += f", as process {pid_of(origin.process)}"
    return f"{words}, in tmux pane {origin.tmux_pane}" if origin.tmux_pane else words
