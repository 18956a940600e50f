"""Handles the key that has a second model read a change."""

from functools import partial

from spectask_core.errors import Refusal
from spectask_core.items.base import Author, Item
from spectask_core.prereview.prereview import prereview
from spectask_core.prereview.readers import READERS, reader_program
from spectask_core.supervision.checks import Progress, Stopped
from spectask_core.supervision.own_settings import load_own_settings
from spectask_core.wording import counted
from spectask_tui.main_screen.operations import Handled, Operations
from spectask_tui.screens.hand_out import HandOut, Way
from spectask_tui.views.blocks import text
from spectask_tui.views.operations import READING

_ABOUT = (
    "It reads the change with its brief and criteria, behind the screen, and can change nothing. "
    "That costs what the host charges. Only the findings that you adopt reach the agent."
)


async def ask_second_reader(operations: Operations, item: Item | None) -> None:
    """Has a second model read the item's change. Asks which host, unless the settings name one."""
    screen = operations.screen
    if not isinstance(item, Author):
        screen.toast("Select work that has a change first.", "warning")
        return
    if operations.is_busy_with(item):
        await operations.watch(item)
        return
    try:
        chosen = load_own_settings([item.root]).reviewer
        hosts = [each for each in READERS if reader_program(each, item.root)]
    except Refusal as refusal:
        screen.toast(refusal.message, "error")
        return

    async def closed(way: Way | None) -> None:
        if way and way.carry_out:
            await operations.start(READING, (item, way.carry_out))

    def way_of(host: str) -> Way:
        return Way([(host, "bold")], [text(_ABOUT)], "have it read", partial(_read, item, host))

    if chosen:
        screen.toast(f"{chosen} is reading the change.")
        await closed(way_of(chosen))
    elif hosts:
        heading = f"A second reader for {screen.board.name_of(item)}"
        await screen.app.push_screen(HandOut(heading, [*map(way_of, hosts)]), closed)
    else:
        screen.toast(f"None of these is installed: {', '.join(READERS)}.", "warning")


def _read(item: Author, host: str, progress: Progress) -> str:
    try:
        reading = prereview(item, host, progress)
    except Stopped:
        raise
    except Refusal as refusal:  # it holds nothing up, so it gets no row of its own
        raise Handled(refusal.code, refusal.message) from None
    return f"{host} read it: {reading.risk} risk, {counted(len(reading.findings), 'finding')}"
