"""How commands and receipts grow. The floor is ten times the figure at a tenth of the size."""

import random
from pathlib import Path

from spectask_core.sessions.receipts import Handover, receipts_of_work
from spectask_core.storage.events import read_event
from tests.benchmarks.measures import timed
from tests.project import Project, graph_of


def with_graph(folder, size, edges, window):
    """Each task needs `edges` of the `window` tasks before it."""
    pick = random.Random(1)
    needs = {}
    for number in range(size):
        earlier = range(max(0, number - window), number)
        needs[f"N{number}"] = [f"N{n}" for n in pick.sample(earlier, min(edges, len(earlier)))]
    project = Project(folder).under_git()
    project.state("kb", "init", name="big")
    project.state("kb", "init_execute", tasks=graph_of(needs))
    return project


def command_time(project, *arguments, exits=0):
    def run():
        assert project.cli(*arguments).returncode == exits

    return timed(run)


def verifying(folder, steps):
    project = Project(folder).under_git()
    project.task(steps=steps, done=steps)
    return command_time(project, "verify", "t", "--all")


def reporting(folder, tasks):
    project = Project(folder).under_git()
    for number in range(tasks):
        run = project.task(f"t{number}", steps=1, done=1)
        project.write(f"f{number}.py", f"number = {number}\n")
        project.criterion(run)
        project.finalize(run)
        project.commit()
    return command_time(project, "report")


def drawing(folder, size):
    return command_time(with_graph(folder, size, edges=3, window=60), "graph", "big")


def receipts(folder, count):
    """In kB, once each of a tenth as many readers has had every decision."""
    project = Project(folder).under_git()
    file = f"{project.task()}/status.yaml"
    decisions = [read_event({"id": number, "channel": "cli"}) for number in range(count)]
    stored = receipts_of_work(str(project.root), file, project.item("t").record_id)
    for handed in ([], decisions):
        for reader in range(count // 10):
            with stored.changing() as receipts:
                Handover([f"agent {reader}"], enrols=True).apply(receipts, handed)
    return sum(each.stat().st_size for each in project.root.rglob("receipts.json")) / 1000


def rows(folder):
    for what, measure, size, unit in (
        ("verify --all on 5,000 steps", verifying, 5_000, "ms"),
        ("report on 300 tasks", reporting, 300, "ms"),
        ("graph of 2,000 nodes", drawing, 2_000, "ms"),
        ("Receipts of 200 readers, 2,000 decisions", receipts, 2_000, "kB"),
    ):
        tenth, whole = (
            measure(Path(folder, f"{measure.__name__}{each}"), each) for each in (size // 10, size)
        )
        yield what, whole, unit, 10 * tenth, 1.25
    dense = with_graph(Path(folder, "dense"), 2_000, edges=20, window=2_000)
    refusal = command_time(dense, "graph", "big", exits=1)
    yield "Refusing 2,000 nodes with 20 edges each", refusal, "ms", None, 5_000
