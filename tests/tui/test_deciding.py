"""Every action's key, on real files."""

import re
import shutil
from pathlib import Path

import filelock
import psutil
import pytest
from textual import events

from spectask_core.supervision import checks
from tests.project import WAITING, Project
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("start", "key", "end"),
    [
        ("running", "r", "revised"),
        ("blocked", "u", "pending"),
        ("failed", "t", "running"),
        ("running", "p", "blocked"),
        ("blocked", "x", "cancelled"),
        ("running", "m", "running"),
    ],
)
async def test_a_key_a_comment_and_enter(project, start, key, end):
    run = project.task(status=start)
    async with console(project) as ui:
        await ui.press(key, "escape")
        assert project.status(run) == start
        await ui.decide(key, "jk a?")
        await ui.sees("“jk a?” ○ not delivered yet", where="events")
        assert ui.selected == "t"
    doc = project.stored(run)
    assert (doc["status"], doc["events"][-1]["actor"], doc["events"][-1]["channel"]) == (
        end,
        "tester",
        "console",
    )


async def test_archive(project):
    project.task(status="failed")
    async with console(project) as ui:
        await ui.decide("A")
        await ui.sees("Nothing needs you")
    assert (project.root / "memory/task-lessons/t.md").exists()


async def test_an_unavailable_key_says_why_and_is_not_in_the_footer(project):
    project.task(status="blocked")
    async with console(project) as ui:
        assert ("u unblock" in ui.pane("footer"), "approve" in ui.pane("footer")) == (True, False)
        await ui.press("a")
        await ui.told("Cannot approve t: It is blocked, not running")
        assert not ui.in_dialog


async def test_approval_shows_the_documents_and_the_tools_then_agree(strict):
    kb_dir = strict.workflow(at="plan")
    strict.write(
        f"{kb_dir}/plan.md", "# Plan\n\nUse **bold** `list[str]` <T> <!-- hidden --> &#27;[2J\n"
    )
    strict.task(status="blocked")
    async with console(strict) as ui:
        await ui.press("a")
        await ui.sees(
            "Approve f · plan", "Use bold list[str] <T> <!-- hidden -->", "─▶", "needs B, C"
        )
        assert "\x1b" not in ui.text()
        await ui.confirm()
        assert ui.selected == "t"  # on to the next
        await ui.go_to("f")
        await ui.sees("plan approved by tester, just now · in the console", "✓ plan")
    assert strict.state(kb_dir, "get_state")["phases"]["plan"]["approval"]["status"] == "approved"
    assert strict.state(kb_dir, "claim_next")["task"]["id"] == "A"


async def test_a_rejection_needs_a_comment_and_the_next_review_shows_what_changed(project):
    kb_dir = project.workflow(at="plan")
    async with console(project) as ui:
        await ui.press("r", "enter")
        await ui.sees("Write a comment first")
        ui.app.post_message(events.Paste("approve\nlater"))
        await ui.confirm()
        assert project.stored(kb_dir)["approval_history"][-1]["summary"] == "approve later"
        project.write(f"{kb_dir}/plan.md", "# The plan\n\nSecond draft.\n")
        project.state(kb_dir, "update_phase", phase="plan", status=WAITING)
        await ui.sees("approve plan", where="inbox")
        await ui.press("a")
        await ui.sees("Changed since your rejection", "-First draft.", "+Second draft.")


async def test_keys_typed_ahead_land_in_the_comment(project):
    kb_dir = project.workflow(at="plan")
    async with console(project) as ui:
        ui.burst("m", "a", "enter", *"late", "enter")
        await ui.told("message left")
    assert (project.stored(kb_dir)["events"][-1]["comment"], project.inbox()) == (
        "a",
        [("approval", "f")],
    )


async def test_an_approval_is_bound_to_what_was_read(project):
    kb_dir = project.workflow(at="plan")
    async with console(project) as ui:
        await ui.press("a", *"ok")
        await ui.sees("First draft")
        project.write(f"{kb_dir}/plan.md", "Swapped")
        await ui.confirm()
        await ui.told("STALE_VIEW")
        assert project.inbox() == [("approval", "f")]
        await ui.decide("a")
        assert (
            project.stored(kb_dir)["approval_history"][-1]["summary"] == "ok"
        )  # the comment was kept
        project.write(f"{kb_dir}/plan.md", "Swapped again")
        await ui.sees("plan: changed since approval", "+Swapped again")


async def test_a_target_that_vanishes_under_its_dialog(project):
    project.task("a", "blocked")
    other = project.task("b", "blocked")
    async with console(project) as ui:
        await ui.press("x")
        shutil.rmtree(project.root / "spec-task/a")
        await ui.until(lambda: ui.selected == "b")
        await ui.sees("Cancel a")
        await ui.confirm()
        await ui.told("a no longer exists")
    assert project.status(other) == "blocked"


