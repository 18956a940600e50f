"""The top of the page of an item that has a change: its summary, checks and landing."""

from collections.abc import Collection

from spectask_core.code.versions import printable_path
from spectask_core.items.base import Author, Item
from spectask_core.prereview.readings import readings_of
from spectask_core.wording import abridged, shortened
from spectask_tui.views.blocks import GAP, Block, command_with_check, notice, output_lines, text
from spectask_tui.views.board import Board
from spectask_tui.views.findings import Findings
from spectask_tui.views.operations import OperationView
from spectask_tui.views.pull_requests import request_page
from spectask_tui.views.queue import queue_lines

_LONGEST_ACCOUNT = 2_000
_LINES_OF_A_FAILURE = 12


def account(item: Item) -> list[Block]:
    """Returns the agent's summary of its work, if there is one."""
    words = item.account if isinstance(item, Author) else ""
    return [text(shortened(words, _LONGEST_ACCOUNT)), GAP] if words else []


def own_checks(item: Item, now: float, outdated: Collection[str]) -> list[Block]:
    """Returns the results of the person's checks. The agent's are shown with their criteria."""
    lines: list[Block] = []
    for command, check in item.latest_checks().items():
        if command not in item.commands:
            lines += command_with_check(command, check, now, outdated, with_output=False)
    return lines


def _operation_lines(operation: OperationView) -> list[Block]:
    kind = operation.kind
    if operation.stage:
        words = f"{kind.doing.capitalize()}. {kind.key} shows its output, and can stop it."
        return [text(words, "active", "◐ ", "active")]
    # The inbox's row says the same, where there is one.
    said = [] if operation.needs_person else [text(operation.failure, "bad", "✗ ", "bad")]
    return [*said, *output_lines(operation.output, _LINES_OF_A_FAILURE), GAP]


def conflicts(item: Item, board: Board) -> list[Block]:
    return [
        notice(f"Conflicts with {name}, in {abridged(map(printable_path, paths), most=5)}.")
        for name, paths in board.conflicts.get(item.key, {}).items()
    ]


def page_head(item: Item, board: Board, now: float, outdated: Collection[str]) -> list[Block]:
    if not isinstance(item, Author):
        return []
    page = _operation_lines(board.operations[item.key]) if item.key in board.operations else []
    page += queue_lines(item, board.backlog) + request_page(board.pull_requests.get(item.key))
    page += account(item)
    if item.key in board.checking:
        page.append(text("Your checks are running.", "active", "◐ ", "active"))
    if item.key in board.reading:
        page.append(
            text("Your second reader is at it. D opens the review now.", "active", "◐ ", "active")
        )
    if item.landing and item.landed:
        words = f"Landed on {item.landing.approval.target} as {item.landed[:10]}."
        page.append(text(words, "good", "⇥ ", "good"))
    page += conflicts(item, board) + own_checks(item, now, outdated)
    return page + (Findings(readings_of(item)).page() if board.inbox_of(item.key) else [])
