"""Which keys the footer offers, the most useful first."""

import time

from spectask_core.handout.rules import refusal_of
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Author, InboxKind, Item, Work
from spectask_core.items.run import RunItem
from spectask_core.items.workflow import WorkflowItem
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.actions.on_prompts import PROMPT_ACTIONS
from spectask_core.supervision.actions.undo import last_decided
from spectask_core.supervision.waking import agents_for
from spectask_core.tasks.model import RunStatus
from spectask_tui.host_prompts import HostPrompts
from spectask_tui.keys import KEYS, SOURCE, Key
from spectask_tui.main_screen.selection import Selection
from spectask_tui.presenters.base import DOCUMENTS, GRAPH
from spectask_tui.review.decisions import can_be_approved_to_land
from spectask_tui.views.board import Board
from spectask_tui.widgets.panes import Panes

_LEFT_TO_HELP = ("s", "A")  # they nearly always apply, and are seldom wanted
_JUDGING = ("a", "r", "v", "c")
_STARTING = ("L", "c", "H", "P")  # on an item that is busy, these show the output instead


def usable_keys(
    panes: Panes, selection: Selection, prompts: HostPrompts, read_only: bool
) -> list[Key]:
    """Returns the footer's keys for the selection and the active pane, most useful first."""
    keys = _keys_for(panes, selection, prompts, read_only)
    operation = selection.board.operations.get(selection.key)
    if not (operation and operation.stage) or selection.marked or panes.active is panes.events:
        return [KEYS[key] for key in keys]
    shows_output = KEYS[operation.kind.key]._replace(label="output")
    rest = (key for key in keys if key not in (shows_output.shown, *_STARTING))
    return [shows_output, *(KEYS[key] for key in rest)]


def _keys_for(
    panes: Panes, selection: Selection, prompts: HostPrompts, read_only: bool
) -> list[str]:
    if panes.active is panes.events:
        return ["f", "w", "E", "/", "z"]
    keys = [] if read_only else keys_that_decide(selection, prompts)
    item = selection.item
    has_nothing_to_land = not (
        selection.marked or (isinstance(item, Author) and item.waits_to_land)
    )
    keys = [
        key for key in keys if key not in _LEFT_TO_HELP and not (key == "L" and has_nothing_to_land)
    ]
    if selection.key != last_decided(selection.board.snapshot, selection.board.entries):
        keys = [key for key in keys if key != "U"]
    is_untouched = isinstance(item, RunItem) and item.is_unassigned
    has_change = isinstance(item, AgentItem) and item.has_open_change
    if has_change or (isinstance(item, Work) and not is_untouched):
        keys.insert(2, "D")
    elif is_untouched:
        keys = [key for key in keys if key != "v"]
    board = selection.board
    request = board.pull_requests.get(selection.key)
    if request and not any(each.kind == InboxKind.LAND for each in board.inbox_of(selection.key)):
        rest = [key for key in keys if key not in ("L", "D")]
        keys = ["L", "D", *rest] if request.is_closed and "L" in keys else ["D", *rest]
    if keys[:1] == ["a"] and item and not selection.marked and _lands_when_approved(item, board):
        keys = list(dict.fromkeys(["a", "L", *keys]))
    if selection.key in board.handed_out or any(
        each.is_live for each in agents_for(board.snapshot, selection.key)
    ):
        is_for_host = selection.key in board.handed_out or any(
            not each.action and each.kind != InboxKind.PULL_REQUEST
            for each in board.inbox_of(selection.key)
        )
        keys.insert(0 if is_for_host and not prompts.item_for(item) else 4, "O")
    if (operation := board.operations.get(selection.key)) and operation.needs_person:
        keys = list(dict.fromkeys([operation.kind.key, *keys]))
    details = panes.details
    reading = ["e"] if details.invites_editing and not read_only else []
    reading += [SOURCE.shown] if details.tab == DOCUMENTS else []
    if panes.active is details:
        graph = ["g"] if GRAPH in details.tabs else []
        return [*keys[:2], *reading, "[ ]", *graph, "z", *keys[2:]]
    return [*keys[:3], *reading, *keys[3:]]


def _lands_when_approved(item: Item, board: Board) -> bool:
    is_under_git = any(each.branch for each in board.snapshot.workspaces if each.root == item.root)
    return is_under_git and not item.task_id and can_be_approved_to_land(item)


def keys_that_decide(selection: Selection, prompts: HostPrompts) -> list[str]:
    """Returns the decision keys for the selection, first the one that the inbox asks for."""
    item = selection.item
    keys = _action_keys(selection.targets())
    if item is None or selection.marked:
        are_unstarted = all(each.status == RunStatus.PENDING for each in selection.targets())
        return ["H", *keys] if selection.marked and are_unstarted else keys
    asked = (
        ACTIONS[each.action].key
        for each in selection.board.inbox_of(item.key)
        if each.action in ACTIONS
    )
    first = [key for key in asked if key in keys]
    if prompt := prompts.item_for(item):
        first = [each.key for each in PROMPT_ACTIONS.values() if not each.refusal(prompt)]
    has_ready_tasks = isinstance(item, WorkflowItem) and item.is_unfinished and item.graph.ready()
    is_queued = item.key in selection.board.backlog.waiting
    if has_ready_tasks or is_queued or not refusal_of(selection.board.snapshot, item, time.time()):
        first.append("H")
    if not any(key in _JUDGING for key in first):  # the work is not up for judgement yet
        keys.sort(key=lambda key: key in _JUDGING)
    return list(dict.fromkeys([*first, *keys]))


def next_item_keys(panes: Panes, selection: Selection, read_only: bool) -> list[str]:
    """Returns the keys that lead on to other work, which stay at the footer's right."""
    resuming = ["W"] if selection.board.has_lost_agents and not read_only else []
    if len(panes.inbox.rows) > 1 or (panes.inbox.rows and not panes.inbox.has_cursor):
        return [*resuming, "n"]
    if selection.board.news:
        return [*resuming, "."]
    return resuming or ([] if read_only else ["+"])


def _action_keys(items: list[Item]) -> list[str]:
    """Returns the keys of the actions that at least one of the items accepts."""
    return [
        action.key
        for action in ACTIONS.values()
        if (action.in_bulk or len(items) == 1) and not all(map(action.refusal, items))
    ]
