"""The keys that move, read and filter."""

import json
import os
import sys
import time

import pexpect
import pytest
from rich.cells import cell_len

from spectask_tui import keys
from spectask_tui.alerts import Alerts
from tests.project import SPECTASK, Project
from tests.tui.driver import console

pytestmark = pytest.mark.anyio
AWKWARD = "see [/tmp/x] list[str] \x1b[31mred\x1b]0;title\x07 \x9b2J 迁移订单 🚀👩‍💻❤️ \u202eend"


async def test_an_empty_workspace_says_how_to_begin_and_every_key_is_harmless(tmp_path):
    async with console(tmp_path) as ui:
        await ui.sees("spectask init --host", "spectask demo", "Needs you", "Tasks", "Events")
        for names in (name for key in keys.KEYS.values() for name in key.actions if name != "q"):
            await ui.press(*names.split(","), "escape")
        assert ui.app.is_running
    assert list(tmp_path.iterdir()) == []


async def test_once_a_host_is_set_up_it_says_to_give_the_agent_a_job(project):
    project.cli("init", "--host", "codex")
    async with console(project) as ui:
        await ui.sees("Set up: codex", "Give your agent a job")


@pytest.mark.parametrize("key", ["q", "ctrl+c"])
async def test_quitting(project, key):
    async with console(project) as ui:
        await ui.press(key)
        await ui.until(lambda: ui.app.return_code == 0)


async def test_the_first_inbox_item_is_selected_else_the_first_active_task(project):
    project.task("a", "completed")
    project.task("b")
    async with console(project) as ui:
        await ui.sees("b · Title of b")
    project.task("c", "blocked")
    async with console(project) as ui:
        assert (ui.selected, ui.main.panes.active) == ("c", ui.main.panes.inbox)


async def test_moving_through_the_panes(project):
    for number in range(40):
        project.write(
            f"spec-task/t{number:02}/status.yaml",
            f"status: {'blocked' if number in (5, 30) else 'pending'}\n",
        )
    async with console(project) as ui:
        visited = []
        for key in [
            "n",
            "n",
            "N",
            "tab",
            "j",
            "down",
            "k",
            "up",
            "home",
            "pagedown",
            "pageup",
            "end",
            "home",
            "G",
        ]:
            await ui.press(key)
            visited.append(int(ui.selected[1:]))
        page = ui.main.panes.tasks.room.height - 1
        assert visited == [30, 5, 30, 30, 31, 32, 31, 30, 0, page, 0, 39, 0, 39]
        await ui.sees("t39", where="tasks")
        panes = []
        for key in ["enter", "escape", "shift+tab", "shift+tab", "1", "2", "3", "4", "escape"]:
            await ui.press(key)
            panes.append(ui.app.focused.id)
        assert panes == [
            "detail",
            "tasks",
            "inbox",
            "events",
            "inbox",
            "tasks",
            "detail",
            "events",
            "tasks",
        ]


async def test_folds_runs_and_ended_work(project):
    project.task(status="failed")
    project.task("child", parent=project.task())
    project.task("old", "completed")
    async with console(project) as ui:
        await ui.sees("child", "run 001", "▸ Ended (1)", where="tasks")
        await ui.press("h")
        await ui.misses("child", where="tasks")
        await ui.press("l", "right", "j")
        assert ui.selected == "t@001"
        await ui.press("left")
        assert ui.selected == "t"
        await ui.press("end", "enter", "j")
        assert ui.selected == "old"


async def test_the_mouse(project):
    project.task("a")
    run = project.task("b", "blocked")
    project.task("old", "completed")
    async with console(project) as ui:
        await ui.pilot.click("#tasks", offset=(8, 1))
        assert ui.selected == "a"
        await ui.pilot.click("#tasks", offset=(2, 3))
        await ui.sees("old", where="tasks")
        await ui.pilot.click("#inbox", offset=(8, 1))
        await ui.pilot.click("#tabs", offset=(ui.pane("tabs").index("Documents"), 0))
        await ui.sees("Success criteria", where="page")
        await ui.pilot.click("#footer", offset=(ui.pane("footer").index("unblock"), 0))
        await ui.until(lambda: ui.in_dialog)
        await ui.confirm()
    assert project.status(run) == "pending"


