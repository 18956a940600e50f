"""Setting the demo's workspace up, and taking it away."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from spectask_core.workspace.config import create_config
from spectask_tui.demo import scenario
from spectask_tui.demo.agent import Agent, Stage
from spectask_tui.demo.task_script import play_task
from spectask_tui.demo.workflow_script import open_workflow, play_workflow

PACE = 1.2  # seconds for one beat of work


@contextmanager
def running_demo(pace: float = PACE, clock: Callable[[], float] = time.time) -> Iterator[str]:
    """The workspace, once every agent has reached the point at which it needs the person or has work left."""
    with tempfile.TemporaryDirectory(prefix="spectask-demo-") as folder:
        stage, threads = Stage(f"{folder}/shop", pace, clock), []
        start_project(stage)
        roles: list[tuple[Agent, Callable[[], None]]] = []
        for workflow in (
            scenario.WORKFLOWS
        ):  # these gates were passed in chat, before the shop came to require a person
            open_workflow(agent := Agent(stage, workflow.agent, workflow.minutes_ago), workflow)
            roles.append((agent, partial(play_workflow, agent, workflow)))
        create_config(stage.root, require_human=True)
        for task in scenario.TASKS:
            roles.append(
                (
                    agent := Agent(stage, task.agent, task.minutes_ago),
                    partial(play_task, agent, task),
                )
            )
        try:
            for agent, role in roles:
                threads.append(threading.Thread(target=play, args=(agent, role), daemon=True))
                threads[-1].start()
                agent.has_arrived.wait()
            stage.is_open.set()
            yield stage.root
        finally:
            stage.is_over.set()
            stage.is_open.set()
            for thread in threads:
                thread.join(timeout=2)


def play(agent: Agent, role: Callable[[], None]) -> None:
    with suppress(
        Exception
    ):  # the person may damage or delete anything; that agent then leaves, as a real one would
        role()
    agent.has_arrived.set()


def start_project(stage: Stage) -> None:
    for path, text in scenario.PROJECT.items():
        Agent(stage, "", 0).write(path, text)
    own_settings = {
        "PATH": os.environ.get("PATH", ""),
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }
    commit = [
        "-c",
        "user.name=demo",
        "-c",
        "user.email=demo@example.invalid",
        "commit",
        "-m",
        "Start the shop",
    ]
    with suppress(OSError):  # without git there is no diff, and all else works
        for arguments in (["init"], ["add", "."], commit):
            subprocess.run(
                ["git", *arguments],
                cwd=stage.root,
                env=own_settings,
                capture_output=True,
                check=False,
            )
