"""Each real host's agent is seen as it is, is woken, and has its prompts in the inbox."""

import json
import re
import time
from contextlib import suppress

import psutil
import pytest

from spectask_tui.screens.confirm import TIME_TO_SEE
from tests.hosts.apis import Call
from tests.hosts.model import PATIENCE
from tests.hosts.steps import IN_A_TERMINAL, can_write, start_subagent, take_up_task
from tests.project import until

pytestmark = pytest.mark.hosts
FAILURES = {  # by the words that the person is to read
    "refused": (400, "invalid_request_error", "The request is refused"),
    "usage limit": (429, "usage_limit_reached", "You have reached your usage limit"),
}


def seen(host, state, number=0, **more):
    """Waits until the agent is in that state, and returns it."""

    def matching():
        agents = host.project.agents()[number : number + 1]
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
    assert host.project.inbox() == []


@pytest.mark.only_in("claude", "codex", "openclaw")
@pytest.mark.parametrize("cause", FAILURES)
def test_a_turn_that_the_provider_breaks_off_is_in_the_inbox(host, cause):
    agent = host.start()
    agent.fail(*FAILURES[cause])

    def has_given_up():
        if not agent.requests.empty():  # Claude Code tries a refused request again, in plainer form
            agent.listen()
            agent.fail(*FAILURES[cause])
        return any(each["state"] == "idle" for each in host.project.agents())

    until(has_given_up, PATIENCE, every=0.25)
    target = f"agent:{seen(host, 'idle')['id']}"
    assert host.project.inbox() == [("error", target)]
    assert cause in host.person("inbox")
    host.submit("Carry on.")
    agent.listen()
    assert host.project.inbox() == []


@pytest.mark.only_in(*IN_A_TERMINAL)
def test_a_host_that_quits_has_ended(host):
    host.start().end_turn()
    seen(host, "idle")
    host.submit("/exit")
    seen(host, "ended")
    until(lambda: not waiters(), PATIENCE)


@pytest.mark.only_in(*IN_A_TERMINAL)
def test_an_idle_host_whose_window_is_closed_has_ended(host):
    host.start().end_turn()
    seen(host, "idle")
    host.tmux("new-window", "-d", "cat")  # or the server would end too
    host.tmux("kill-pane")
    seen(host, "ended")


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


def open_console(host, *, grants):
    """The real console, in another window of the host's tmux server."""
    host.write_at_home(
        ".config/spectask/settings.toml", f"grant_permissions = {json.dumps(grants)}"
    )
    host.tmux("new-window", "-c", host.project.root, "spectask --as owner")
    host.wait_to_see("● live")


def press(host, *keys, then):
    host.tmux("send-keys", *keys)
    host.wait_to_see(then)
    time.sleep(TIME_TO_SEE + 0.2)  # a grant ignores what is typed sooner


@pytest.mark.only_in(*IN_A_TERMINAL)
@pytest.mark.parametrize("key", ["a", "r"])
def test_a_permission_is_granted_or_refused_in_the_console(host, key):
    host.asks_for_commands = True
    agent = host.start()
    open_console(host, grants=True)
    agent.reply(host.shell_that_asks("touch asked && true"))
    host.wait_to_see("allow touch asked")
    press(host, "n", then="a approve")
    press(host, key, then="│ touch asked && true")
    host.tmux("send-keys", "Mind the step", "Enter")
    if key == "r" and host.name == "opencode" and host.refusal_ends_turn:
        seen(host, "idle")
        press(host, "O", then="Begin.")
        host.submit("Carry on.")
    agent.listen()
    assert (host.project.root / "asked").exists() == (key == "a")
    if key == "a":
        agent.do(host.ours("task_list"))
    assert agent.knows("Mind the step")
    agent.reply(host.shell_that_asks("touch asked && true"))
    seen(host, "waiting")  # it was allowed only once


@pytest.mark.only_in("claude")
def test_a_question_is_answered_in_the_console(host):
    agent = host.start()
    open_console(host, grants=False)
    options = [{"label": each, "description": "A green"} for each in ("Moss", "Lime")]
    question = {"question": "Which?", "header": "Paint", "options": options, "multiSelect": False}
    agent.reply(Call("AskUserQuestion", {"questions": [question]}))
    host.wait_to_see("Which?")
    press(host, "n", then="i answer")
    press(host, "i", then="Lime")
    host.tmux("send-keys", "2", "Enter")
    assert "Lime" in agent.listen()


@pytest.mark.only_in("opencode")
def test_a_question_is_in_the_inbox_until_it_is_answered_in_the_host(host):
    agent = host.start()
    options = [{"label": each, "description": "A green"} for each in ("Moss", "Lime")]
    question = {"question": "Which?", "header": "Paint", "options": options}
    agent.reply(Call("question", {"questions": [question]}))
    host.wait_to_see("Lime")
    shown = seen(host, "waiting", doing="Which?")
    assert host.project.inbox() == [("question", f"agent:{shown['id']}")]
    host.tmux("send-keys", "Enter")
    agent.listen()
    seen(host, "working")


@pytest.mark.only_in("claude")
def test_a_plan_is_sent_back_with_a_line_comment_and_then_approved(host):
    host.asks_for_commands = True
    agent = host.start()
    open_console(host, grants=True)
    plan_file = re.search(r"/[^\s\"\\]+/plans/[\w-]+\.md", agent.do(Call("EnterPlanMode", {})))[0]
    agent.do(Call("Write", {"file_path": plan_file, "content": "# Paint\n\nPaint it red.\n"}))
    agent.reply(Call("ExitPlanMode", {}))
    host.wait_to_see("approve its plan: Paint")
    press(host, "n", then="a approve")
    press(host, "D", then="Paint it red.")
    host.tmux("send-keys", "c", "End", "c", "Green", "Enter", "r", "Enter")
    assert re.search(r"md:3\W+n> Paint it red\.\W+nGreen", json.dumps(agent.listen()))
    agent.reply(Call("ExitPlanMode", {}))
    press(host, "n", then="a approve")
    press(host, "a", then="allow once")
    host.tmux("send-keys", "Enter")
    assert "approved" in agent.listen()
    agent.reply(host.shell("touch asked"))
    seen(host, "waiting", doing="allow touch asked?")  # it would pass where edits are accepted


def test_a_plain_edit_gets_a_review_and_its_line_comment_is_heard(host):
    agent = host.start()
    agent.do(host.write(host.project.root / "plain.txt"))
    agent.end_turn()
    target = f"agent:{seen(host, 'idle')['id']}"
    until(lambda: ("unreviewed", target) in host.project.inbox() and waiters(), PATIENCE)
    change = json.loads(host.person("diff", target, "--json"))
    assert ([each["path"] for each in change["files"]], change["notices"]) == (["plain.txt"], [])
    host.person("reject", target, "--line", "plain.txt:1", "Say it kindly")
    assert "Say it kindly" in agent.listen()
