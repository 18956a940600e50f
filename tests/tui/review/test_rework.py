"""The next review, evidence that is out of date, and the ways back."""

import pytest

from tests.project import WAITING
from tests.tui.driver import console
from tests.tui.review.shop import (
    CHANGED_CART,
    RUN,
    comment,
    cursor_is_on,
    decisions,
    hand_over,
    places,
)

pytestmark = pytest.mark.anyio


async def test_the_next_review_opens_on_what_changed_with_the_earlier_comments(shop):
    shop.cli("reject", "t", "--line", "cart.py:5", "A number", "--line", "tax.py:2", "Out")
    shop.move(RUN, "running")
    shop.write("tax.py", "def tax(price):\n    return price * 0.2\n")
    hand_over(shop)
    async with console(shop) as ui:
        await ui.press("a")
        await ui.sees("1 file, +0 −1 since your last review", "Earlier comments")
        rows = ui.pane("body").split("\n")
        assert any("cart.py:5" in row and "lines not touched" in row for row in rows)
        assert any("tax.py:2" in row and "lines changed" in row for row in rows)
        await ui.sees("-     print('DEBUG')", "earlier · lines changed", where="code")
        await ui.press("tab", "w")
        await ui.sees("the whole change", "2 files, +4 −2", "earlier · lines not touched")
        await ui.press("a")
        await ui.confirm()
    assert shop.status(RUN) == "completed"


async def test_an_earlier_comment_stands_below_a_range_that_was_partly_changed(shop):
    shop.cli("reject", "t", "--line", "cart.py:5-6", "These two")
    shop.write("cart.py", CHANGED_CART.replace("'five'", "'V'"))
    async with console(shop) as ui:
        await ui.go_to("t")
        await ui.press("D", "}")
        await cursor_is_on(ui, "item_6 = 6")
        await ui.sees("earlier · lines changed", where="code")


async def test_a_comment_on_a_removed_line_is_untouched_until_the_line_is_back(shop):
    async with console(shop) as ui:
        await ui.press("D", "n")
        await comment(ui, "Keep this")
        await ui.press("m")
        await ui.confirm()
        await ui.press("D")
        await ui.sees("lines not touched", where="body")
        shop.write("cart.py", CHANGED_CART.replace("'five'", "5"))
        await ui.press("R")
        await ui.sees("lines changed", where="body")


async def test_what_was_written_while_you_read_is_new_in_the_next_review(shop):
    async with console(shop) as ui:
        await ui.press("r", *"No")
        await ui.sees("item_5")
        shop.write("late.py", "unseen = True\n")
        await ui.confirm()
        await ui.go_to("t")
        await ui.press("D")
        await ui.sees("1 file, +1 −0 since your last review", "unseen = True")


async def test_the_next_review_of_a_plan(project):
    kb_dir = project.workflow(at="plan")
    project.cli("reject", "f", "--line", "plan.md:3", "Say more")
    project.write(f"{kb_dir}/plan.md", "# The plan\n\nSecond draft.\n")
    project.state(kb_dir, "update_phase", phase="plan", status=WAITING)
    async with console(project) as ui:
        await ui.press("D", "n")
        await ui.sees("- First draft.", "lines changed", "Say more", "+ Second draft", where="code")


async def test_a_sign_off_is_refused_if_the_code_moved_under_the_review(shop):
    async with console(shop) as ui:
        await ui.press("D", *"nnn")
        await comment(ui, "Fine")
        shop.write("tax.py", "sneaked = True\ndef tax(price):\n")
        await ui.press("a", "enter")
        await ui.told("(tax.py). Look again.")
        await ui.sees("It changed while you were reading", "sneaked = True", "Fine")
        assert shop.status(RUN) == "running"
        await ui.press("a")
        await ui.confirm()
    assert (shop.status(RUN), places(decisions(shop)[0])) == ("completed", [("tax.py", 2, 2)])


