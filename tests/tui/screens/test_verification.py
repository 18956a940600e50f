"""Verifying a run, and rerunning an agent's commands."""

from pathlib import Path

import psutil
import pytest

from spectask_core.supervision import checks
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


async def test_verify(project):
    run = project.task(done=2)
    async with console(project) as ui:
        await ui.press("v", "enter")
        await ui.sees("Judge a criterion first", "It works", "Step 1", "Step 2")
        await ui.press("p", "f", "space", "space", "space", "tab", *"fix")
        await ui.confirm()
        criteria = project.stored(run)["verification"]["criteria"]
        assert [(each["result"], each["reason"]) for each in criteria] == [
            ("passed", ""),
            ("failed", "fix"),
        ]
        await ui.press("v", "a")
        await ui.confirm()
        await ui.sees("completed", "passed by tester", where="detail")


async def test_check_asks_first_and_tells_checked_from_claimed(project):
    run = project.task(done=2)
    project.criterion(run, command="touch ran; echo so far; exit 3")
    async with console(project) as ui:
        await ui.sees("claimed", "not checked")
        await ui.press("c")
        await ui.sees("An agent wrote these", "$ touch ran")
        assert not (project.root / "ran").exists()
        await ui.press("enter")
        await ui.sees("│ so far", "│ [exit 3]")
        await ui.sees("✗ checked just now: exit 3", where="page")


async def test_enter_does_not_pass_what_the_persons_check_has_failed(project):
    project.criterion(run := project.task(done=2), command="false")
    project.cli("check", "t", "--yes")
    async with console(project) as ui:
        await ui.press("v", "a")
        await ui.sees("failed, by your check")
        await ui.confirm()
    assert (project.status(run), project.stored(run)["verification"]["status"]) == (
        "running",
        "failed",
    )


async def test_a_check_that_never_ends_is_stopped_or_timed_out(project, monkeypatch):
    project.criterion(project.task(done=2), command="echo $$ > pid; exec yes again")
    async with console(project) as ui:
        await ui.press("c", "enter")
        await ui.sees("c shows its output")
        before = project.stored("spec-task/t/runs/001")
        await ui.press("c")
        await ui.sees("│ again")
        await ui.press("x")
        await ui.told("It was stopped")
        assert not psutil.pid_exists(int((project.root / "pid").read_text()))
        assert project.stored("spec-task/t/runs/001") == before
        monkeypatch.setattr(checks, "TIME_LIMIT", 0.1)
        await ui.press("c", "enter")
        await ui.sees("✗ checked just now: timed out")
    assert Path(project.root, "spec-task/t/runs/001/status.yaml").stat().st_size < 20_000
