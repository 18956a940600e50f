"""What needs a person, most pressing first."""

import os
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from spectask_core.storage.events import Event, effects_of
from spectask_core.tasks.model import ENDED
from spectask_core.workflows.approvals import asking_phase, phase_to_judge
from spectask_core.workflows.model import WAITING
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem, Unreadable, WorkflowItem
from spectask_core.workspace.snapshot import Snapshot, WorkspaceView

GATE_KINDS = ("approval", "changed")


class InboxItem(Struct, frozen=True):
    kind: str
    item: Item
    reason: str
    since: float
    holds_up: int = 0
    prompt: str = ""  # to give the agent, where it has to be woken by hand

    @property
    def identity(self) -> str:
        return f"{self.kind}{'+' * bool(self.prompt)} {self.item.key}"


def inbox(snapshot: Snapshot, now: float) -> list[InboxItem]:
    needs = [need for workspace in snapshot.workspaces for need in needs_in(workspace, now)]
    return sorted(
        needs,
        key=lambda each: (each.kind not in GATE_KINDS, -each.holds_up, each.since, each.item.key),
    )


def needs_in(workspace: WorkspaceView, now: float) -> Iterator[InboxItem]:
    silent_before = now - 60 * workspace.config.runtime.task_timeout
    runs = [each for each in workspace.live_runs if isinstance(each, RunItem)]
    waiting_on = Counter(
        block.task for item in runs if item.run.status not in ENDED for block in item.run.blocks
    )
    for item in runs:
        if found := run_need(item, silent_before):
            name = os.path.basename(item.task_dir)
            holds_up = item.target.count("/") + sum(
                waiting_on[each] for each in {name, item.target}
            )
            yield InboxItem(found[0], item, found[1], found[2], holds_up)
        if item.run.events and item.run.status not in ENDED:
            yield from undelivered(item, silent_before)
    for workflow in workspace.readable_workflows():
        if not workflow.workflow.ended:
            yield from workflow_needs(workflow, silent_before)
            yield from undelivered(workflow, silent_before)
    yield from map(unreadable_need, workspace.problems())


def unreadable_need(item: Unreadable) -> InboxItem:
    return InboxItem("unreadable", item, item.cause, item.mtime)


def run_need(item: RunItem, silent_before: float) -> tuple[str, str, float] | None:
    """Kind, reason and since."""
    run = item.run
    if run.status == "failed" and not run.archived:
        return (
            "failed",
            f"failed: {run.errors[-1].message}" if run.errors else "failed",
            last_move(item),
        )
    if run.status in ENDED:
        return None
    if run.status == "blocked" or run.blocks:
        causes = "; ".join(block.reason or block.task for block in run.blocks)
        added = [event.time for _, event in effects_of(run.events, "add-block")]
        since = (
            last_move(item)
            if run.status == "blocked"
            else max(added, default=item.last_sign_of_life)
        )
        return (
            "blocked",
            causes if run.hold else f"blocked: {causes}" if causes else "blocked",
            since,
        )
    if run.status != "running":
        return None
    if not run.progress.current_step and run.steps_finished:
        finished = max(step.completed_at for step in run.steps) or run.updated
        reason = (
            "sign off: verification passed" if run.verification.passed else "verify: steps finished"
        )
        return "verify", reason, max(finished, last_move(item))
    return (
        ("stale", "silent", item.last_sign_of_life)
        if item.last_sign_of_life < silent_before
        else None
    )


def last_move(item: RunItem) -> float:
    return (
        (item.run.revisions[-1].time if item.run.revisions else 0.0)
        or item.run.updated
        or item.mtime
    )


def workflow_needs(item: WorkflowItem, silent_before: float) -> Iterator[InboxItem]:
    workflow, graph = item.workflow, item.graph
    moved = {(each.subject, each.task_id): event.time for each, event in moves_of(item)}
    otherwise = workflow.updated or item.mtime
    unfinished = sum(map(graph.is_unfinished, workflow.tasks))
    asking = asking_phase(workflow, item.changed)
    if workflow.hold:
        yield InboxItem(
            "blocked", item, f"paused by {workflow.hold.quote}", workflow.hold.time, unfinished
        )
    elif asking and workflow.phases[asking].status == WAITING:
        first = phase_to_judge(workflow, item.changed)
        reason = f"approve {first}" + f", then {asking}" * (first != asking)
        yield InboxItem("approval", item, reason, moved.get((asking, ""), otherwise), unfinished)
    elif asking:
        change = item.changed[asking]
        reason = {"first graph": "approve graph", "restored": f"approve {asking} again"}.get(
            change, ""
        )
        since = max(item.documents.values()) if change == "documents" else moved.get(("", ""))
        yield InboxItem(
            "changed",
            item,
            reason or f"{asking} changed since approval",
            since or otherwise,
            unfinished,
        )
    obstructed = next((phase for phase in workflow.phases.values() if phase.is_obstructed), None)
    if obstructed and not workflow.hold:
        reason = f"{obstructed.name} blocked" + (
            f": {', '.join(obstructed.obstacles)}" if obstructed.obstacles else ""
        )
        yield InboxItem(
            "blocked", item, reason, moved.get((obstructed.name, ""), otherwise), unfinished
        )
    broken = [each for each in workflow.tasks.values() if each.status in ("failed", "human_review")]
    for task in broken:
        since = moved.get(("", task.id)) or task.completed_at or otherwise
        yield from node_need(item.task_item(task.id), since)
    working = graph.with_status("running") or (item.status == "running" and not broken)
    if working and not (asking or workflow.hold) and item.last_sign_of_life < silent_before:
        yield InboxItem("stale", item, "silent", item.last_sign_of_life, unfinished)


def moves_of(item: WorkflowItem) -> list[tuple[Event, Event]]:
    return [
        move for action in ("phase", "task", "graph") for move in effects_of(item.events, action)
    ]


def node_need(item: ExecuteTaskItem, since: float) -> Iterator[InboxItem]:
    task, holds_up = item.task, item.owner.graph.holds_up_counts[item.task.id]
    error = f": {task.last_error}" if task.last_error else ""
    if task.status == "human_review":
        yield InboxItem("review", item, f"review{error}", since, holds_up)
    elif not task.cancelled:
        yield InboxItem("failed", item, f"failed{error}", since, holds_up)
    elif holds_up:
        yield InboxItem("failed", item, "cancelled, but others wait on it", since, holds_up)


def undelivered(item: RunItem | WorkflowItem, silent_before: float) -> Iterator[InboxItem]:
    decisions = (each for each in item.events if each.is_decision and each.id not in item.delivered)
    if (oldest := next(decisions, None)) and oldest.time < silent_before:
        yield InboxItem(
            "stale",
            item,
            f"your {oldest.action} has not reached the agent",
            oldest.time,
            0,
            resume_prompt(item),
        )


def resume_prompt(item: RunItem | WorkflowItem) -> str:
    call = (
        "task_resume with task_dir"
        if isinstance(item, RunItem)
        else "state with action get_state and kb_dir"
    )
    return f"Resume {item.target}: call the spectask tool {call} {item.folder} and act on the decisions in its answer."
