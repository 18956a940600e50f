"""A workspace that commit 3114e58 wrote in /projects/shop, without its copied skills and plugin.

Session `one` was paused after it had read a note, `two` has an unread note, and `three` has
claimed an execute task.
"""

import json
from pathlib import Path

import pytest

from tests.core.agent.hooks.test_hooks import context, edit
from tests.core.sessions.test_bindings import comments
from tests.project import Project

FILES = json.loads(Path(__file__).with_name("version_1.json").read_text())


@pytest.fixture(params=["with git", "without git", "moved"])
def released(request, tmp_path):
    project = Project(tmp_path / "shop")
    written_in = "/projects/shop" if request.param == "moved" else str(project.root)
    for path, content in FILES.items():
        project.write(path, content.replace("/projects/shop", written_in))
    if request.param != "without git":
        project.git("init", "-qb", "main")
        project.commit()
    return project


def test_it_opens_whole(released):
    status = released.workspace.status()
    assert [(each["target"], each["status"]) for each in status["tasks"]] == [
        ("paint", "blocked"),
        ("sweep", "running"),
    ]
    assert [each["status"] for each in status["workflows"][0]["execute_tasks"]] == [
        "running",
        "pending",
    ]
    assert status["problems"] == []


def test_what_was_delivered_stays_so_and_the_rest_still_arrives(released):
    assert comments(released.ok("task_resume", task_dir="spec-task/paint")) == [
        "Wait for the primer"
    ]
    assert "Mind the corners" in context(released, "two")


def test_its_sessions_stay_bound(released):
    assert "Wait for the primer" in edit(released, session="one")
    assert not edit(released, session="two")


@pytest.mark.parametrize("released", ["with git"], indirect=True)
def test_once_it_was_opened_git_can_take_nothing_from_it(released):
    released.workspace.status()
    released.git("rm", "-rq", "spec-task/paint")
    released.git("clean", "-fdx")
    assert [each.comment for each in released.item("paint").undelivered()] == [
        "Wait for the primer"
    ]
    assert "Wait for the primer" in edit(released, session="one")


def test_its_host_settings_are_upgraded_and_can_be_removed(released):
    assert released.cli("init").returncode == 0
    assert "/opt/spectask" not in str(
        [data for name, data in released.files().items() if not name.startswith(".git/")]
    )
    assert released.cli("init", "--remove").returncode == 0
    assert not {".mcp.json", ".codex/hooks.json", "opencode.json"} & released.files().keys()
