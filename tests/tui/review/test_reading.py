"""Reading a change: its files, their lines, and the ways from one to the next."""

import pytest

from tests.tui.driver import console
from tests.tui.review.shop import RUN, cursor_is_on

pytestmark = pytest.mark.anyio


async def test_n_a_enter_signs_off_with_the_evidence_and_the_code_in_view(shop):
    async with console(shop) as ui:
        await ui.press("n", "a")
        await ui.sees("2 files, +5 −2", "It works", "12 passed", "5 + item_5 = 'five'")
        await ui.confirm()
    assert shop.status(RUN) == "completed"


async def test_n_a_enter_in_one_burst(shop):
    async with console(shop) as ui:
        ui.burst("n", "a", "enter")
        await ui.told("signed off")
    assert shop.status(RUN) == "completed"


async def test_next_and_previous_change_cross_files_and_mark_them_as_seen(shop):
    async with console(shop) as ui:
        await ui.press("D")
        for line in ("- item_5 = 5", "- item_30 = 30", "1 + def tax"):
            await ui.press("n")
            await cursor_is_on(ui, line)
        await ui.sees("✓ cart.py", "· tax.py", "1 of 3 seen")
        await ui.press("n")
        await ui.sees("There is no further change.", "✓ tax.py")
        await ui.press("N")
        await cursor_is_on(ui, "- item_30 = 30")
        await ui.press("N", "N")
        await ui.sees("There is no earlier change.")


async def test_a_seen_mark_outlasts_a_restart_but_not_a_change_of_its_file(shop):
    async with console(shop) as ui:
        await ui.press("D", "]", "space", "space", "space")
        await ui.sees("3 of 3 seen")
        await ui.press("[", "[", "space")
        await ui.sees("· brief.md", "2 of 3 seen")
    shop.write("tax.py", "rewritten\n")
    async with console(shop) as ui:
        await ui.press("D")
        await ui.sees("✓ cart.py", "· tax.py", "1 of 3 seen")


async def test_page_down_goes_on_into_the_next_file_from_the_comment(shop):
    async with console(shop) as ui:
        await ui.press("a")
        await ui.sees("item_5 = 'five'")
        await ui.press("pagedown", "pagedown")
        await ui.sees("def tax", "✓ cart.py", "Enter approve")


async def test_search_finds_folded_lines_and_wraps_around(shop):
    shop.write("tax.py", "ITEM_17 = 1\n")
    async with console(shop) as ui:
        await ui.press("D", "/", *"item_17", "enter")
        await cursor_is_on(ui, "17 17 │ item_17 = 17")
        await ui.press("n")
        await cursor_is_on(ui, "ITEM_17")
        await ui.press("n")
        await cursor_is_on(ui, "item_17 = 17")
        await ui.press("/", *"ITEM", "enter", "n")  # a capital makes the case count
        await cursor_is_on(ui, "ITEM_17")
        await ui.press("/", *"[a-z", "enter")
        await ui.sees("No file has that text.")
        await ui.press("escape")
        await ui.sees("n next change")
        await ui.press("escape")
        assert not ui.in_dialog


async def test_unchanged_lines_unfold(shop):
    async with console(shop) as ui:
        await ui.press("D", "n", *"jjjjj")
        await cursor_is_on(ui, "18 unchanged lines")
        await ui.press("enter")
        await ui.sees("item_17 = 17", "7 unchanged lines")
        await ui.press("z", "end")
        await cursor_is_on(ui, "item_40 = 40")
        await ui.press("z")
        await ui.misses("item_17 = 17")


async def test_code_has_syntax_colour(shop):
    def colours():
        strips = ui.app.screen._compositor.render_strips()
        row = next((each for each in strips if "def tax" in each.text), [])
        return {each.style.color for each in row if each.text.strip() in ("def", "tax")}

    async with console(shop) as ui:
        await ui.press("D", *"nnn")
        await ui.until(lambda: len(colours()) == 2)


async def test_on_a_small_screen_the_lines_get_the_width_and_j_goes_by_lines(shop):
    shop.write("tax.py", f"first = '{'long ' * 30}'\nsecond = 2\n")
    async with console(shop, size=(80, 24)) as ui:
        await ui.press("D", *"nnn", "j")
        await cursor_is_on(ui, "second = 2")
        await ui.sees("tax.py · file 3 of 3")
        assert "Files" not in ui.text()
        await ui.press("k")
        await cursor_is_on(ui, "1 + first")
        await ui.press("tab", "k")
        await ui.sees("✓ cart.py", "item_5")


async def test_files_are_flagged_or_listed_under_their_task(repo):
    kb_dir = repo.workflow(edges={"A": [], "B": []})
    for task_id in "AB":
        repo.execute_task(kb_dir, task_id, "running")
        repo.write(f"{task_id}.py", "x\n")
    repo.write("quiet.py", "x\n")
    repo.execute_task(kb_dir, "A", "human_review")
    async with console(repo) as ui:
        await ui.press("D")
        await ui.sees("⚠ quiet.py", "of task B", where="files")
        await ui.press(*"nnn")
        await ui.sees("belongs to B")


async def test_code_that_changed_while_a_gate_waited_is_shown_at_the_gate(repo):
    repo.workflow(at="plan")
    repo.write("sneaked.py", "early = True\n")
    async with console(repo) as ui:
        await ui.press("a")
        await ui.sees("Code changed while the gate waited: 1 file, +1 −0 (sneaked.py)")
        await ui.press("tab", "n")
        await cursor_is_on(ui, "early = True")


async def test_code_that_changed_during_a_pause_is_shown_before_it_is_lifted(shop):
    shop.act("pause", "t")
    shop.write("sneaked.py", "paused = False\n")
    async with console(shop) as ui:
        for key in "Du":
            await ui.press(key)
            await ui.sees("Code changed while it was paused: 1 file, +1 −0", where="body")
            await ui.press("escape")


async def test_the_keys_are_listed(shop):
    async with console(shop) as ui:
        await ui.press("D", "?")
        await ui.sees("Keys of the review", "start or end a selection")
        await ui.press("escape", "q")
        assert not ui.in_dialog
