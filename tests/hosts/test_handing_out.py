"""A person makes a task, and a real host is started on it or woken for it."""

import json

import pytest

from tests.hosts.model import PATIENCE
from tests.hosts.steps import IN_A_TERMINAL, can_write
from tests.hosts.test_agents import seen, waiters
from tests.project import SPECTASK, until

pytestmark = pytest.mark.hosts
TASK = "paint-the-fence"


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
    assert agent.knows("Green, two coats")
    assert "has it" in host.project.cli(*start, "--print", env=host.env).stderr
    assert host.project.item(TASK).status == "running"
    tree = host.folder / "shop.worktrees" / TASK
    seen(host, "working", target=TASK, work_tree=str(tree), branch=TASK)
    assert host.tmux("list-windows", "-F", "#W").split()[1:] == [TASK]
    assert can_write(host, agent, tree)
    change = json.loads(host.person("diff", TASK, "--json"))
    assert change["branch"] == TASK
    assert [each["path"] for each in change["files"] if not each["path"].endswith(".txt")] == []
    assert len(change["files"]) == 1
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
    assert "Green, two coats" in agent.listen()
    assert host.project.item(TASK).status == "running"
    seen(host, "working", target=TASK)
