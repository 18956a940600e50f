"""`L`, `c` and the checks that the console runs by itself."""

import weakref

import psutil
import pytest

from spectask_core.landing.removal import LOCK
from spectask_core.project.settings import commands_in_force
from spectask_core.storage.flock import flocked
from spectask_core.storage.ledger import ledger_in
from spectask_core.storage.repository import work_tree_at
from tests.shop import numbered
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_the_review_approves_and_lands_with_an_edited_message(shop):
    shop.with_commands(checks={"commands": ["test -f b.txt"]})
    job = shop.begun("job", {"b.txt": "b\n"})
    job.hand_over(commit_message="Paint\n\nIt is [still] wet.")
    job.agent.hook("session-end")
    async with console(shop, size=(80, 24)) as ui:
        await ui.press("D", "L")
        await ui.sees("approve, then land")
        await ui.press("enter")
        await ui.sees("one commit on main", "test -f b.txt", "Then removes", "It is [still] wet.")
        await ui.type(" it")
        await ui.confirm()
        await ui.told("landed on main")
        await ui.sees("Nothing needs you", "Landed on main")
    assert shop.git("log", "-1", "--format=%B").strip() == "Paint it\n\nIt is [still] wet."
    assert not job.tree.root.exists()


async def test_marked_work_lands_in_turn_and_a_conflict_offers_an_agent(shop, stand_in):
    for name in ("left", "right"):
        shop.signed_off(name, {"a.txt": numbered(l1=name)})
    async with console(shop) as ui:
        await ui.sees("⚠ right", "⚠ left", where="tasks")
        await ui.sees("Conflicts with right, in a.txt")
        await ui.press("space", "n", "space", "L")
        await ui.sees("Tab land and keep the tree")
        await ui.press("tab")
        await ui.sees("Enter land and keep the tree")
        await ui.press("enter")
        await ui.told("conflicts with main in a.txt")
        await ui.sees("right its agent is gone", where="inbox")
        await ui.press("n", "H")
        await ui.sees("Hand out right")
    assert (shop.root.parent / "shop.worktrees/left").exists()


async def test_landings_line_up_behind_the_screen_and_can_be_read_and_stopped(shop):
    shop.with_commands(checks={"commands": ["echo so fa''r; test -e last || sleep 99"]})
    for name in ("slow", "next", "last"):
        shop.signed_off(name, {name: "new\n"})
    async with console(shop) as ui:
        await ui.press("space", "n", "space", "n", "space", "L")
        await ui.sees("Enter land")
        await ui.confirm()
        await ui.sees("check 1/1", "in line", "Nothing needs you")
        await ui.press("q")
        await ui.sees("would be stopped", "landing slow", "landing last")
        await ui.press("escape")
        await ui.go_to("next")
        await ui.press("L", "x")
        await ui.sees("next land on main", where="inbox")
        await ui.go_to("slow")
        await ui.press("L")
        await ui.sees("so far", "x stop it")
        await ui.press("x")
        await ui.told("last: landed on main")
    assert sorted(shop.inbox()) == [("land", "next"), ("land", "slow")]


async def test_the_footer_offers_the_output_of_a_landing_that_is_under_way(shop):
    shop.with_commands(checks={"commands": ["sleep 99"]})
    shop.signed_off("job", {"b.txt": "b\n"})
    async with console(shop) as ui:
        await ui.press("L")
        await ui.sees("Enter land")
        await ui.confirm()
        await ui.sees("check 1/1")
        await ui.sees("L output", where="footer")
        assert "L land" not in ui.pane("footer") and "c check" not in ui.pane("footer")
        await ui.press("L", "x")
        await ui.sees("L land", where="footer")


async def test_quitting_stops_a_landing_once_the_person_says_so(shop, tmp_path):
    shop.with_commands(checks={"commands": [f"echo $$ > {tmp_path}/pid; exec sleep 99"]})
    shop.signed_off("job", {"b.txt": "b\n"})
    async with console(shop) as ui:
        await ui.press("L")
        await ui.sees("Enter land")
        await ui.confirm()
        await ui.until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        await ui.press("q", "enter")
        await ui.until(lambda: not ui.app.is_running or ui.app._exit)
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
    assert shop.inbox() == [("land", "job")]