async def test_a_held_lock_is_waited_for_in_the_open(project):
    run = project.task(status="blocked")
    async with console(project) as ui:
        with filelock.FileLock(f"{run}/.status.yaml.flock"):
            await ui.press("u", "enter")
            await ui.sees("Waiting for another writer")
        await ui.told("blocked → pending")


async def test_the_cancel_dialog_names_what_else_it_touches(project):
    project.task("child", parent=project.task())
    project.execute_task(project.workflow(), "A", "human_review")
    async with console(project) as ui:
        await ui.press("x")
        await ui.sees("It holds up B, C, D")
        await ui.press("escape")
        await ui.go_to("t")
        await ui.press("x")
        await ui.sees("Also cancels t/child")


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


async def test_transition_offers_each_kind_its_moves(project):
    run, kb_dir = project.task(), project.workflow()
    async with console(project) as ui:
        await ui.go_to("t")
        await ui.press("s", *"jjjj", "enter")
        await ui.sees("Unfinished steps: 1, 2", where="hints")
        await ui.press(*"kkkk")
        await ui.confirm()
        await ui.go_to("f:A")
        await ui.decide("s")
        await ui.go_to("f")
        await ui.decide("s")
    assert (project.status(run), project.execute_task(kb_dir, "A")["status"]) == (
        "failed",
        "running",
    )
    assert project.stored(kb_dir)["phases"]["execute"]["status"] == "pending"


def anonymous(doc):
    """Without who acted and when; the events are the record of just that."""
    del doc["events"]
    doc["verification"]["verified_by"] = None
    doc["revisions"] = [{**each, "trigger": None} for each in doc["revisions"]]
    return re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME", repr(doc))


async def test_the_keys_s_and_v_leave_the_same_file_as_the_tools(tmp_path):
    by_keys, by_tools = Project(tmp_path / "keys"), Project(tmp_path / "tools")
    runs = [each.task(status="pending", done=2) for each in (by_keys, by_tools)]
    async with console(by_keys) as ui:
        await ui.decide("s")
        await ui.decide("s")
        await ui.press("v", "p")
        await ui.confirm()
    by_tools.move(runs[1], "assigned", "running")
    by_tools.criterion(runs[1])
    by_tools.finalize(runs[1])
    assert by_keys.status(runs[0]) == "completed"
    assert anonymous(by_keys.stored(runs[0])) == anonymous(by_tools.stored(runs[1]))


async def test_check_asks_first_and_tells_checked_from_claimed(project):
    run = project.task(done=2)
    project.criterion(run, command="touch ran; echo so far; exit 3")
    async with console(project) as ui:
        await ui.sees("claimed", "not checked")
        await ui.press("c")
        await ui.sees("An agent wrote these", "$ touch ran")
        assert not (project.root / "ran").exists()
        await ui.press("enter")
        await ui.sees("│ so far", "✗ exit 3", "Enter close")
        await ui.confirm()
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
        await ui.sees("│ again")
        await ui.press("escape")
        await ui.sees("✗ stopped", "Enter close")
        assert not psutil.pid_exists(int((project.root / "pid").read_text()))
        await ui.confirm()
        assert project.stored("spec-task/t/runs/001")["events"][-1]["summary"].startswith(
            "Stopped before a result"
        )
        monkeypatch.setattr(checks, "TIME_LIMIT", 0.1)
        await ui.press("c", "enter")
        await ui.sees("✗ timed out", "Enter close")
    assert Path(project.root, "spec-task/t/runs/001/status.yaml").stat().st_size < 20_000


async def test_marked_items_each_get_a_result(tmp_path):
    one, two = Project(tmp_path / "one"), Project(tmp_path / "two")
    runs = [one.task("a", "blocked"), two.task("b", "blocked"), two.task("c", "failed")]
    async with console(tmp_path) as ui:
        await ui.sees("2 workspaces", "one › a", "two › b")
        await ui.press("u")
        await ui.sees("Unblock one › a")
        await ui.press("escape", "space", "j", "space", "j", "space")
        await ui.sees("3 marked")
        await ui.press("u", "enter")
        await ui.sees(
            "✓ one › a: blocked → pending",
            "✓ two › b: blocked → pending",
            "✗ two › c: Nothing blocks it",
        )
        await ui.press("enter", "escape")
        await ui.misses("marked")
    assert [one.status(run) for run in runs] == ["pending", "pending", "failed"]


async def test_read_only(project):
    project.task(status="blocked")
    before = project.files()
    async with console(project, read_only=True) as ui:
        await ui.press(*"aruxtvscpmAe", "space")
        assert (ui.in_dialog, "unblock" in ui.text(), "read-only" in ui.pane("header")) == (
            False,
            False,
            True,
        )
    assert project.files() == before
