"""Starts landings, checks and work tree removals once their dialog has been confirmed."""

import asyncio
from functools import partial

from textual.binding import Binding

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.faults import logged
from spectask_core.items.base import Item, Work
from spectask_core.landing.approved import NeedsReview
from spectask_core.landing.checked_commit import BothAdded
from spectask_core.landing.committing import HookRefused
from spectask_core.landing.land import land
from spectask_core.landing.leftovers import Leftover, leftover_of_cancelled
from spectask_core.landing.plan import Plan
from spectask_core.landing.removal import remove_cancelled
from spectask_core.landing.sending_back import SentBack
from spectask_core.project.settings import keep_check
from spectask_core.storage.git import GitFailed
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.check import CHECK
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.checks import NOT_FOUND, Progress
from spectask_core.supervision.code_under_test import commands_for, run_checks
from spectask_core.supervision.same_code import require_code_in_place
from spectask_tui.main_screen.operations import Handled, Operations
from spectask_tui.screens.check import Check
from spectask_tui.screens.dialog import Dialog
from spectask_tui.views.blocks import text
from spectask_tui.views.operations import CHECKS, LANDING, REMOVAL


class AskToRemove(Dialog[bool]):
    """Asks whether to remove a work tree.

    Enter keeps it, because this dialog follows an Enter, and a second one must not delete work.
    """

    BINDINGS = [Binding("y", "remove", priority=True), Binding("enter,n", "back", priority=True)]

    def keys(self) -> dict[str, str]:
        return {"y": "remove it", "Enter": "keep it"}

    def action_remove(self) -> None:
        self.close(True)


async def line_up(operations: Operations, plans: list[Plan]) -> None:
    """Queues the landings, which run one at a time in the background."""

    def carry_out(plan: Plan, progress: Progress) -> str:
        try:
            return land(plan, operations.screen.actions.actor(plan.item.root), progress)
        except (SentBack, NeedsReview) as refusal:
            raise Handled(refusal.code, refusal.message) from None
        except BothAdded as both:
            raise Refusal(both.code, f"{both.message} L shows both.") from None
        except HookRefused as hook:
            offer = f" If it guards {plan.target}, L and Tab offer a pull request through gh."
            raise Refusal(hook.code, hook.message + ("" if plan.remotes else offer)) from None

    await operations.start(LANDING, *((each.item, partial(carry_out, each)) for each in plans))


async def open_checks(operations: Operations, item: Item) -> None:
    """Opens the dialog that runs the item's checks. Raises Refusal."""
    screen = operations.screen
    commands = commands_for(item)

    def carry_out(added: str, progress: Progress) -> str:
        require_code_in_place(item)
        all_commands = dict.fromkeys(filter(None, [*commands, added]))
        results = run_checks(all_commands, item.command_folder(), progress)
        done = perform(CHECK, item, Request(checks=results), screen.actions.actor(item.root))
        if any(each.command == added and each.outcome not in NOT_FOUND for each in results):
            keep_check(item.root, added)
        if not all(each.passed for each in results):
            raise Handled(ErrorCode.VERIFICATION_REQUIRED, done.in_words)
        return done.in_words

    async def closed(added: str | None) -> None:
        if added is not None:
            await operations.start(CHECKS, (item, partial(carry_out, added)))

    await screen.app.push_screen(
        Check(f"Check {screen.board.name_of(item)}", item, commands), closed
    )


async def offer_removal(operations: Operations, cancelled: list[Item]) -> None:
    screen = operations.screen
    snapshot = screen.board.snapshot

    def find() -> list[tuple[Work, Leftover]]:
        found = []
        for item in (each for each in cancelled if isinstance(each, Work)):
            with logged("Looking into a work tree", GitFailed, OSError, Refusal):
                found += [
                    (item, each) for each in filter(None, [leftover_of_cancelled(snapshot, item)])
                ]
        return found

    async def closed(is_wanted: bool | None) -> None:
        works = ((item, partial(remove_cancelled, snapshot, item, each)) for item, each in trees)
        if is_wanted:
            await operations.start(REMOVAL, *works)

    if trees := await asyncio.to_thread(find):
        heading = "It is cancelled. Remove its work tree?"
        page = [text(each.in_words("That")) for _, each in trees]
        await screen.app.push_screen(AskToRemove(heading, lambda width: list(page)), closed)
