"""What needs a person, most pressing first. Each item says for itself whether it does."""

from collections import Counter
from collections.abc import Iterator

from spectask_core.supervision.unattended import unattended
from spectask_core.workspace.items.base import InboxContext, InboxItem, InboxKind
from spectask_core.workspace.snapshot import Snapshot, WorkspaceView

FIRST_KINDS = (InboxKind.APPROVAL, InboxKind.CHANGED, InboxKind.QUESTION, InboxKind.PERMISSION)


def inbox(snapshot: Snapshot, now: float) -> list[InboxItem]:
    waiting = [each for workspace in snapshot.workspaces for each in inbox_of(workspace, now)]
    if snapshot.agents:
        waiting = with_agents(waiting, snapshot, now)
    return sorted(waiting, key=rank)


def with_agents(waiting: list[InboxItem], snapshot: Snapshot, now: float) -> list[InboxItem]:
    """An idle or lost agent explains a silence. Any other reason says more than that."""
    explained = {each.item.key for each in waiting if each.kind != InboxKind.STALE}
    left = {each.item.key: each for each in unattended(snapshot, now)}
    left = {key: each for key, each in left.items() if key not in explained}
    context = InboxContext(silent_before=0.0, blocks_from=Counter())
    agents = (agent for agent in snapshot.agents if agent.is_live)
    return [
        *(each for each in waiting if each.item.key not in left),
        *left.values(),
        *(each for agent in agents for each in agent.inbox_items(context)),
    ]


def rank(waiting: InboxItem) -> tuple[bool, int, float, str]:
    return waiting.kind not in FIRST_KINDS, -waiting.holds_up, waiting.since, waiting.item.key


def inbox_of(workspace: WorkspaceView, now: float) -> Iterator[InboxItem]:
    context = InboxContext(
        silent_before=now - 60 * workspace.config.runtime.task_timeout,
        blocks_from=Counter(
            block.task for item in workspace.active_runs for block in item.run.blocks
        ),
    )
    for item in workspace.live_items:
        yield from item.inbox_items(context)
