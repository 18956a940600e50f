"""Handles the keys that resume lost agents."""

import asyncio
import shlex
from functools import partial

from spectask_core.errors import Refusal
from spectask_core.handout.queueing import try_again
from spectask_core.handout.resume import Resume, plan_all, plan_resume, resume
from spectask_core.items.base import Item
from spectask_core.items.snapshot import Snapshot
from spectask_core.supervision.checks import Progress
from spectask_core.wording import abridged, counted
from spectask_tui.main_screen.operations import Operations
from spectask_tui.screens.hand_out import Way
from spectask_tui.text import short_path
from spectask_tui.views.blocks import fact, text


def way_to_resume(snapshot: Snapshot, item: Item) -> Way:
    """Returns the hand-out option that resumes the item's agent. Raises Refusal if it cannot."""
    plan = plan_resume(snapshot, item)
    row = [("Resume ", ""), (plan.agent.name, "bold"), (" in its own conversation", "")]
    page = [
        text("It goes on where it was, in a new tmux window."),
        *fact("Folder", short_path(plan.folder)),
        *fact("Runs", shlex.join(plan.command[:-2])),
    ]
    return Way(row, page, "resume it", partial(_resume, plan))


def _resume(plan: Resume, progress: Progress) -> str:
    resume(plan)
    return f"{plan.agent.name} is being resumed"


async def resume_all(operations: Operations) -> None:
    screen = operations.screen

    def carry_out() -> tuple[str, bool]:
        """Resumes the lost agents. Returns a message, and whether all of them were resumed."""
        snapshot = screen.feed.board.snapshot
        now, later = plan_all(snapshot)
        resumed, lines = [], []
        for each in now:
            try:
                resume(each)
                resumed.append(each.agent.heading)
            except Refusal as refusal:
                lines.append(f"{each.agent.heading}: {refusal}")
        if later:
            names = abridged(each.agent.heading for each in later)
            lines.append(f"max_agents leaves no room yet for {names}.")
        if resumed:  # what killed these agents also killed the queue's starting hosts, so retry
            queued = screen.feed.board.backlog.view.queued
            if cut_off := [each.item for each in queued if each.holds_its_host]:
                try_again(snapshot, cut_off)
        screen.feed.publish_again()
        done = f"Resuming {counted(len(resumed), 'agent')}: {abridged(resumed)}" if resumed else ""
        return "\n".join(filter(None, [done, *lines])), not lines

    try:
        words, is_all = await asyncio.to_thread(carry_out)
    except Refusal as refusal:
        words, is_all = refusal.message, False
    words = words or "No agent was lost that has work left to do and can be resumed."
    screen.toast(words, "information" if is_all else "warning", seconds=7)
