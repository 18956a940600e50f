"""Each measure yields rows: what, our figure, its unit, the floor (or None) and the target."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median, quantiles

from mcp import Client, StdioServerParameters

from spectask_core.workflows.graph import Graph
from spectask_core.workflows.store import read_execute_tasks
from spectask_tui.graph.drawing import lay_out
from tests.benchmarks import workspaces
from tests.benchmarks.terminal import Terminal
from tests.project import SPECTASK, Project, graph_of

LEAST_APP = [sys.executable, Path(__file__).with_name("least_app.py"), workspaces.PROBE]
PARSE_EVERY_FILE = (
    "import glob, yaml; "
    "[yaml.load(open(f), yaml.CBaseLoader) for f in glob.glob('spec-task/*/runs/*/*.yaml')]"
)
HEARTBEAT = {"task_dir": "spec-task/t00010", "status": "running"}


def timed(work):
    began = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - began)


def first_frame(command, project):
    with Terminal(command, project.root) as terminal:
        return 1000 * (terminal.drawn("Probe0End") - terminal.began)


def running_app(command, project, ready):
    with Terminal(command, project.root) as terminal:
        terminal.drawn(ready)
        terminal.rest(2)
        delays = []
        for number in range(1, 22):
            workspaces.retitle_probe(project, f"Probe{number}End")
            delays.append(timed(lambda number=number: terminal.drawn(f"Probe{number}End")))
            terminal.rest(0.25)
        figures = (
            median(delays),
            terminal.process.memory_info().rss / 2**20,
            100 * terminal.idle_share(),
        )
    workspaces.retitle_probe(project, "Probe0End")
    return figures


def console(project, is_large):
    shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
    with Terminal([SPECTASK], project.root) as terminal:
        yield (
            "First frame with no cache",
            1000 * (terminal.drawn("Needs you") - terminal.began),
            "ms",
            None,
            None,
        )
        yield (
            "All read with no cache",
            1000 * (terminal.drawn("● live") - terminal.began),
            "ms",
            None,
            None,
        )
    starts = [(first_frame([SPECTASK], project), first_frame(LEAST_APP, project)) for _ in range(7)]
    yield (
        "First frame",
        median(each[0] for each in starts),
        "ms",
        median(each[1] for each in starts),
        1.7,
    )
    ours = running_app([SPECTASK], project, "● live")
    floor = running_app(LEAST_APP, project, "Probe0End")
    yield "File write to paint", ours[0], "ms", floor[0], 1.6
    yield "Memory", ours[1], "MiB", floor[1], 3.0 if is_large else 1.6
    yield "Idle", ours[2], "% of a core", None, 2


def whole_process(command, project, given):
    source = json.dumps(given).encode()
    return timed(
        lambda: subprocess.run(
            command, cwd=project.root, input=source, capture_output=True, check=True
        )
    )


def bind_session(project):
    project.hook("before-tool-call", session="s", tool="task_transition", params=HEARTBEAT)
    project.ok("task_transition", **HEARTBEAT)


def commands(project, is_large):
    def beside(arguments, given, floor, runs=11):
        pairs = [
            (
                whole_process([SPECTASK, *arguments], project, given),
                whole_process([sys.executable, "-c", floor], project, given),
            )
            for _ in range(runs + 1)
        ][1:]
        return median(each[0] for each in pairs), "ms", median(each[1] for each in pairs)

    host = {"cwd": str(project.root), "session": "s"}
    bind_session(project)
    yield (
        "A tool call that writes",
        *beside(["tool", "task_transition", json.dumps(HEARTBEAT)], {}, "import yaml, filelock"),
        1.5,
    )
    yield (
        "Tool hook",
        *beside(
            ["hook", "before-tool-call"],
            {**host, "tool": "Write", "params": {"file_path": "a.py"}},
            "import json",
        ),
        1.9,
    )
    line = {**host, "tool": "Bash", "params": {"command": "sed -i s/a/b/ src/*.py"}}
    yield (
        "Tool hook that parses a shell line",
        *beside(["hook", "before-tool-call"], line, "import json"),
        2.5,
    )
    yield (
        "Prompt hook",
        *beside(["hook", "before-prompt-build"], host, PARSE_EVERY_FILE, 5),
        0.08 if is_large else 0.3,
    )


def slowest_percent(terminal, presses):
    answers = []
    for key, words in presses:
        terminal.rest(0.03)
        answers.append(1000 * terminal.answer_to(key, words))
    return quantiles(answers, n=100)[-1]


def keys_under_load(project):
    (project.root / "stop").unlink(missing_ok=True)
    with Terminal([SPECTASK], project.root) as terminal:
        terminal.drawn("● live")
        terminal.answer_to("2j", "Named00010")
        writer = subprocess.Popen(
            [sys.executable, "-m", workspaces.__name__, project.root, "100"], stdout=subprocess.PIPE
        )
        down = [("j", f"Named{n:04}0") for n in range(2, 52)]
        up = [("k", f"Named{n:04}0") for n in range(50, 0, -1)]
        try:
            slowest = slowest_percent(terminal, (down + up) * 5)
        finally:
            project.write("stop", "")
        yield (
            f"A key (p99) under {float(writer.communicate()[0]):.0f} writes a second",
            slowest,
            "ms",
            None,
            50,
        )


def large_graph(folder):
    tasks = graph_of(workspaces.random_graph(1_000))
    project = Project(folder).under_git()
    yield (
        "Laying out 1,000 nodes",
        timed(lambda: lay_out(Graph(read_execute_tasks({"tasks": tasks})), False)),
        "ms",
        None,
        1000,
    )
    project.state("kb", "init", name="big")
    project.state("kb", "init_execute", tasks=tasks)
    with Terminal([SPECTASK], project.root) as terminal:
        terminal.drawn("● live")
        terminal.answer_to("g", "N0001")
        terminal.answer_to("l", "big:N0000")
        walk = [(key, "big:N") for _ in range(17) for key in "l" * 15 + "h" * 15]
        yield (
            "A key (p99) in a graph of 1,000 nodes",
            slowest_percent(terminal, walk),
            "ms",
            None,
            50,
        )


def decision(folder):
    """From the start of a person's action until an MCP client's task_wait is answered."""
    project = Project(folder).under_git()
    run = project.task()

    async def rounds():
        async with Client(StdioServerParameters(command=SPECTASK, args=["mcp"])) as client:
            for number in range(41):
                waiting = asyncio.create_task(client.call_tool("task_wait", {"task_dir": run}))
                await asyncio.sleep(0.1 + number / 1000)
                began = time.perf_counter()
                project.act("note", "t", "Hello")
                assert (await waiting).structured_content["decisions"]
                yield 1000 * (time.perf_counter() - began)

    async def delays():
        return [each async for each in rounds()]

    yield "A decision reaches a waiting agent", median(asyncio.run(delays())), "ms", None, 100


def growth(folder):
    """The floor is linear growth: ten times the time at a tenth of the size."""
    for what, make, tool, params in (
        (
            "A write to a run with 5,000 revisions",
            workspaces.with_revisions,
            "task_transition",
            {"task_dir": "spec-task/t", "status": "running"},
        ),
        (
            "A recall over 5,000 archived tasks",
            workspaces.with_memories,
            "task_recall",
            {"keywords": "step works"},
        ),
    ):
        small, large = (make(Path(folder, f"{tool}{size}"), size) for size in (500, 5_000))
        tenth, whole = (
            median(timed(lambda p=p, t=tool, a=params: p.ok(t, **a)) for _ in range(7))
            for p in (small, large)
        )
        yield what, whole, "ms", 10 * tenth, 1.25
