"""How the rows and the pages show the queue."""

from spectask_core.items.base import Item
from spectask_core.supervision.queue.backlog import Backlog
from spectask_core.supervision.queue.starts import Stage
from spectask_core.wording import counted
from spectask_tui.status_styles import CHECKING, INBOX_STYLES, STARTING, StatusStyle
from spectask_tui.views.blocks import Block, output_lines, text

_LINES_OF_A_FAILURE = 12


def places_in_queue(backlog: Backlog) -> dict[str, int]:
    """Returns the place of each task and workflow, by its key."""
    keys = dict.fromkeys(each.item.key.whole for each in backlog.view.queued)
    return {key: place for place, key in enumerate(keys)}


def queue_in_words(backlog: Backlog) -> str:
    if not backlog.waiting:
        return ""
    agents = f"{backlog.places_taken} of {counted(backlog.places, 'agent')}"
    return f"{agents} · {len(backlog.waiting):,} queued"


def queue_styles(backlog: Backlog) -> dict[str, StatusStyle]:
    """Returns what each row shows in place of its status."""
    view = backlog.view
    styles: dict[str, StatusStyle] = {
        each.item.key: STARTING for each in view.queued if each.stage == Stage.STARTING
    }
    styles |= {each.key: CHECKING._replace(word="joining") for each in view.to_join}
    for key, each in backlog.waiting.items():
        if each.wait and each.wait.trouble:
            styles[key] = INBOX_STYLES["queue"]
        elif each.wait:
            styles[key] = StatusStyle("○", each.wait.word, "muted")
    return styles


def queue_lines(item: Item, backlog: Backlog) -> list[Block]:
    queued = backlog.waiting.get(item.key)
    if queued is None or queued.wait is None:
        return []
    if queued.wait.trouble:  # the inbox's row says why
        printed = output_lines(queued.start.output, _LINES_OF_A_FAILURE) if queued.start else []
        return [*printed, text("H has it tried again, or changes its place.", "muted")]
    words = f"Queued for {queued.entry.host}. It waits for {queued.wait.reason}."
    return [text(words, "", "○ ", "muted")]