async def test_a_verification_from_the_review_is_bound_to_its_code(repo):
    repo.task(done=2)
    repo.write("a.py", "x = 1\n")
    async with console(repo) as ui:
        await ui.press("D")
        await ui.sees("x = 1")
        repo.write("a.py", "x = 2\n")
        await ui.press("a", "a", "enter")
        await ui.sees("It changed while you were reading", "x = 2")
    assert repo.status(RUN) == "running"


async def test_reading_the_change_again_says_if_the_code_has_moved(shop):
    async with console(shop) as ui:
        await ui.press("D")
        await ui.sees("item_5")
        shop.write("tax.py", "sneaked = True\n")
        await ui.press("R")
        await ui.sees("Changed while you were reading: tax.py")


async def test_old_evidence_and_a_criterion_without_a_result_are_named(shop):
    shop.write("spec-task/t/brief.md", "## Success criteria\n\n- It works\n- It logs\n")
    shop.cli("check", "t", "--yes")
    shop.write("tax.py", "later = True\n")
    async with console(shop) as ui:
        await ui.press("a")
        await ui.sees("before the last change", "“It logs” has no result", where="body")


async def test_a_decision_made_elsewhere_meanwhile_loses_no_comment(shop):
    async with console(shop) as ui:
        await ui.press("D", *"nnn")
        await comment(ui, "Too late")
        shop.act("approve", "t")
        await ui.press("r")
        await ui.confirm()
        await ui.told("Look again")
        await ui.go_to("t")
        await ui.press("o")
        await ui.sees("Too late", "Enter reopen with 1 comment")
        await ui.confirm()
    assert (shop.status(RUN), places(decisions(shop)[-1])) == ("revised", [("tax.py", 1, 1)])


async def test_a_blocked_run_is_sent_back(repo):
    repo.task(status="blocked")
    repo.write("a.py", "x = 1\n")
    async with console(repo) as ui:
        await ui.press("D", "n")
        await comment(ui, "No")
        await ui.press("r")
        await ui.confirm()
    assert (repo.status(RUN), places(decisions(repo)[0])) == ("pending", [("a.py", 1, 1)])


async def test_undo_says_what_it_restores_and_brings_the_review_back(shop):
    async with console(shop) as ui:
        await ui.press("D", *"nnn")
        await comment(ui, "Meant to send this back")
        await ui.press("a", *"Oops")
        await ui.confirm()
        await ui.go_to("t")
        await ui.press("U")
        await ui.sees("will take back your approval", "running again", where="body")
        await ui.confirm()
        await ui.sees("sign off", where="inbox")
        await ui.press("D")
        await ui.sees("2 files, +5 −2", "Your comments", "Meant to send this back", "Oops")
        assert "since your last review" not in ui.text()
    assert decisions(shop)[-1]["action"] == "undo"


async def test_an_undone_rejection_of_a_plan_is_no_earlier_review(project):
    project.workflow(at="plan")
    project.act("reject", "f", "No")
    async with console(project) as ui:
        await ui.decide("U")
        await ui.sees("approve plan", where="inbox")
        await ui.press("D")
        await ui.sees("plan.md", where="files")
        assert "since your" not in ui.text()


async def test_undo_is_refused_once_work_rests_on_the_decision(shop):
    shop.act("reject", "t", "Again")
    shop.move(RUN, "running")
    async with console(shop) as ui:
        await ui.press("U")
        await ui.told("cannot be undone: work has gone on since")
        assert not ui.in_dialog


async def test_completed_work_is_reopened_with_a_comment_or_from_its_review(shop):
    shop.act("approve", "t")
    async with console(shop) as ui:
        await ui.press("2", "end", "enter")
        await ui.go_to("t")
        await ui.press("o", "enter")
        await ui.sees("Write a comment first")
        await ui.press("escape", "D", *"nnn")
        await comment(ui, "Still wrong")
        await ui.press("o")
        await ui.confirm()
    assert (shop.status(RUN), len(shop.stored(RUN)["steps"])) == ("revised", 2)
    assert places(decisions(shop)[-1]) == [("tax.py", 1, 1)]