async def test_the_filter_and_that_typing_it_triggers_nothing(project):
    project.task("quota", "blocked")
    project.task("search")
    project.task("queue", "completed")
    async with console(project) as ui:
        await ui.press("slash", *"qu", "enter")
        await ui.sees("quota", "queue", where="tasks")
        assert ("search" in ui.pane("tasks"), "/qu" in ui.text()) == (False, True)
        await ui.press("slash", *" status:comp", "enter")
        await ui.until(lambda: ui.selected == "queue")
        assert "quota" not in ui.pane("tasks") + ui.pane("inbox")
        await ui.press("escape")
        await ui.sees("search", "queue", where="tasks")


async def test_tabs_documents_and_scrolling(project):
    run = project.task(spec="# Spec\n\n" + "".join(f"- line {n}\n" for n in range(80)))
    project.criterion(run, evidence="12 passed")
    for name, content in (
        ("huge.md", b"x" * (2**24 + 1)),
        ("binary.png", b"\x89\0"),
        ("missing.md", None),
    ):
        path = project.log(run, "output", path=name)["path"]
        if content:
            project.write(path, content)
    async with console(project) as ui:
        await ui.sees("missing.md does not exist", "0/2 steps")
        await ui.press("]", "]")
        await ui.sees("12 passed", "Claimed is the agent's word")
        await ui.press("[", "d")
        await ui.sees("Success criteria")
        await ui.press("d")
        await ui.sees("line 0")
        await ui.press(*"JJJ")
        await ui.misses("line 0")
        await ui.press(*"KKK")
        await ui.sees("line 0")
        for message in ("larger than the limit", "is a binary file", "missing.md does not exist"):
            await ui.press("d")
            await ui.sees(message, where="page")


async def test_e_opens_the_document_in_the_editor(project, monkeypatch):
    project.workflow(at="plan")
    async with console(project) as ui:
        monkeypatch.setenv("EDITOR", "no-such-editor")
        await ui.press("e")
        await ui.told("no-such-editor failed")
        monkeypatch.setenv(
            "EDITOR",
            f"""{sys.executable} -c 'import sys; open(sys.argv[1], "a").write("Edited")'""",
        )
        await ui.press("e", "d")
        await ui.sees("The plan", "Edited")


async def test_the_evidence_for_an_execute_task(project):
    kb_dir = project.workflow(edges={"A": [], "B": []})
    project.write("A.py", "old\n")
    failure = {
        "last_error": "boom",
        "retry_count": 3,
        "files_changed": ["A.py", "stray.py"],
        "files_locked": ["B.py"],
    }
    project.execute_task(kb_dir, "A", "human_review", **failure)
    async with console(project) as ui:
        await ui.sees(
            "3 retries",
            "boom",
            "stray.py was changed, but is not in files_write",
            "B.py, awaited by B",
        )
        await ui.press("]", "]")
        await ui.sees("not a git repository")
        for arguments in (["init"], ["add", "A.py"], ["commit", "-m", "first"]):
            project.git(*arguments)
        project.write("A.py", "new\n")
        project.write("stray.py", "extra\n")
        await ui.press("a")
        await ui.sees("-old", "+new", "stray.py (new)", "+extra", where="body")


async def test_working_in_the_graph(project):
    kb_dir = project.workflow()
    project.execute_task(kb_dir, "A", "done")
    project.execute_task(kb_dir, "B", "failed")
    async with console(project) as ui:
        await ui.sees("◎ C", "ready", "⊘ D", "held up", "needed", "waits", where="graph")
        await ui.press("g")
        walked = []
        for key in ["left", "right", "down", "right", "left", "up"]:
            await ui.press(key)
            walked.append(ui.selected[2:])
        assert walked == ["A", "B", "C", "D", "C", "B"]
        await ui.decide("t")
        assert (project.execute_task(kb_dir, "B")["status"], ui.selected) == ("pending", "f:B")
        await ui.press("g", "z")
        await ui.sees("◎ B*", where="graph")
        assert "Needs you" not in ui.text()
        await ui.press("M")
        assert "n0 --> n1" in ui.app.clipboard
        await ui.press("y", "escape", "g")
        assert ui.app.clipboard == "f:B"
        await ui.sees("Needs you", "Task A")
        await ui.pilot.click("#graph", offset=(3, 1))
        assert ui.selected == "f:A"


async def test_the_events_follow_pause_filter_and_lead_to_their_item(project):
    first, second = project.task("first"), project.task("second")
    async with console(project) as ui:
        await ui.press("f")
        project.log(second, "alert", type="cost", message="too dear")
        await ui.sees("paused, 1 new")
        assert "too dear" not in ui.pane("events")
        await ui.press("f")
        await ui.sees("too dear", "following")
        await ui.press("w")
        await ui.misses("second", where="events")
        await ui.press("w", "4", "slash", *"dear", "enter")
        await ui.misses("first", where="events")
        await ui.press("enter")
        assert ui.selected == "second"
        await ui.press("escape", "up")
        project.log(first, "alert", type="cost", message="later")
        await ui.sees("paused, 1 new")


