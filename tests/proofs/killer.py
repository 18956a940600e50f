"""Kills a real writer with SIGKILL at each of its file operations in turn, and judges what is left.

It runs as a process of its own, because it forks.
"""

import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

from tests.project import Project

OPERATIONS = (
    "open",
    "os.rename",
    "os.remove",
    "os.mkdir",
    "os.rmdir",
    "os.chmod",
    "os.utime",
    "fcntl.flock",
)
BRIEF = {"task_name": "new", "brief": "Whole brief", "plan": "Whole plan"}
ERROR = {"task_dir": "spec-task/t", "action": {"action": "error", "step": "1", "message": "m"}}
CALLS = {
    "write": ("task_log", ERROR),
    "workflow write": ("state", {"kb_dir": "docs/features/f", "action": "claim_next"}),
    "creation": ("task_create", BRIEF),
    "next run": ("task_create", {**BRIEF, "task_name": "done"}),
    "archive": ("task_archive", {"task_dir": "spec-task/done"}),
}


def call_and_die(project, tool, params, at):
    """Returns whether it died during the call. A stage is before an operation, or mid-write."""
    if child := os.fork():
        return os.WIFSIGNALED(os.waitpid(child, 0)[1])
    passed = [0]
    fsync = os.fsync

    def stage(descriptor=None):
        passed[0] += 1
        if passed[0] > at:
            if descriptor is not None and os.path.isfile(f"/dev/fd/{descriptor}"):
                os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)

    os.fsync = lambda descriptor: (stage(descriptor), fsync(descriptor))
    sys.addaudithook(lambda event, _: event in OPERATIONS and stage())
    project.call(tool, **params)
    os._exit(0)


def state_of(project):
    """What readers see, times aside."""
    status = project.workspace.status()
    run = project.stored("spec-task/t/runs/001")
    documents = {
        name: data
        for name, data in project.files().items()
        if name.endswith(("new/brief.md", "new/plan.md"))
    }
    archived = [
        each["action"] for each in project.stored("spec-task/done/runs/001")["events"]
    ].count("archive")
    return status, len(run["errors"]), documents, archived


def reports(project):
    return {name: data for name, data in project.files().items() if name.endswith(".md")}


def main(folder, kind, kills_per_stage):
    (tool, params) = CALLS[kind]
    original = Project(Path(folder, "original"))
    original.task()
    original.task("done", "completed")
    original.workflow()

    def fresh():
        shutil.rmtree(Path(folder, "shop"), ignore_errors=True)
        return Project(shutil.copytree(original.root, Path(folder, "shop")))

    project = fresh()
    old = state_of(project)
    project.ok(tool, **params)
    new = state_of(project)
    whole_reports = reports(project)
    names = set(project.files())
    assert old != new
    stages = 0
    slowest = 0.0
    while call_and_die(fresh(), tool, params, stages):
        for _ in range(int(kills_per_stage)):
            project = fresh()
            assert call_and_die(project, tool, params, stages)
            left = state_of(project)
            assert left in (old, new), (stages, left)
            began = time.monotonic()
            answer = project.call(tool, **params)
            slowest = max(slowest, time.monotonic() - began)
            assert answer["success"] or (left, answer["error"]) == (new, "TASK_HAS_ACTIVE_RUNS"), (
                stages,
                answer,
            )
            assert reports(project) == whole_reports, stages
            assert set(project.files()) == names, (stages, set(project.files()) ^ names)
            assert not list(project.root.rglob("*.lock")), stages
        stages += 1
    print(
        json.dumps(
            {
                "kind": kind,
                "stages": stages,
                "kills": stages * int(kills_per_stage),
                "slowest next call": slowest,
            }
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
