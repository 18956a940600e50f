"""What the detail pane says while nothing is selected."""

from spectask_tui.views.blocks import Block, Para, section, text
from spectask_tui.views.board import Board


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
            "Fix the login redirect, and track it with spec-task.",
            "It appears here at once. Or write the task yourself with +.",
        )
        return [
            text(f"No tasks or workflows here yet. Connected: {', '.join(hosts)}."),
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
