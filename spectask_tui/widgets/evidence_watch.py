"""Finds out, off the thread that answers keys, which evidence of the selection is outdated."""

import asyncio
from collections.abc import Callable

from spectask_core.items.base import Item, Work
from spectask_tui.views.code_facts import outdated_now

_SETTLE = 0.15  # seconds; a row that the cursor only passes starts no git
_LASTS = 10  # seconds; source files are not watched


class EvidenceWatch:
    def __init__(self, redraw: Callable[[], None]) -> None:
        self.redraw = redraw
        self.asked: object = None
        self.looking: asyncio.Task[None] | None = None
        self.key = ""
        self.outdated: frozenset[str] = frozenset()

    def outdated_of(self, item: Item, now: float) -> frozenset[str]:
        """Returns the item's outdated evidence, as far as it is known.

        It checks in the background, and calls `redraw` if the answer changes.
        """
        question = (item.key, len(item.events), now // _LASTS if item.is_live else 0)
        if question != self.asked and isinstance(item, Work):
            self.asked = question
            self.stop()
            self.looking = asyncio.create_task(self.look(item))
        return self.outdated if item.key == self.key else frozenset()

    def stop(self) -> None:
        if self.looking:
            self.looking.cancel()

    async def look(self, item: Work) -> None:
        await asyncio.sleep(_SETTLE)
        outdated = await asyncio.to_thread(outdated_now, item)
        is_news = outdated != (self.outdated if item.key == self.key else frozenset())
        self.key = item.key
        self.outdated = outdated
        if is_news:
            self.redraw()
