"""What an open console costs while nothing happens, beside many work trees or many sessions."""

import psutil

from tests.benchmarks import workspaces
from tests.benchmarks.terminal import Terminal
from tests.project import SPECTASK
from tests.session import Session

SECONDS = 20
LIVE_SESSIONS = 20


def share_of_a_core(project):
    with Terminal([SPECTASK], project.root) as terminal:
        terminal.drawn("● live")
        terminal.rest(5)
        process = psutil.Process(terminal.child.pid)
        before = sum(process.cpu_times()[:4])  # with the git that it runs
        terminal.rest(SECONDS)
        return 100 * (sum(process.cpu_times()[:4]) - before) / SECONDS


def rows(folder):
    """Each project has 100 tasks. Of the sessions, 20 are idle and the others have ended."""
    project = workspaces.with_tasks(f"{folder}/trees/shop", 100)
    for first, count, target in ((1, 20, 2), (20, 200, 4)):
        for number in range(first, count):
            project.work_tree(f"tree{number}")
        yield f"With {count} work trees", share_of_a_core(project), "% of a core", None, target
    project = workspaces.with_tasks(f"{folder}/sessions/shop", 100)
    sessions = [Session(project, f"agent {number}") for number in range(200)]
    try:
        for number, session in enumerate(sessions):
            session.prompt()
            session.stop()
            if number >= LIVE_SESSIONS:
                session.hook("session-end")
                session.kill()
        yield "With 200 sessions", share_of_a_core(project), "% of a core", None, 4
    finally:
        for session in sessions:
            session.kill()
