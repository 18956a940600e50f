"""Whatever cannot be shown gets a plain message, and the review goes on."""

import random

import pytest

from spectask_core.code import diffs
from spectask_core.code.versions import LARGEST_FILE
from tests.tui.driver import console
from tests.tui.review.shop import RUN, comment, cursor_is_on, decisions, places

pytestmark = pytest.mark.anyio


async def test_without_git_the_documents_can_still_be_commented_on(project):
    project.task()
    async with console(project) as ui:
        await ui.press("D")
        await ui.sees("This is not a git repository")
        await ui.press("c")
        await comment(ui, "Vague")
        await ui.press("r")
        await ui.confirm()
    assert places(decisions(project)[0]) == [("spec-task/t/brief.md", 1, 1)]


async def test_without_a_commit(project):
    project.git("init", "-q")
    project.task()
    project.write("a.py", "x = 1\n")
    async with console(project) as ui:
        await ui.press("D", "n")
        await cursor_is_on(ui, "1 + x = 1")


async def test_work_from_before_checkpoints(project):
    project.task()
    project.git("init", "-q")
    project.write("a.py", "x = 1\n")
    async with console(project) as ui:
        await ui.press("D")
        await ui.sees("It has no checkpoint", "x = 1")


async def test_a_removed_work_tree(repo):
    repo.task(status="assigned", done=2)
    repo.commit()
    side = repo.work_tree("side")
    side.move(RUN, "running")
    side.write("a.py", "x = 1\n")
    side.criterion(RUN)
    repo.git("worktree", "remove", "--force", "../side")
    async with console(repo) as ui:
        await ui.press("D")
        await ui.sees("Its work tree side was removed", "x = 1")
        await ui.press("n")
        await comment(ui, "Hm")
        await ui.press("m")
        await ui.confirm()
        await ui.press("D")
        await ui.sees("lines not touched", where="body")
    assert places(decisions(repo)[0]) == [("a.py", 1, 1)]


async def test_a_broken_repository_still_lets_you_decide(shop):
    shop.write(".git/index", "nonsense")
    async with console(shop) as ui:
        await ui.press("r", *"No")
        await ui.sees("The change cannot be told")
        await ui.confirm()
    assert shop.status(RUN) == "revised"


async def test_binary_huge_and_empty_files(repo):
    repo.task()
    repo.write("a.png", b"\0\1")
    repo.write("b.csv", "x\n" * (diffs.MOST_LINES + 1))
    repo.write("c.py", "")
    repo.write("d.sql", b"x" * (LARGEST_FILE + 1))
    async with console(repo) as ui:
        await ui.press("D")
        for message in (
            "is a binary file",
            "more than 20,000 changed lines",
            "It is empty",
            "is over 5 MiB",
        ):
            await ui.press("n")
            await ui.sees(message, where="code")
            await ui.press("v", "j", "c")
            await ui.sees("It has no line to comment on.")


async def test_names_and_lines_stay_text(repo):
    repo.task()
    repo.write("[b]é\x1b[2J.py", "[/red] \x1b[2J 中文 \u202e\tend\r\nlast")
    repo.write("z\udcff.py", "x = 1\n")  # a name that is not UTF-8
    async with console(repo) as ui:
        await ui.press("D", "n")
        await ui.sees("[b]é", "[/red]", "中文", "‹U+202E›")
        assert "\x1b" not in ui.text()
        await comment(ui, "One")
        await ui.press("n")
        await comment(ui, "Two")
        await ui.press("r")
        await ui.confirm()
    assert [each["text"] for each in decisions(repo)[0]["comments"]] == ["One", "Two"]


async def test_backing_out_of_a_dialog_says_if_its_comment_cannot_be_saved(shop):
    shop.write(".git/spectask/drafts", "in the way")
    async with console(shop) as ui:
        await ui.press("p", "x", "escape")
        await ui.told("The draft cannot be saved")


async def test_a_draft_that_cannot_be_saved_is_still_sent(shop):
    shop.write(".git/spectask/drafts", "in the way")
    async with console(shop) as ui:
        await ui.press("D", "n", "c", "x")
        await ui.sees("The draft cannot be saved")
        await ui.press("enter", "r")
        await ui.confirm()
    assert places(decisions(shop)[0]) == [("cart.py", 5, 5)]


@pytest.mark.parametrize("seed", range(3))
async def test_no_sequence_of_keys_and_edits_ends_the_console(shop, seed):
    chance = random.Random(seed)
    keys = [*"jjkknnN[]{}/zwvvccxRG ", "enter", "tab", "pagedown", "pageup", "ctrl+r", "escape"]
    shop.write("logo.png", b"\0")
    shop.cli("reject", "t", "--line", "cart.py:4-6", "Earlier")
    async with console(shop, size=chance.choice([(140, 45), (80, 24), (30, 8)])) as ui:
        await ui.go_to("t")
        for _ in range(12):
            shop.write(chance.choice(["cart.py", "tax.py"]), "x\n" * chance.randrange(4))
            for key in chance.choices(keys, k=8):
                await ui.press(key if ui.in_dialog else "D")
        assert ui.app.is_running
    assert shop.status(RUN) == "revised"
