"""What only Codex has: a daemon for all its terminals, and hooks from the main checkout alone."""

import json
import re

import pytest

from tests.hosts.model import PATIENCE
from tests.hosts.steps import can_write, take_up_task
from tests.hosts.test_agents import seen
from tests.project import SPECTASK, until

pytestmark = [pytest.mark.hosts, pytest.mark.only_in("codex")]
HOOKS = ".codex/hooks.json"


def panes(host):
    """As the console knows them, the oldest agent's first."""
    agents = host.project.agents()
    return [host.project.item(f"agent:{each['id']}").origin.tmux_pane for each in agents]


def test_agents_of_one_daemon_keep_their_own_panes_and_work(host):
    tree = host.folder / "side"
    host.project.git("worktree", "add", tree)
    first = host.start()
    take_up_task(host, first)
    second = host.start_beside(host.project.root, "second", "-C", tree)
    assert panes(host) == host.tmux("list-panes", "-s", "-F", "#D").split()
    assert can_write(host, second, tree)
    host.tmux("last-window")
    first.end_turn()
    host.clear()
    host.person("pause", "job")
    host.submit("Carry on.")
    first.listen()
    assert not can_write(host, first)
    assert can_write(host, second, tree)


def test_of_two_terminals_in_one_folder_no_wrong_one_is_named(host):
    first = host.start()
    host.start_beside(host.project.root, "second")
    host.tmux("last-window")
    host.prompt(first)
    assert panes(host) == [host.tmux("display-message", "-p", "#D").strip(), ""]


def test_work_goes_to_the_agent_in_the_terminal_that_was_started(host):
    host.start()  # its terminal starts the daemon
    host.model.roles = re.compile(r"the task in task_dir \S*spec-task/(\w+)")
    command = json.dumps([host.executable])
    host.write_at_home(".config/spectask/settings.toml", f"start_commands.codex = {command}")
    host.person("new", "Paint")
    start = ["start", "paint", "--host", "codex", "--worktree"]
    host.tmux("new-window", "-c", host.project.root, SPECTASK, *start)

    agent = host.model.agent("paint")
    agent.listen()
    name = seen(host, "working", 1, target="paint")["name"]
    assert host.project.agents()[0]["target"] is None
    assert f"{name} has it" in host.project.cli(*start, "--print", env=host.env).stderr
    agent.end_turn()
    seen(host, "idle", 1, target="paint")


def test_a_turn_outlives_its_terminal_and_is_still_held(host):
    agent = host.start()
    take_up_task(host, agent)
    host.tmux("new-window", "cat")
    host.tmux("kill-window", "-a")
    assert can_write(host, agent)
    seen(host, "working")
    host.person("pause", "job")
    assert not can_write(host, agent)
    agent.end_turn()
    seen(host, "ended")


def test_without_the_daemon_a_pause_follows_a_clear_and_a_kill_is_seen(host):
    agent = host.start(None, "--no-daemon")
    take_up_task(host, agent)
    agent.end_turn()
    host.clear()
    host.person("pause", "job")
    host.submit("Carry on.")
    agent.listen()
    assert not can_write(host, agent)
    assert panes(host)[-1] == host.tmux("display-message", "-p", "#D").strip()
    assert host.servers() == []
    host.kill()
    seen(host, "lost", 1)


def test_in_a_work_tree_only_the_main_checkouts_hooks_count(host):
    tree = host.folder / "side"
    host.project.git("worktree", "add", tree)
    agent = host.start(tree)
    take_up_task(host, agent, tree)
    (tree / HOOKS).unlink()
    assert "unguarded" not in dict(host.project.inbox())
    assert host.trust_in_hooks(tree)
    (host.project.root / HOOKS).rename(tree / HOOKS)
    assert not host.trust_in_hooks(tree)
    assert ("unguarded", "hooks:shop:codex") in host.project.inbox()


def test_a_request_that_another_hook_allows_leaves_the_inbox_while_its_command_runs(host):
    answer = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
    hook = {"type": "command", "command": f"echo '{json.dumps({'hookSpecificOutput': answer})}'"}
    host.write_at_home(HOOKS, {"hooks": {"PermissionRequest": [{"hooks": [hook]}]}})
    agent = host.start()
    line = "touch begun; until [ -e go ]; do sleep 0.1; done"
    agent.reply(host.shell_that_asks(line))
    until((host.project.root / "begun").exists, PATIENCE)
    seen(host, "working", doing=line)
    assert host.project.inbox() == []
