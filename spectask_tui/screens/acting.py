"""Which dialog an action opens, and carrying it out through the core."""

import asyncio
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from spectask_core.errors import as_refusal
from spectask_core.storage.events import Actor
from spectask_core.supervision.actions.base import Action, Request
from spectask_core.supervision.actions.perform import JUDGING, perform, person_name
from spectask_core.workflows.model import Reviewed
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem
from spectask_tui.screens.check import Check
from spectask_tui.screens.choose import ChooseMove, Verify
from spectask_tui.screens.confirm import Confirm, Job, Result
from spectask_tui.views import review
from spectask_tui.views.blocks import GAP, Block


class Actions:
    def __init__(
        self,
        person: str,
        clock: Callable[[], float],
        catch_up: Callable[..., None],
        show_news: Callable[[], None],
    ) -> None:
        self.person = person
        self.clock = clock
        self.catch_up = catch_up
        self.show_news = show_news
        self.unsent: dict[
            tuple[str, str], str
        ] = {}  # comments of refused attempts, by action and item

    def dialog_for(
        self, action: Action, items: list[Item], name_of: Callable[[Item], str]
    ) -> Confirm:
        first, now = items[0], self.clock()
        read = [review.reviewed_for(action, item) for item in items]

        def page(width: int) -> list[Block]:
            parts = (
                review.before_acting(
                    action, item, reviewed, width, now, name_of(item) * (len(items) > 1)
                )
                for item, reviewed in zip(items, read, strict=True)
            )
            return [block for part in parts for block in (GAP, *part)]

        several = f"{action.label} {len(items)} marked items"
        heading = review.heading(action, first, name_of(first)) if len(items) == 1 else several
        comment = self.unsent.pop((action.name, first.key), "")
        job = Job(action, items, heading, comment, partial(self.carry_out, action, items, read))
        if action.name == "verify" and isinstance(first, RunItem):
            return Verify(job, first, now)
        if action.name == "check" and isinstance(first, RunItem | ExecuteTaskItem):
            return Check(job, first)
        if action.name == "transition":
            return ChooseMove(job, page)
        return Confirm(
            job,
            page,
            large=action.name in JUDGING and not all(isinstance(x, RunItem) for x in items),
        )

    async def carry_out(
        self, action: Action, items: list[Item], read: list[Reviewed | None], request: Request
    ) -> list[Result]:
        def each_in_turn() -> list[Result]:
            results = [
                self.attempt(action, item, replace(request, reviewed=r))
                for item, r in zip(items, read, strict=True)
            ]
            self.catch_up(*(item.file for item in items))
            return results

        results = await asyncio.to_thread(each_in_turn)
        self.show_news()
        return results

    def attempt(self, action: Action, item: Item, request: Request) -> Result:
        try:
            actor = Actor(self.person or person_name(item.root), "console", self.clock)
            return Result(item, perform(action, item, request, actor))
        except Exception as error:
            self.unsent[action.name, item.key] = request.comment
            return Result(item, as_refusal(error).message, as_refusal(error).code)
