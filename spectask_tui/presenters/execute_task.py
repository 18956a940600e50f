"""How an execute task is shown."""

from spectask_core.supervision import evidence
from spectask_core.supervision.actions.base import Preview
from spectask_core.wording import abridged
from spectask_core.workspace.items.base import InboxItem
from spectask_core.workspace.items.execute_task import ExecuteTaskItem
from spectask_tui.presenters.base import DOCUMENTS, GRAPH, OVERVIEW, Presenter
from spectask_tui.presenters.workflow import WorkflowPresenter, phase_strip
from spectask_tui.status_styles import badge, style_of_status
from spectask_tui.text import Line, ago
from spectask_tui.views import blocks
from spectask_tui.views.blocks import GAP, Block, Para, capped, fact, section, text
from spectask_tui.views.board import Board

DIFF = "Diff"
DIFF_LASTS = 5  # seconds; source files are not watched


class ExecuteTaskPresenter(Presenter[ExecuteTaskItem]):
    kind = ExecuteTaskItem
    tab_group = WorkflowPresenter.tab_group

    def tabs(self, item: ExecuteTaskItem) -> list[str]:
        return [GRAPH, OVERVIEW, DIFF, DOCUMENTS]

    def status_line(self, item: ExecuteTaskItem, width: int, now: float) -> Line:
        return phase_strip(item.owner, width)

    def page(self, item: ExecuteTaskItem, tab: str, board: Board, now: float) -> list[Block]:
        return diff(item) if tab == DIFF else overview(item, board.inbox_of(item.key), now)

    def page_version(self, item: ExecuteTaskItem, tab: str, now: float) -> object:
        return (item.task, now // DIFF_LASTS) if tab == DIFF else None

    def evidence(
        self, item: ExecuteTaskItem, preview: Preview, width: int, now: float
    ) -> list[Block]:
        return [GAP, *overview(item, [], now), *section("Diff", diff(item))]

    def due_documents(self, item: ExecuteTaskItem) -> list[str]:
        return WorkflowPresenter().due_documents(item.owner)

    def row_name(self, item: ExecuteTaskItem) -> Line:
        return [(item.task.id, ""), (f" {item.title}", "muted")]

    def status_names(self, item: ExecuteTaskItem) -> list[str]:
        return [*super().status_names(item), item.task.status]


def overview(item: ExecuteTaskItem, waiting: list[InboxItem], now: float) -> list[Block]:
    task = item.task
    page: list[Block] = [headline(item, now), *blocks.attention(item, waiting, now)]
    page += blocks.hold(item)
    if task.rejection:
        page += fact("Rejected", f"by {task.rejection.quote}")
    if not any(task.last_error in each.reason for each in waiting):
        page += fact("Last error", task.last_error, "bad")
    page += edges(item)
    page += fact("About", task.description)
    page += fact("Writes", abridged(task.files_write))
    page += fact("Changed", abridged(task.files_changed))
    for file, waiters in list(evidence.lock_waiters(item).items())[:20]:
        if waiters:
            page += fact("Locks", f"{file}, awaited by {abridged(waiters)}", "warn")
        else:
            page += fact("Locks", file)
    page += section("Criteria", capped([text(each, lead="· ") for each in task.criteria], 40))
    checks = item.latest_checks()
    commands: list[Block] = []
    for command in item.commands:
        commands += blocks.command_with_check(command, checks.get(command), now, with_output=False)
    return page + section("Test commands", capped(commands, 200)) + blocks.decisions(item, now)


def headline(item: ExecuteTaskItem, now: float) -> Para:
    task = item.task
    facts = [task.claimed_by]
    if task.started_at:
        facts.append(f"started {ago(task.started_at, now)}")
    if task.retry_count:
        facts.append("1 retry" if task.retry_count == 1 else f"{task.retry_count} retries")
    return Para([(f"{task.id} ", "bold"), *badge(item.status), (blocks.dotted(*facts), "muted")])


def edges(item: ExecuteTaskItem) -> list[Block]:
    task = item.task
    graph = item.owner.graph
    needed = (f"{each} ({style_of_status(graph.status(each)).word})" for each in task.depends)
    page = fact("Needs", abridged(needed))
    if graph.is_unfinished(task.id) or task.cancelled:
        page += fact("Holds up", abridged(graph.holds_up(task.id)))
    return page


def diff(item: ExecuteTaskItem) -> list[Block]:
    from spectask_core.code.change import whole_change
    from spectask_tui.views.changes import patch

    return capped([Para(line) for line in patch(whole_change(item.code))], blocks.MOST_LINES)
