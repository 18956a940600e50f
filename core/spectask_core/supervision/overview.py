"""Builds the data that `status`, `inbox`, `log` and `graph` print. Its keys are a stable API."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from spectask_core.items.base import Author, InboxItem, Item, LogEntry
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import WorkflowItem
from spectask_core.sessions.reports import TARGET_PREFIX
from spectask_core.storage.events import with_line_comments
from spectask_core.storage.fields import Doc
from spectask_core.storage.times import format_time
from spectask_core.supervision.pull_requests import PullRequest, pull_requests_in

if TYPE_CHECKING:
    from spectask_core.code.change import Change


def listed_items(snapshot: Snapshot, only: Item | None = None) -> list[Item]:
    """Returns the items that have a row in `status`: all, or those that belong to `only`."""
    items = snapshot.items() if only is None else snapshot.family_of(only)
    return [item for item in items if item.is_listed or item is only]


def status_data(
    snapshot: Snapshot, conflicts: Mapping[str, Iterable[str]], only: Item | None = None
) -> Doc:
    """Returns the data that `status` prints.

    `conflicts` maps an item's key to the names of what it would conflict with.
    """
    items = listed_items(snapshot, only)
    report = defaultdict[str, list[Doc]](list, tasks=[], workflows=[], problems=[])
    for workspace in snapshot.workspaces:
        own = defaultdict[str, list[Doc]](list)
        for item in items:
            if item.root == workspace.root:
                item.add_to_status(own)
        place = {"workspace": workspace.root, "branch": workspace.branch or None}
        for kind, rows in own.items():
            report[kind] += [row | place for row in rows]
    names = {each.target: [*conflicts[key]] for key in conflicts if (each := snapshot.find(key))}
    requests = {item.target: _request_data(each) for item, each in pull_requests_in(snapshot)}
    for row in (*report["tasks"], *report["workflows"]):
        row["pull_request"] = requests.get(row["target"])
        row["conflicts_with"] = names.get(row["target"], [])
        for task in row.get("execute_tasks", ()):
            task["conflicts_with"] = names.get(f"{row['target']}:{task['id']}", [])
    for row in report.get("agents", ()):
        row["conflicts_with"] = names.get(TARGET_PREFIX + row["id"], [])
    return dict(report)


def _request_data(request: PullRequest) -> Doc:
    return {
        "url": request.address,
        "state": "closed" if request.is_closed else "open",
        "error": request.failure or None,
        "failing_since": format_time(request.failing_since) if request.failure else None,
    }


def inbox_data(waiting: InboxItem) -> Doc:
    return {
        "kind": waiting.kind.value,
        "target": waiting.item.target,
        "reason": waiting.reason,
        "since": format_time(waiting.since),
        "holds_up": waiting.holds_up,
        "workspace": waiting.item.root,
        "prompt": waiting.prompt or None,
        "options": list(waiting.options),
    }


def entry_data(entry: LogEntry) -> Doc:
    return {
        "time": format_time(entry.time),
        "target": entry.target,
        "actor": entry.actor,
        "channel": entry.channel,
        "text": entry.text,
        "comment": with_line_comments(entry.comment, entry.comments),
        "delivered": entry.delivered,
        "history": entry.is_history,
        "wake": entry.wake or None,
    }


def change_data(item: Author, change: "Change") -> Doc:
    keys = ("path", "status", "added", "removed", "declared", "by")
    start = item.code.place()
    return {
        "target": item.target,
        "folder": item.code.folder(),
        "branch": (start.branch or None) if start else None,
        "files": [
            {key: getattr(file, key) for key in keys} | {"shared_with": list(file.shared_with)}
            for file in change.files
        ],
        "notices": list(change.notices),
    }


def graph_data(item: WorkflowItem) -> Doc:
    tasks = [
        {
            "id": task.id,
            "name": task.name,
            "status": task.status,
            "state": item.graph.state(task.id),
            "depends": list(task.depends),
        }
        for task in item.workflow.tasks.values()
    ]
    return {
        "target": item.target,
        "nodes": tasks,
        "longest_unfinished_chain": item.graph.longest_unfinished_chain,
        "problems": item.graph.problems,
    }
