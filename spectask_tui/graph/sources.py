"""What the Graph tab draws: the tasks of a workflow, or the order of the queue."""

from collections.abc import Mapping
from typing import NamedTuple

from spectask_core.assessment import Reason
from spectask_core.items.base import Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import WorkflowItem
from spectask_core.supervision.queue.backlog import Backlog
from spectask_core.supervision.queue.refs import find_work
from spectask_core.workflows.graph import Graph
from spectask_core.workflows.model import ExecuteTask, TaskStatus


class GraphSource(NamedTuple):
    name: str  # the view starts afresh when this changes
    graph: Graph
    keys: Mapping[str, str]  # of the item that each node stands for
    holders: Mapping[str, str]  # who has each

    def node_of(self, key: str) -> str | None:
        return next((node for node, each in self.keys.items() if each == key), None)


def workflow_source(item: WorkflowItem, agent_names: Mapping[str, str]) -> GraphSource:
    keys = {each: item.key.with_task(each) for each in item.workflow.tasks}
    holders = {
        each: agent_names.get(keys[each]) or item.workflow.tasks[each].claimed_by
        for each in item.graph.with_status(TaskStatus.RUNNING)
    }
    return GraphSource(item.key, item.graph, keys, holders)


def queue_source(snapshot: Snapshot, backlog: Backlog) -> GraphSource:
    """Returns the graph of the queued work, in its order, and of the work that it waits for."""
    items: dict[str, Work] = {}
    earlier: dict[str, tuple[str, ...]] = {}
    for each in backlog.view.queued:
        item = each.whole
        if item.target not in earlier:
            after = [found for ref in each.entry.after if (found := find_work(snapshot, ref))]
            items |= {one.target: one for one in (*after, item)}
            earlier[item.target] = tuple(one.target for one in after)
    nodes = {name: _node(item, earlier.get(name, ())) for name, item in items.items()}
    keys = {name: item.key for name, item in items.items()}
    holders = {name: snapshot.holder_names.get(key, "") for name, key in keys.items()}
    return GraphSource("queue", Graph(nodes, may_start=False), keys, holders)


def _node(item: Work, depends: tuple[str, ...]) -> ExecuteTask:
    reason = item.assessment.reason
    status: str = TaskStatus.PENDING if reason == Reason.START else TaskStatus.RUNNING
    if item.assessment.asks_for_verdict:
        status = "sign_off"
    elif item.waits_to_land:
        status = TaskStatus.REVIEWED
    elif reason == Reason.FINISHED:
        status = TaskStatus.DONE
    elif reason in (Reason.FAILED, Reason.CANCELLED):
        status = TaskStatus.FAILED
    hold = item.assessment.hold if reason == Reason.CANCELLED else None
    return ExecuteTask(item.target, item.title, status=status, depends=depends, hold=hold)
