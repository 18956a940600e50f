"""A decision holds whatever git does to the files."""

import json
import shutil
import subprocess

import pytest

from spectask_core.agent.tools.base import Caller
from spectask_core.agent.tools.registry import call_tool
from tests.core.agent.hooks.test_hooks import context, edit
from tests.core.sessions.test_bindings import comments, take_up
from tests.project import Project

RUN = "spec-task/t/runs/001"
TAKING_BACK = {
    "reset": [("reset", "--hard")],
    "stash": [("stash", "-u")],
    "checkout": [("checkout", "-f", "HEAD~1")],
    "clean": [("reset", "--hard", "HEAD~1"), ("clean", "-fdx")],
}


def logged(project):
    events = json.loads(project.cli("log", "--json").stdout)["events"]
    return [each for each in events if each["comment"]]


@pytest.fixture
def paused(repo):
    """The file of the last commit knows of no pause."""
    take_up(repo)
    repo.commit()
    repo.act("pause", "t", "Hold on")
    return repo


@pytest.mark.parametrize("way", TAKING_BACK)
def test_a_pause_stays_in_force_and_in_the_log(paused, way):
    for command in TAKING_BACK[way]:
        paused.git(*command)
    assert "Hold on" in edit(paused)
    refused = paused.call("task_transition", task_dir=RUN, status="pending")
    assert refused["error"] == "APPROVAL_REQUIRED" and "Hold on" in refused["message"]
    assert [each["comment"] for each in logged(paused)] == ["Hold on"]
    assert ("reverted", "t") in paused.inbox()
    paused.act("unblock", "t")
    assert (edit(paused), paused.inbox()) == ("", [])


def test_a_pause_outlasts_a_rename_of_the_project(paused):
    moved = Project(paused.root.rename(paused.root.with_name("renamed")))
    moved.git("reset", "--hard")
    assert "Hold on" in edit(moved)


def test_a_person_can_accept_the_file(paused):
    paused.git("reset", "--hard")
    [reverted] = [each for each in paused.workspace.inbox() if each["kind"] == "reverted"]
    assert reverted["reason"] == "file went back behind your pause"
    assert "Hold on" in paused.act("accept", "t")
    assert (paused.item("t").status, paused.inbox(), edit(paused)) == ("running", [], "")


def test_a_person_can_accept_that_the_file_is_gone(paused):
    shutil.rmtree(paused.root / "spec-task/t")
    paused.act("accept", "t")
    assert (paused.targets(), edit(paused)) == ([], "")
    assert not (paused.root / "spec-task/t").exists()


def test_a_person_can_restore_the_file(paused):
    paused.git("reset", "--hard")
    paused.act("restore", "t")
    assert (paused.status(RUN), paused.inbox()) == ("blocked", [("blocked", "t")])
    assert len(paused.item("t").undelivered()) == 1


def test_a_moved_workflow_keeps_its_decisions_and_leaves_no_trace(repo):
    kb_dir = repo.workflow(at="architecture")
    repo.act("note", "f", "Mind this")
    shutil.move(kb_dir, repo.root / "docs/moved")
    assert (repo.targets(), repo.inbox()) == (["f"], [("approval", "f")])
    assert comments(repo.state("docs/moved", "get_state")) == ["Mind this"]


def test_a_decision_that_came_by_a_clone_is_history(repo, tmp_path):
    repo.task()
    repo.act("note", "t", "Delete it")
    repo.commit()
    repo.git("clone", "-q", ".", "../clone")
    clone = Project(tmp_path / "clone")
    assert "Delete it" not in context(clone)
    answer = clone.ok("task_resume", task_dir=RUN)
    assert (comments(answer), answer["latest_decisions"][0]["history"]) == ([], True)
    assert [each["history"] for each in logged(clone)] == [True]
    clone.act("note", "t", "Keep it")
    assert comments(clone.ok("task_resume", task_dir=RUN)) == ["Keep it"]


@pytest.fixture
def conflicted(repo, tmp_path):
    take_up(repo)
    repo.commit()
    repo.git("clone", "-q", ".", "../clone")
    clone = Project(tmp_path / "clone")
    clone.act("note", "t", "Theirs")
    clone.commit()
    repo.act("pause", "t", "Ours")
    repo.commit()
    with pytest.raises(subprocess.CalledProcessError):
        repo.git("pull", "--no-rebase", "../clone", "main")
    return repo


def test_a_conflict_is_named_and_lifts_no_hold(conflicted):
    assert "merge conflict" in conflicted.workspace.inbox()[0]["reason"]
    assert "has ended" not in context(conflicted, "another")
    assert conflicted.ok("task_list")["level"] == "in_progress"
    assert "Ours" in edit(conflicted)


@pytest.mark.parametrize("side", ["--ours", "--theirs"])
def test_the_advice_on_a_conflict_can_be_followed(conflicted, side):
    command = conflicted.workspace.inbox()[0]["reason"].split("`")[1].replace("--ours", side)
    subprocess.run(command, shell=True, cwd=conflicted.root, check=True)
    answer = conflicted.ok("task_resume", task_dir=RUN)
    assert (answer["status"], comments(answer)) == ("blocked", ["Ours"])


def test_keeping_both_sides_confuses_no_receipts(conflicted, tmp_path):
    conflicted.git("checkout", "--ours", RUN)
    assert comments(conflicted.ok("task_resume", task_dir=RUN)) == ["Ours"]
    theirs = Project(tmp_path / "clone").stored(RUN)["events"][-1]
    doc = conflicted.stored(RUN)
    assert theirs["id"] == doc["events"][-1]["id"]
    doc["events"].append(theirs)
    conflicted.write(f"{RUN}/status.yaml", json.dumps(doc))
    conflicted.act("note", "t", "New")
    assert comments(conflicted.ok("task_resume", task_dir=RUN)) == ["New"]
    assert len(logged(conflicted)) == 3


def test_a_call_that_cannot_write_the_ledger_still_works(repo):
    repo.write(".git/spectask", "no folder can be made here")
    heartbeat = {"task_dir": repo.task(), "status": "running"}
    assert call_tool("task_transition", heartbeat, Caller(str(repo.root), session="s"))["success"]
    repo.act("pause", "t", "Hold on")
    assert comments(repo.ok("task_resume", task_dir=RUN)) == ["Hold on"]
    assert "Hold on" in edit(repo)


def test_a_workspace_in_a_subfolder_is_still_shown_after_a_clean(repo):
    repo.write("packages/api/main.py", "")
    repo.commit()
    inner = Project(repo.root / "packages/api")
    take_up(inner)
    repo.act("pause", "t", "Hold on")
    repo.git("clean", "-fdx")
    assert "Hold on" in edit(inner)
    assert ("reverted", "t") in inner.inbox()
