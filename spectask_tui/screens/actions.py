"""Which dialog an action opens, and carrying it out through the core."""

import asyncio
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from spectask_core.errors import as_refusal
from spectask_core.storage.events import Actor, Channel
from spectask_core.supervision.actions.base import Action, Form, Request
from spectask_core.supervision.actions.perform import perform, person_name
from spectask_core.workspace.items.base import Item
from spectask_tui.screens.check import Check
from spectask_tui.screens.choose import ChooseMove
from spectask_tui.screens.confirm import Confirm, Job, Result
from spectask_tui.screens.verify import Verify
from spectask_tui.views.blocks import GAP, Block
from spectask_tui.views.preview import Target, preview_page, target_of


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
        self.drafts: dict[str, str] = {}  # comments that were left or refused, by item

    def dialog_for(
        self, action: Action, items: list[Item], name_of: Callable[[Item], str]
    ) -> Confirm:
        now = self.clock()
        targets = [target_of(action, item) for item in items]

        def page(width: int) -> list[Block]:
            blocks: list[Block] = []
            for target in targets:
                name = name_of(target.item) if len(targets) > 1 else ""
                blocks += [GAP, *preview_page(target, width, now, name)]
            return blocks

        def keep_draft(text: str) -> None:
            self.drafts[items[0].key] = text

        job = Job(
            action,
            targets,
            heading(action, targets, name_of),
            draft=self.drafts.pop(items[0].key, ""),
            keep_draft=keep_draft,
            carry_out=partial(self.carry_out, action, targets),
        )
        match action.form:
            case Form.CONFIRM | Form.JUDGEMENT:
                return Confirm(job, page, large=any(target.is_long for target in targets))
            case Form.MOVE:
                return ChooseMove(job, page)
            case Form.VERDICTS:
                return Verify(job, now)
            case Form.CHECKS:
                return Check(job)

    async def carry_out(
        self, action: Action, targets: list[Target], request: Request
    ) -> list[Result]:
        def each_in_turn() -> list[Result]:
            results = [self.attempt(action, target, request) for target in targets]
            self.catch_up(*(target.item.file for target in targets))
            return results

        results = await asyncio.to_thread(each_in_turn)
        self.show_news()
        return results

    def attempt(self, action: Action, target: Target, request: Request) -> Result:
        item = target.item
        request = replace(request, reviewed=target.preview.reviewed)
        try:
            actor = Actor(self.person or person_name(item.root), Channel.CONSOLE, self.clock)
            return Result(item, perform(action, item, request, actor))
        except Exception as error:
            self.drafts[item.key] = request.comment
            refusal = as_refusal(error)
            return Result(item, refusal.message, refusal.code)


def heading(action: Action, targets: list[Target], name_of: Callable[[Item], str]) -> str:
    if len(targets) > 1:
        return f"{action.label} {len(targets)} marked items"
    words = f"{action.label} {name_of(targets[0].item)}"
    subject = targets[0].preview.subject
    return f"{words} · {subject}" if subject else words
