"""What needs a person, most pressing first. Each item says for itself whether it does."""

from collections import Counter
from collections.abc import Iterator

from spectask_core.workspace.items.base import InboxContext, InboxItem, InboxKind
from spectask_core.workspace.snapshot import Snapshot, WorkspaceView

FIRST_KINDS = (InboxKind.APPROVAL, InboxKind.CHANGED, InboxKind.QUESTION)


def inbox(snapshot: Snapshot, now: float) -> list[InboxItem]:
    waiting = [each for workspace in snapshot.workspaces for each in inbox_of(workspace, now)]
    return sorted(waiting, key=rank)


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
