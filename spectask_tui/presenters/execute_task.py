"""How an execute task is shown."""

from spectask_core.items.workflow import ExecuteTaskItem
from spectask_core.supervision import evidence
from spectask_core.supervision.actions.base import Preview
from spectask_core.wording import abridged, counted
from spectask_core.workflows.model import TaskStatus
from spectask_tui.presenters.base import (
    CHANGES,
    DOCUMENTS,
    GRAPH,
    OVERVIEW,
    TIMELINE,
    Outdated,
    Presenter,
)
from spectask_tui.presenters.workflow import WorkflowPresenter, phase_strip
from spectask_tui.status_styles import badge, style_of_status
from spectask_tui.text import Line, ago, width_of
from spectask_tui.views import blocks
from spectask_tui.views.blocks import Block, Para, capped, fact, section, text
from spectask_tui.views.board import Board
from spectask_tui.views.changes import where


class ExecuteTaskPresenter(Presenter[ExecuteTaskItem]):
    kind = ExecuteTaskItem
    tab_group = WorkflowPresenter.tab_group

    def tabs(self, item: ExecuteTaskItem) -> list[str]:
        return [GRAPH, OVERVIEW, CHANGES, DOCUMENTS, TIMELINE]

    def status_line(self, item: ExecuteTaskItem, width: int, now: float) -> Line:
        place = [(blocks.dotted(where(item)), "muted")]
        return phase_strip(item.owner, width - width_of(place)) + place

    def page(
        self, item: ExecuteTaskItem, tab: str, board: Board, now: float, outdated: Outdated
    ) -> list[Block]:
        return _overview(item, board, now, outdated)

    def evidence(
        self, item: ExecuteTaskItem, preview: Preview, width: int, now: float, outdated: Outdated
    ) -> list[Block]:
        return [
            *blocks.attention(item, [], now),
            *fact("Last error", item.task.last_error, "bad"),
            *fact("About", item.task.description),
            *fact("Writes", abridged(item.task.files_write)),
            *_criteria(item, now, outdated),
        ]

    def due_documents(self, item: ExecuteTaskItem) -> list[str]:
        return WorkflowPresenter().due_documents(item.owner)

    def row_name(self, item: ExecuteTaskItem) -> Line:
        return [(item.task.id, ""), (f" {item.title}", "muted")]

    def named_agent(self, item: ExecuteTaskItem) -> str:
        return item.task.claimed_by if item.task.status == TaskStatus.RUNNING else ""

    def status_names(self, item: ExecuteTaskItem) -> list[str]:
        return [*super().status_names(item), item.task.status]


def _overview(item: ExecuteTaskItem, board: Board, now: float, outdated: Outdated) -> list[Block]:
    task = item.task
    waiting = board.inbox_of(item.key)
    page: list[Block] = [] if waiting else [Para(badge(item.status))]  # a reason gives the status
    page += blocks.attention(item, waiting, now)
    page += blocks.hold(item)
    page += blocks.agents(item, board) or fact("Agent", task.claimed_by)
    page += fact("Started", _started(item, now))
    if task.rejection:
        page += fact("Rejected", f"by {task.rejection.by}") + blocks.said(
            item, task.rejection.comment, task.rejection.time
        )
    if not any(task.last_error in each.reason for each in waiting):
        page += fact("Last error", task.last_error, "bad")
    page += _edges(item)
    page += fact("About", task.description)
    page += fact("Writes", abridged(task.files_write))
    page += fact("Changed", abridged(task.files_changed))
    for file, waiters in list(evidence.lock_waiters(item).items())[:20]:
        if waiters:
            page += fact("Locks", f"{file}, awaited by {abridged(waiters)}", "warn")
        else:
            page += fact("Locks", file)
    return page + _criteria(item, now, outdated) + blocks.decisions(item, board, now)


def _criteria(item: ExecuteTaskItem, now: float, outdated: Outdated) -> list[Block]:
    page = section("Criteria", capped([text(each, lead="· ") for each in item.task.criteria], 40))
    checks = item.latest_checks()
    commands: list[Block] = []
    for command in item.commands:
        commands += blocks.command_with_check(
            command, checks.get(command), now, outdated, with_output=False
        )
    return page + section("Test commands", capped(commands, 200))


def _started(item: ExecuteTaskItem, now: float) -> str:
    task = item.task
    facts = [ago(task.started_at, now)] if task.started_at else []
    if task.retry_count:
        facts.append(f"retried {counted(task.retry_count, 'time')}")
    return ", ".join(facts)


def _edges(item: ExecuteTaskItem) -> list[Block]:
    task = item.task
    graph = item.owner.graph
    needed = (f"{each} ({style_of_status(graph.status(each)).word})" for each in task.depends)
    page = fact("Needs", abridged(needed))
    if graph.is_unfinished(task.id) or task.cancelled:
        page += fact("Holds up", abridged(graph.holds_up(task.id)))
    return page
