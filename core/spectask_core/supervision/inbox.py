"""Builds the inbox: what needs a person, most pressing first. Each item supplies its own rows."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from spectask_core.assessment import Party
from spectask_core.items.base import InboxContext, InboxItem, InboxKind, Item, Work
from spectask_core.items.snapshot import Snapshot, WorkspaceView
from spectask_core.sessions.activity import AgentState
from spectask_core.supervision.lost_agents import with_resumptions
from spectask_core.supervision.pull_requests import pull_request_items
from spectask_core.supervision.queue.backlog import QueueView, queue_view
from spectask_core.supervision.reservations import HandedOut, reservations
from spectask_core.supervision.stayed_trees import stayed_items
from spectask_core.supervision.unattended import sent_back, stuck, unattended, unwoken

_FIRST_KINDS = (InboxKind.APPROVAL, InboxKind.CHANGED, InboxKind.QUESTION, InboxKind.PERMISSION)
_LOOK_AHEAD = 60.0  # seconds


class Quiet:
    """A cache of the items that need nobody. An entry lasts a minute, or until its item changes."""

    def __init__(self) -> None:
        self.items: dict[str, Item] = {}
        self.until = 0.0

    def others(self, items: list[Item], context: InboxContext, now: float) -> Iterator[Item]:
        """Yields the items that need a person now, or will before the cache expires."""
        if now >= self.until:
            self.items = {}
            self.until = now + _LOOK_AHEAD
        later = replace(context, silent_before=context.silent_before + self.until - now)
        for item in items:
            if self.items.get(item.key) is not item:
                if any(item.inbox_items(later)):
                    yield item
                else:
                    self.items[item.key] = item


def inbox(
    snapshot: Snapshot,
    now: float,
    quiet: Quiet | None = None,
    handed_out: HandedOut | None = None,
    queue: QueueView | None = None,
) -> list[InboxItem]:
    """Returns what needs a person, most pressing first.

    A caller that asks often passes the same `quiet`, to skip the items that need nobody.
    """
    waiting = [
        each for workspace in snapshot.workspaces for each in _inbox_of(workspace, now, quiet)
    ]
    if snapshot.agents:
        waiting = _with_agents(waiting, snapshot, now)
    if handed_out is None:
        handed_out = reservations(snapshot)
    waiting += stuck(snapshot, now, handed_out)
    waiting += stayed_items(snapshot)
    listed = {*handed_out, *(each.item.key for each in waiting)}
    waiting += (each for each in sent_back(snapshot, now) if each.item.key not in listed)
    waiting += unwoken(snapshot, now, {each.item.key for each in waiting})
    waiting += pull_request_items(snapshot)
    waiting = with_resumptions(waiting, snapshot, now)
    if queue is None:
        queue = queue_view(snapshot, handed_out)
    return sorted(queue.with_its_rows(waiting, now), key=_rank)


def _with_agents(waiting: list[InboxItem], snapshot: Snapshot, now: float) -> list[InboxItem]:
    """Returns the inbox with the agents' own rows, and rows for work whose agent is idle or lost.

    The latter replace a row about silence, but give way to any other reason, which says more.
    """
    explained = {each.item.key for each in waiting if each.kind != InboxKind.STALE}
    left = {each.item.key: each for each in unattended(snapshot, now)}
    left = {key: each for key, each in left.items() if key not in explained}
    context = InboxContext(silent_before=0.0, blocks_from=Counter())
    return [
        *(
            each
            for each in waiting
            if not (each.item.key in left or _is_heard(each, snapshot, now))
        ),
        *left.values(),
        *(each for agent in snapshot.agents for each in agent.inbox_items(context)),
    ]


def _is_heard(waiting: InboxItem, snapshot: Snapshot, now: float) -> bool:
    """Returns whether the row can be left out because the work's agent is busy.

    Such work is not silent, and not yet the person's to verify.
    """
    is_silence = waiting.kind == InboxKind.STALE and not waiting.is_about_delivery
    item = waiting.item
    is_agents_turn = isinstance(item, Work) and item.assessment.waits_for == Party.AGENT
    if not (is_silence or (waiting.kind == InboxKind.VERIFY and is_agents_turn)):
        return False
    since = silent_before(snapshot.workspace_of(item), now)
    agents = snapshot.holders.get(item.key, ())
    return any(each.state == AgentState.WORKING and each.heard_at > since for each in agents)


def silent_before(workspace: WorkspaceView, now: float) -> float:
    """Returns the cut-off time: work that was last heard of before it counts as silent."""
    return now - 60 * workspace.config.runtime.task_timeout


def _rank(waiting: InboxItem) -> tuple[bool, int, float, str]:
    return waiting.kind not in _FIRST_KINDS, -waiting.holds_up, waiting.since, waiting.item.key


def _inbox_of(workspace: WorkspaceView, now: float, quiet: Quiet | None) -> Iterator[InboxItem]:
    context = InboxContext(
        silent_before=silent_before(workspace, now),
        blocks_from=Counter(
            block.task for item in workspace.active_runs for block in item.run.blocks
        ),
    )
    items = quiet.others(workspace.live_items, context, now) if quiet else workspace.live_items
    for item in items:
        yield from map(_with_prompt, item.inbox_items(context))


def _with_prompt(waiting: InboxItem) -> InboxItem:
    if waiting.kind == InboxKind.STALE and isinstance(waiting.item, Work):
        return replace(waiting, prompt=waiting.item.resume_prompt)
    return waiting
