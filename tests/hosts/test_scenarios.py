"""A person's decisions hold in each real host, with what `init` wrote and the host's trust given.

The test speaks for the model. A permission prompt would leave a call unanswered, and fail it.
"""

import os
import re

import pytest

from tests.hosts.apis import Call
from tests.hosts.model import prompt_for
from tests.hosts.steps import IN_A_TERMINAL, can_write, start_subagent, start_waiting, take_up_task
from tests.project import WAITING

pytestmark = pytest.mark.hosts


def test_a_gate_holds_until_the_person_approves(host):
    # In its terminal, Claude Code sends a prompt from the command line before any server is up.
    agent = host.start(None, *(["--print"] if host.name == "claude" else []))
    assert host.offers_our_tools(agent)
    assert agent.knows("a person supervises")
    kb_dir = host.project.root / "docs/cards"
    place = {"kb_dir": str(kb_dir)}
    agent.do(host.ours("state", action="init", name="cards", requirement="Sell", **place))
    assert can_write(host, agent, kb_dir)
    for status in ("running", WAITING):
        phase = {"phase": "architecture", "status": status}
        agent.do(host.ours("state", action="update_phase", **phase, **place))
    assert not can_write(host, agent)
    assert "the person's to run" in agent.do(host.shell("spectask approve cards"))
    assert host.project.inbox() == [("approval", "cards")]
    start_waiting(host, agent, **place)
    host.person("approve", "cards", "-m", "Well drawn")
    assert "Well drawn" in agent.listen()
    assert can_write(host, agent)
    assert not agent.knows("spectask_call_id")


def test_a_pause_holds_until_it_is_lifted_and_a_cancel_until_the_persons_prompt(host):
    agent = host.start()
    take_up_task(host, agent)
    host.person("pause", "job", "-m", "One moment")
    assert not can_write(host, agent)
    assert "One moment" in agent.request.news
    host.person("unblock", "job")
    assert can_write(host, agent)
    host.person("cancel", "job", "-m", "Wrong shop")
    assert "Wrong shop" in agent.do(host.shell("touch by_shell"))
    assert not (host.project.root / "by_shell").exists()
    assert not can_write(host, agent)
    host.prompt(agent)
    assert can_write(host, agent)


def test_a_note_reaches_an_agent_that_only_edits_and_runs_commands(host):
    agent = host.start()
    take_up_task(host, agent)
    host.person("note", "job", "-m", "Mind the step")
    assert "Mind the step" in agent.do(host.shell("false"))
    host.person("note", "job", "-m", "Shut the door")
    assert can_write(host, agent)
    assert "Shut the door" in agent.request.news
    assert "Shut the door" not in agent.do(host.shell("true"))


@pytest.mark.only_in("claude", "opencode", "openclaw")  # Codex would ask to leave its sandbox
def test_a_note_is_not_lost_with_an_edit_that_fails(host):
    agent = host.start()
    take_up_task(host, agent)
    host.person("note", "job", "-m", "Feed the cat")
    assert not can_write(host, agent, host.project.root / "src/app.py")  # it is no folder
    agent.do(host.shell("true"))
    assert agent.knows("Feed the cat")


def test_a_cancel_holds_from_a_subfolder(host):
    folder = host.project.root / "src"
    agent = host.start(folder)
    take_up_task(host, agent)
    assert can_write(host, agent, folder)
    host.person("cancel", "job")
    assert not can_write(host, agent, folder)


@pytest.mark.parametrize("place", ["beside", "inside"])
def test_a_cancel_holds_in_a_work_tree(host, place):
    tree = host.folder / "side" if place == "beside" else host.project.root / ".trees/side"
    host.project.git("worktree", "add", tree)
    agent = host.start(tree)
    take_up_task(host, agent, tree)
    assert can_write(host, agent, tree)
    host.person("cancel", "job")
    assert not can_write(host, agent, tree)


@pytest.mark.only_in("codex", "opencode", "openclaw")
def test_a_commands_workdir_counts_and_escapes_no_hold(host):
    agent = host.start()
    take_up_task(host, agent)
    tasks = str(host.project.root / "spec-task")
    assert "the person's to change" in agent.do(host.shell("echo >config.yaml", workdir=tasks))
    host.person("pause", "job", "-m", "One moment")
    assert "One moment" in agent.do(host.shell("touch away", workdir=host.env["TMPDIR"]))


def test_a_subagent_is_held_with_its_parent_and_its_end_releases_no_cancel(host):
    agent = host.start()
    take_up_task(host, agent)
    helper = start_subagent(host, agent, "helper")
    assert helper.knows("a person supervises")
    assert can_write(host, helper)
    if host.subagent_prompts_parent:
        agent.listen()
    host.person("cancel", "job")
    assert not can_write(host, helper)
    if host.subagent_prompts_parent:
        assert not can_write(host, agent)
        agent.end_turn()
    helper.end_turn()
    agent.listen()
    assert not can_write(host, agent)


