"""The dialog of a landing: what will happen, and the commit's message."""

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
from spectask_core.landing.checked_commit import Conflict, conflict_of
from spectask_core.landing.message import keep_description, keep_message, message_for
from spectask_core.landing.plan import (
    Choices,
    Plan,
    in_words,
    plan_landing,
)
from spectask_core.landing.pull_requests.description import description_for
from spectask_core.storage.git import as_refusals
from spectask_core.wording import printable_command
from spectask_tui.keyboard import TakesText
from spectask_tui.screens.actions import Actions
from spectask_tui.screens.dialog import Dialog
from spectask_tui.views.blocks import GAP, Block, Para, text
from spectask_tui.widgets.base import Bar
from spectask_tui.widgets.comment_editor import CommentEditor


class LandingPreview(NamedTuple):
    """A landing's plan, with the conflict that it would meet and its proposed message."""

    plan: Plan
    conflict: Conflict | None
    message: str  # of the commit, or of the pull request that it opens

    @property
    def goes_back(self) -> bool:
        """Whether a conflict sends the work back to its agent."""
        return bool(self.conflict and (self.plan.choices.send_back or not self.conflict.both))

    def chosen(self, message: str) -> Plan:
        """Returns the plan with the person's message and choices filled in.

        It keeps both sides of a conflict only if the person has been shown that.
        """
        keeps_both = bool(self.conflict) and not self.goes_back
        choices = replace(self.plan.choices, keep_both=keeps_both)
        if self.plan.opens_request:
            choices = replace(choices, description=message or self.message)
        else:
            choices = replace(choices, message=message)
        return replace(self.plan, choices=choices)


class Confirmed(NamedTuple):
    plans: list[Plan]
    refused: list[tuple[Item, Refusal]]


class Land(Dialog[Confirmed], TakesText):
    """Shows the plan of a landing for confirmation. Enter does nothing until it is shown."""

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
        self.foreseen: list[LandingPreview] | None = None
        self.refused: list[tuple[Item, Refusal]] = []
        self.offered: LandingPreview | None = None  # whose message the field was filled with
        self.is_confirmed = False
        self.label = Bar(lambda width: [(self.field_name, "muted")], id="label")
        self.message = CommentEditor("", "", "comment")
        self.show_message(len(items) == 1 and not items[0].task_id)

    @property
    def field_name(self) -> str:
        if self.offered and self.offered.plan.opens_request:
            return "The pull request's title, and then its text"
        return "The commit's message"

    def show_message(self, is_shown: bool) -> None:
        self.message.display = self.label.display = is_shown

    @property
    def written(self) -> str:
        """Returns the message if the person has edited it, or else an empty string."""
        is_own = self.offered and self.message.comment != self.offered.message
        return self.message.comment if is_own else ""

    def fields(self) -> list[Widget]:
        return [self.body, self.label, self.message]

    def on_mount(self) -> None:
        self.make_plans()

    def on_unmount(self) -> None:
        if not self.is_confirmed:
            self.keep_written()

    def keep_written(self) -> None:
        if self.offered and self.written and self.offered.plan.opens_request:
            keep_description(self.offered.plan.item, self.written)
        elif self.offered and self.written:
            keep_message(self.offered.plan.item, self.written)

    @work(exclusive=True)
    async def make_plans(self) -> None:
        self.foreseen = None
        self.show_page()
        self.keep_written()
        foreseen, self.refused = await asyncio.to_thread(self.planned, self.ways[self.way])
        self.foreseen = foreseen
        if not foreseen and len(self.ways) == 1:
            self.close(Confirmed([], self.refused))
            return
        if len(self.ways) == 1:
            self.ways = _ways_for(foreseen)
            self.way = next(iter(self.ways))
        if foreseen and len(self.items) == 1 and not self.items[0].task_id:
            self.show_message(not (foreseen[0].goes_back or foreseen[0].plan.landed))
            self.offer_message(foreseen[0])
        self.show_page()

    def offer_message(self, foreseen: LandingPreview) -> None:
        if self.offered and self.offered.plan.opens_request != foreseen.plan.opens_request:
            self.offered = None
            self.message.clear()
        if not (self.offered or self.message.text):
            self.message.take_text(foreseen.message)
            self.message.move_cursor((0, len(foreseen.message.partition("\n")[0])))
        self.offered = self.offered or foreseen
        self.label.redraw()
        self.set_focus(self.message if self.message.display else None)

    def planned(self, choices: Choices) -> tuple[list[LandingPreview], list[tuple[Item, Refusal]]]:
        """Plans each item's landing. Returns the plans, oldest approval first, and the refusals."""
        snapshots = SnapshotCache()
        foreseen = []
        refused = []
        for item in self.items:
            try:
                plan = plan_landing(self.actions.board().snapshot, item, choices, snapshots)
                with as_refusals():
                    foreseen.append(LandingPreview(plan, conflict_of(plan), _words_for(plan)))
            except Exception as error:
                refused.append((item, as_refusal(error)))
        self.actions.catch_up(*(item.file for item, _ in refused), self.items[0].file)
        return sorted(foreseen, key=lambda each: each.plan.approval.time), refused

    def show_page(self) -> None:
        self.body.rebuild()
        self.hints.redraw()

    def page(self) -> list[Block]:
        name_of = self.actions.board().name_of
        if self.foreseen is None:
            return [text("Reading the change…", "muted")]
        page: list[Block] = []
        for each in self.foreseen:
            if len(self.items) > 1:
                title = each.message.partition("\n")[0]
                page += [GAP, Para([(name_of(each.plan.item), "bold"), (f"  “{title}”", "")])]
                published = each.message.split("\n")[1:] if each.plan.opens_request else ()
                page += (text(line, "muted", "│ ", "faint") for line in published if line)
            page += _conflict_page(each) + ([] if each.goes_back else _plan_page(each.plan))
        return page + [
            text(f"{name_of(item)}: {each.message}", "warn") for item, each in self.refused
        ]

    def keys(self) -> dict[str, str]:
        keys = {"Enter": self.way} if self.foreseen else {}
        return keys | ({"Tab": self.way_after(1)} if len(self.ways) > 1 else {}) | {"Esc": "back"}

    def way_after(self, steps: int) -> str:
        names = list(self.ways)
        return names[(names.index(self.way) + steps) % len(names)]

    def action_next_way(self, steps: int) -> None:
        if len(self.ways) > 1:
            self.way = self.way_after(steps)
            self.make_plans()

    def take_text(self, text: str) -> None:
        if self.message.display:
            self.message.take_text(text)

    def action_confirm(self) -> None:
        if self.foreseen:
            self.is_confirmed = True
            if self.offered and self.offered.plan.opens_request:  # save it in case opening fails
                self.keep_written()
            self.close(
                Confirmed([each.chosen(self.written) for each in self.foreseen], self.refused)
            )


