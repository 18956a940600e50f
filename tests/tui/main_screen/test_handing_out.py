"""`+` and `H`."""

import shlex
import shutil
import subprocess
import time

import pytest

from spectask_core.sessions.tmux import tmux
from spectask_core.storage.processes import start_of
from spectask_core.supervision.inbox import inbox
from tests.project import SPECTASK
from tests.stand_in import write_own_settings
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


@pytest.fixture
def shop(repo, stand_in):
    repo.cli("init", "--host", "claude")
    repo.cli("new", "Paint")
    return repo


async def test_a_new_task_is_written_like_a_commit_and_is_selected(repo):
    repo.task("paint-it")
    async with console(repo, size=(80, 24)) as ui:
        await ui.press("+", "enter")
        await ui.sees("Write a title first")
        await ui.press(*"Paint [it]", "escape", "+")
        await ui.sees("Paint [it]", "paint-it-2")
        await ui.press("ctrl+j", *"Green")
        await ui.confirm()
        await ui.until(lambda: ui.selected == "paint-it-2")
        await ui.sees("H hand out", where="footer")
        assert "Since you last looked" not in ui.text()
        await ui.press("+")
        await ui.sees("What is to be done?")
    assert repo.item("paint-it-2").title == "Paint [it]"
    assert (repo.root / "spec-task/paint-it-2/brief.md").read_text() == "Green\n"


async def test_the_first_task_of_a_folder_and_keys_typed_ahead(tmp_path):
    async with console(tmp_path) as ui:
        ui.burst("plus", *"qa", "enter")
        await ui.until(lambda: ui.selected == "qa")
        await ui.press("H")
        await ui.told("spectask init --host")


async def test_a_refusal_keeps_what_was_written(repo):
    async with console(repo) as ui:
        repo.write("spec-task/config.yaml", "a: [")
        await ui.press("+", *"Paint", "enter")
        await ui.sees("config.yaml", where="body")
        repo.configure()
        await ui.confirm()
    assert repo.targets() == ["paint"]


async def test_in_tmux_the_command_is_shown_and_then_started_once(shop, stand_in):
    stand_in.enter_tmux()
    async with console(shop) as ui:
        await ui.press("H")
        await ui.sees("spectask hands you the task", "from the last commit of main")
        assert not stand_in.starts()
        ui.burst("enter", "enter")
        await ui.told("started in the tmux window paint, on the new branch paint")
        await ui.sees("starting", where="tasks")
        await ui.sees("handed to a new claude", where="events")
        assert stand_in.tmux("display-message", "-p", "#W") != "paint\n"  # the focus stays
        started = stand_in.started()
        later = inbox(ui.main.board.snapshot, time.time() + 13)
        assert "has not begun" in later[0].reason
        await ui.press("H")
        await ui.sees("Take it back")
        await ui.confirm()
        await ui.until(lambda: not start_of(str(started["pid"])))
        await ui.misses("starting", where="tasks")
    assert started["cwd"] == str(shop.root.parent / "shop.worktrees/paint")
    assert len(stand_in.starts()) == 1


async def test_outside_tmux_it_starts_in_a_detached_session(shop, stand_in):
    async with console(shop) as ui:
        await ui.decide("H")
        await ui.told("started in the tmux window paint")
    assert stand_in.started()["cwd"].endswith("shop.worktrees/paint")
    assert tmux("list-windows", "-a", "-F", "#S #W #{session_attached}") == "spectask paint 0"


async def test_without_tmux_the_line_that_is_copied_starts_it(shop, stand_in, monkeypatch):
    (stand_in.folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(stand_in.folder))
    async with console(shop) as ui:
        await ui.press("H")
        await ui.sees("tmux is not installed")
        await ui.confirm()
        _, *arguments = shlex.split(ui.app.clipboard)
    assert not stand_in.starts()
    subprocess.run([SPECTASK, *arguments], stdin=subprocess.DEVNULL, cwd="/", check=True)
    assert stand_in.started()["cwd"].endswith("shop.worktrees/paint")


async def test_an_idle_agent_shifts_no_choice_and_is_told(shop, new_session):
    one = new_session()
    one.rest()
    busy = new_session("busy")
    async with console(shop) as ui:
        await ui.go_to("paint")
        await ui.press("H")
        await ui.sees(f"Give it to {one.shown['name']}", where="choices")
        assert busy.shown["name"] not in ui.pane("choices")
        assert "in a new work tree" in ui.pane("choices").splitlines()[0]
        await ui.press("down", "down")
        await ui.confirm()
    assert "tester wrote: “spectask hands you" in one.prompt()


async def test_work_that_was_taken_while_the_dialog_was_open_is_refused(
    shop, stand_in, new_session
):
    stand_in.enter_tmux()
    one = new_session()
    async with console(shop) as ui:
        await ui.go_to("paint")
        await ui.press("H")
        one.call("task_transition", task_dir="spec-task/paint", status="assigned")
        await ui.press("enter")
        await ui.told("has it")
        await ui.misses("hand out", where="footer")
        one.kill()
        await ui.sees("H hand out", where="footer")
        await ui.press("H", "down")
        await ui.confirm()
    assert stand_in.started()["cwd"] == str(shop.root)


async def test_a_way_that_cannot_work_says_why(shop, stand_in):
    write_own_settings('start_commands.claude = ["/nowhere/claude"]')
    stand_in.enter_tmux()
    async with console(shop) as ui:
        await ui.press("H", "enter")
        await ui.sees("/nowhere/claude was not found")
        assert "Enter" not in ui.pane("hints")


async def test_a_read_only_console_hands_out_nothing(shop):
    async with console(shop, read_only=True) as ui:
        await ui.press("+", "H")
        await ui.told("read-only")
        assert not ui.in_dialog and "hand out" not in ui.text()


async def test_an_agent_starts_in_the_persons_profile(shop, stand_in, monkeypatch, tmp_path):
    stand_in.enter_tmux()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "work"))
    async with console(shop) as ui:
        await ui.go_to("paint")
        await ui.press("H", "enter")
        await ui.told("started")
    assert stand_in.started()["profile"] == str(tmp_path / "work")
