"""What a dialog shows before an action: what it will do, and what there is to judge."""

import os

from spectask_core.supervision import evidence
from spectask_core.supervision.actions import on_workflows
from spectask_core.supervision.actions.base import Action
from spectask_core.supervision.actions.perform import JUDGING
from spectask_core.tasks.layout import target_of
from spectask_core.tasks.machine import active_subtask_runs
from spectask_core.wording import counted
from spectask_core.workflows.graph import abridged
from spectask_core.workflows.model import Reviewed
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem, WorkflowItem
from spectask_tui.graph.drawing import Drawing, lay_out
from spectask_tui.status_styles import badge
from spectask_tui.views import blocks, run_pages, workflow_pages
from spectask_tui.views.blocks import GAP, Block, Para, capped, section, text

DRAWN_UP_TO = 300  # nodes


def reviewed_for(action: Action, item: Item) -> Reviewed | None:
    """Read once, so that what is shown is what the approval is bound to."""
    if action.name in JUDGING and isinstance(item, WorkflowItem) and not action.refusal(item):
        return on_workflows.read_for_review(item)
    return None


def heading(action: Action, item: Item, name: str) -> str:
    gate = (
        on_workflows.gate_of(item)
        if action.name in JUDGING and isinstance(item, WorkflowItem)
        else ""
    )
    return f"{action.label} {name}" + f" · {gate}" * bool(gate)


def before_acting(
    action: Action, item: Item, reviewed: Reviewed | None, width: int, now: float, name: str
) -> list[Block]:
    """A `name` is needed where the dialog's heading does not give it."""
    named = " · ".join(filter(None, (name, item.title[:300]))) or item.target
    page: list[Block] = [Para([(named, "bold"), ("  ", ""), *badge(item.status)])]
    if refusal := action.refusal(item):
        return [*page, text(f"Will be skipped: {refusal.message}", "warn")]
    if isinstance(item, WorkflowItem) and reviewed:
        return page + gate_review(item, reviewed, width)
    page.append(text(action.does(item), "muted"))
    if action.name in JUDGING and isinstance(item, RunItem):
        page += blocks.attention(item, [], now) + section(
            "Criteria", run_pages.criteria(item, now, with_output=False)
        )
    elif action.name in JUDGING and isinstance(item, ExecuteTaskItem):
        page += [
            GAP,
            *workflow_pages.execute_task_overview(item, [], now),
            *section("Diff", workflow_pages.execute_task_diff(item)),
        ]
    elif action.name == "cancel" and isinstance(item, RunItem):
        names = [target_of(file) for file in active_subtask_runs(item.task_dir)]
        page += [text(f"Also cancels {abridged(names)}.", "warn")] * bool(names)
    elif action.name == "cancel" and isinstance(item, ExecuteTaskItem):
        waiting = item.owner.graph.holds_up(item.task.id)
        page += [text(f"It holds up {abridged(waiting)}.", "warn")] * bool(waiting)
    elif action.name == "unblock" and isinstance(item, RunItem):
        page += [
            text(f"{each.task}: {each.reason}", lead="■ ", lead_style="warn")
            for each in item.run.blocks[:20]
        ]
    elif action.name == "retry" and isinstance(item, ExecuteTaskItem):
        page += blocks.fact("Last error", item.task.last_error, "bad")
    return page


def gate_review(item: WorkflowItem, reviewed: Reviewed, width: int) -> list[Block]:
    gate, page = on_workflows.gate_of(item), list[Block]()
    if not on_workflows.has_asked(item):
        page.append(
            text(
                f"The agent has not asked for this yet: {gate} is {item.workflow.phases[gate].status}.",
                "warn",
            )
        )
    parts = [os.path.basename(each.path) for each in reviewed.documents]
    parts += [f"a graph of {counted(len(reviewed.graph), 'task')}"] * bool(reviewed.graph)
    page += [text(f"Your decision is on {' and '.join(parts)}, as shown here.", "muted")] * bool(
        parts
    )
    if judgement := item.workflow.last_judgement(gate):
        since = "your rejection" if judgement.decision == "rejected" else "approval"
        changes = blocks.diff(evidence.changes_since(judgement, reviewed)) or [
            text("Nothing has changed.", "warn")
        ]
        said = [text(f"{judgement.by}: “{judgement.summary}”", "accent")] * bool(judgement.summary)
        page += section(f"Changed since {since}", [*said, *changes])
    for read in reviewed.documents:
        page += [
            GAP,
            text(os.path.basename(read.path), "muted", "── ", "faint"),
            *blocks.document(read, item.root),
        ]
    if gate == "plan":
        page += section(
            "Graph", graph_review(item, width) or [text("No graph is loaded yet.", "muted")]
        )
    return page


def graph_review(item: WorkflowItem, width: int) -> list[Block]:
    nodes, page = item.workflow.tasks, list[Block]()
    if 0 < len(nodes) <= DRAWN_UP_TO:
        layout = lay_out(item.graph, compact=False)
        if layout.width > width or len(nodes) > 30:
            layout = lay_out(item.graph, compact=True)
        page += [Para(line, wraps=False) for line in Drawing(layout, item.graph).lines()]
    for task in nodes.values():
        needs, writes = (
            f"  needs {abridged(task.depends)}",
            f"  writes {abridged(task.files_write)}",
        )
        facts = needs * bool(task.depends) + writes * bool(task.files_write)
        page.append(Para([(task.name, ""), (facts, "muted")], [(f"{task.id[:24]} ", "bold")]))
    return capped(page, blocks.MOST_LINES)
