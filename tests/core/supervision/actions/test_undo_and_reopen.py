"""Undo and reopen."""

import pytest

from spectask_core.errors import Refusal
from spectask_core.supervision.actions.catalog import ACTIONS
from tests.core.agent.hooks.test_hooks import edit
from tests.core.sessions.test_bindings import take_up, tool_hook


@pytest.mark.parametrize("status", ["pending", "running", "blocked", "revised"])
def test_a_cancel_is_undone_with_all_that_the_run_had(project, status):
    run = project.task(status=status, done=1)
    project.criterion(run)
    before = project.stored(run)
    project.act("cancel", "t")
    item = project.item("t")
    assert f"it is {status} again" in ACTIONS["undo"].rule_for(item).effect(item)
    project.act("undo", "t")
    after = project.stored(run)
    for history in ("revisions", "events"):
        assert after.pop(history)[: len(before[history])] == before.pop(history)
    assert after == before | {"updated": after["updated"]}


def test_the_agent_is_told_and_may_go_on(project):
    take_up(project)
    project.act("cancel", "t", "Oops")
    project.act("undo", "t")
    answer = project.ok("task_resume", task_dir="spec-task/t")
    assert [[each["action"] for each in answer[key]] for key in ("history", "decisions")] == [
        ["cancel"],
        ["undo"],
    ]
    assert not edit(project)


def test_subtasks_that_were_cancelled_with_it_come_back(project):
    parent = project.task()
    together, earlier = (project.task(name, parent=parent) for name in ("together", "earlier"))
    project.act("cancel", "t/earlier")
    project.act("cancel", "t")
    project.act("undo", "t")
    assert [project.status(each) for each in (together, earlier)] == ["running", "cancelled"]


def test_decisions_are_undone_one_after_the_other(project):
    take_up(project)
    project.act("pause", "t", "Hold on")
    project.act("unblock", "t")
    project.act("undo", "t")
    assert "Hold on" in edit(project)
    project.act("undo", "t")
    assert (project.item("t").status, edit(project)) == ("running", "")
    with pytest.raises(Refusal, match="decided nothing"):
        project.act("undo", "t")


def test_an_undone_rejection_asks_for_no_sign_off(project):
    run = project.task(done=2)
    project.criterion(run)
    project.act("reject", "t", "Wrong task")
    project.act("undo", "t")
    assert project.finalize(run)["auto_completed"]


def test_an_approval_is_undone_until_work_rests_on_it(strict):
    kb_dir = strict.workflow(at="plan")
    strict.act("approve", "f")
    strict.act("undo", "f")
    assert strict.inbox() == [("approval", "f")]
    strict.refused("APPROVAL_REQUIRED", "state", kb_dir=kb_dir, action="claim_next")
    strict.act("approve", "f")
    strict.state(kb_dir, "claim_next")
    with pytest.raises(Refusal, match=r"gone on since \(A is now running\)\. Pause it"):
        strict.act("undo", "f")


def test_a_cancelled_execute_task_gets_its_locks_back(project):
    kb_dir = project.workflow()
    project.state(kb_dir, "claim_next")
    project.act("cancel", "f:A")
    project.act("undo", "f:A")
    item = project.item("f:A")
    assert (item.status, item.locked_files, item.task.hold) == ("running", ["A.py"], None)


def test_an_execute_tasks_approval_stands_once_another_builds_on_it(project):
    kb_dir = project.workflow()
    project.execute_task(kb_dir, "A", "running", "human_review")
    project.act("approve", "f:A")
    project.state(kb_dir, "claim_next")
    with pytest.raises(Refusal, match=r"has started on top of it\. Reopen it"):
        project.act("undo", "f:A")


def test_a_completed_run_is_reopened_with_its_steps_and_criteria(project):
    run = project.task(status="completed")
    project.act("reopen", "t", "Still red")
    item = project.item("t")
    assert (item.status, item.run.progress.completed, len(item.run.verification.criteria)) == (
        "revised",
        2,
        1,
    )
    project.move(run, "running")
    assert not project.finalize(run)["auto_completed"]


def test_a_subtask_is_reopened_after_its_parent(project):
    parent = project.task(done=2)
    project.task("child", "completed", parent=parent)
    project.act("verify", "t", verdicts={"It works": True})
    with pytest.raises(Refusal, match="Reopen that first"):
        project.act("reopen", "t/child", "Again")
    project.act("reopen", "t", "Again")
    assert project.act("reopen", "t/child", "Again") == "completed → revised"


def test_a_task_of_a_completed_workflow_is_reopened(project):
    kb_dir = project.workflow(edges={"A": []})
    project.execute_task(kb_dir, "A", "running", "done")
    project.state(kb_dir, "update_current_phase", current_phase="completed")
    project.act("reopen", "f:A", "Still red")
    assert project.item("f").is_live
    assert project.state(kb_dir, "claim_next")["rejection"]["comment"] == "Still red"


@pytest.mark.parametrize("command", ["spectask undo t", "spectask reopen t -m again"])
def test_an_agent_can_run_neither(project, command):
    assert tool_hook(project, params={"command": command})["block"]
