"""Each real host's agent is seen as it is, is woken, and has its prompts in the inbox."""

import json
from contextlib import suppress

import psutil
import pytest

from tests.hosts.model import PATIENCE
from tests.hosts.steps import IN_A_TERMINAL, can_write, start_subagent, take_up_task
from tests.project import until

pytestmark = pytest.mark.hosts


def seen(host, state, number=0, **more):
    """Waits until the agent is in that state, and returns it."""

    def matching():
        agents = host.project.agents()[number : number + 1]
        print(agents)
        wanted = {"state": state, **more}
        return next((each for each in agents if wanted.items() <= each.items()), None)

    return until(matching, PATIENCE, every=0.25)


def waiters():
    """The namespace holds only this scenario's."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.NoSuchProcess):
            if process.name() == "spectask" and "wait-for-wake" in process.cmdline():
                found.append(process)
    return found


def test_the_states_are_right_through_a_turn_and_a_kill(host):
    agent = host.start()
    assert seen(host, "working")["host"] == host.name
    take_up_task(host, agent)
    gate = host.project.root / "go"
    agent.reply(host.shell("until [ -e go ]; do sleep 0.1; done"))
    seen(host, "working", target="job", doing="until [ -e go ]; do sleep 0.1; done")
    gate.touch()
    agent.listen()
    seen(host, "working", doing="")
    agent.end_turn("Half of it is done.")
    seen(host, "idle", last_message="Half of it is done.")
    assert host.project.inbox() == [("idle", "job")]
    host.submit("Carry on.")
    agent.listen()
    seen(host, "working")
    assert host.project.inbox() == []
    host.kill()
    seen(host, "lost")
    assert host.project.inbox() == [("lost", "job")]
    until(lambda: not waiters(), PATIENCE)


def test_an_interrupted_turn_is_seen_to_be_over(host):
    host.start()
    seen(host, "working")
    host.interrupt()
    seen(host, "idle")


@pytest.mark.only_in(*IN_A_TERMINAL)
def test_a_host_that_quits_has_ended(host):
    host.start().end_turn()
    seen(host, "idle")
    host.submit("/exit")
    seen(host, "ended")
    until(lambda: not waiters(), PATIENCE)


def test_a_subagent_sits_under_its_parent(host):
    agent = host.start()
    helper = start_subagent(host, agent, "helper")
    assert seen(host, "working", 1)["parent"] == host.project.agents()[0]["id"]
    helper.end_turn()
    seen(host, "ended", 1)


def test_an_idle_agent_is_woken_and_reads_the_comment(host):
    agent = host.start()
    take_up_task(host, agent)
    for target in ("job", f"agent:{seen(host, 'working')['id']}"):
        agent.end_turn()
        seen(host, "idle")
        until(lambda: len(waiters()) == 1, PATIENCE)
        host.person("note", target, "-m", f"Green for {target}")
        assert f"Green for {target}" in agent.listen()
    log = json.loads(host.person("log", "--json"))["events"]
    assert [each["delivered"] for each in log if each["comment"]] == [True, True]


def test_a_cancel_wakes_nobody_and_a_wake_releases_no_cancel(host):
    agent = host.start()
    take_up_task(host, agent)
    agent.end_turn()
    seen(host, "idle")
    host.person("cancel", "job")
    for words in ("First word", "Second word"):  # by the second, it has been told of the cancel
        host.person("note", "job", "-m", words)
        assert words in agent.listen()
        assert not can_write(host, agent)
        agent.end_turn()
        seen(host, "idle")


def test_an_agent_without_a_task_can_be_paused(host):
    agent = host.start()
    target = f"agent:{seen(host, 'working')['id']}"
    host.person("pause", target, "-m", "One moment")
    assert not can_write(host, agent)
    assert "One moment" in agent.request.news
    agent.end_turn()
    seen(host, "idle")
    host.person("unblock", target, "-m", "Go on now")
    assert "Go on now" in agent.listen()
    assert can_write(host, agent)


@pytest.mark.only_in(*IN_A_TERMINAL)
def test_a_headless_run_ends_with_its_turn(host):
    agent = host.start(None, host.headless_option)
    take_up_task(host, agent)
    agent.end_turn()
    host.wait_until_ended()
    seen(host, "ended")
    until(lambda: not waiters(), PATIENCE)


@pytest.mark.only_in(*IN_A_TERMINAL)
@pytest.mark.parametrize("key", ["Enter", "Escape"])
def test_a_prompt_is_in_the_inbox_until_it_is_answered_in_the_host(host, key):
    host.asks_for_commands = True
    agent = host.start()
    agent.reply(host.shell_that_asks("touch asked"))
    host.wait_to_see(host.permission_sign)
    shown = seen(host, "waiting", doing="allow touch asked?")
    assert host.project.inbox() == [("permission", f"agent:{shown['id']}")]
    host.tmux("send-keys", key)
    seen(host, "working" if key == "Enter" else "idle")
    assert host.project.inbox() == []
