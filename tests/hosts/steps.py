"""Steps that several scenarios take."""

import os
from collections import Counter
from contextlib import suppress

import psutil

from tests.hosts.model import PATIENCE, prompt_for
from tests.project import until

IN_A_TERMINAL = ("claude", "codex", "opencode")


def take_up_task(host, agent, root=None):
    task_dir = str((root or host.project.root) / "spec-task/job")
    assert "runs/001" in agent.do(host.ours("task_create", task_name="job", brief="Do it."))
    for status in ("assigned", "running"):
        agent.do(host.ours("task_transition", task_dir=task_dir, status=status))
    return task_dir


def can_write(host, agent, root=None):
    file = (root or host.project.root) / f"{os.urandom(4).hex()}.txt"
    agent.do(host.write(file))
    return file.exists()


def start_subagent(host, agent, role):
    agent.reply(host.subagent(prompt_for(role)))
    subagent = host.model.agent(role)
    subagent.listen()
    return subagent


def start_waiting(host, agent, **place):
    """Returns when spectask is in the wait, which it sleeps through in short steps."""
    before = sleeps_by_thread()
    agent.reply(host.ours("task_wait", **place))
    until(lambda: max((sleeps_by_thread() - before).values(), default=0) > 40, PATIENCE)


def sleeps_by_thread():
    """Of spectask's servers and tool calls. The namespace holds only this scenario's."""
    sleeps = Counter()
    for process in psutil.process_iter():
        with suppress(psutil.NoSuchProcess):
            if process.name() == "spectask" and "hook" not in process.cmdline():
                for thread in process.threads():
                    sleeps[thread.id] = psutil.Process(thread.id).num_ctx_switches().voluntary
    return sleeps


def wait_for_tools(host, agent):
    """Claude Code sends a first prompt before any server is up. A real agent works meanwhile."""
    while not host.offers_our_tools(agent):
        agent.do(host.shell("sleep 0.3"))
