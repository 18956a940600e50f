"""What the detail pane says while nothing is selected."""

from spectask_core.project.user_install import connected_hosts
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

    in_projects = (name for each in board.snapshot.workspaces for name in hosts_in(each.root))
    if hosts := sorted({*connected_hosts(), *in_projects}):
        job: list[Block] = [
            text("Start it in this folder, and ask in your own words. Its work appears here."),
            text("Or press + to write a task, and H to start an agent on it."),
        ]
        return [
            text(f"No tasks or workflows here yet. Connected: {', '.join(hosts)}."),
            *section("Give your agent a job", job),
        ]
    first, *others = HOSTS
    connect = command(
        f"spectask init --host {first}", f"or {', '.join(others)}. Then give the agent a job."
    )
    return [
        text("No tasks or workflows here yet. They appear as soon as an agent is at work."),
        *section("Connect your agent", connect),
        *section(
            "Or see it at work first",
            command("spectask demo", "scripted agents in a temporary workspace"),
        ),
    ]
