import json
import subprocess

import pytest

from tests.project import SPECTASK


@pytest.fixture
def busy(project):
    project.task("fix-login", "failed")
    project.task("child", parent=project.task("fix-login", done=2, title="\x1b[2J[b]\x9b"))
    project.execute_task(project.workflow(), "A", "human_review")
    return project


def test_status(busy):
    busy.write("spec-task/bad/status.yaml", "[")
    done = busy.cli("status", "--json")
    data = json.loads(done.stdout)
    assert [(each["target"], each["run_id"]) for each in data["tasks"]] == [
        ("fix-login", "002"),
        ("fix-login/child", "001"),
    ]
    assert {"target", "title", "status", "run_id", "progress", "dir"} <= data["tasks"][0].keys()
    assert {"target": "f", "name": "f", "current_phase": "execute"}.items() <= data["workflows"][
        0
    ].items()
    assert list(data["problems"][0]) == ["path", "message", "workspace", "branch"]
    plain = busy.cli("status").stdout
    assert plain == busy.cli().stdout  # without a terminal
    assert ("[b]" in plain, "\x1b" in plain, "\x9b" in plain + done.stdout) == (True, False, False)


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("fix-login@001", "failed"),
        ("fix-login/child", "Title of child"),
        ("f:A", "Task A"),
        ("docs/features/f", "Task D"),
    ],
)
def test_targets(busy, typed, shown):
    assert shown in busy.cli("status", typed).stdout


def test_an_unknown_target_suggests_and_an_ambiguous_one_lists(busy):
    done = busy.cli("cancel", "fix-logn")
    assert (done.returncode, "Did you mean fix-login" in done.stderr) == (1, True)
    busy.workflow("g")
    assert "A is ambiguous. Give one of these instead: f:A, g:A" in busy.cli("cancel", "A").stderr
    assert "Did you mean status?" in busy.cli("stauts").stderr
    assert "is not a folder" in busy.cli("-C", "nowhere", "status").stderr


def test_inbox_and_graph(busy):
    items = json.loads(busy.cli("inbox", "--json").stdout)["items"]
    assert [(each["kind"], each["target"], each["holds_up"]) for each in items] == [
        ("review", "f:A", 3),
        ("verify", "fix-login", 0),
    ]
    assert "holds up 3" in busy.cli("inbox").stdout
    assert busy.cli("graph", "f").stdout.count("▶") == 4
    assert busy.cli("graph", "f", "--format", "mermaid").stdout.count("-->") == 4
    assert json.loads(busy.cli("graph", "f", "--json").stdout)["nodes"][1]["state"] == "held_up"
    assert "fix-login is a task, which has no graph" in busy.cli("graph", "fix-login").stderr


def test_log_follows(busy):
    assert "is now waiting for review" in busy.cli("log", "f:A").stdout
    command = [SPECTASK, "-C", busy.root, "log", "f:B", "--follow", "--json"]
    busy.act("note", "f:B", "Before")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as following:
        try:
            assert json.loads(following.stdout.readline())["comment"] == "Before"
            busy.act("note", "f:B", "After")
            assert json.loads(following.stdout.readline())["comment"] == "After"
        finally:
            following.terminate()


def test_each_target_has_its_own_result_and_the_actor_is_recorded(busy):
    busy.git("init")
    busy.git("config", "user.name", "From git")
    done = busy.cli("retry", "fix-login", "f:A", "-m", "Again")
    assert (
        done.returncode,
        "f:A: retried" in done.stdout,
        "INVALID_TRANSITION" in done.stderr,
    ) == (
        1,
        True,
        True,
    )
    assert busy.cli("--as", "lead", "transition", "f:A", "running").returncode == 0
    assert [each["actor"] for each in busy.stored("docs/features/f")["events"][-2:]] == [
        "From git",
        "lead",
    ]


def test_an_option_may_stand_between_the_words(project):
    project.workflow()
    done = project.cli("transition", "f", "--phase", "build", "--comment", "Early", "running")
    assert "set build to running" in done.stdout
    assert project.cli("transition", "f", "--nonsense", "running").returncode == 2


def test_status_claims_no_approval_mode_for_a_config_that_cannot_be_read(project):
    shown = project.configure(runtime={"task_timeout": "1h"}).cli("status").stdout
    assert ("agents may pass gates" in shown, "should be a number, without a unit" in shown) == (
        False,
        True,
    )


def test_verify(project):
    run = project.task(done=2)
    assert "2. Step 1" in project.cli("verify", "t").stderr
    assert (
        "Not met: Step 1" in project.cli("verify", "t", "--pass", "It works", "--fail", "2").stdout
    )
    assert project.cli("verify", "t", "--all").returncode == 0
    assert project.status(run) == "completed"


def test_check_runs_nothing_unasked(project):
    project.criterion(project.task(), command="touch ran; echo \x1b[8mhidden; false")
    unasked = project.cli("check", "t")
    assert (unasked.returncode, r"\x1b[8m" in unasked.stdout, (project.root / "ran").exists()) == (
        1,
        True,
        False,
    )
    checked = project.cli("check", "t", "--yes")
    assert (
        checked.returncode,
        "0 of 1 command passed" in checked.stdout,
        "\x1b" in checked.stdout,
    ) == (
        1,
        True,
        False,
    )
