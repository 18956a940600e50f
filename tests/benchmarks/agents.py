"""Agents: how soon the console shows them, what they cost its keys, and how soon one is woken."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from tests.benchmarks import workspaces
from tests.benchmarks.measures import slowest_percent, timed
from tests.benchmarks.terminal import Terminal
from tests.hosts.isolation import command_for
from tests.project import SPECTASK, Project
from tests.session import Session

AGENTS = 20
SECONDS_FOR_A_STEP = 2.0  # a quick model


def hook(project, name, **given):
    given = {"cwd": str(project.root), "pid": os.getpid(), **given}
    command = [SPECTASK, "hook", name]
    subprocess.run(command, input=json.dumps(given), text=True, capture_output=True, check=True)


def change_of_state(project, terminal):
    """From the start of the hook's process."""

    def report_and_see(words):
        hook(project, "before-tool-call", session="one", tool="Bash", params={"command": words})
        terminal.drawn(words)

    session = Session(project)
    session.prompt()
    delays = []
    for number in range(21):
        terminal.rest(0.3)
        delays.append(timed(lambda number=number: report_and_see(f"Step{number}End")))
    session.kill()
    return median(delays)


def at_work(folder):
    project = workspaces.with_tasks(folder, 1_000)
    with Terminal([SPECTASK], project.root) as terminal:
        terminal.drawn("● live")
        yield "A change of state is on screen", change_of_state(project, terminal), "ms", None, 200
        terminal.answer_to("2j", "Named00010")
        command = [sys.executable, "-m", __name__, project.root]
        agents = [subprocess.Popen([*command, str(number)]) for number in range(AGENTS)]
        try:
            while sum(bool(each["target"]) for each in project.agents()) < AGENTS:
                terminal.rest(1)
            terminal.rest(5)
            down = [("j", f"Named{n:04}0") for n in range(2, AGENTS + 1)]
            up = [("k", f"Named{n:04}0") for n in range(AGENTS - 1, 0, -1)]
            slowest = slowest_percent(terminal, (down + up) * 13)
        finally:
            for each in agents:
                each.kill()
                each.wait()
        yield f"A key (p99) with {AGENTS} agents at work", slowest, "ms", None, 50


def work(root, number):
    """One agent. Its hooks and its waiter are processes, and its calls run here, as in a server."""
    project = Project(root)
    session = f"agent {number}"
    time.sleep(SECONDS_FOR_A_STEP * number / 2)
    hook(project, "before-prompt-build", session=session)
    command = [SPECTASK, "hook", "wait-for-wake"]
    waiter = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)
    waiter.stdin.write(json.dumps({"cwd": root, "session": session}))
    waiter.stdin.close()
    heartbeat = {"task_dir": f"{root}/spec-task/t{number + 1:04}0", "status": "running"}
    for step in range(10_000):
        is_ours = step % 4 == 0
        call = {"tool": "Bash", "params": {"command": f"pytest -k {step}"}}
        if is_ours:
            call = {"tool": "task_transition", "params": heartbeat}
        hook(project, "before-tool-call", session=session, call_id=step, **call)
        if is_ours:
            project.ok("task_transition", **heartbeat)
        hook(project, "after-tool-call", session=session, call_id=step, **call)
        time.sleep(SECONDS_FOR_A_STEP * (1 + number / 100))


def wake(folder):
    """In the real Claude Code, isolated as under `make hosts`."""
    Path(folder).mkdir()
    command, environment = command_for(["claude"], ["tests.hosts.wake_delay", folder])
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    yield "From the key to Claude Code's model call", float(done.stdout), "ms", None, 1_000


def cost(folder):
    """The same, with spectask and without, in alternating rounds."""
    Path(folder).mkdir()
    command, environment = command_for(["claude"], ["tests.hosts.cost", folder])
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    characters, added, hook_alone = map(float, done.stdout.split())
    yield "Added to a request of Claude Code", characters, "characters", None, 11_000
    yield "Added to a tool call", added, "ms", hook_alone, 1.2


if __name__ == "__main__":
    work(sys.argv[1], int(sys.argv[2]))
