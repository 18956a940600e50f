"""`spectask new`."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectask_core.handout.names import name_from
from spectask_core.tasks.layout import check_task_name


def new(project, *arguments):
    done = project.cli("new", "--json", "--as", "ann", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["target"]


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("Paint the fence", "paint-the-fence"),
        ("--force: don't $(rm -rf) ../it!", "force-dont-rm-rf-it"),
        ("修复登录。再试", "修复登录-再试"),
        ("Починить ВХОД", "починить-вход"),
        ("हिन्दी में लिखें", "हिन्दी-में-लिखें"),
        ("Cafe\u0301 ❤️ 2", "café-2"),
        ("🎉!", "task"),
        (
            "Keep people signed in when they come back tomorrow",
            "keep-people-signed-in-when-they-come",
        ),
        ("a " + "字" * 90, "a-" + "字" * 38),
    ],
)
def test_the_name_comes_from_the_title(title, name):
    assert name_from(title) == name


@given(st.text())
def test_any_title_gives_a_name_for_a_folder_and_a_branch(title):
    name = name_from(title)
    check_task_name(f"{name}-100")
    assert subprocess.run(["git", "check-ref-format", f"refs/heads/{name}"]).returncode == 0
    assert not name.startswith("-")


def test_it_is_the_persons_and_nobody_has_it(repo):
    assert new(repo, "-m", "Green", "--", "--paint\nit") == "paint-it"
    stored = repo.stored("spec-task/paint-it/runs/001")
    assert (stored["title"], stored["status"]) == ("--paint it", "pending")
    [created] = json.loads(repo.cli("log", "--json").stdout)["events"]
    assert (created["actor"], created["channel"]) == ("ann", "cli")
    assert repo.ok("task_resume", task_dir="spec-task/paint-it")["brief"] == "Green\n"
    assert repo.inbox() == []


def test_agents_in_every_work_tree_see_it_until_one_takes_it(repo, new_session):
    beside = new_session("beside", project=repo.work_tree("side"))
    here = new_session("here")
    new(repo, "Paint")
    for each in (beside, here):
        assert "Task paint “Paint”" in each.prompt() and "unassigned" in each.prompt()
    here.call("task_transition", task_dir="spec-task/paint", status="assigned", agent="bo")
    assert "unassigned" not in here.prompt() and "paint" not in beside.prompt()
    assert repo.stored("spec-task/paint/runs/001")["assigned_to"] == "bo"


def test_a_name_never_collides(repo):
    repo.task("Paint", "completed")
    repo.work_tree("side").task("paint-2")
    repo.workflow("paint-3", at="architecture")
    assert new(repo, "Paint") == "paint-4"
    assert new(repo, "Schemas") == "schemas-2"
    with ThreadPoolExecutor() as pool:
        names = pool.map(lambda _: new(repo, "Sand"), range(4))
    assert sorted(names) == ["sand", "sand-2", "sand-3", "sand-4"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" \n"], "needs a title"),
        (["a\udcff"], "not valid UTF-8"),
        (["a", "--name", "old"], "named old already"),
        (["a", "--name", "../up"], "path separator"),
        (["a", "--name=-x"], "starts with a dash"),
    ],
)
def test_bad_input_names_its_cause_and_creates_nothing(repo, arguments, cause):
    repo.task("old", "completed")
    done = repo.cli("new", *arguments)
    assert done.returncode == 1 and cause in done.stderr
    assert repo.targets() == ["old"] and repo.item("old").run.run_id == "001"


@pytest.mark.parametrize(
    "line",
    [
        "spectask new Paint",
        "spectask new '-x fails with --help'",
        "spectask new -- --help",
        "spectask -C . start paint --host claude --worktree",
        "python -m spectask_tui start paint --agent bo",
    ],
)
def test_an_agent_may_not_hand_out_work(new_session, line):
    assert new_session().run(line)["block"]
