"""The console ends up showing the true state. These use the real watcher."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import watchfiles

from tests.project import Project
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


def status(title, state="running"):
    return f"title: {title}\nstatus: {state}\n"


def in_another_process(code, *arguments):
    subprocess.run(
        [sys.executable, "-c", f"import os, shutil, sys; {code}", *map(str, arguments)], check=True
    )


@pytest.mark.parametrize("poll", [False, True])
async def test_each_kind_of_change_appears_and_the_selection_stays(project, poll):
    file = project.write("spec-task/m/runs/001/status.yaml", status("First", "blocked"))
    project.write("spec-task/z/status.yaml", status("Other", "blocked"))
    async with console(project, poll=poll) as ui:
        await ui.sees("polling" if poll else "● live", "m · First")
        in_another_process(
            "os.rename(*sys.argv[1:])", project.write("next", status("Renamed")), file
        )
        await ui.sees("m · Renamed")
        in_another_process(
            "open(sys.argv[1], 'w').write(sys.argv[2])", file, status("In place", "completed")
        )
        await ui.sees("m · In place")
        in_another_process(
            "shutil.copytree(*sys.argv[1:])",
            project.root / "spec-task/z",
            project.root / "spec-task/added",
        )
        await ui.sees("added", where="tasks")
        in_another_process("shutil.rmtree(sys.argv[1])", project.root / "spec-task/added")
        await ui.misses("added", where="tasks")
        project.write("docs/features/new/state.json", '{"name": "fresh", "phases": {"plan": {}}}')
        await ui.sees("fresh", where="tasks")
        await ui.sees(
            "polling" if poll else "● live", where="header"
        )  # once the new folder is watched
        assert ui.selected == "m"
        shutil.rmtree(project.root / "spec-task/m")
        await ui.until(lambda: ui.selected == "z")


async def test_a_refresh_moves_neither_the_scroll_nor_the_focus(project):
    for number in range(60):
        project.write(f"spec-task/t{number:02}/status.yaml", status("T"))
    async with console(project) as ui:
        await ui.press("end", *"kkkkk", "3")
        before = ui.pane("tasks").splitlines()
        project.write("spec-task/a/status.yaml", status("New"))
        await ui.sees("61 running")
        assert [line[:20] for line in ui.pane("tasks").splitlines()] == [
            line[:20] for line in before
        ]
        assert (ui.selected, ui.app.focused.id) == ("t54", "detail")


async def test_the_inbox_keeps_its_height_until_typing_stops(project):
    for name in "abc":
        project.write(f"spec-task/{name}/status.yaml", status("T", "blocked"))
    async with console(project) as ui:
        ui.main.show(ui.main.board._replace(inbox=ui.main.board.inbox[:1]), while_typing=True)
        assert (len(ui.main.panes.inbox.rows), ui.main.panes.inbox.virtual_size.height) == (1, 3)
        project.write("spec-task/c/status.yaml", status("T"))
        await ui.until(lambda: len(ui.pane("inbox").splitlines()) == 2)


async def test_half_a_file_keeps_the_last_good_state_and_lasting_damage_is_reported(project):
    file, other = (project.write(f"spec-task/{name}/status.yaml", status("Whole")) for name in "ab")
    async with console(project) as ui:
        loader = ui.app.feed.monitor.followers[str(project.root)].loader
        file.write_text('title: "Ha')
        await ui.until(lambda: str(file) in loader.half_written.damaged_since)
        await ui.sees("unreadable", "line 1", where="detail")
        loader.half_written.grace_period = 3_600
        other.write_text("")
        await ui.until(lambda: str(other) in loader.half_written.damaged_since)
        file.write_text(status("Fixed"))
        await ui.sees("a · Fixed")
        assert "unreadable" not in ui.text()


async def test_after_a_burst_the_last_write_shows(project):
    file = project.write("spec-task/t/status.yaml", status("Start"))
    async with console(project) as ui:
        # Long and short versions alternate, so that a reload of an earlier one could finish later.
        versions = "(sys.argv[2].format(n) + n % 2 * 9_000 * '#' for n in range(801))"
        in_another_process(
            f"[open(sys.argv[1], 'w').write(each) for each in {versions}]", file, status("v{}")
        )
        await ui.sees("t · v800", "● live")


async def test_a_git_checkout_that_swaps_folders(project):
    project.git("init", "-b", "one")
    for branch in ("one", "two"):
        shutil.rmtree(project.root / "spec-task")
        shutil.rmtree(project.root / "docs", ignore_errors=True)
        project.write(f"spec-task/task-{branch}/status.yaml", status(branch))
        project.write(
            f"docs/{branch}/state.json",
            f'{{"name": "workflow-{branch}", "phases": {{"plan": {{}}}}}}',
        )
        for arguments in (["checkout", "-B", branch], ["add", "-A"], ["commit", "-m", branch]):
            project.git(*arguments)
    async with console(project) as ui:
        for branch, gone in (("one", "two"), ("two", "one")):
            project.git("checkout", branch)
            await ui.sees(f"task-{branch}", f"workflow-{branch}", where="tasks")
            await ui.misses(f"-{gone}", where="tasks")
        project.write("spec-task/task-two/status.yaml", status("Later", "blocked"))
        await ui.sees("task-two", where="inbox")


async def test_a_workspace_that_is_made_after_the_start(tmp_path):
    async with console(tmp_path) as ui:
        project = Project(tmp_path)
        run = project.task()
        await ui.sees("t · Title of t")
        project.move(run, "blocked")
        await ui.sees("■ t", where="inbox")
        project.configure(approvals={"require_human": True})
        await ui.sees("you pass gates, agents complete tasks")


def watch_limit(*folders, **options):
    raise OSError("OS file watch limit reached")


def silence(*folders, stop_event, **options):
    while not stop_event.wait(0.05):
        yield set()


@pytest.mark.parametrize(
    ("fault", "cause"), [(watch_limit, "watch limit reached"), (silence, "no events arrive")]
)
async def test_when_watching_fails_it_polls_and_says_so(project, monkeypatch, fault, cause):
    """The failure is injected, because the system's watch limit is shared with other programs."""
    monkeypatch.setattr(watchfiles, "watch", fault)
    file = Path(project.task(), "status.yaml")
    async with console(project) as ui:

        def changes_until_it_polls():
            os.utime(file)
            return f"polling: {cause}" in ui.pane("header")

        await ui.until(changes_until_it_polls)
        project.move(file.parent, "blocked")
        await ui.sees("■ t", where="inbox")
