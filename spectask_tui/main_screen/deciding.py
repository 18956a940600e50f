"""Handles the decision keys: opens the dialog or review, and acts on its result."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.notifications import SeverityLevel

from spectask_core.errors import Refusal
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Author, Item, Supervised
from spectask_core.sessions.activity import PromptKind
from spectask_core.supervision.actions.approve import APPROVE
from spectask_core.supervision.actions.base import Action, Form
from spectask_core.supervision.actions.land import LAND
from spectask_core.supervision.actions.on_prompts import PROMPT_ACTIONS
from spectask_core.supervision.actions.undo import last_decided
from spectask_core.traits import Act
from spectask_core.wording import plain_names
from spectask_tui.main_screen.board_screen import BoardScreen
from spectask_tui.review.decisions import can_be_approved_to_land
from spectask_tui.screens.confirm import Result, results_page
from spectask_tui.screens.dialog import Reader

if TYPE_CHECKING:
    from spectask_tui.main_screen.operations import Operations

_ANSWER_IN_HOST = "This prompt can be answered only in its host. O goes there."


class Deciding:
    def __init__(self, screen: BoardScreen, operations: Callable[[], "Operations"]) -> None:
        self.screen = screen
        self.actions = screen.actions
        self.selection = screen.selection
        self.operations = operations  # a callable, because the module is slow to import

    @property
    def is_quitting(self) -> bool:
        """Whether the panes have been removed. A dialog's result can still arrive after that."""
        return not self.screen.panes.is_attached

    async def act(self, name: str) -> None:
        if name == Act.UNDO and not self.selection.marked:
            self.actions.show_news()
            self.selection.select(
                last_decided(self.screen.board.snapshot, self.screen.board.entries)
                or self.selection.key
            )
        action, items = self.actions.meaning_of(name, self.selection.targets())
        refusals = [action.refusal(item) for item in items]
        if not items:
            self.screen.toast("Select a task or a workflow first.", "warning")
        elif busy := self.item_to_watch(action, items):
            await self.operations().watch(busy)
        elif action is LAND and len(items) == 1 and can_be_approved_to_land(items[0]):
            await self.open_review(items[0], APPROVE, then_lands=True)
        elif action is LAND and not all(refusals):
            await self.open_landing(items)
        elif len(items) > 1 and not action.in_bulk:
            self.screen.toast(
                f"{action.label} takes one item at a time. Esc clears the marks.", "warning"
            )
        elif all(refusals) and name in PROMPT_ACTIONS and _is_asked_by_host(items[0]):
            self.screen.toast(_ANSWER_IN_HOST, "warning")
        elif all(refusals):
            whom = items[0].name if len(items) == 1 else f"any marked item. {items[0].target}"
            self.screen.toast(
                f"Cannot {action.verb} {whom}: {plain_names(str(refusals[0]))}", "warning"
            )
        elif self.actions.needs_review(action, items):
            # Verdicts have a dialog of their own, which the person opens after reading.
            await self.open_review(items[0], None if action.form == Form.VERDICTS else action)
        else:
            try:
                await self.open_dialog(action, items)
            except Refusal as refusal:
                self.screen.toast(refusal.message, "error")

    def item_to_watch(self, action: Action, items: list[Item]) -> Item | None:
        """Returns the first busy item whose output the action's key shows instead of acting."""
        starts_one = action.form in (Form.LANDING, Form.CHECKS)
        for item in items:
            operation = self.screen.board.operations.get(item.key)
            if operation and operation.stage and (starts_one or action.key == operation.kind.key):
                return item
        return None

    async def open_dialog(self, action: Action, items: list[Item]) -> None:
        async def closed(results: list[Result] | None) -> None:
            await self.show_results(results)
            done = (self.actions.latest(each.item) for each in results or () if not each.refused)
            if action.name == Act.CANCEL and not self.is_quitting:
                from spectask_tui.main_screen.landing import offer_removal  # slow to import

                await offer_removal(self.operations(), list(filter(None, done)))

        if action.form == Form.CHECKS:
            from spectask_tui.main_screen.landing import open_checks

            await open_checks(self.operations(), items[0])
        else:
            await self.screen.app.push_screen(self.actions.dialog_for(action, items), closed)

    async def open_landing(self, items: list[Item]) -> None:
        from spectask_core.landing.approved import NeedsReview  # these are slow to import
        from spectask_tui.main_screen.landing import line_up
        from spectask_tui.screens.land import Confirmed, Land

        async def closed(outcome: Confirmed | None) -> None:
            if outcome is None or self.is_quitting:
                return
            await line_up(self.operations(), outcome.plans)
            if len(items) == 1 and any(
                isinstance(each, NeedsReview) for _, each in outcome.refused
            ):
                await self.open_review(self.actions.latest(items[0]), APPROVE, then_lands=True)
                self.screen.toast(
                    "The code has changed since you approved it. This is the difference.", "warning"
                )
                return
            lined_up = {each.item.key for each in outcome.plans}
            self.selection.set_marks(self.selection.marked - lined_up)
            await self.show_results(
                [Result(item, each.message, each.code) for item, each in outcome.refused]
            )
            self.select_most_pressing(items)

        await self.screen.app.push_screen(Land(items, self.actions), closed)

    def select_most_pressing(self, landed: list[Item]) -> None:
        """Selects the inbox's first row once the landed items have left it.

        The approval moved their row to the inbox's end, so its neighbour is not the next to handle.
        """
        panes = self.screen.panes
        has_left = not any(self.screen.board.inbox_of(each.key) for each in landed)
        if has_left and panes.active is panes.inbox and panes.inbox.rows:
            self.selection.select_in_inbox(0)
            self.screen.update_footer()

    async def review(self) -> None:
        prompt = self.actions.prompts.item_for(self.selection.item)
        if prompt and prompt.request.kind == PromptKind.APPROVAL:
            await self.open_review(prompt, None)
        elif isinstance(self.selection.item, Author):
            await self.open_review(self.selection.item, None)
        else:
            self.screen.toast("Select a task or a workflow first.", "warning")

    async def open_review(
        self, item: Item | None, action: Action | None, *, then_lands: bool = False
    ) -> None:
        from spectask_tui.review.opening import review_of  # slow to import

        assert isinstance(item, Supervised)
        review = review_of(self.actions, item, action, read_only=self.screen.read_only)
        review.then_lands = then_lands
        review.ask_second_reader = self.ask_second_reader
        await self.screen.app.push_screen(review, self.show_results)

    async def ask_second_reader(self, item: Item | None) -> None:
        from spectask_tui.main_screen.second_reader import ask_second_reader  # slow to import

        if self.screen.read_only:
            self.screen.toast("The console is read-only.", "warning")
        else:
            await ask_second_reader(self.operations(), item)

    async def show_results(self, results: list[Result] | None) -> None:
        if not results or self.is_quitting:
            return
        item = self.actions.latest(results[0].item) if results[0].is_to_land else None
        if isinstance(item, Author) and item.waits_to_land:
            await self.open_landing([item])
            return
        done = {each.item.key for each in results if not each.refused}
        self.selection.set_marks(self.selection.marked - done)
        inbox = self.screen.panes.inbox
        if self.screen.panes.active is inbox and inbox.rows and not inbox.has_cursor:
            self.selection.select_in_inbox(inbox.place)  # the item has left the inbox
        self.screen.show(self.screen.board)
        name_of = self.screen.board.name_of
        if len(results) > 1:
            self.screen.app.push_screen(
                Reader("Results", lambda width: results_page(results, name_of))
            )
        else:
            severity: SeverityLevel = "error" if results[0].refused else "information"
            self.screen.toast(results[0].in_words(name_of), severity)


def _is_asked_by_host(item: Item) -> bool:
    return isinstance(item, AgentItem) and item.prompt is not None
