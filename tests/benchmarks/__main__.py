"""`make bench`: prints each figure beside its floor and its target. Name parts to run only them."""

import os
import sys
import tempfile

from tests.benchmarks import (
    agents,
    backlog,
    checkpoints,
    growth,
    history,
    idle,
    landing,
    long_run,
    measures,
    pull_requests,
    review,
    work_trees,
    workspaces,
)


def at_size(folder, count, source_files=0):
    project = workspaces.with_tasks(folder, count, source_files)
    yield from measures.console(project, count > 1_000)
    yield from measures.keys_under_load(project)  # before the hooks add an agent's row
    yield from measures.commands(project, count > 1_000)


PARTS = {
    "1k": lambda folder: at_size(folder, 1_000),
    "10k": lambda folder: at_size(folder, 10_000),
    "sources": lambda folder: at_size(folder, 1_000, source_files=100_000),
    "trees": work_trees.twenty_trees,
    "everywhere": work_trees.twenty_repositories,
    "idle": idle.rows,
    "graph": measures.large_graph,
    "checkpoint": checkpoints.small_and_large,
    "landing": landing.rows,
    "line-up": landing.line_up,
    "history": history.rows,
    "queue": backlog.rows,
    "pull-requests": pull_requests.rows,
    "review": review.large_review,
    "agents": agents.at_work,
    "wake": agents.wake,
    "cost": agents.cost,
    "long": long_run.memory,
    "day": long_run.reviews_and_landings,
    "decision": measures.decision,
    "growth": measures.growth,
    "commands": growth.rows,
}


def main():
    missed = False
    for name in sys.argv[1:] or PARTS:
        print(f"\n{name}")
        with tempfile.TemporaryDirectory() as folder:
            os.environ |= {
                "XDG_CACHE_HOME": f"{folder}/cache",
                "XDG_CONFIG_HOME": f"{folder}/config",
                "XDG_STATE_HOME": f"{folder}/state",
            }
            for what, figure, unit, floor, target in PARTS[name](f"{folder}/shop"):
                is_missed = target is not None and figure / (floor or 1) > target
                against = f"floor {floor:.0f}, {figure / floor:.2f}×, " if floor else ""
                verdict = f"target {target}" if target else ""
                if is_missed:
                    verdict += " MISSED"
                    missed = True
                print(f"  {what:<44}{figure:8.1f} {unit:<12}{against}{verdict}", flush=True)
    return 1 if missed else 0


sys.exit(main())
