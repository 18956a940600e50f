"""A backlog runs itself through real hosts, from a terminal outside tmux, and outlasts a kill."""

import json
import re
import subprocess
from collections import Counter

import pytest

from tests.hosts.model import PATIENCE
from tests.hosts.steps import IN_A_TERMINAL
from tests.hosts.test_landing import Console
from tests.project import SPECTASK, until

pytestmark = pytest.mark.hosts

TASKS = [f"t{number:02}" for number in range(12)]
AFTER_THE_LAST = {"t01", "t02", "t05", "t06"}
GRAPH = {"A": [], "B": ["A"], "C": ["A"]}


def outside_tmux(host):
    """Returns a console whose terminal it does not know to be tmux."""
    host.project.git("branch", "-M", "main")
    for name, value in {"user.name": "owner", "user.email": "owner@example.invalid"}.items():
        host.project.git("config", name, value)
    host.configure(host.project.root)
    command = json.dumps([host.executable, *host.own_options])
    host.write_at_home(".config/spectask/settings.toml", f"start_commands.{host.name} = {command}")
    host.run_in_terminal(host.project.root, "env", "-u", "TMUX", "-u", "TMUX_PANE", SPECTASK)
    return Console(host, window=":0")


def agents_tmux(host, *arguments):
    return subprocess.run(["tmux", *arguments], env=host.env, capture_output=True, text=True).stdout


class Crew:
    """Speaks for every agent: each writes one file, hands its work over and ends its turn."""

    def __init__(self, host, kb_dir):
        self.host, self.kb_dir = host, kb_dir
        self.steps = Counter()
        self.held = []
        self.holds = False

    def answer(self):
        for name, agent in list(self.host.model.agents.items()):
            if not agent.requests.empty():
                agent.listen()
                if self.holds and self.steps[name] == 1:
                    self.held.append(name)
                else:
                    self.take_a_step(name, agent)

    def take_a_step(self, name, agent):
        host = self.host
        if not host.offers_our_tools(agent):
            return agent.reply(host.shell("sleep 0.3"))
        self.steps[name] += 1
        if self.steps[name] == 1:
            return agent.reply(host.shell(f"ls *.py > {name}.py"))
        if self.steps[name] > 2:
            return agent.end_turn()
        if name in GRAPH:
            done = {"action": "update_task", "task_id": name, "status": "done"}
            return agent.reply(host.ours("state", kb_dir=self.kb_dir, **done))
        criteria = [{"criterion": "It is written", "result": "passed"}]
        action = {"action": "finalize", "criteria": criteria, "all_steps_done": True}
        task_dir = str(host.project.root / "spec-task" / name)
        return agent.reply(host.ours("task_verify", task_dir=task_dir, action=action))


@pytest.mark.only_in("claude")
def test_twelve_tasks_and_a_workflow_reach_main_through_three_agents(host):
    project = host.project
    host.model.roles = re.compile(r"hands you the task (?:in task_dir \S*spec-task/|\W+)(\w+)")
    crew = Crew(host, project.workflow(edges=GRAPH))
    console = outside_tmux(host)
    keys = []

    def press(key, then=""):
        keys.append(key)
        console.press(key, then=then)

    console.press("+", then="Tab queue for claude")
    for name in TASKS:
        console.press(name)
        press("BTab" if name in AFTER_THE_LAST else "Tab", then=f"Queued     {name}")
    press("Escape", then="queued")
    host.person("queue", "f")

    def landed():
        return len(project.git("log", "--format=%s").splitlines()) - 1

    def land_what_waits():
        crew.answer()
        assert len({name for name, steps in crew.steps.items() if steps == 1}) <= 3
        if "sign off: " in (screen := console.text()):
            before = landed()
            if "L land" not in screen.splitlines()[-1]:
                press("n", then="L land")
            press("L", then="approve, then land")
            until(lambda: re.search(r"\d files?, \+", console.text()), PATIENCE)  # it is read
            press("Enter", then="Enter land")
            press("Enter")
            until(lambda: crew.answer() or landed() > before, PATIENCE, every=0.1)

    until(lambda: land_what_waits() or landed() >= 5, 5 * PATIENCE, every=0.1)
    crew.holds = True
    until(lambda: land_what_waits() or len(crew.held) == 3, PATIENCE, every=0.1)
    agents_tmux(host, "kill-server")
    until(lambda: [kind for kind, _ in project.inbox()].count("lost") == 3, PATIENCE)
    until(lambda: console.text().split("Tasks")[0].count("its agent is gone") >= 3, PATIENCE)
    crew.holds = False
    console.press("W", then="Resuming 3 agents")
    until(lambda: crew.answer() or all(crew.steps[each] > 1 for each in crew.held), PATIENCE)
    assert all(host.model.agent(each).knows("they have resumed you") for each in crew.held)
    until(lambda: land_what_waits() or landed() == 13, 5 * PATIENCE, every=0.1)

    assert project.git("show", "main:t02.py").split()[:2] == ["t00.py", "t01.py"]
    assert "A.py" in project.git("show", "main:B.py")
    assert len(keys) - 4 <= 5 * len(TASKS), keys  # four are the workflow's
    until(lambda: crew.answer() or len(project.git("worktree", "list").splitlines()) == 1, PATIENCE)
    assert agents_tmux(host, "list-windows", "-a") == ""
    print(f"{len(keys)} keys")


@pytest.mark.only_in(*IN_A_TERMINAL)
def test_a_queued_agent_is_shown_in_this_terminal_and_resumed(host):
    console = outside_tmux(host)
    console.press("+", "Paint it green", "Tab", then="Queued")
    console.press("Escape")
    agent = host.model.agent()
    agent.listen()
    agent.do(host.shell("echo First coat"))
    console.sees("O go to agent")
    console.press("O", then="d returns to spectask")
    console.press("C-b", "d", then="● live")

    agents_tmux(host, "kill-server")
    if host.outlives_terminal:
        agent.end_turn()
    console.sees("W resume all")
    console.press("W", then="Resuming 1 agent")
    agent.listen()
    assert agent.knows("they have resumed you") and agent.knows("First coat")
    agent.do(host.shell("echo green > fence"))
    assert (host.folder / "shop.worktrees/paint-it-green/fence").exists()
    [shown] = host.project.agents()
    assert (shown["state"], shown["target"]) == ("working", "paint-it-green")
