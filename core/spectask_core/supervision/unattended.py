"""Work that waits for its agent, while that agent is idle or gone."""

from collections.abc import Iterator

from spectask_core.assessment import Party
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import InboxItem, InboxKind, Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.sessions.activity import SHOWS_A_DIALOG, AgentState
from spectask_core.supervision.reservations import HandedOut
from spectask_core.supervision.waking import Wake, agents_for, wake_of
from spectask_core.traits import Act

DIALOG_ANSWERED_WITHIN = 30.0  # seconds, if the person has opened it themselves
TAKEN_UP_WITHIN = 60.0


def unattended(snapshot: Snapshot, now: float) -> Iterator[InboxItem]:
    with_busy_subagent = set()
    for agent in reversed(snapshot.agents):
        if agent.is_live and (agent.state != AgentState.IDLE or agent.key in with_busy_subagent):
            with_busy_subagent.add(agent.parent_key)
    # A workflow whose execute tasks are taken is spoken for by those.
    spoken_for = {key.whole for key in snapshot.holders if key.task_id}
    for key in snapshot.holders.keys() - spoken_for:
        item = snapshot.find(key)
        if not (isinstance(item, Work) and item.assessment.waits_for == Party.AGENT):
            continue
        agents = agents_for(snapshot, key)
        is_attended = any(is_at_it(each) or each.key in with_busy_subagent for each in agents)
        if not (is_attended or is_being_woken(snapshot, item, now)):
            yield inbox_item(item, agents[0])


def is_at_it(agent: AgentItem) -> bool:
    """One that the person has paused, or that has met an error, is in the inbox for that.

    A command in the background may be a server, so it does not keep an agent from resting.
    """
    is_resting = agent.state == AgentState.IDLE and not agent.activity.error
    is_paused = agent.hold is not None and not agent.hold.is_cancel
    return agent.is_live and (is_paused or not is_resting)


def is_being_woken(snapshot: Snapshot, item: Work, now: float) -> bool:
    unread = [each for each in item.events if each.wakes and each.uid not in item.delivered]
    wakes = (wake_of(snapshot, item.key, each.time, now, wakes=True) for each in unread)
    return Wake.QUEUED in wakes


def inbox_item(item: Work, agent: AgentItem) -> InboxItem:
    since = agent.activity.since
    prompt = item.resume_prompt
    if not agent.is_live:
        action = Act.RELEASE if item.task_id else ""
        return InboxItem(InboxKind.LOST, item, "its agent is gone", since, 0, action, prompt)
    words = "stopped"
    if agent.last_message:
        words += f": “{agent.last_message}”"
    return InboxItem(InboxKind.IDLE, item, words, since, 0, Act.NOTE, prompt)


def stuck(snapshot: Snapshot, now: float, handed_out: HandedOut) -> Iterator[InboxItem]:
    """No hook tells of a host's own dialogs, such as the one that asks to trust a folder."""
    for agent in snapshot.agents:
        since = agent.activity.since
        if agent.activity.doing == SHOWS_A_DIALOG and now - since > DIALOG_ANSWERED_WITHIN:
            yield InboxItem(InboxKind.IDLE, agent, "waits at a dialog of its host", since)
    for key, reservation in handed_out.items():
        if now - reservation.time > TAKEN_UP_WITHIN and (item := snapshot.find(key)):
            words = "its new agent has not begun; its host may be asking something"
            yield InboxItem(InboxKind.IDLE, item, words, reservation.time)
