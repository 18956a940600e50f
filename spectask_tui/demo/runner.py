"""Creates the demo's workspace, runs its agents in threads, and removes it afterwards."""

import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from spectask_core.project.config import create_config
from spectask_core.tasks.layout import TASKS_FOLDER
from spectask_tui.demo import scenario
from spectask_tui.demo.agent import Agent, Demo
from spectask_tui.demo.task_script import run_task
from spectask_tui.demo.workflow_script import run_workflow, start_workflow

# A landing here must need no identity, key or hook of the person's.
_GIT_SETTINGS = {
    "user.name": "you",
    "user.email": "you@example.invalid",
    "commit.gpgSign": "false",
    "core.hooksPath": os.devnull,
}
_PACE = 1.2  # seconds for one minute of work


@contextmanager
def running_demo(pace: float = _PACE, clock: Callable[[], float] = time.time) -> Iterator[str]:
    """Yields the workspace's root once every agent has caught up with the present."""
    with tempfile.TemporaryDirectory(prefix="spectask-demo-") as folder:
        demo = Demo(f"{folder}/shop", pace, clock)
        _create_project(demo)
        os.mkdir(f"{demo.root}/{TASKS_FOLDER}")
        jobs: list[tuple[Agent, Callable[[], None]]] = []
        for workflow in scenario.WORKFLOWS:
            agent = Agent(demo, workflow.agent, workflow.minutes_ago)
            agent.session.start()
            start_workflow(agent, workflow)
            jobs.append((agent, partial(run_workflow, agent, workflow)))
        # Only now, because `start_workflow` has the agents record approvals themselves.
        create_config(demo.root, require_human=True)
        for task in scenario.TASKS:
            agent = Agent(demo, task.agent, task.minutes_ago)
            agent.session.start()
            jobs.append((agent, partial(run_task, agent, task)))
        threads = []
        try:
            for agent, job in jobs:
                thread = threading.Thread(target=_run_agent, args=(agent, job), daemon=True)
                threads.append(thread)
                thread.start()
                agent.has_caught_up.wait()
            demo.is_live.set()
            yield demo.root
        finally:
            demo.is_stopped.set()
            demo.is_live.set()
            for thread in threads:
                thread.join(timeout=2)


def _run_agent(agent: Agent, job: Callable[[], None]) -> None:
    # The person may damage or delete any file. That agent then stops, as a real one would.
    with suppress(Exception):
        job()
    agent.has_caught_up.set()


def _create_project(demo: Demo) -> None:
    for path, text in scenario.PROJECT.items():
        Agent(demo, "", 0).write(path, text)
    # Without git there is no change to review, and all else works.
    demo.git("init", "-b", "main")
    for name, value in _GIT_SETTINGS.items():
        demo.git("config", name, value)
    demo.git("add", ".")
    demo.git("commit", "-m", "Start the shop")