async def test_ten_changes_land_with_no_agent_and_no_editor(shop):
    shop.write("CHANGES", "- old\n")
    shop.commit()
    for number in range(10):
        log = {"CHANGES": f"- {number}\n- old\n"} if number % 4 == 0 else {}
        shop.signed_off(f"job{number}", {f"{number}.txt": "new\n", **log})
    async with console(shop) as ui:
        await ui.press(*["space", "n"] * 10, "L")
        await ui.sees("Enter land")
        await ui.confirm()
        await ui.until(lambda: not ui.main.operations.under_way(), 90)
        await ui.sees("job4 did not land", "job8 did not land", where="inbox")
        await ui.sees("not landed", where="tasks")
        for number in (4, 8):
            await ui.go_to(f"job{number}")
            await ui.press("L")
            await ui.sees("Both only added lines", f"+ - {number}", "Enter keep both and land")
            await ui.confirm()
            await ui.told(f"job{number}: landed on main")
        await ui.sees("Nothing needs you")
    assert shop.on("CHANGES") == "- 0\n- 4\n- 8\n- old\n"
    assert shop.git("log", "--format=%s").count("Title of job") == 10


async def test_a_known_conflict_is_told_first_and_asks_for_no_message(shop):
    shop.begun("job", {"a.txt": numbered(l1="job")}).hand_over()
    shop.write("a.txt", numbered(l1="person"))
    shop.git("commit", "-qm", "Mine", "a.txt")
    async with console(shop) as ui:
        await ui.sees("⚠ main")
        await ui.press("L")
        await ui.sees("approve, then land", "Conflicts with main, in a.txt")
        await ui.press("enter")
        await ui.sees("Enter send it back")
        assert "commit's message" not in ui.text()


async def test_a_message_outlasts_the_console(shop):
    shop.signed_off("job", {"b.txt": "b\n"})
    async with console(shop) as ui:
        await ui.press("L")
        await ui.sees("The commit's message", "Enter land")
        await ui.press(*", mine", "escape")
    async with console(shop) as ui:
        await ui.press("L")
        await ui.sees("Title of job, mine")


async def test_cancelling_offers_to_remove_the_tree_and_says_what_is_in_it(shop):
    job = shop.begun("job", {"half.txt": "done\n"})
    job.agent.hook("session-end")
    async with console(shop) as ui:
        await ui.go_to("job")
        await ui.press("x", "enter")
        await ui.sees("Remove its work tree?", "half.txt", "Enter keep it")
        await ui.press("y")
        await ui.told("work tree and branch are removed")
    assert not job.tree.root.exists()


async def test_a_removal_that_waits_can_be_read_and_stopped(shop):
    job = shop.begun("job", {"half.txt": "done\n"})
    job.agent.hook("session-end")
    with flocked(ledger_in(work_tree_at(str(shop.root))).path_to_write(LOCK), 0):
        async with console(shop) as ui:
            await ui.go_to("job")
            await ui.press("x", "enter")
            await ui.sees("Remove its work tree?")
            await ui.press("y")
            await ui.sees("x output", where="footer")
            await ui.press("x")
            await ui.sees("Waiting for another one to end", "x stop it")
            await ui.press("x")
            await ui.misses("x output")
    assert job.tree.root.exists()


async def test_automatic_checks_run_on_the_merged_code_and_the_landing_reuses_them(shop, tmp_path):
    checks = {"commands": [f"ls b.txt later >> {tmp_path}/seen"], "automatic": True}
    shop.with_commands(checks=checks)
    job = shop.begun("job", {"b.txt": "b\n"})
    shop.write("later", "")
    shop.commit()
    job.hand_over("exit 1")
    async with console(shop) as ui:
        await ui.sees("sign off", where="inbox")
    shop.act("approve", "job")
    assert "1 check passed" in shop.land("job")
    assert (tmp_path / "seen").read_text().split() == ["b.txt", "later"]


async def test_code_that_has_moved_opens_the_review_of_the_difference(shop):
    job = shop.signed_off("job", {"b.txt": "b\n", "untouched.txt": "u\n"})
    job.write({"b.txt": "edited later\n"})
    async with console(shop) as ui:
        await ui.press("L")
        await ui.sees("edited later", "approve, then land")
        assert "untouched.txt" not in ui.text()
        await ui.press("enter")
        await ui.sees("Enter land")
        await ui.confirm()
        await ui.told("landed on main")
    assert shop.on("b.txt") == "edited later\n"


async def test_the_row_goes_when_the_person_merges_by_hand(shop):
    shop.signed_off("job", {"b.txt": "b\n"}).tree.commit()
    async with console(shop) as ui:
        await ui.sees("land on main", where="inbox")
        shop.git("merge", "-q", "job")
        await ui.sees("Nothing needs you")


