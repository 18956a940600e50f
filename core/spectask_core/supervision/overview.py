"""The plain data that `status`, `inbox` and `log` print. Its keys are a promise."""

from msgspec.structs import asdict

from spectask_core.storage.fields import Doc
from spectask_core.storage.times import format_time
from spectask_core.supervision.inbox import Need
from spectask_core.supervision.timeline import Entry
from spectask_core.workspace.items import FlowItem, Item, NodeItem, RunItem, Unreadable
from spectask_core.workspace.snapshot import Snapshot
from spectask_core.workspace.summaries import flow_summary, run_summary


def listed_items(snapshot: Snapshot, only: Item | None = None) -> list[Item]:
    """Each task and subtask with its latest run, each workflow and each unreadable file; or what belongs to one."""
    if only is None:
        items = (item for workspace in snapshot.workspaces for item in workspace.items())
    elif isinstance(only, RunItem) and only.is_latest:
        task = snapshot.workspace_of(only).task_holding(only.key)
        items = (run for each in (task.family() if task else ()) for run in each.runs)
    else:
        return [only]
    return [each for each in items if isinstance(each, FlowItem | Unreadable) or getattr(each, "is_latest", False)]


def status_data(items: list[Item]) -> Doc:
    flows = [each.owner if isinstance(each, NodeItem) else each for each in items]
    problems = [{"path": each.file, "message": each.cause} for each in items if isinstance(each, Unreadable)]
    workflows = []
    for flow in (each for each in flows if isinstance(each, FlowItem)):
        nodes = [{"id": key, "name": node.name, "status": node.status} for key, node in flow.flow.nodes.items()]
        phases = {name: phase.status for name, phase in flow.flow.phases.items()}
        workflows.append({**flow_summary(flow), "phases": phases, "execute_tasks": nodes})
        problems += [{"path": flow.file, "message": problem} for problem in flow.graph.problems]
    tasks = [run_summary(each) for each in items if isinstance(each, RunItem)]
    return {"tasks": tasks, "workflows": workflows, "problems": problems}


def need_data(need: Need) -> Doc:
    data = {"kind": need.kind, "target": need.item.target, "reason": need.reason, "since": format_time(need.since)}
    return {**data, "holds_up": need.holds_up, "workspace": need.item.root, "prompt": need.prompt or None}


def entry_data(entry: Entry) -> Doc:
    fields = asdict(entry)
    return {"time": format_time(entry.time)} | {
        key: fields[key] for key in ("target", "actor", "channel", "text", "comment", "delivered")
    }


def graph_data(item: FlowItem) -> Doc:
    nodes = [
        {
            "id": key,
            "name": node.name,
            "status": node.status,
            "state": item.graph.state(key),
            "depends": [*node.depends],
        }
        for key, node in item.flow.nodes.items()
    ]
    chain = item.graph.longest_unfinished_chain
    return {"target": item.target, "nodes": nodes, "longest_unfinished_chain": chain, "problems": item.graph.problems}
