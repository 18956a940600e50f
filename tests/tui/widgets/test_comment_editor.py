"""Writing a comment."""

import random
import subprocess
import sys

import pytest
from textual import events

from tests.tui.driver import console

pytestmark = pytest.mark.anyio

CODE = "    if dry:\n\tpaint()  # 👩‍🎨\n\nThen rest."


def last_comment(project, folder):
    return [each["comment"] for each in project.stored(folder)["events"] if "comment" in each][-1]


def editor_that(statement):
    return f"""{sys.executable} -c 'import sys; path = sys.argv[1]; {statement}'"""


@pytest.mark.parametrize("size", [(140, 45), (80, 24)])
async def test_it_wraps_and_grows_and_keeps_the_end_in_view(project, size):
    project.task()
    async with console(project, size=size) as ui:
        ui.burst("m", *"FIRST " + "sand the plank " * 10 + "SECOND")
        await ui.sees("FIRST", "SECOND", "Ctrl+J new line", "Ctrl+G $EDITOR")
        ui.app.post_message(events.Paste("\nmore" * 50 + " LAST"))
        await ui.sees("LAST", "Enter")
        await ui.press("escape", "m")
        await ui.sees("LAST")


@pytest.mark.parametrize("kind", ["task", "workflow"])
async def test_a_paste_keeps_its_lines_in_the_file_for_the_agent_and_on_the_screen(project, kind):
    folder = project.task() if kind == "task" else project.workflow(at="dev_design")
    async with console(project) as ui:
        await ui.press("m")
        ui.app.post_message(events.Paste("\r\n" + CODE.replace("\n", "\r\n") + "\x1b[2J\r"))
        await ui.confirm()
        await ui.sees("│     if dry:", "│     paint()", "│ Then rest.", where="page")
        await ui.sees("if dry: ↵ paint()", where="events")
    assert last_comment(project, folder) == CODE
    if kind == "task":
        answer = project.ok("task_resume", task_dir=folder)
    else:
        answer = project.state(folder, "get_state")
    assert [each["comment"] for each in answer["decisions"]] == [CODE]


async def test_a_burst_edits_in_order(project):
    run = project.task()
    async with console(project) as ui:
        ui.burst("m", *"ax", "backspace", "c", "left", "b", "end", "ctrl+j", *" d", "enter", "e")
        await ui.told("message left")
    assert last_comment(project, run) == "abc\n d"


async def test_a_long_paste_is_undone_and_redone(project):
    project.task()
    async with console(project) as ui:
        await ui.press("m", *"FIRST")
        ui.app.post_message(events.Paste("\nmore" * 50 + " LAST"))
        await ui.sees("LAST")
        await ui.press("ctrl+z")
        await ui.sees("FIRST")
        await ui.press("ctrl+y")
        await ui.sees("LAST")


async def test_no_mix_of_editing_keys_ends_the_console(project):
    project.task()
    keys = "a 好 ctrl+j up down left right home end backspace delete shift+up shift+home f6 f7"
    keys += " ctrl+z ctrl+z ctrl+y ctrl+k ctrl+u ctrl+w ctrl+x ctrl+v ctrl+left ctrl+shift+k"
    chance = random.Random(1)
    async with console(project, size=(80, 24)) as ui:
        ui.burst("m")
        for _ in range(25):
            ui.app.post_message(events.Paste(chance.choice(["\tx\n" * 12, "栅栏 " * 150, "b"])))
            ui.burst(*chance.choices(keys.split(), k=20))
            await ui.pilot.pause()
        ui.burst("f7", *"done", "enter")
        await ui.told("message left")


async def test_the_text_outlasts_escape_and_a_switch_to_reject_and_is_sent_once(project):
    kb_dir = project.workflow(at="plan")
    project.task("t", "blocked")
    async with console(project) as ui:
        ui.burst("a", *"too", "escape", "n", "m")
        await ui.sees("Comment for the agent")  # another item has a draft of its own
        ui.burst("escape", "N", "r", *" long", "enter")
        await ui.told("sent back plan")
        assert project.stored(kb_dir)["approval_history"][-1]["summary"] == "too long"
        await ui.go_to("f")
        await ui.press("m")
        await ui.sees("Comment for the agent")


async def test_a_dialog_with_a_list_takes_a_paste_and_keys_typed_ahead(project):
    run = project.task(done=2)
    async with console(project) as ui:
        await ui.press("v")
        ui.app.post_message(events.Paste("one\n  two"))
        ui.burst(*" pf", "tab", "a", "enter")
        await ui.until(lambda: project.status(run) == "completed")
    assert last_comment(project, run) == "one\n  two pf"


async def test_arrows_move_in_the_comment_and_from_its_edge_scroll_the_document(project):
    kb_dir = project.workflow(at="plan")
    project.write(f"{kb_dir}/plan.md", "".join(f"- item {n}\n" for n in range(100)))
    async with console(project) as ui:
        await ui.press("a")
        await ui.sees("item 1")
        await ui.press("a", "ctrl+j", "b", "up", "x", "down", "down", "down")
        await ui.until(lambda: ui.app.screen.body.scroll_y == 2)
        await ui.confirm()
    assert last_comment(project, kb_dir) == "ax\nb"


async def test_it_opens_in_the_persons_editor_and_a_failure_loses_nothing(project, monkeypatch):
    run = project.task()
    async with console(project) as ui:
        await ui.press("m", *"draft")
        monkeypatch.setenv("EDITOR", editor_that('open(path, "w").write("no"); sys.exit(1)'))
        await ui.press("ctrl+g")
        await ui.told("ended with an error")
        monkeypatch.setenv("EDITOR", editor_that("import os; os.remove(path)"))
        await ui.press("ctrl+g")
        await ui.told("cannot be used")
        monkeypatch.setenv("EDITOR", editor_that(r'open(path, "ab").write(b"\r\n  more\xff\n")'))
        await ui.press("ctrl+g", "!")
        await ui.confirm()
    assert last_comment(project, run) == "draft\n  more\ufffd!"


def test_the_first_frame_does_not_wait_for_the_editor_or_for_markdown():
    code = "import sys, spectask_tui.app; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"textual.widgets._text_area", "markdown_it"} & set(loaded)
