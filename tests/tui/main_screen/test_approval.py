"""Approving and rejecting a gate."""

import pytest
from textual import events

from tests.project import WAITING
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_approval_shows_the_documents_and_the_tools_then_agree(strict):
    kb_dir = strict.workflow(at="plan")
    strict.write(
        f"{kb_dir}/plan.md", "# Plan\n\nUse **bold** `list[str]` <T> <!-- hidden --> &#27;[2J\n"
    )
    strict.task(status="blocked")
    async with console(strict) as ui:
        await ui.press("a")
        await ui.sees(
            "Approve f · plan", "Use bold list[str] <T> <!-- hidden -->", "─▶", "needs B, C"
        )
        assert "\x1b" not in ui.text()
        await ui.confirm()
        assert ui.selected == "t"  # on to the next
        await ui.go_to("f")
        await ui.sees("✓ tester approved plan, just now", "✓ plan")
    assert strict.state(kb_dir, "get_state")["phases"]["plan"]["approval"]["status"] == "approved"
    assert strict.state(kb_dir, "claim_next")["task"]["id"] == "A"


async def test_a_rejection_needs_a_comment_and_the_next_review_shows_what_changed(project):
    kb_dir = project.workflow(at="plan")
    async with console(project) as ui:
        await ui.press("r", "enter")
        await ui.sees("Write a comment first")
        ui.app.post_message(events.Paste("approve\nlater"))
        await ui.confirm()
        assert project.stored(kb_dir)["approval_history"][-1]["summary"] == "approve\nlater"
        project.write(f"{kb_dir}/plan.md", "# The plan\n\nSecond draft.\n")
        project.state(kb_dir, "update_phase", phase="plan", status=WAITING)
        await ui.sees("approve plan", where="inbox")
        await ui.press("a")
        await ui.sees("Changed since your rejection", "-First draft.", "+Second draft.")


async def test_an_approval_is_bound_to_what_was_read(project):
    kb_dir = project.workflow(at="plan")
    async with console(project) as ui:
        await ui.press("a", *"ok")
        await ui.sees("First draft")
        project.write(f"{kb_dir}/plan.md", "Swapped")
        await ui.press("enter")
        await ui.told("Look again")
        await ui.sees("It changed while you were reading", "Swapped")
        await ui.press("enter")  # a second one approves nothing unread
        assert project.inbox() == [("approval", "f")]
        await ui.press("a")
        await ui.confirm()
        # The comment of the refused attempt was kept.
        assert project.stored(kb_dir)["approval_history"][-1]["summary"] == "ok"
        project.write(f"{kb_dir}/plan.md", "Swapped again")
        await ui.sees("plan: changed since approval", "+Swapped again")
