"""A person makes a task, and a real host is started on it or woken for it."""

import json
import re

import pytest

from tests.hosts.model import PATIENCE
from tests.hosts.steps import IN_A_TERMINAL, can_write
from tests.hosts.test_agents import seen, waiters
from tests.project import SPECTASK, until

pytestmark = pytest.mark.hosts
TASK = "paint-the-fence"


def take_up(host, agent, told):
    """With nothing but what the model was told."""
    task_dir = re.search(r'task_resume with task_dir \\*"([^"\\]+)', told)[1]
    assert "Green, two coats" in agent.do(host.ours("task_resume", task_dir=task_dir))
    for status in ("assigned", "running"):
        agent.do(host.ours("task_transition", task_dir=task_dir, status=status))


@pytest.mark.only_in(*IN_A_TERMINAL)
@pytest.mark.parametrize("settings", ["committed", "uncommitted"])
def test_a_host_is_started_on_a_new_task_in_a_new_work_tree(host, settings):
    if settings == "uncommitted":
        host.project.git("rm", "-r", "--cached", "--", ".", ":!src")
        host.project.git("commit", "-m", "Keep the settings out")
    host.asks_for_commands = True  # nothing on the way to the work may need permission
    host.configure(host.project.root)
    command = json.dumps([host.executable, *host.own_options])
    host.write_at_home(".config/spectask/settings.toml", f"start_commands.{host.name} = {command}")
    host.person("new", "Paint the fence", "-m", "Green, two coats")
    start = ["start", TASK, "--host", host.name, "--worktree"]
    host.run_in_terminal(host.project.root, SPECTASK, *start)
    agent = host.model.agent()
    agent.listen()
    for _ in range(20):
        if agent.knows("still connecting, run sleep 1") and not host.offers_our_tools(agent):
            agent.do(host.shell("sleep 1"))
    assert host.offers_our_tools(agent)
    assert "not taken it up" in host.project.cli(*start, "--print", env=host.env).stderr
    take_up(host, agent, json.dumps(agent.request.body))
    tree = host.folder / "shop.worktrees" / TASK
    seen(host, "working", target=TASK, work_tree=str(tree), branch=TASK)
    assert host.tmux("list-windows", "-F", "#W").split()[1:] == [TASK]
    assert can_write(host, agent, tree)
    change = json.loads(host.person("diff", TASK, "--json"))
    assert (change["branch"], len(change["files"])) == (TASK, 1)
    host.person("pause", TASK)
    assert not can_write(host, agent, tree)
    assert "unguarded" not in dict(host.project.inbox())


def test_an_idle_agent_is_given_a_task_and_woken(host):
    agent = host.start()
    agent.end_turn()
    name = seen(host, "idle")["name"]
    until(lambda: waiters() and host.project.item(f"agent:{name}").has_waiter, PATIENCE)
    host.person("new", "Paint the fence", "-m", "Green, two coats")
    host.person("start", TASK, "--agent", name)
    take_up(host, agent, agent.listen())
    seen(host, "working", target=TASK)
