"""What happened and when, built from whatever the files record, so that it works for other programs' files too."""

from collections.abc import Iterable, Iterator
from operator import attrgetter

from msgspec import Struct

from spectask_core.storage.events import Event, effects_of
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem, WorkflowItem
from spectask_core.workspace.snapshot import Snapshot


class LogEntry(Struct, frozen=True):
    time: float
    key: str
    target: str
    actor: str
    text: str
    identity: str  # the same in every reading of the file
    channel: str = "agent"
    comment: str = ""
    delivered: bool | None = None  # None unless it is a person's decision


def entries_of(item: Item) -> list[LogEntry]:
    """Oldest first."""
    if isinstance(item, ExecuteTaskItem):
        return [each for each in entries_of(item.owner) if each.key == item.key]
    if isinstance(item, RunItem | WorkflowItem):
        found = run_entries(item) if isinstance(item, RunItem) else workflow_entries(item)
        return sorted(found, key=attrgetter("time"))
    return []


def entry(
    item: RunItem | WorkflowItem, name: str, time: float, actor: str, text: str, task_id: str = ""
) -> LogEntry:
    about = (
        item.task_item(task_id)
        if isinstance(item, WorkflowItem) and task_id in item.workflow.tasks
        else item
    )
    return LogEntry(
        time, about.key, about.target, actor or "agent", text, f"{item.file} {name} {time}"
    )


def event_entry(item: RunItem | WorkflowItem, event: Event) -> LogEntry:
    base = entry(item, f"event {event.id}", event.time, event.actor, event.summary, event.task_id)
    if not event.is_decision:
        return base
    text = "message" if event.action == "note" else f"{event.action}: {event.summary}"
    delivered = event.id in item.delivered
    return LogEntry(
        base.time,
        base.key,
        base.target,
        base.actor,
        text,
        base.identity,
        event.channel,
        event.comment,
        delivered,
    )


def run_entries(item: RunItem) -> Iterator[LogEntry]:
    run, agent = item.run, item.run.assigned_to
    decided = {event.time for event in run.events if event.is_decision}
    for step in run.steps:
        if step.completed_at:
            yield entry(
                item,
                f"step {step.id}",
                step.completed_at,
                agent,
                f"step {step.id} {step.status}: {step.title}",
            )
    for index, error in enumerate(run.errors):
        yield entry(
            item,
            f"error {index}",
            error.time,
            agent,
            f"error in step {error.step}: {error.message}",
        )
    verdict = run.verification
    if verdict.verified_at and not effects_of(run.events, "finalize"):
        yield entry(
            item,
            "verdict",
            verdict.verified_at,
            verdict.verified_by,
            f"verification {verdict.status}",
        )
    yield from (event_entry(item, event) for event in run.events)
    for revision in run.revisions:
        if revision.time not in decided:  # the decision tells of it
            yield entry(
                item, f"revision {revision.id}", revision.time, revision.trigger, revision.summary
            )


def workflow_entries(item: WorkflowItem) -> Iterator[LogEntry]:
    workflow = item.workflow
    if workflow.created:
        yield entry(item, "created", workflow.created, "", "workflow started")
    for index, approval in enumerate(workflow.approvals):
        if not approval.by_person:
            text = f"{approval.phase} {approval.decision} by {approval.by or 'someone'}, reported by the agent"
            yield entry(
                item,
                f"approval {index}",
                approval.time,
                "",
                text + f": {approval.summary}" * bool(approval.summary),
            )
    logged = {(each.task_id, event.time) for each, event in effects_of(workflow.events, "task")}
    for task in workflow.tasks.values():
        for time, text in ((task.started_at, "started"), (task.completed_at, "finished")):
            if time and (task.id, time) not in logged:
                yield entry(
                    item,
                    f"{task.id} {text}",
                    time,
                    task.claimed_by,
                    f"{text}: {task.name}",
                    task.id,
                )
    yield from (event_entry(item, event) for event in workflow.events)


def merged(histories: Iterable[list[LogEntry]], limit: int | None = None) -> list[LogEntry]:
    latest = slice(-limit if limit else None, None)
    return sorted(
        (each for history in histories for each in history[latest]), key=attrgetter("time")
    )[latest]


def history_of(snapshot: Snapshot, item: Item) -> list[Item]:
    """The items whose entries make up this one's log: for a task, all its runs and subtasks."""
    task = (
        snapshot.workspace_of(item).task_holding(item.key)
        if isinstance(item, RunItem) and item.is_latest
        else None
    )
    return [run for each in task.family() for run in each.runs] if task else [item]


class Timeline:
    """The latest entries, computed anew only for the files that changed."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.known: dict[str, tuple[Item, list[LogEntry]]] = {}

    def of(self, items: Iterable[Item]) -> list[LogEntry]:
        before, self.known = self.known, {}
        for item in items:
            last = before.get(item.key)
            self.known[item.key] = (
                last if last and last[0] == item else (item, entries_of(item)[-self.limit :])
            )
        return merged((entries for _, entries in self.known.values()), self.limit)

    def of_all(self, snapshot: Snapshot) -> list[LogEntry]:
        """From the files written last; the rest are older than anything that fits."""
        tasks = [task for workspace in snapshot.workspaces for task in workspace.tasks.values()]
        recent = sorted(tasks, key=attrgetter("updated"))[-self.limit // 4 :]
        runs = [run for top in recent for task in top.family() for run in task.runs]
        return self.of(
            [
                *runs,
                *(
                    workflow
                    for workspace in snapshot.workspaces
                    for workflow in workspace.readable_workflows()
                ),
            ]
        )