async def test_help_and_the_palette(project):
    run = project.task(status="blocked")
    async with console(project) as ui:
        await ui.press("question_mark")
        await ui.sees("Needs you: what waits", "It is blocked, not running", "clear blocks")
        await ui.press("escape", "colon", *"unblock")
        await ui.misses("Approve")
        await ui.press("enter")
        await ui.sees("Unblock t")
        await ui.confirm()
        await ui.press("ctrl+p", *"paus")
        await ui.until(
            lambda: (
                [line.split()[0] for line in ui.pane("choices").splitlines()[:2]]
                == ["▌Pause", "Unblock"]
            )
        )
        await ui.press("escape", "colon", *"nord", "enter")
        await ui.until(lambda: ui.app.theme == "nord")
    assert project.status(run) == "pending"


@pytest.mark.parametrize("size", [(140, 45), (5, 3)])
async def test_the_palette_takes_keys_in_a_burst(project, size):
    async with console(project, size=size) as ui:
        ui.burst("colon", "pagedown", "pageup", *"theme", "enter", "enter")
        await ui.until(lambda: not ui.app.current_theme.dark and not ui.in_dialog)


def test_ctrl_c_in_the_editor_does_not_end_the_console(project):
    project.workflow(at="plan")
    env = {**os.environ, "TERM": "xterm-256color", "EDITOR": "sh -c 'echo Editing; exec sleep 60'"}
    with pexpect.spawn(
        SPECTASK, cwd=project.root, env=env, dimensions=(45, 140), timeout=60
    ) as terminal:
        terminal.expect("approve plan")
        terminal.send("e")
        terminal.expect("Editing")
        terminal.sendintr()
        terminal.expect("ended with")
        terminal.send("q")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0


async def test_the_theme_and_the_bell_are_remembered(project):
    async with console(project) as ui:
        await ui.press("T", "b", "R")
        await ui.told("Reading every file again")
    async with console(project) as ui:
        assert (ui.app.theme, ui.app.alerts.is_on) == ("spectask-light", False)


async def test_without_colour_the_cursor_still_shows(project, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    project.task(status="blocked")
    async with console(project) as ui:
        assert ui.pane("inbox").startswith("▌■ t")
        assert all(segment.style.reverse for segment in ui.main.panes.inbox.line_at(0))


async def test_work_turns_stale_with_no_file_event_and_rings_once(project):
    project.task(title="a;b")
    later, written = [0], []
    async with console(project, clock=lambda: time.time() + later[0]) as ui:
        ui.app.alerts = Alerts(written.append, is_on=True)
        ui.app.tick()
        later[0] = 3_601
        await ui.sees("◷ t", "silent", where="inbox")
        ui.app.tick()
    assert "".join(written).count("\a") == 1
    assert all(each in "".join(written) for each in ("]2;(1) spectask", "]9;spectask: t: silent"))


@pytest.mark.parametrize("size", [(140, 45), (80, 24)])
async def test_awkward_text_stays_text_and_keeps_the_borders_straight(tmp_path, size):
    project = Project(tmp_path / "[b]项目")
    run = project.task("[red]迁移", title=AWKWARD, assigned_to=AWKWARD, done=2)
    project.criterion(run, AWKWARD, evidence=AWKWARD, command=AWKWARD)
    project.log(run, "add-block", task=AWKWARD, reason=AWKWARD)
    tasks = {
        "[/x]": {"name": AWKWARD, "status": "failed", "last_error": AWKWARD},
        AWKWARD: {"depends": ["[/x]"]},
    }
    project.write(
        "kb/state.json",
        json.dumps({"name": AWKWARD, "phases": {AWKWARD: {}, "execute": {"tasks": tasks}}}),
    )
    async with console(project, size=size) as ui:
        for step in [
            "x",
            "escape",
            "t",
            "escape",
            "n",
            "]",
            "]",
            "v",
            "escape",
            "c",
            "escape",
            "question_mark",
            "escape",
            "a",
            "y",
        ]:
            await ui.press(step)
            assert all(line.isprintable() or "\xa0" in line for line in ui.lines())
            assert {cell_len(line) for line in ui.lines()} == {size[0]}
        await ui.sees("[red]迁移 · see [/tmp/x] list[str] red")
