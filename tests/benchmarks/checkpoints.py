"""The snapshots at both ends of a turn that edits 50 files. The floor is `git status`."""

import json
import time
from statistics import median

from spectask_core.agent.hooks.edges import beginning_turn
from spectask_core.agent.hooks.reading import parse_input
from spectask_core.agent.hooks.reporting import folder_of
from tests.benchmarks import workspaces
from tests.benchmarks.measures import timed
from tests.project import Project


def begin_turn(given, folder):
    with beginning_turn(given, folder):
        return


def turns(folder, files):
    project = Project(folder)
    workspaces.add_source_tree(project, files)
    time.sleep(1.1)  # or git would read each file again that is as new as its index
    project.under_git().git("gc", "-q")
    source = json.dumps({"cwd": str(project.root), "session": "s"})
    project.hook("before-prompt-build", session="s")
    given = parse_input(source.encode(), "")
    rows = []
    for turn in range(11):
        for number in range(50):
            project.write(f"src/p0/m{number}/f0.py", f"turn = {turn}\n")
        end = timed(lambda: project.cli("hook", "stop", stdin=source))
        assert project.inbox()[0][0] == "unreviewed"
        idle_end = timed(lambda: project.cli("hook", "stop", stdin=source))
        start = timed(lambda: begin_turn(given, folder_of(given)))
        rows.append((start, timed(lambda: project.git("status")), end, idle_end))
    start, status, end, idle_end = map(median, zip(*rows, strict=True))
    yield f"A turn's start, at {files:,} files", start, "ms", status, 2
    yield "The stop hook, against one with no snapshot", end, "ms", idle_end, 1.25


def small_and_large(folder):
    for files in (1_000, 100_000):
        yield from turns(f"{folder}/{files}", files)
