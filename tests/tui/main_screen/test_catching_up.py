"""What changed since the person looked, and the inbox items that they set aside."""

import asyncio
import os
import shutil
import time
from pathlib import Path

import pytest

from spectask_core.project.roots import seen_file
from spectask_tui.main_screen.catching_up import DWELL
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


def again(*projects, **options):
    return console(*projects, caught_up=False, **options)


async def test_a_change_is_marked_across_restarts_until_it_is_looked_at(project):
    project.task("calm")
    busy = project.task("busy")
    async with again(project) as ui:
        assert "•" not in ui.text()
    project.log(busy, "error", step="1", message="The [b]disk is full")
    async with again(project) as ui:
        await ui.sees("busy •", "• 1 changed")
        assert "calm •" not in ui.text()
    async with again(project) as ui:
        await ui.press(".")
        assert ui.selected == "busy"
        await ui.misses("busy •")
        await ui.sees("Since you last looked", "now · error in step 1: The [b]disk", where="page")
    async with again(project) as ui:
        assert "•" not in ui.text()
        await ui.press(".")
        await ui.told("Nothing has changed")


async def test_work_that_completes_under_an_unattended_cursor_stays_unreviewed(project):
    job = project.task("job", done=2)
    project.task("other")
    async with console(project) as ui:
        await ui.go_to("job")
        project.criterion(job)
        project.finalize(job)
        await ui.sees("unreviewed", where="tasks")
        await ui.sees("Its agent completed it without you", where="page")
        await asyncio.sleep(1.5 * DWELL)  # nothing is to happen
        await ui.press("j", "k", "j")  # to leave it, or to pass it, is no look
        await asyncio.sleep(1.5 * DWELL)
    async with again(project) as ui:
        await ui.sees("job •", "unreviewed", where="tasks")
        await ui.press(".")
        await ui.misses("unreviewed", where="tasks")
        assert "job" in ui.pane("tasks")
        await ui.press("j")
        await ui.sees("Ended (1)")
        assert "job" not in ui.pane("tasks")


async def test_what_the_person_did_or_signed_off_is_no_news(strict):
    strict.configure(approvals={"require_human": True}, archive={"auto_archive": True})
    async with console(strict):
        pass
    strict.task("job", done=2)
    strict.act("verify", "job", verdicts={"It works": True, "Step 1": True, "Step 2": True})
    strict.task("other")
    strict.act("pause", "other")
    async with again(strict) as ui:
        await ui.sees("Ended (1)")
        assert "•" not in ui.text()


async def test_a_first_opening_brings_up_only_what_has_just_been_completed(project):
    project.task("job", status="completed")
    for number in range(40):
        shutil.copytree(project.root / "spec-task/job", project.root / f"spec-task/copy-{number}")
    async with again(project, clock=lambda: time.time() + 2 * 86_400) as ui:
        await ui.sees("Ended (41)")
        assert "•" not in ui.text()
    os.unlink(seen_file(str(project.root)))
    async with again(project) as ui:
        await ui.sees("• 5 unreviewed", "Ended (36)")
        await ui.press(">")
        await ui.told("Marked 5 items as seen")
        await ui.misses("unreviewed")


async def test_an_execute_task_is_marked_and_its_workflow_speaks_for_it(project):
    kb_dir = project.workflow()
    async with console(project) as ui:
        project.execute_task(kb_dir, "A", "running")
        await ui.sees("f •", "Task A •", where="tasks")
        await ui.go_to("f:A")
        await ui.misses("•", where="tasks")
        project.execute_task(kb_dir, "A", "done")
        await ui.sees("Task A •", where="tasks")
        await ui.go_to("f")
        await ui.misses("•", where="tasks")


async def test_seen_work_is_not_new_again_once_its_branch_is_merged(project):
    project.under_git()
    side = project.work_tree("side")
    async with console(project) as ui:
        side.task("job", status="completed")
        await ui.sees("unreviewed")
        await ui.press(">")
        await ui.misses("unreviewed")
    side.commit()
    project.git("merge", "-q", "side")
    project.git("worktree", "remove", "--force", str(side.root))
    async with again(project) as ui:
        await ui.sees("Ended (1)")
        assert "•" not in ui.text()


async def test_a_dismissed_gate_stays_shut_and_returns_when_it_changes(repo):
    kb_dir = repo.workflow(at="architecture")
    before = repo.files()
    async with console(repo, read_only=True) as ui:
        await ui.press("-")
        await ui.sees("Nothing needs you", "1 dismissed", "dismissed until it changes; - brings")
    assert repo.files() == before
    assert repo.inbox() == []
    repo.refused(
        "APPROVAL_REQUIRED",
        "state",
        kb_dir=kb_dir,
        action="update_phase",
        phase="architecture",
        status="done",
    )
    async with again(repo) as ui:
        await ui.sees("Nothing needs you")
        await ui.press("/", *"status:dis")
        await ui.sees("architecture", where="inbox")
        await ui.press("escape")
        await ui.sees("Nothing needs you")
        repo.write(f"{kb_dir}/architecture.md", "# Another design\n")
        await ui.sees("architecture", where="inbox")


async def test_a_snooze_ends_by_the_clock_and_the_cursor_goes_on(project):
    project.task("first", status="failed")
    project.task("second", status="failed")
    ahead = [0]
    async with console(project, clock=lambda: time.time() + ahead[0]) as ui:
        await ui.press("Z")
        await ui.sees("Snooze first", "For an hour")
        await ui.press("2")
        await ui.sees("1 snoozed")
        await ui.until(lambda: ui.selected == "second")
        assert "first" not in ui.pane("inbox")
        ahead[0] = 3_601
        await ui.sees("first", where="inbox")


async def test_marked_items_are_dismissed_together_and_brought_back(project):
    for name in ("one", "two"):
        project.task(name, status="failed")
    project.task("fine")
    async with console(project) as ui:
        await ui.press("space", "j", "space", "-")
        await ui.sees("2 dismissed")
        await ui.press("-")
        await ui.sees("two", where="inbox")
        assert project.cli("dismiss", "one", "--undo").returncode == 0
        await ui.sees("one", where="inbox")
        await ui.go_to("fine")
        await ui.press("-")
        await ui.told("Only what needs you")


async def test_a_damaged_or_unwritable_file_costs_only_the_memory(project):
    project.task("job", status="failed")
    file = Path(seen_file(str(project.root)))
    file.parent.mkdir(parents=True)
    file.write_text('{"horizon": [')
    async with again(project) as ui:
        await ui.sees("job", where="inbox")
    shutil.rmtree(file.parent)
    file.parent.write_text("in the way")
    async with again(project) as ui:
        await ui.press("-")
        await ui.told("lasts only until you quit")
        await ui.sees("1 dismissed")


@pytest.mark.parametrize("size", [(140, 45), (80, 24)])
async def test_the_timeline_tells_work_from_waiting(project, size):
    job = project.task("job", agent="ada")
    project.task("other")
    project.move(job, "blocked")
    async with console(project, size=size, clock=lambda: time.time() + 600) as ui:
        await ui.go_to("job")
        await ui.press("[")
        await ui.sees("Timeline", where="tabs")
        await ui.sees(
            "waited for you 10m", "ada", "░░░░", "Meanwhile", "other", "▇▇▇▇", where="page"
        )
