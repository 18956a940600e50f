"""The dialog of a landing: what will happen, the commit's message, and then the progress."""

import asyncio
import shutil
from typing import NamedTuple

from msgspec.structs import replace
from textual import work
from textual.binding import Binding
from textual.widget import Widget

from spectask_core.code.capture import SnapshotCache
from spectask_core.errors import Refusal, as_refusal
from spectask_core.items.base import Item
from spectask_core.landing.approved import NeedsReview
from spectask_core.landing.land import land
from spectask_core.landing.plan import (
    Choices,
    Plan,
    in_words,
    message_for,
    plan_landing,
)
from spectask_core.landing.sending_back import SentBack
from spectask_core.wording import spelled_out
from spectask_tui.keyboard import TakesText
from spectask_tui.screens.actions import Actions
from spectask_tui.screens.confirm import Result, results_page
from spectask_tui.screens.dialog import Dialog
from spectask_tui.screens.output import Output
from spectask_tui.views.blocks import GAP, Block, Para, text
from spectask_tui.widgets.comment_editor import CommentEditor


class Landed(NamedTuple):
    results: list[Result]
    needs_review: Item | None = None  # its code has changed since the approval
    needs_agent: Item | None = None


class Land(Dialog[Landed], TakesText):
    """Nothing moves on a key that was pressed before the plan was shown."""

    AUTO_FOCUS = "#comment"
    BINDINGS = [
        Binding("enter", "confirm", priority=True),
        Binding("tab", "next_way(1)", priority=True),
        Binding("shift+tab", "next_way(-1)", priority=True),
    ]

    def __init__(self, items: list[Item], actions: Actions) -> None:
        name = (
            actions.board().name_of(items[0]) if len(items) == 1 else f"{len(items)} marked items"
        )
        super().__init__(f"⇥ Land {name}", lambda width: self.page())
        self.add_class("-land")
        self.items = items
        self.actions = actions
        self.ways = {"land": Choices()}
        self.way = "land"
        self.plans: list[Plan] | None = None
        self.refused: list[tuple[Item, Refusal]] = []
        self.output = Output()
        self.is_busy = False
        self.outcome: Landed | None = None
        self.message = CommentEditor("", "The commit's message", "comment")
        self.message.display = len(items) == 1 and not items[0].task_id

    def fields(self) -> list[Widget]:
        return [self.body, self.message]

    def on_mount(self) -> None:
        self.make_plans()

    def on_unmount(self) -> None:
        self.output.progress.stop.set()

    @work(exclusive=True)
    async def make_plans(self) -> None:
        self.plans = None
        self.show_page()
        self.plans, self.refused = await asyncio.to_thread(self.planned, self.ways[self.way])
        moved = [item for item, refusal in self.refused if isinstance(refusal, NeedsReview)]
        if not self.plans and len(self.ways) == 1:
            results = [Result(item, each.message, each.code) for item, each in self.refused]
            self.close(
                Landed(results, needs_review=moved[0] if len(self.items) == 1 and moved else None)
            )
            return
        if len(self.ways) == 1:
            self.ways = ways_for(self.plans)
            if self.message.display and not self.message.text:
                self.message.take_text(message_for(self.plans[0], is_read=True))
        self.show_page()

    def planned(self, choices: Choices) -> tuple[list[Plan], list[tuple[Item, Refusal]]]:
        snapshots = SnapshotCache()
        plans = []
        refused = []
        for item in self.items:
            try:
                plans.append(plan_landing(self.actions.board().snapshot, item, choices, snapshots))
            except Exception as error:
                refused.append((item, as_refusal(error)))
        self.actions.catch_up(*(item.file for item, _ in refused), self.items[0].file)
        return plans, refused

    def show_page(self) -> None:
        self.body.rebuild()
        self.hints.redraw()

    def page(self) -> list[Block]:
        name_of = self.actions.board().name_of
        if self.outcome:
            return [*self.output.lines(), GAP, *results_page(self.outcome.results, name_of)]
        if self.is_busy:
            return self.output.lines()
        if self.plans is None:
            return [text("Reading the change…", "muted")]
        page: list[Block] = []
        for plan in self.plans:
            page += [GAP, text(name_of(plan.item), "bold")] if len(self.items) > 1 else []
            page += plan_page(plan)
        return page + [
            text(f"{name_of(item)}: {each.message}", "warn") for item, each in self.refused
        ]

    def keys(self) -> dict[str, str]:
        if self.outcome:
            return {"Enter": "start an agent" if self.outcome.needs_agent else "close"} | (
                {"Esc": "close"} if self.outcome.needs_agent else {}
            )
        if self.is_busy:
            return {"Esc": "stop"}
        keys = {"Enter": self.way} if self.plans else {}
        return keys | ({"Tab": self.way_after(1)} if len(self.ways) > 1 else {}) | {"Esc": "back"}

    def way_after(self, steps: int) -> str:
        names = list(self.ways)
        return names[(names.index(self.way) + steps) % len(names)]

    def action_next_way(self, steps: int) -> None:
        if len(self.ways) > 1 and not (self.is_busy or self.outcome):
            self.way = self.way_after(steps)
            self.make_plans()

    def take_text(self, text: str) -> None:
        self.message.take_text(text)

    def action_back(self) -> None:
        if self.is_busy:
            self.output.progress.stop.set()
        else:
            self.close(self.outcome and self.outcome._replace(needs_agent=None))

    def action_confirm(self) -> None:
        if self.outcome:
            self.close(self.outcome)
        elif self.plans and not self.is_busy:
            self.is_busy = True
            self.message.display = False
            self.run_worker(self.finish(self.plans, self.message.comment), group="landing")

    async def finish(self, plans: list[Plan], message: str) -> None:
        outcome = await self.output.follow(self, lambda: self.land_each(plans, message))
        self.actions.show_news()
        self.is_busy = False
        self.outcome = outcome
        if any(each.refused for each in outcome.results):
            self.show_end()
        else:
            self.close(outcome)

    def land_each(self, plans: list[Plan], message: str) -> Landed:
        outcome = Landed([Result(item, each.message, each.code) for item, each in self.refused])
        for plan in plans:
            item = plan.item
            try:
                chosen = replace(plan, choices=replace(plan.choices, message=message))
                done = land(chosen, self.actions.actor(item.root), self.output.progress)
                outcome.results.append(Result(item, done))
            except Exception as error:
                refusal = as_refusal(error)
                outcome.results.append(Result(item, refusal.message, refusal.code))
                if isinstance(refusal, SentBack) and refusal.needs_agent:
                    outcome = outcome._replace(needs_agent=item)
        self.actions.catch_up(*(plan.item.file for plan in plans))
        return outcome


def ways_for(plans: list[Plan]) -> dict[str, Choices]:
    """By what Enter would do."""
    ways = {"land": Choices()}
    if any(not each.stays_because for plan in plans for each in plan.leftovers):
        ways["land and keep the tree"] = Choices(keep=True)
    if any(plan.agents_checks for plan in plans):
        ways["land without the agent's commands"] = Choices(own_checks_only=True)
    if all(plan.branch and not plan.landed for plan in plans) and shutil.which("gh"):
        ways["open a pull request"] = Choices(as_pull_request=True)
    return ways


def plan_page(plan: Plan) -> list[Block]:
    first, *rest = in_words(plan)
    page: list[Block] = [text(first, "bold")]
    if plan.checks:
        page.append(text("These must pass first, on the merged code:"))
    for command in plan.checks:
        whose = "  an agent wrote this" if command in plan.agents_checks else ""
        page.append(Para([(spelled_out(command), ""), (whose, "warn")], [("  $ ", "accent")]))
    if not (plan.checks or plan.landed):
        page.append(text("You have set no checks. On the main screen, c asks for one.", "muted"))
    return [*page, *map(text, rest)]
