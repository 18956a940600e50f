"""Decisions about an agent itself, and waking it for any decision."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from spectask_core.agent.hooks.formats import WAKE_PROMPT
from spectask_core.errors import Refusal
from tests.project import until
from tests.session import answer_of


def deliveries(project):
    events = json.loads(project.cli("log", "--json").stdout)["events"]
    decisions = (each for each in events if each["delivered"] is not None)
    return ["delivered" if each["delivered"] else each["wake"] for each in decisions]


def start_waiter(project, session):
    waiter = session.in_background("wait-for-wake")
    until(lambda: project.item(session.target).has_waiter)
    return waiter


@pytest.mark.parametrize("way", ["prompt", "command", "tool", "stop"])
def test_a_message_arrives_once_by_whatever_comes_next(repo, new_session, way):
    one, other = new_session("one"), new_session("other")
    step = {
        "prompt": lambda each: each.prompt(),
        "command": lambda each: each.run(),
        "tool": lambda each: each.call("task_list"),
        "stop": lambda each: each.stop(),
    }[way]
    repo.act("note", one.target, "Use green")
    assert deliveries(repo) == ["queued"]
    assert "Use green" not in str(step(other))
    assert "Use green" in str(step(one))
    assert "Use green" not in str(step(one))
    assert deliveries(repo) == ["delivered"]


def test_a_message_ends_a_wait(repo, new_session):
    one = new_session()
    task_dir = one.task()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(one.call, "task_wait", task_dir=task_dir)
        until(lambda: one.state == "waiting")
        repo.act("note", one.target, "Use green")
        assert [each["comment"] for each in waiting.result()["decisions"]] == ["Use green"]


def test_a_pause_holds_the_agent_and_its_subagents_and_nobody_else(repo, new_session):
    one, other = new_session("one"), new_session("other")
    grandchild = new_session("grandchild", new_session("child", one))
    repo.act("pause", one.target, "One moment")
    assert "One moment" in one.run()["reason"]
    assert not grandchild.may_edit() and grandchild.shown["hold"] == "paused"
    assert other.may_edit()
    assert "block" not in one.run("grep -r x .") and one.call("task_list")
    assert one.hook("before-tool-call", tool="task_create", params={"task_name": "x"})["block"]
    assert one.run("""spectask tool task_create '{"task_name": "x"}'""")["block"]
    one.prompt()
    assert not one.may_edit() and repo.inbox() == [("blocked", one.target)]
    with pytest.raises(Refusal, match="Unblock that first"):
        repo.act("unblock", grandchild.target)
    repo.act("unblock", one.target)
    assert one.may_edit() and grandchild.may_edit()


def test_a_cancel_holds_until_the_person_prompts_an_agent_that_knows_of_it(repo, new_session):
    one = new_session()
    task_dir = one.task()
    repo.act("cancel", one.target)
    assert "cancelled" in one.prompt() and not one.may_edit()
    one.prompt(prompt=WAKE_PROMPT)
    assert not one.may_edit()
    one.prompt()
    assert one.may_edit() and repo.status(task_dir) == "running"


@pytest.mark.parametrize("change", [{"continues_process": True}, {"forked_from": "one"}])
def test_a_pause_follows_the_agent_into_a_new_session(repo, new_session, change):
    one = new_session("one", process="7")
    repo.act("pause", one.target)
    two = new_session("two", process="7", **change)
    assert not two.may_edit() and one.state == "ended"
    assert repo.inbox() == [("blocked", two.target)]
    repo.act("unblock", two.target)
    assert two.may_edit()


def test_an_agent_that_is_gone_or_unknown_takes_no_message(repo, new_session):
    one = new_session()
    one.task()
    one.kill()
    with pytest.raises(Refusal, match="Its work is job"):
        repo.act("note", one.target, "Hello")
    with pytest.raises(Refusal, match="`spectask agents` lists"):
        repo.act("note", "agent:nobody", "Hello")


@pytest.mark.parametrize("about", ["work", "agent"])
def test_a_decision_wakes_an_idle_agent_and_is_delivered_by_the_turn(repo, new_session, about):
    one = new_session()
    one.task()
    one.stop()
    waiter = start_waiter(repo, one)
    repo.act("note", "job" if about == "work" else one.target, "Use green")
    assert answer_of(waiter) == {"wake": WAKE_PROMPT}
    assert deliveries(repo) == ["queued"]
    assert "Use green" in one.prompt(prompt=WAKE_PROMPT)
    assert deliveries(repo) == ["delivered"]


def test_a_decision_made_as_the_turn_ends_wakes_it_afterwards(repo, new_session):
    one = new_session()
    one.task()
    waiter = start_waiter(repo, one)
    repo.act("note", "job", "Use green")
    one.hook("stop", stop_hook_active=True)
    assert answer_of(waiter) == {"wake": WAKE_PROMPT}


@pytest.mark.parametrize("action", ["pause", "cancel"])
@pytest.mark.parametrize("about", ["work", "agent"])
def test_a_hold_wakes_nobody_and_the_waiter_ends_with_its_session(repo, new_session, about, action):
    one = new_session()
    one.task()
    one.stop()
    repo.act(action, "job" if about == "work" else one.target)
    waiter = start_waiter(repo, one)  # it looks for news before it looks for the end again
    one.hook("session-end")
    assert answer_of(waiter) == {}


def test_only_the_agent_whose_task_it_is_is_woken(repo, new_session):
    kb_dir = repo.workflow(edges={"A": [], "B": []})
    lead, worker = new_session("lead"), new_session("worker")
    lead.call("state", action="update_phase", phase="execute", status="running", kb_dir=kb_dir)
    worker.call("state", action="claim_next", kb_dir=kb_dir)
    for each in (lead, worker):
        each.stop()
    repo.act("note", "f:A", "Use green")
    leads_waiter = start_waiter(repo, lead)
    assert answer_of(worker.in_background("wait-for-wake")) == {"wake": WAKE_PROMPT}
    lead.process.kill()
    assert answer_of(leads_waiter) == {}


def test_a_session_has_one_waiter(repo, new_session):
    one = new_session()
    first = start_waiter(repo, one)
    assert answer_of(one.in_background("wait-for-wake")) == {}
    assert first.poll() is None


def test_a_wake_that_cannot_happen_shows_as_failed_with_a_prompt_to_copy(repo, new_session):
    one = new_session()
    one.task()
    one.stop()
    repo.act("note", "job", "Use green")
    assert deliveries(repo) == ["failed"]
    assert "task_resume" in repo.workspace.inbox()[0]["prompt"]
