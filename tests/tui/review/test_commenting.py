"""Comments on lines: writing them, keeping them as a draft, and sending them."""

import pytest

from spectask_core.supervision.drafts import Draft, load_draft
from tests.tui.driver import console
from tests.tui.review.shop import CHANGED_CART, RUN, comment, cursor_is_on, decisions, places

pytestmark = pytest.mark.anyio


async def test_all_comments_go_back_as_one_decision(shop):
    async with console(shop) as ui:
        await ui.press("D", "n", "j")
        await comment(ui, "A number")
        await ui.press("n")
        await comment(ui, "Why [b]drop[/] it?")
        await ui.press("n", "j", "v", "j")
        await comment(ui, "Tidy")
        await ui.sees("3 comments", "lines 2-3", "✎2")
        await ui.press("r", *"Nearly")
        await ui.sees("Enter send back with 3 comments")
        await ui.confirm()
        await ui.told("with 3 comments")
    [decision] = decisions(shop)
    assert [tuple(each.values()) for each in decision["comments"]] == [
        ("cart.py", 5, 5, "item_5 = 'five'", "A number"),
        ("cart.py", 30, 30, "item_30 = 30", "Why [b]drop[/] it?"),
        ("tax.py", 2, 3, "    print('DEBUG')\n    return price * 0.2", "Tidy"),
    ]
    assert decision["comment"].startswith("Nearly\n\ncart.py:5\n> item_5 = 'five'\nA number")
    assert (shop.status(RUN), load_draft(shop.item("t"))) == ("revised", Draft())


@pytest.mark.parametrize(
    ("key", "action", "status"),
    [("a", "approve", "completed"), ("r", "reject", "revised"), ("m", "note", "running")],
)
async def test_a_whole_review_typed_in_one_burst(shop, key, action, status):
    async with console(shop) as ui:
        ui.burst("D", *"nnnjc", *"Out", "enter", key, "enter")
        await ui.told("with 1 comment")
    [decision] = decisions(shop)
    assert (decision["action"], shop.status(RUN)) == (action, status)
    assert (places(decision), decision["comments"][0]["text"]) == ([("tax.py", 2, 2)], "Out")


async def test_a_comment_on_the_lines_of_a_plan(project):
    kb_dir = project.workflow(at="plan")
    async with console(project) as ui:
        await ui.press("r", "tab", "c")
        await ui.sees("Move to a line, then press c.")
        await ui.press("end")
        await comment(ui, "Say more")
        await ui.press("r")
        await ui.confirm()
    [sent] = project.stored(kb_dir)["events"][-1]["comments"]
    assert tuple(sent.values()) == ("docs/features/f/plan.md", 3, 3, "First draft.", "Say more")


async def test_the_lines_of_a_deleted_file_keep_their_numbers(shop):
    (shop.root / "cart.py").unlink()
    async with console(shop, size=(80, 24)) as ui:
        await ui.press("D", "n", "j", "v", "j")
        await cursor_is_on(ui, "3 - item_3")
        await comment(ui, "Still needed")
        await ui.press("R", "r")
        await ui.confirm()
    assert places(decisions(shop)[0]) == [("cart.py", 2, 3)]


async def test_a_comment_is_edited_deleted_and_found(shop):
    async with console(shop) as ui:
        await ui.press("D", "n", "j")
        await comment(ui, "One")
        await comment(ui, " more")
        await ui.press("n", "n")
        await comment(ui, "Two")
        await ui.press("}")
        await cursor_is_on(ui, "item_5 = 'five'")
        await ui.sees("┃ One more", "2 comments")
        await ui.press("x")
        await ui.sees("1 comment ")
        await ui.press("x")
        await ui.sees("There is no comment of yours here.")
        await ui.press("{", "j", "c", *["backspace"] * 3, "enter", "}")
        await ui.sees("There is no comment on a line.")


async def test_a_draft_is_saved_as_typed_and_outlasts_esc_and_a_restart(shop):
    def saved():
        return [each.text for each in load_draft(shop.item("t")).comments]

    async with console(shop) as ui:
        await ui.press("r", *"So far", "tab", "n", "j", "c", *"One", "escape", "escape")
        assert not ui.in_dialog
        await ui.press("D", *"nnn", "c", *"Half a wo")
        await ui.until(lambda: saved() == ["One", "Half a wo"])
    async with console(shop) as ui:
        await ui.press("m")  # comments are sent only from where they can be seen
        await ui.sees("Your comments", "One", "Half a wo", "So far", "2 comments")


async def test_a_draft_follows_its_lines_and_is_marked_when_they_have_gone(shop):
    async with console(shop) as ui:
        await ui.press("D", "n", "j")
        await comment(ui, "Moves")
        await ui.press("n", "n", "j")
        await comment(ui, "Goes")
        shop.write("cart.py", "import os\nimport re\n" + CHANGED_CART)
        shop.write("tax.py", "def tax(price):\n    return 0\n")
        await ui.press("R")
        await ui.sees("⚠ its lines have gone", ">     print('DEBUG')", "Goes", where="code")
        await ui.press("r")
        await ui.confirm()
    [decision] = decisions(shop)
    assert places(decision) == [("cart.py", 7, 7), ("tax.py", 2, 2)]


async def test_a_draft_on_a_file_that_has_left_the_change_can_still_be_deleted(shop):
    async with console(shop) as ui:
        await ui.press("D", *"nnn")
        await comment(ui, "Hm")
        await ui.press("escape")
        (shop.root / "tax.py").unlink()
        await ui.press("D", "}")
        await ui.sees("It does not exist.", "its lines have gone", where="code")
        await ui.press("x")
        await ui.misses("1 comment")


async def test_a_run_that_needs_verifying_is_verified_with_the_comments(repo):
    repo.task(done=2)
    repo.write("a.py", "x = 1\n")
    async with console(repo) as ui:
        await ui.press("D", "n")
        await comment(ui, "Fine")
        await ui.press("a", "tab", *"Kept", "escape")
        await ui.sees("Kept", where="comment")
        await ui.press("a")
        await ui.sees("Verify t · 1 comment on lines")
        await ui.press("a")
        await ui.confirm()
    [decision] = decisions(repo)
    assert (repo.status(RUN), places(decision)) == ("completed", [("a.py", 1, 1)])
    assert (decision["comment"][:4], load_draft(repo.item("t"))) == ("Kept", Draft())


async def test_a_read_only_console_reads_and_writes_nothing(shop):
    before = {path for path in shop.files() if not path.startswith(".git/objects")}
    async with console(shop, read_only=True) as ui:
        await ui.press("D", "n", "space", "n")
        for key in "carm":
            await ui.press(key)
            await ui.sees("The console is read-only.")
        await ui.press("/", *"debug", "enter")
        await cursor_is_on(ui, "DEBUG")
    assert {path for path in shop.files() if not path.startswith(".git/objects")} == before


async def test_the_mouse_selects_lines_and_comments(shop):
    async with console(shop) as ui:
        await ui.press("D", *"nnn")
        await ui.pilot.click("#code", offset=(20, 1), times=2)
        await ui.sees("Comment on tax.py:2")
        await ui.press("escape")
        await ui.pilot.click("#code", offset=(20, 2), shift=True)
        await ui.press("c")
        await ui.sees("Comment on tax.py:2-3")