async def test_without_any_check_the_person_types_one_and_it_is_kept(shop):
    shop.begun("job", {"b.txt": "b\n"}).hand_over()
    async with console(shop) as ui:
        await ui.press("c", *"cat b.txt", "enter")
        await ui.told("1 of 1 command passed")
        await ui.press("c", *"true", "enter")
        await ui.told("2 of 2 commands passed")
        await ui.sees("$ cat b.txt", "checked", where="detail")
    assert commands_in_force(str(shop.root)).checks.commands == ("cat b.txt", "true")
    assert shop.inbox() == [("verify", "job")]


async def test_automatic_checks_send_work_back_until_the_limit_and_ring_only_then(shop):
    shop.with_commands(checks={"commands": ["grep good b.txt"], "automatic": True})
    job = shop.begun("job", {"b.txt": "bad\n", "c.txt": "c\n"})
    async with console(shop) as ui:
        rung = []
        ui.app.alerts.on_new_items = rung.extend
        for _ in range(2):
            job.hand_over()
            await ui.until(lambda: shop.status(job.task_dir) == "revised")
            assert "grep good b.txt" in job.take_up_again()
        assert "verify" not in [each.kind for each in rung]
        job.hand_over()
        await ui.sees("sign off", where="inbox")
        await ui.until(lambda: "verify" in [each.kind for each in rung])
        assert shop.status(job.task_dir) == "running"
        await ui.sees("exit 1", where="detail")
    assert "c.txt" in shop.cli("diff", "job", "--since-review").stdout  # nobody has read it yet


async def test_work_that_passes_its_automatic_checks_comes_to_the_person_checked(shop):
    shop.with_commands(checks={"commands": ["test -f b.txt"], "automatic": True})
    job = shop.begun("job", {"b.txt": "b\n"})
    job.hand_over()
    async with console(shop) as ui, console(shop) as other:
        for each in (ui, other):
            await each.sees("sign off", where="inbox")
    assert [each.action for each in shop.item("job").events if each.is_decision] == ["check"]
    assert job.agent.call("task_wait", task_dir=job.task_dir, timeout_seconds=0)["timed_out"]


async def test_a_key_opens_a_shell_in_the_works_tree(shop, tmp_path, monkeypatch):
    job = shop.signed_off("job", {"b.txt": "b\n"})
    shop.install_hook("shell", f"pwd > {tmp_path}/where", tmp_path)
    monkeypatch.setenv("SHELL", str(tmp_path / "shell"))
    async with console(shop) as ui:
        await ui.press("exclamation_mark")
    assert (tmp_path / "where").read_text().strip() == str(job.tree.root)


async def test_one_key_hands_out_all_ready_tasks_and_a_failed_set_up_is_tried_again(
    shop, stand_in, tmp_path
):
    stand_in.enter_tmux()
    shop.with_commands(worktrees={"setup": [f"cat {tmp_path}/needed"]})
    shop.workflow(edges={"A": [], "B": []})
    async with console(shop) as ui:
        await ui.go_to("f")
        await ui.press("H", "enter")
        await ui.sees("[exit 1]", "was not handed out")
        (tmp_path / "needed").touch()
        await ui.press("H", "enter")
        await ui.told("started")
    assert stand_in.started(2)


async def test_three_keys_land_a_task_and_select_the_one_that_has_waited_longest(shop):
    for name in ("one", "two", "three"):
        job = shop.begun(name, {f"{name}.txt": "new\n"})
        job.hand_over()
        job.agent.hook("session-end")
    async with console(shop) as ui:
        for name in ("one", "two"):
            await ui.sees("a approve  L land")
            await ui.press("L")
            await ui.sees(f"Approve {name}", "approve, then land")
            await ui.press("enter")
            await ui.sees("Enter land")
            await ui.press("enter")
            await ui.told(f"{name}: landed on main")


async def test_a_review_that_is_closed_is_freed(shop):
    shop.begun("job", {"b.txt": "b\n"}).hand_over()
    async with console(shop) as ui:
        drawn = []
        for _ in range(10):
            await ui.press("D")
            await ui.sees("seen")
            drawn.append(weakref.ref(ui.app.screen.header._styles_cache))
            await ui.press("escape")
        # A timer or a task that began in a screen keeps that one.
        await ui.until(lambda: sum(each() is not None for each in drawn) <= 5)
