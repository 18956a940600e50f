"""Silence is judged for each execute task, and a silent one can be returned to the pool."""

import json
import time

import pytest

from spectask_core.agent.tools.base import Caller
from spectask_core.agent.tools.registry import call_tool
from spectask_core.errors import Refusal


@pytest.fixture
def kb_dir(project):
    """Two agents claimed a task two hours ago."""
    kb_dir = project.workflow(edges={"A": [], "B": [], "C": ["A"]})
    earlier = Caller(str(project.root), clock=lambda: time.time() - 7_200)
    for agent in ("quiet", "busy"):
        assert call_tool(
            "state", {"action": "claim_next", "kb_dir": kb_dir, "agent": agent}, earlier
        )
    return kb_dir


def test_a_busy_agent_does_not_hide_a_silent_one(project, kb_dir):
    assert project.inbox() == [("stale", "f:A"), ("stale", "f:B")]
    project.execute_task(kb_dir, "B", "running", agent="busy")
    project.act("note", "f:A", "Are you there?")
    (item,) = project.workspace.inbox()
    assert (item["target"], item["reason"], item["holds_up"]) == ("f:A", "quiet is silent", 1)


def test_the_time_of_a_pause_is_not_silence(project, kb_dir):
    project.act("pause", "f")
    assert project.inbox() == [("blocked", "f")]
    project.act("unblock", "f")
    assert project.inbox() == []


def test_a_task_without_times_goes_by_its_workflow(project):
    execute = {"status": "running", "tasks": {"A": {"status": "running"}}}
    project.write("kb/state.json", json.dumps({"name": "f", "phases": {"execute": execute}}))
    assert project.inbox() == []


def test_release_lets_another_agent_claim_the_task_and_its_files(project, kb_dir):
    assert "taken from quiet" in project.cli("release", "f:A").stdout
    item = project.item("f:A")
    assert (item.status, item.task.claimed_by, item.locked_files) == ("ready", "", [])
    assert project.inbox() == [("stale", "f:B")]
    told = project.ok("task_wait", kb_dir=kb_dir, task_id="A", agent="quiet")["decisions"]
    assert told[-1]["action"] == "release"
    task = project.state(kb_dir, "claim_next", agent="new")["task"]
    assert (task["id"], task["files_locked"], task["claimed_by"]) == ("A", ["A.py"], "new")


def test_release_is_for_running_tasks_and_can_be_undone(project, kb_dir):
    for target in ("f", "f:C"):
        with pytest.raises(Refusal):
            project.act("release", target)
    project.act("release", "f:A")
    project.act("undo", "f:A")
    item = project.item("f:A")
    assert (item.status, item.task.claimed_by, item.locked_files) == ("running", "quiet", ["A.py"])