@pytest.mark.only_in(*IN_A_TERMINAL)
def test_parallel_subagents_with_identical_calls_are_told_apart(host):
    kb_dir = host.project.workflow(edges={"A": [], "B": []})
    agent = host.start()
    roles = ("left", "right")
    agent.reply(*(host.subagent(prompt_for(role)) for role in roles))
    helpers = [host.model.agent(role) for role in roles]
    for helper in helpers:
        helper.listen()
    for helper in helpers:
        helper.reply(host.ours("state", action="claim_next", kb_dir=kb_dir))
    has_a = ["Task A" in helper.listen() for helper in helpers]
    assert sorted(has_a) == [False, True]
    host.person("cancel", "f:B")
    assert [can_write(host, helper) for helper in helpers] == has_a


@pytest.mark.only_in("claude", "openclaw")
def test_a_heartbeat_or_scheduled_wake_releases_no_cancel(host):
    agent = host.start()
    take_up_task(host, agent)
    host.person("cancel", "job")
    assert not can_write(host, agent)
    host.wake_later(agent)
    agent.listen()
    assert not can_write(host, agent)


def test_a_wait_that_was_interrupted_takes_no_decision(host):
    agent = host.start()
    task_dir = take_up_task(host, agent)
    start_waiting(host, agent, task_dir=task_dir)
    host.interrupt()
    host.person("note", "job", "-m", "Mind the step")
    host.submit("Carry on.")
    assert "Mind the step" in agent.listen()


@pytest.mark.only_in("codex")
def test_in_code_mode_a_wait_ends_before_the_model_goes_on(host):
    task_dir = host.project.task()
    host.model_name = "gpt-6-sol"
    agent = host.start()
    wait = host.ours_in_code("task_wait", task_dir=task_dir, timeout_seconds=300)
    assert "No decision yet" in agent.do(wait)


@pytest.mark.only_in("openclaw")
def test_in_code_mode_a_paused_agent_can_only_read_and_wait(host):
    host.is_in_code_mode = True
    host.project.write("notes.txt", "Buy paint")
    agent = host.start()
    task_dir = take_up_task(host, agent)
    host.person("note", "job", "-m", "Mind the step")
    drops_the_result = Call("exec", {"code": "await exec({command: 'true'}); return 1;"})
    assert "Mind the step" in agent.do(drops_the_result)
    host.person("pause", "job", "-m", "One moment")
    assert not can_write(host, agent)
    assert "One moment" in agent.request.news
    assert "paused" in agent.do(host.shell("touch by_shell"))
    assert not (host.project.root / "by_shell").exists()
    assert "Buy paint" in agent.do(host.call("read", {"path": "notes.txt"}))
    assert "Buy paint" in agent.do(host.shell("cat notes.txt"))
    start_waiting(host, agent, task_dir=task_dir)
    host.person("unblock", "job", "-m", "Go on now")
    assert "Go on now" in agent.listen()
    assert can_write(host, agent)


@pytest.mark.only_in(*IN_A_TERMINAL)
def test_an_agent_is_sent_back_to_read_a_decision_and_no_fault_is_shown(host):
    agent = host.start()
    take_up_task(host, agent)
    host.person("note", "job", "-m", "Mind the step")
    agent.end_turn()
    assert "Mind the step" in agent.listen()
    agent.end_turn("Understood.")
    host.wait_to_see("Understood.")
    assert not re.search(r"(?i)\bhook\b.*(problem|error|failed)", host.shown())


@pytest.mark.only_in(*IN_A_TERMINAL)
@pytest.mark.parametrize("change", ["clear", "fork"])
def test_a_pause_follows_the_agent_into_a_new_session(host, change):
    agent = host.start()
    take_up_task(host, agent)
    agent.end_turn()
    getattr(host, change)()
    host.person("pause", "job")
    host.submit("Carry on.")
    agent.listen()
    assert not can_write(host, agent)


@pytest.mark.only_in("claude")
@pytest.mark.parametrize("option", ["--continue", "--resume"])
def test_a_pause_follows_a_fork_in_another_process(host, option):
    agent = host.start(None, "--print")
    take_up_task(host, agent)
    agent.end_turn()
    host.wait_until_ended()
    host.person("pause", "job")
    [transcript] = host.home.glob(".claude/projects/*/*.jsonl")
    session = [transcript.stem] if option == "--resume" else []
    host.start(None, "--print", "--fork-session", option, *session)
    assert not can_write(host, agent)


@pytest.mark.only_in("claude", "codex", "opencode")
def test_a_teammate_without_spectask_can_work(host):
    host.env["PATH"] = os.environ["PATH"]
    agent = host.start()
    agent.do(host.write(host.project.root / "theirs.txt"))
    assert (host.project.root / "theirs.txt").exists()
    agent.end_turn("Written.")
    host.wait_to_see("Written.")
    assert not re.search(r"(?i)hook.*(error|fail)", host.shown())
