"""The hosts as people run them: beside other hooks and shells, and connected once for all."""

import json

import pytest

from tests.hosts.apis import Call
from tests.hosts.model import PATIENCE
from tests.hosts.steps import IN_A_TERMINAL, can_write, take_up_task
from tests.hosts.test_agents import seen, waiters
from tests.project import until

pytestmark = pytest.mark.hosts
STEP = {"id": "1", "summary": {"title": "Paint"}, "status": "completed"}
FINALIZE = {"action": "finalize", "criteria": [{"criterion": "It is green", "result": "passed"}]}


def leave_a_server_running(host):
    agent = host.start()
    take_up_task(host, agent)
    agent.do(Call("Bash", {"command": "sleep 900", "run_in_background": True}))
    return agent


@pytest.mark.only_in("claude")
def test_beside_a_background_shell_an_interrupted_agent_is_idle_and_is_woken(host):
    agent = leave_a_server_running(host)
    host.interrupt()
    seen(host, "idle")
    host.person("note", "job", "-m", "Use port 9")
    assert "Use port 9" in agent.listen()


@pytest.mark.only_in("claude")
def test_beside_a_background_shell_a_question_reaches_the_inbox(host):
    leave_a_server_running(host).end_turn("Which port should the tests use?")
    until(lambda: "Which port" in host.person("inbox"), PATIENCE, every=0.25)


@pytest.mark.only_in("claude")
def test_a_prompt_that_another_hook_allows_needs_nobody(host):
    host.asks_for_commands = True
    decision = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
    command = f"echo '{json.dumps({'hookSpecificOutput': decision})}'"
    file = host.project.root / ".claude/settings.local.json"
    settings = json.loads(file.read_text())
    settings["hooks"]["PermissionRequest"] += [{"hooks": [{"type": "command", "command": command}]}]
    file.write_text(json.dumps(settings))
    agent = host.start()
    agent.reply(host.shell("touch begun; until [ -e go ]; do sleep 0.1; done"))
    until((host.project.root / "begun").exists, PATIENCE)
    seen(host, "working")  # the host shows its dialog until the other hook has answered
    assert all("Nothing needs you" in host.person("inbox") for _ in range(5))


@pytest.mark.only_in("claude")
@pytest.mark.parametrize("entry_point", ["claude-vscode", "one-that-nobody-knows"])
def test_a_headless_run_under_another_entry_point_is_not_stalled(host, entry_point):
    host.env["CLAUDE_CODE_ENTRYPOINT"] = entry_point
    host.start(None, host.headless_option).end_turn()
    host.wait_until_ended()
    until(lambda: not waiters(), PATIENCE)


def undo_the_projects_set_up(host):
    project = host.project
    host.person("init", "--remove")
    project.git("rm", "-rf", "--ignore-unmatch", "spec-task")
    project.git("clean", "-fdx")
    project.git("commit", "-am", "Leave it as it was")


def connect_for_every_repository(host):
    """The driver writes the person's settings anew, and some hosts must trust our hooks first."""
    for _ in range(2):
        host.configure(host.project.root)
        host.person("init", "--user", "--host", host.name)
    host.configure = lambda folder: None


@pytest.mark.only_in(*IN_A_TERMINAL)
def test_one_install_supervises_a_repository_that_was_never_set_up(host):
    project = host.project
    undo_the_projects_set_up(host)
    connect_for_every_repository(host)
    agent = host.start()
    seen(host, "working")
    assert project.git("status", "--short", "--ignored") == ""
    agent.do(host.shell("sleep 1"))  # the tools may still be connecting
    task_dir = take_up_task(host, agent)
    host.person("pause", "job", "-m", "Wait for the paint")
    assert not can_write(host, agent)
    assert project.git("status", "--short") == ""
    host.person("unblock", "job")
    agent.do(host.ours("task_resume", task_dir=task_dir, start=True))
    assert can_write(host, agent)
    agent.do(host.ours("steps_update", task_dir=task_dir, steps=[STEP]))
    agent.do(host.ours("task_verify", task_dir=task_dir, action=FINALIZE))
    agent.end_turn()
    until(lambda: "sign" in host.person("inbox"), PATIENCE, every=0.25)


@pytest.mark.only_in(*IN_A_TERMINAL)
def test_a_project_that_is_connected_too_hears_each_hook_once(host):
    connect_for_every_repository(host)
    agent = host.start()
    body = json.dumps(agent.request.body)
    assert body.count("a person supervises this workspace live") == 1
    agent.end_turn()
    seen(host, "idle")
    until(lambda: len(waiters()) == 1, PATIENCE)
    assert len(host.project.agents()) == 1
