"""The workspaces that are measured."""

import os
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from spectask_core.storage.yaml_writer import dump_yaml
from tests.project import Project

PROBE = "spec-task/probe/runs/001/status.yaml"


def model_status(folder):
    """Returns the text of a running task's status file."""
    project = Project(folder)
    run = Path(project.task("model", steps=0))
    summary = {
        "title": "A step",
        "content": "What is to be done, in a sentence. " * 3,
        "approach": "A small change",
    }
    project.ok(
        "steps_update",
        task_dir=run,
        steps=[{"id": n, "summary": summary, "tags": ["core"]} for n in range(4)],
    )
    return (run / "status.yaml").read_text()


def with_tasks(folder, count, source_files=0):
    """A config and tasks: one blocked, which opens selected, a tenth running, the rest done.

    The code is committed before the tasks begin, or all of it would count as their change.
    """
    project = Project(folder)
    add_source_tree(project, source_files)
    project.under_git().ok("config_merge")
    return add_tasks(project, count)


def add_tasks(project, count):
    with tempfile.TemporaryDirectory() as scratch:
        model = model_status(scratch)
    for number in range(1, count):
        status = "completed" if number % 10 else "running"
        text = model.replace("Title of model", f"Named{number:05}").replace(
            "\nstatus: running", f"\nstatus: {status}"
        )
        project.write(f"spec-task/t{number:05}/runs/001/status.yaml", text)
        project.write(f"spec-task/t{number:05}/brief.md", "A brief\n")
    project.write(
        PROBE,
        model.replace("Title of model", "Probe0End").replace(
            "\nstatus: running", "\nstatus: blocked"
        ),
    )
    project.commit()
    return project


def retitle_probe(project, title):
    doc = project.stored(Path(PROBE).parent) | {"title": title}
    os.replace(project.write("next", dump_yaml(doc)), project.root / PROBE)


def add_source_tree(project, files):
    for number in range(files):
        project.write(f"src/p{number // 2_000}/m{number // 20 % 100}/f{number % 20}.py", "")


def random_graph(size):
    """Each task needs two of the sixty before it, and the fortieth, so no walk meets a dead end."""
    pick = random.Random(1)
    edges = {"N0000": []}
    for number in range(1, size):
        needs = {max(0, number - 40), *pick.choices(range(max(0, number - 60), number), k=2)}
        edges[f"N{number:04}"] = [f"N{each:04}" for each in sorted(needs)]
    return edges


def with_revisions(folder, count):
    project = Project(folder).under_git()
    run = project.task()
    doc = project.stored(run)
    doc["revisions"] = [{**doc["revisions"][-1], "id": number} for number in range(1, count + 1)]
    project.write(f"{run}/status.yaml", dump_yaml(doc))
    return project


def with_memories(folder, count):
    project = Project(folder).under_git()
    project.ok("task_archive", task_dir=project.task(status="completed"))
    for file in list(project.root.glob("memory/**/t.md")):
        for number in range(1, count):
            shutil.copy(file, file.with_name(f"task-{number}.md"))
    return project


def keep_writing(folder, per_second):
    """Twenty agents update their own tasks' steps through the tools. Prints the rate reached.

    The last step stays open: at a hand-over this one process would wait for `git status`.
    """
    project = Project(folder)
    began = time.perf_counter()
    done = 0
    while not (project.root / "stop").exists():
        change = {"id": done // 20 % 3, "status": ("completed", "pending")[done // 60 % 2]}
        project.ok(
            "steps_update", task_dir=f"spec-task/t{(done % 20 + 1) * 10:05}", changes=[change]
        )
        done += 1
        time.sleep(max(0, began + done / float(per_second) - time.perf_counter()))
    print(done / (time.perf_counter() - began))


if __name__ == "__main__":
    keep_writing(*sys.argv[1:])
