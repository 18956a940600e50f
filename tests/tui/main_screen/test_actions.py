"""The keys of the actions, on real files."""

import re
import shutil

import filelock
import pytest

from tests.project import Project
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
        await ui.told("t: unblocked")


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


async def test_transition_offers_each_kind_its_moves(project):
    run = project.task()
    kb_dir = project.workflow()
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


def without_actors(doc):
    """Without who acted and when; the events are the record of just that."""
    del doc["events"]
    doc["verification"]["verified_by"] = None
    doc["revisions"] = [{**each, "trigger": None} for each in doc["revisions"]]
    return re.sub(r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME", repr(doc))


async def test_the_keys_s_and_v_leave_the_same_file_as_the_tools(tmp_path):
    by_keys = Project(tmp_path / "keys")
    by_tools = Project(tmp_path / "tools")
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
    assert without_actors(by_keys.stored(runs[0])) == without_actors(by_tools.stored(runs[1]))


async def test_marked_items_each_get_a_result(tmp_path):
    one = Project(tmp_path / "one")
    two = Project(tmp_path / "two")
    runs = [one.task("a", "blocked"), two.task("b", "blocked"), two.task("c", "failed")]
    async with console(tmp_path) as ui:
        await ui.sees("2 workspaces", "one › a", "two › b")
        await ui.press("u")
        await ui.sees("Unblock one › a")
        await ui.press("escape", "space", "j", "space", "j", "space")
        await ui.sees("3 marked")
        await ui.press("u", "enter")
        await ui.sees(
            "✓ one › a: unblocked",
            "✓ two › b: unblocked",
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


@pytest.mark.parametrize(("key", "status"), [("X", "running"), ("S", "blocked")])
async def test_a_file_that_git_took_back_is_accepted_or_restored(repo, key, status):
    run = repo.task()
    repo.commit()
    repo.act("pause", "t", "Hold on")
    async with console(repo) as ui:
        repo.git("reset", "--hard")
        await ui.sees("file went back behind your pause")
        await ui.press(key)
        await ui.sees("Not in the file: pause")
        await ui.confirm()
        await ui.until(lambda: ("reverted", "t") not in repo.inbox())
    assert repo.status(run) == status


async def test_a_looser_config_shows_its_difference_and_is_accepted_with_a_key(repo):
    repo.task()
    async with console(repo) as ui:
        repo.write("spec-task/config.yaml", "approvals:\n  require_human: false\n")
        await ui.sees("settings:shop", where="inbox")
        await ui.press("n", "X")
        await ui.sees("+  require_human: false")
        await ui.press("enter")
        await ui.until(lambda: not ui.main.board.inbox)
    assert not repo.ok("config_merge")["config"]["approvals"]["require_human"]


async def test_undo_takes_the_last_decision_back_whatever_is_selected(project):
    for name in ("first", "second"):
        project.task(name)
    async with console(project) as ui:
        for name in ("first", "second"):
            await ui.go_to(name)
            await ui.decide("p", "Wait")
        for name, other in (("second", "first"), ("first", "second")):
            await ui.go_to(other)
            await ui.press("U")
            await ui.sees(f"Undo {name}", "will take back your pause")
            await ui.confirm()
            assert project.item(name).status == "running"
