"""Tasks and a workflow in new work trees reach main by the console's keys alone."""

import json
import re

import pytest

from tests.hosts.steps import wait_for_tools
from tests.hosts.test_everyday import connect_for_every_repository, undo_the_projects_set_up
from tests.project import SPECTASK, until

pytestmark = pytest.mark.hosts
CHANGES = {"first": "src/app.py", "second": "src/app.py", "apart": "src/apart.py"}


class Console:
    """In a window of the host's tmux, wherever the focus is."""

    def __init__(self, host, window=""):
        """With a `window`, it runs there already."""
        self.host = host
        self.window = window or (":1" if host.server else ":0")
        if host.server and not window:
            host.tmux("new-window", "-d", "-c", host.project.root, SPECTASK)
        elif not window:
            host.run_in_terminal(host.project.root, SPECTASK)
        self.sees("● live")

    def text(self):
        return self.host.tmux("capture-pane", "-p", "-t", self.window)

    def sees(self, words):
        try:
            until(lambda: words in self.text(), 30, every=0.1)
        except AssertionError:
            raise AssertionError(f"{words!r} never showed:\n{self.text()}") from None

    def press(self, *keys, then=""):
        self.host.tmux("send-keys", "-t", self.window, *keys)
        self.sees(then)

    def select(self, name):
        self.press("Escape")
        until(lambda: not re.search(r"━ /\w+ ━", self.text()), 30, every=0.1)  # the last filter
        self.press("2", "/", name, "Enter", then=f"─ {name} ")


def hand_over(host, agent, task_dir):
    criteria = [{"criterion": "It is written", "result": "passed"}]
    action = {"action": "finalize", "criteria": criteria, "all_steps_done": True}
    action["commit_message"] = task_dir.split("/")[-1]
    agent.do(host.ours("task_verify", task_dir=task_dir, action=action))
    agent.end_turn()


def set_up(host):
    project = host.project
    project.git("branch", "-M", "main")
    host.model.roles = re.compile(r"the task in task_dir \S*spec-task/(\w+)")
    for name, value in {"user.name": "owner", "user.email": "owner@example.invalid"}.items():
        project.git("config", name, value)
    host.person("init", "--sign-off")
    config = project.root / "spec-task/config.yaml"
    config.write_text(config.read_text() + "checks:\n  commands: [sh src/app.py]\n")
    project.commit()
    host.configure(project.root)
    command = json.dumps([host.executable, *host.own_options])
    host.write_at_home(".config/spectask/settings.toml", f"start_commands.claude = {command}")
    console = Console(host)
    console.press("X", then="checks.commands: sh src/app.py")
    console.press("Enter", then="Nothing needs you")
    return console


def start(host, console, name, brief):
    console.press("+", name, "C-j", brief, "Enter", then=f"Created {name}")
    console.press("H", then="in a new work tree")
    console.press("Enter", then="started in the tmux window")
    agent = host.model.agent(name)
    agent.listen()
    task_dir = str(host.project.root / "spec-task" / name)
    wait_for_tools(host, agent)
    return agent, task_dir


def start_and_finish(host, console, name):
    agent, task_dir = start(host, console, name, "Write it.")
    agent.do(host.shell(f"echo '# {name}' > {CHANGES[name]}"))
    hand_over(host, agent, task_dir)
    return agent, task_dir


def approve(console, name, then="Enter land"):
    console.select(name)
    console.sees("│ ◈ sign off: ")
    console.press("L", then="approve, then land")
    console.press("Enter", then=then)


@pytest.mark.only_in("claude")
def test_three_agents_reach_main_with_green_checks_and_no_tree_left(host):
    project = host.project
    console = set_up(host)
    agents = {name: start_and_finish(host, console, name) for name in CHANGES}
    console.sees("⚠ first")

    for name in ("first", "apart"):
        approve(console, name)
        console.press("Enter", then=f"{name}: landed on main")
    agent, task_dir = agents["second"]
    approve(console, "second", then="Enter keep both")
    console.press("Tab", then="Enter send it back")
    console.press("Enter", then="It went back to")
    assert "git merge main" in agent.listen()
    agent.do(host.ours("task_transition", task_dir=task_dir, status="running"))
    agent.do(host.shell("git commit -qam second; git merge main"))
    agent.do(host.shell("echo '# both' > src/app.py; git commit -qam resolved"))
    hand_over(host, agent, task_dir)
    approve(console, "second")
    console.press("Enter", then="second: landed on main")

    assert project.git("log", "-3", "--format=%s").split() == ["second", "apart", "first"]
    assert (project.root / "src/app.py").read_text() == "# both\n"
    assert project.git("status", "-s") == ""
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert len(project.git("branch").splitlines()) == 1
    assert len(host.tmux("list-windows").splitlines()) == 1


@pytest.mark.only_in("claude")
def test_a_task_that_asks_for_a_workflow_reaches_main(host):
    console = set_up(host)
    agent, _ = start(host, console, "cards", "Build it as a workflow.")

    def state(action, **params):
        return agent.do(host.ours("state", kb_dir="docs/gifts", action=action, **params))

    assert "takes the place" in state("init", requirement="Sell gift cards")
    agent.do(host.shell("cd docs/gifts; echo Small. | tee architecture.md dev-design.md plan.md"))
    state("init_execute", tasks={"T1": {"name": "Sell", "files_write": ["src/gifts.py"]}})
    state("update_phase", phase="plan", status="pending_user_confirmation", with_earlier=True)
    agent.end_turn()
    console.sees("approve architecture, design, plan")
    console.press("n", then="a approve")
    console.press("a", then="Enter approve")
    console.press("Enter")

    agent.listen()
    state("claim_next")
    agent.do(host.shell("cd $(git rev-parse --show-toplevel); echo '# gifts' > src/gifts.py"))
    state("update_task", task_id="T1", status="done", files_changed=["src/gifts.py"])
    state("update_current_phase", current_phase="completed")
    agent.end_turn()
    console.sees("L land")
    console.press("L", then="approve, then land")
    console.press("Enter", then="Enter land")
    console.press("Enter", then="gifts: landed on main")

    console.sees("Nothing needs you")
    assert host.project.git("show", "--name-only", "--format=").split() == ["src/gifts.py"]


@pytest.mark.only_in("claude")
def test_from_one_install_a_turn_without_a_task_is_reviewed_and_lands(host):
    project = host.project
    undo_the_projects_set_up(host)
    for name, value in {"user.name": "owner", "user.email": "owner@example.invalid"}.items():
        project.git("config", name, value)
    connect_for_every_repository(host)
    agent = host.start()
    console = Console(host)
    agent.do(host.shell("echo '# by the agent' > src/gifts.py"))
    agent.end_turn("Done.")
    console.sees("review: 1 file")
    (project.root / "notes.txt").write_text("The person's own\n")

    console.press("n", "D", then="# by the agent")
    console.press("L", then="approve, then land")
    console.press("Enter", then="Enter land")
    console.press("Enter", then="landed on")

    assert project.git("show", "--name-only", "--format=").split() == ["src/gifts.py"]
    assert project.git("status", "-s") == "?? notes.txt\n"
