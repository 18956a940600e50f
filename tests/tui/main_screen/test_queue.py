"""The queue and lost agents, in the console."""

import pytest

from tests.stand_in import write_own_settings
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_tasks_are_written_and_queued_in_one_dialog_and_start_by_themselves(shop, backlog):
    write_own_settings("max_agents = 1")
    async with console(shop) as ui:
        await ui.press("plus", *"zinc", "tab", *"paint", "shift+tab", *"dust", "tab")
        await ui.sees("dust, paint, zinc")
        await ui.press("escape")
        await ui.sees("1 of 1 agent · 2 queued", "after zinc")
        assert [row.item.target for row in ui.main.panes.tasks.rows] == ["zinc", "paint", "dust"]
        await ui.go_to("paint")
        await ui.sees("Queued for claude. It waits for zinc to land.")
        await ui.press("g")
        await ui.sees("zinc", "▶", "paint", where="graph")
        await ui.press("left")
        assert ui.selected == "zinc"
        await ui.until(lambda: backlog.starts_in("zinc"))
        backlog.take_up("zinc", {"b.txt": "b\n"}).hand_over()
        await ui.until(lambda: backlog.starts_in("dust"))


async def test_marked_tasks_are_queued_together_and_their_order_is_changed(shop, backlog):
    write_own_settings("max_agents = 0")
    for name in ("b", "a", "c"):
        shop.task(name, status="pending", steps=0)
    async with console(shop) as ui:
        for name in "ab":
            await ui.go_to(name)
            await ui.press("space")
        await ui.press("H")
        await ui.sees("Queue them for claude", "In this order: b, a")
        await ui.confirm()
        await ui.sees("2 queued")
        await ui.go_to("c")
        await ui.press("H")
        await ui.sees("Queue it for claude, after…")
        await ui.press("j", "j", "j", "enter")
        await ui.sees("queue it after that")
        await ui.confirm()
        await ui.sees("after a")
        await ui.go_to("a")
        await ui.press("H")
        await ui.sees("Move it to the front")
        await ui.confirm()
        await ui.until(lambda: backlog.waiting() == ["a", "b", "c"])


async def test_a_read_only_console_shows_the_queue_and_starts_nothing(shop, backlog):
    async with console(shop, read_only=True) as ui:
        backlog.add("one")
        await ui.sees("1 queued")
        await ui.until(lambda: ui.app.background)
        backlog.add("two")
        await ui.sees("2 queued")
        assert backlog.stand_in.starts() == []


async def test_a_failed_set_up_shows_its_output_and_is_tried_again(shop, backlog):
    shop.with_commands(worktrees={"setup": ["test -e ../fixed || ! echo No compiler"]})
    backlog.add("one")
    async with console(shop) as ui:
        await ui.sees("did not start", "│ No compiler")
        shop.write("../shop.worktrees/fixed", "")
        await ui.press("H")
        await ui.sees("Have the queue try again")
        await ui.confirm()
        await ui.until(lambda: backlog.starts_in("one"))


async def test_one_key_resumes_all_and_h_offers_it_first(shop, backlog):
    backlog.add("one", "two", "three")
    for name in backlog.start_due():
        backlog.take_up(name)
        backlog.kill(name)
    async with console(shop) as ui:
        await ui.sees("W resume all")
        await ui.go_to("one")
        await ui.press("H")
        await ui.sees("Enter resume it")
        await ui.confirm()
        await ui.told("is being resumed")
        await ui.press("W")
        await ui.told("Resuming 2 agents")
        await ui.sees("Nothing needs you")
        await ui.until(lambda: len(backlog.stand_in.starts()) == 6)
