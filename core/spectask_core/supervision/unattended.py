"""Finds work that waits for its agent, while that agent is idle or gone."""

from collections.abc import Iterator

from spectask_core.assessment import Party
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import InboxItem, InboxKind, ItemKey, Work
from spectask_core.items.record import RecordItem
from spectask_core.items.snapshot import Snapshot
from spectask_core.sessions.activity import SHOWS_A_DIALOG, AgentState
from spectask_core.supervision.reservations import HandedOut
from spectask_core.supervision.waking import Wake, agents_for, wake_of, will_read
from spectask_core.traits import Act

DIALOG_ANSWERED_WITHIN = 12.0  # seconds, if the person has opened it themselves
TAKEN_UP_WITHIN = 60.0


def unattended(snapshot: Snapshot, now: float) -> Iterator[InboxItem]:
    with_busy_subagent = _keys_with_busy_subagent(snapshot)
    # A workflow whose execute tasks have agents is reported through those tasks.
    spoken_for = {key.whole for key in snapshot.holders if key.task_id}
    for key in snapshot.holders.keys() - spoken_for:
        item = snapshot.find(key)
        if not (isinstance(item, Work) and item.assessment.waits_for == Party.AGENT):
            continue
        agents = agents_for(snapshot, key)
        is_attended = any(_is_at_it(each) or each.key in with_busy_subagent for each in agents)
        if not (is_attended or _is_being_woken(snapshot, item, now)):
            yield _inbox_item(item, agents[0])
    for key, agent in left_behind(snapshot).items():
        if isinstance(item := snapshot.find(key), RecordItem):
            words = f"left unfinished by {agent.name}"
            yield InboxItem(
                InboxKind.STALE, item, words, item.last_sign_of_life, prompt=item.resume_prompt
            )


def sent_back(snapshot: Snapshot, now: float) -> Iterator[InboxItem]:
    """Yields the changes that were sent back, and that nobody is reworking.

    One that had been approved stays in view also while its agent is being woken.
    """
    for item in snapshot.live_authors:
        was_approved = bool(item.last_landing and item.last_landing.is_waiting)
        if isinstance(item, AgentItem):
            is_due = item.is_sent_back and not (item.hold and item.hold.is_cancel)
        else:
            is_due = (
                was_approved and isinstance(item, Work) and item.assessment.waits_for == Party.AGENT
            )
        agents = agents_for(snapshot, item.key) if is_due else []
        if not is_due or any(map(_is_at_it, agents)):
            continue
        since = max((each.time for each in item.events if each.traits.objects), default=now)
        prompt = item.resume_prompt if isinstance(item, Work) else ""
        if not any(each.is_live for each in agents):
            yield InboxItem(
                InboxKind.LOST, item, "sent back, and no agent has it", since, prompt=prompt
            )
        elif was_approved or not any(will_read(each, since, now) for each in agents):
            words = "sent back, and not reworked yet"
            yield InboxItem(InboxKind.IDLE, item, words, since, 0, Act.NOTE, prompt)


def _keys_with_busy_subagent(snapshot: Snapshot) -> set[str]:
    keys = set()
    for agent in reversed(snapshot.agents):
        if agent.is_live and (agent.state != AgentState.IDLE or agent.key in keys):
            keys.add(agent.parent_key)
    return keys


def left_behind(snapshot: Snapshot) -> dict[ItemKey, AgentItem]:
    """Returns the work that nobody has, each with the agent that turned from it to other work.

    An agent may come back to it for as long as it is busy, or has that other work to finish.
    """
    with_busy_subagent = _keys_with_busy_subagent(snapshot)

    def may_come_back(agent: AgentItem) -> bool:
        while not agent.is_live and agent.parent_key:  # a parent inherits a subagent's work
            agent = snapshot.agents_by_key[agent.parent_key]
        work = (each for key in agent.work if isinstance(each := snapshot.find(key), Work))
        has_work = agent.is_live and any(each.assessment.waits_for != Party.NOBODY for each in work)
        return has_work or _is_at_it(agent) or agent.key in with_busy_subagent

    left = {key: agent for agent in snapshot.agents for key in agent.left_work}
    attended = {key.whole for key in snapshot.holders}
    for agent in snapshot.agents:
        if agent.left_work and may_come_back(agent):
            attended.update(agent.left_work)
    return {key: agent for key, agent in left.items() if key not in attended}


def _is_at_it(agent: AgentItem) -> bool:
    """Returns whether the agent is live and not simply idle.

    One that is paused or has met an error counts, because it is in the inbox for that already. A
    command in the background does not count, because it may be a server.
    """
    is_cancelled = agent.hold is not None and agent.hold.is_cancel
    is_paused = agent.hold is not None and not is_cancelled
    is_resting = agent.state == AgentState.IDLE and (is_cancelled or not agent.activity.error)
    return agent.is_live and (is_paused or not is_resting)


def _is_being_woken(snapshot: Snapshot, item: Work, now: float) -> bool:
    unread = [each for each in item.events if each.wakes and each.uid not in item.delivered]
    wakes = (wake_of(snapshot, item.key, each.time, now, wakes=True) for each in unread)
    return Wake.QUEUED in wakes


def _inbox_item(item: Work, agent: AgentItem) -> InboxItem:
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
    """Yields inbox rows for agents that wait at a dialog, or have not begun the work handed out.

    No hook reports a host's own dialogs, such as the one that asks to trust a folder.
    """
    for agent in snapshot.agents:
        since = agent.activity.since
        if agent.activity.doing == SHOWS_A_DIALOG and now - since > DIALOG_ANSWERED_WITHIN:
            yield InboxItem(InboxKind.IDLE, agent, "waits at a dialog of its host", since)
    for key, reservation in handed_out.items():
        patience = TAKEN_UP_WITHIN if reservation.taker.agent_key else DIALOG_ANSWERED_WITHIN
        if (item := snapshot.find(key)) is None:
            continue
        if reservation.has_failed:
            words = "its host ended before it began; O shows why"
            yield InboxItem(InboxKind.ERROR, item, words, reservation.time)
        elif now - reservation.time > patience:
            words = "its new agent has not begun; its host may be asking something"
            yield InboxItem(InboxKind.IDLE, item, words, reservation.time)


def unwoken(snapshot: Snapshot, now: float, listed: set[ItemKey]) -> Iterator[InboxItem]:
    """Yields inbox rows for idle agents that a decision should have woken.

    `listed` has the keys that are in the inbox already.
    """
    for agent in snapshot.agents:
        if agent.state != AgentState.IDLE or not listed.isdisjoint((agent.key, *agent.work)):
            continue
        decision = next((each for each in agent.record.untold if each.wakes), None)
        if decision and now - max(decision.time, agent.activity.since) > TAKEN_UP_WITHIN:
            words = f"has not woken for your {decision.traits.noun}"
            yield InboxItem(InboxKind.IDLE, agent, words, decision.time)
