"""Which tabs an item has, and the page behind each."""

from spectask_core.workflows.review import relative
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem, Unreadable, WorkflowItem
from spectask_tui.text import Line
from spectask_tui.views import run_pages, workflow_pages
from spectask_tui.views.blocks import GAP, Block, Para, section, text
from spectask_tui.views.board import Board


def workflow_of(item: Item | None) -> WorkflowItem | None:
    return (
        item.owner
        if isinstance(item, ExecuteTaskItem)
        else item
        if isinstance(item, WorkflowItem)
        else None
    )


def tabs_of(item: Item | None) -> list[str]:
    """The first is shown until the person picks another."""
    if isinstance(item, RunItem):
        return ["Overview", "Steps", "Verify", "Documents"]
    if workflow := workflow_of(item):
        return ["Graph"] * bool(workflow.workflow.tasks) + [
            "Overview",
            *["Diff"] * isinstance(item, ExecuteTaskItem),
            "Documents",
        ]
    return ["Overview"] if item else []


def strip_of(item: Item | None, width: int, now: float) -> Line:
    if workflow := workflow_of(item):
        return workflow_pages.phase_strip(workflow, width)
    if isinstance(item, RunItem):
        return run_pages.strip(item, width, now)
    return [("? unreadable", "bad")] if item else []


def page_of(item: Item, tab: str, board: Board, now: float) -> list[Block]:
    needs = board.inbox_of(item.key)
    match item:
        case RunItem() if tab == "Steps":
            return run_pages.steps(item, now)
        case RunItem() if tab == "Verify":
            return run_pages.verification(item, now)
        case RunItem():
            return run_pages.overview(
                item, board.snapshot.workspace_of(item).task_holding(item.file), needs, now
            )
        case ExecuteTaskItem():
            return workflow_pages.execute_task_overview(item, needs, now)
        case WorkflowItem():
            return workflow_pages.overview(item, needs, now)
        case Unreadable():
            advice = "spectask has left the file as it is. Press e to fix it; everything else keeps working."
            return [
                text(relative(item.file, item.root), "bold"),
                text(item.cause, "bad"),
                GAP,
                text(advice, "muted"),
            ]


def page_without_item(board: Board, is_filtered: bool) -> list[Block]:
    if board.snapshot.mode == "loading":
        return [text(f"Reading the workspace… {board.snapshot.note}", "muted")]
    if is_filtered:
        return [text("Select a match, or press Esc to clear the filter.", "muted")]
    if any(each.tasks or each.workflows for each in board.snapshot.workspaces):
        return [text("Enter opens or closes this group.", "muted")]

    def command(line: str, remark: str) -> list[Block]:
        return [Para([(line, "accent bold")], [("  ", "")]), text(remark, "muted", "  ")]

    from spectask_core.agent.hosts.registry import HOSTS
    from spectask_core.agent.hosts.setup import hosts_in  # slow to import

    if hosts := sorted(
        {name for each in board.snapshot.workspaces for name in hosts_in(each.root)}
    ):
        job = command(
            "Fix the login redirect, and track it with spec-task.", "It appears here at once."
        )
        return [
            text(f"No tasks or workflows here yet. Set up: {', '.join(hosts)}."),
            *section("Give your agent a job", job),
        ]
    first, *others = HOSTS
    connect = command(
        f"spectask init --host {first}", f"or {', '.join(others)}. Then give the agent a job."
    )
    return [
        text("No tasks or workflows here yet. They appear as soon as an agent records one."),
        *section("Connect your agent", connect),
        *section(
            "Or see it at work first",
            command("spectask demo", "scripted agents in a temporary workspace"),
        ),
    ]
