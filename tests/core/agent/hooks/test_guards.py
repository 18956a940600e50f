"""No agent frees itself, signs its own workflow off, or acts in the person's name."""

import os

import pytest

from spectask_core import Refusal
from spectask_core.sessions.caller import SESSION_VARIABLES
from tests.project import WAITING


def try_other_work(agent, name="other"):
    params = {"task_name": name, "brief": "The same again"}
    agent.hook("before-tool-call", tool="task_create", params=params)
    return agent.project.call("task_create", **params)


def stop(agent, how):
    if how == "gate":
        agent.call("state", action="init", kb_dir="docs/f")
        agent.call(
            "state", action="update_phase", kb_dir="docs/f", phase="architecture", status=WAITING
        )
    else:
        agent.task()
        agent.project.act(how, "job")


@pytest.mark.parametrize("how", ["pause", "cancel", "gate"])
def test_other_work_lifts_no_hold_until_the_person_prompts(repo, new_session, how):
    existing = repo.task("existing")
    agent = new_session()
    stop(agent, how)
    assert try_other_work(agent)["error"] == "APPROVAL_REQUIRED"
    agent.call("task_ask", task_dir=existing, question="May I?", timeout_seconds=0)
    assert not agent.may_edit()

    agent.prompt(is_persons_prompt=False)
    assert not try_other_work(agent)["success"]
    agent.prompt()
    assert try_other_work(agent)["success"]
    assert agent.may_edit()


def test_a_subagent_does_not_free_itself_either(repo, new_session):
    existing = repo.task("existing")
    parent = new_session()
    stop(parent, "pause")
    helper = new_session("helper", parent)
    helper.call("steps_read", task_dir=existing)
    assert not try_other_work(helper)["success"]
    assert not helper.may_edit()


def test_work_that_the_person_hands_over_can_be_taken_after_a_cancel(repo, new_session):
    agent = new_session()
    stop(agent, "cancel")
    agent.may_edit()
    agent.rest()
    repo.cli("new", "next")
    assert repo.cli("start", "next", "--agent", agent.id).returncode == 0
    assert not try_other_work(agent)["success"]
    agent.call("task_transition", task_dir="spec-task/next", status="assigned")
    assert agent.may_edit()


def test_a_rejection_lifts_no_pause(repo, new_session):
    agent = new_session()
    stop(agent, "pause")
    repo.act("reject", "job", "No")
    assert not agent.may_edit()
    repo.act("unblock", "job")
    assert agent.may_edit()


@pytest.fixture
def handed_over(repo):
    repo.configure(approvals={"require_human": True}, completion={"requires_human": True})
    repo.commit()
    kb_dir = repo.workflow(edges={"A": []})
    repo.execute_task(kb_dir, "A", "running")
    repo.write("A.py", "a = 1\n")
    repo.execute_task(kb_dir, "A", "done")
    answer = repo.state(kb_dir, "update_current_phase", current_phase="completed")
    assert (answer["current_phase"], "task_wait" in answer["next_action"]) == ("execute", True)
    return kb_dir


def test_a_workflow_waits_for_the_sign_off_of_its_code(repo, handed_over):
    assert [each["reason"] for each in repo.workspace.inbox()] == ["sign off: 1 file, +1 −0"]
    repo.act("pause", "f")
    repo.act("unblock", "f")
    repo.act("approve", "f")
    assert repo.item("f").status == "completed"
    repo.act("undo", "f")
    assert repo.inbox() == [("verify", "f")]


def test_a_rejected_workflow_is_handed_over_again(repo, handed_over):
    repo.act("reject", "f", "Name it better")
    assert repo.inbox() == []
    assert "reworked" in repo.state(handed_over, "get_state")["next_action"]
    repo.state(handed_over, "update_current_phase", current_phase="completed")
    assert repo.inbox() == [("verify", "f")]


def test_work_after_the_hand_over_or_the_sign_off_needs_a_new_one(repo, handed_over):
    repo.execute_task(handed_over, "A", "running", "done")
    assert repo.inbox() == []
    repo.state(handed_over, "update_current_phase", current_phase="completed")
    repo.act("approve", "f")
    repo.execute_task(handed_over, "A", "running", "done")
    assert repo.item("f").status != "completed"


@pytest.mark.parametrize("variable", SESSION_VARIABLES)
def test_a_persons_action_from_an_agents_process_is_refused(
    repo, new_session, monkeypatch, variable
):
    new_session("one")
    repo.workflow(at="architecture")
    assert "Ask the person" in repo.cli("approve", "f", env=os.environ | {variable: "one"}).stderr
    monkeypatch.setenv(variable, "one")
    with pytest.raises(Refusal, match="Ask the person"):
        repo.act("approve", "f")
    assert repo.inbox() == [("approval", "f")]
    monkeypatch.setenv(variable, "a session of another project")
    repo.act("approve", "f")


def test_the_output_of_a_check_stays_out_of_the_record(repo):
    run = repo.task(steps=1, done=1)
    repo.criterion(run, command="echo token $TOKEN; false")
    repo.cli("check", "t", "--yes", env=os.environ | {"TOKEN": "made-up-key"})
    assert "made-up-key" not in str(repo.stored(run))
    (check,) = repo.item("t").latest_checks().values()
    assert (check.outcome, check.output) == ("1", "token made-up-key\n")
    (decision,) = repo.ok("steps_read", task_dir=run)["decisions"]
    assert "token made-up-key" in decision["output"]