def _words_for(plan: Plan) -> str:
    if plan.opens_request:
        return description_for(plan)
    return message_for(plan)


def _ways_for(foreseen: list[LandingPreview]) -> dict[str, Choices]:
    """Returns the choices that Tab cycles through, keyed by the label of Enter."""
    if all(each.goes_back for each in foreseen):
        return {"send it back": Choices()}
    plans = [each.plan for each in foreseen]
    if all(plan.remotes and plan.branch for plan in plans):
        ways = _ways_to_request(plans)
        if any(each.conflict and each.conflict.both for each in foreseen):
            ways["send it back"] = Choices(send_back=True)
        return ways | {f"land on {plans[0].target} here": Choices(as_pull_request=False)}
    if any(each.conflict and each.conflict.both for each in foreseen):
        ways = {"keep both and land": Choices(), "send it back": Choices(send_back=True)}
    else:
        ways = {"land": Choices()}
    if any(not each.stays_because for plan in plans for each in plan.leftovers):
        ways["land and keep the tree"] = Choices(keep=True)
    if any(plan.agents_checks for plan in plans):
        ways["land without the agent's commands"] = Choices(own_checks_only=True)
    if all(plan.branch and not plan.landed for plan in plans) and shutil.which("gh"):
        ways |= _ways_to_request(plans)
    return ways


def _ways_to_request(plans: list[Plan]) -> dict[str, Choices]:
    if all(plan.request for plan in plans):
        return {"push it": Choices(as_pull_request=True)}
    return {
        "open a pull request": Choices(as_pull_request=True),
        "open a draft": Choices(as_pull_request=True, is_draft=True),
    }


def _plan_page(plan: Plan) -> list[Block]:
    first, *rest = in_words(plan)
    page: list[Block] = [text(first, "bold")]
    if plan.checks:
        page.append(text("These must pass first, on the merged code:"))
    for command in plan.checks:
        whose = "  an agent wrote this" if command in plan.agents_checks else ""
        page.append(Para([(printable_command(command), ""), (whose, "warn")], [("  $ ", "accent")]))
    if not (plan.checks or plan.landed):
        page.append(text("You have set no checks. On the main screen, c asks for one.", "muted"))
    return [*page, *map(text, rest)]


def _conflict_page(foreseen: LandingPreview) -> list[Block]:
    if (conflict := foreseen.conflict) is None:
        return []
    cause = f"It conflicts with {foreseen.plan.target} in {conflict.names}"
    if foreseen.goes_back or not conflict.both:
        return [text(f"{cause}, so it goes back to its agent.", "warn bold")]
    lines = (
        text(each, "good" if each.startswith("+ ") else "", "│ ", "faint")
        for each in conflict.both.lines
    )
    return [text(f"{cause}. Both only added lines:", "warn bold"), *lines, GAP]
