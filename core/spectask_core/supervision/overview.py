"""The plain data that `status`, `inbox` and `log` print. Its keys are a promise."""

from msgspec.structs import asdict

from spectask_core.storage.fields import Doc
from spectask_core.storage.times import format_time
from spectask_core.supervision.inbox import InboxItem
from spectask_core.supervision.timeline import LogEntry
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem, Unreadable, WorkflowItem
from spectask_core.workspace.snapshot import Snapshot
from spectask_core.workspace.summaries import run_summary, workflow_summary


def listed_items(snapshot: Snapshot, only: Item | None = None) -> list[Item]:
    """Each task and subtask with its latest run, each workflow and each unreadable file; or what belongs to one."""
    if only is None:
        items = (item for workspace in snapshot.workspaces for item in workspace.items())
    elif isinstance(only, RunItem) and only.is_latest:
        task = snapshot.workspace_of(only).task_holding(only.key)
        items = (run for each in (task.family() if task else ()) for run in each.runs)
    else:
        return [only]
    return [
        each
        for each in items
        if isinstance(each, WorkflowItem | Unreadable) or getattr(each, "is_latest", False)
    ]


def status_data(items: list[Item]) -> Doc:
    owners = [each.owner if isinstance(each, ExecuteTaskItem) else each for each in items]
    problems = [
        {"path": each.file, "message": each.cause} for each in items if isinstance(each, Unreadable)
    ]
    workflows = []
    for workflow in (each for each in owners if isinstance(each, WorkflowItem)):
        nodes = [
            {"id": key, "name": task.name, "status": task.status}
            for key, task in workflow.workflow.tasks.items()
        ]
        phases = {name: phase.status for name, phase in workflow.workflow.phases.items()}
        workflows.append({**workflow_summary(workflow), "phases": phases, "execute_tasks": nodes})
        problems += [
            {"path": workflow.file, "message": problem} for problem in workflow.graph.problems
        ]
    tasks = [run_summary(each) for each in items if isinstance(each, RunItem)]
    return {"tasks": tasks, "workflows": workflows, "problems": problems}


def inbox_data(need: InboxItem) -> Doc:
    data = {
        "kind": need.kind,
        "target": need.item.target,
        "reason": need.reason,
        "since": format_time(need.since),
    }
    return {
        **data,
        "holds_up": need.holds_up,
        "workspace": need.item.root,
        "prompt": need.prompt or None,
    }


def entry_data(entry: LogEntry) -> Doc:
    fields = asdict(entry)
    return {"time": format_time(entry.time)} | {
        key: fields[key] for key in ("target", "actor", "channel", "text", "comment", "delivered")
    }


def graph_data(item: WorkflowItem) -> Doc:
    nodes = [
        {
            "id": key,
            "name": task.name,
            "status": task.status,
            "state": item.graph.state(key),
            "depends": [*task.depends],
        }
        for key, task in item.workflow.tasks.items()
    ]
    chain = item.graph.longest_unfinished_chain
    return {
        "target": item.target,
        "nodes": nodes,
        "longest_unfinished_chain": chain,
        "problems": item.graph.problems,
    }
