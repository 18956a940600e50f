"""Which keys the footer offers, the most useful first."""

import time

from spectask_core.handout.rules import refusal_of
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.actions.on_prompts import PROMPT_ACTIONS
from spectask_core.supervision.waking import agents_for
from spectask_core.workspace.items.base import Item, Work
from spectask_tui.host_prompts import HostPrompts
from spectask_tui.keys import SOURCE
from spectask_tui.presenters.base import DOCUMENTS
from spectask_tui.screens.selection import Selection
from spectask_tui.widgets.panes import Panes

JUDGING = ("i", "a", "r", "u", "t", "v", "c")  # these come before the review's key


def usable_keys(
    panes: Panes, selection: Selection, prompts: HostPrompts, read_only: bool
) -> list[str]:
    keys = [] if read_only else action_keys(selection.targets())
    if (prompt := prompts.item_for(selection.item)) and not selection.marked:
        keys = [*(each.key for each in PROMPT_ACTIONS.values() if not each.refusal(prompt)), *keys]
    has_agent = any(each.is_live for each in agents_for(selection.board.snapshot, selection.key))
    if has_agent:
        keys.append("O")
    if isinstance(selection.item, Work):
        judging = [key for key in keys if key in JUDGING]
        keys = [*judging, "D", *(key for key in keys if key not in JUDGING)]
    item = selection.item
    if item and not read_only and not refusal_of(selection.board.snapshot, item, time.time()):
        keys.insert(0, "H")
    if panes.active is panes.events:
        return [*keys, "f", "w", "/", "z"]
    if len(panes.inbox.rows) > 1 or (panes.inbox.rows and not panes.inbox.has_cursor):
        keys.append("n")
    if selection.board.news:
        keys.append(".")
    tabs = panes.details.tabs
    if "Graph" in tabs:
        keys.append("g")
    if panes.details.invites_editing and not read_only:
        keys.append("e")
    if len(tabs) > 1:
        keys.append("[ ]")
    if panes.details.tab == DOCUMENTS:
        keys.append(SOURCE.shown)
    if panes.active is panes.details:
        keys.append("z")
    if selection.key:
        keys.append("/")
    if panes.inbox.has_cursor:
        keys += ["-", "Z"]
    return keys if read_only else [*keys, "+"]


def action_keys(items: list[Item]) -> list[str]:
    """Of the actions that at least one of the items accepts."""
    return [
        action.key
        for action in ACTIONS.values()
        if (action.in_bulk or len(items) == 1) and not all(map(action.refusal, items))
    ]
