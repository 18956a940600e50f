"""Kills a real writer with SIGKILL at each of its file operations in turn, and judges what is left.

It runs as a process of its own, because it forks. It judges only what readers see, and never
looks into the ledger.
"""

import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

from spectask_core.errors import Refusal
from tests.project import Project

OPERATIONS = (
    "open",
    "os.rename",
    "os.remove",
    "os.mkdir",
    "os.rmdir",
    "os.chmod",
    "os.utime",
    "os.link",
    "fcntl.flock",
    "subprocess.Popen",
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
# Each has the action, its target, and the place where the agent waits for it.
DECISIONS = {
    "pause": ("pause", "t", {"task_dir": "spec-task/t"}),
    "approval": ("approve", "gated", {"kb_dir": "docs/features/gated"}),
}
COMMENT = "Said only once"


def make_change(project, kind):
    """Returns the code of the refusal, or None if the change was made."""
    if kind in CALLS:
        (tool, params) = CALLS[kind]
        return project.call(tool, **params).get("error")
    (action, target, _) = DECISIONS[kind]
    try:
        project.act(action, target, COMMENT)
    except Refusal as refusal:
        return refusal.code
    return None


def change_and_die(project, kind, at):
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
    try:
        make_change(project, kind)
    finally:
        os._exit(0)


def state_of(project):
    """Returns what readers see, without the times."""
    status = project.workspace.status()
    run = project.stored("spec-task/t/runs/001")
    documents = {
        name: data
        for name, data in files_of(project).items()
        if name.endswith(("new/brief.md", "new/plan.md"))
    }
    archived = [
        each["action"] for each in project.stored("spec-task/done/runs/001")["events"]
    ].count("archive")
    return status, project.inbox(), len(run["errors"]), documents, archived


def files_of(project):
    """Returns the files outside the ledger, whose layout is no promise."""
    return {
        name: data
        for name, data in project.files().items()
        if not name.startswith((".git/", "spec-task/.local/"))
    }


def reports(project):
    return {name: data for name, data in files_of(project).items() if name.endswith(".md")}


def finish_decision(project, kind, *, is_made, new):
    """The person repeats a decision that does not show. The agent is then told of it once."""
    (_, target, place) = DECISIONS[kind]
    if not is_made:
        assert make_change(project, kind) is None
        assert state_of(project) == new
    project.act("note", target, "The next write")
    decisions = project.ok("task_wait", timeout_seconds=0, **place)["decisions"]
    assert [each.get("comment") for each in decisions].count(COMMENT) == 1, decisions


def prepare(folder, kind, in_git):
    project = Project(folder)
    if in_git:
        project.under_git()
    project.task()
    project.task("done", "completed")
    project.workflow()
    if kind == "approval":
        project.workflow("gated", at="architecture")
    return project


def main(folder, kind, place):
    original = prepare(Path(folder, "original"), kind, in_git=place == "git")

    def fresh():
        shutil.rmtree(Path(folder, "shop"), ignore_errors=True)
        return Project(shutil.copytree(original.root, Path(folder, "shop")))

    project = fresh()
    old = state_of(project)
    assert make_change(project, kind) is None
    new = state_of(project)
    whole_reports = reports(project)
    names = set(files_of(project))
    assert old != new
    stage = 0
    slowest = 0.0
    while change_and_die(project := fresh(), kind, stage):
        left = state_of(project)
        assert left in (old, new), (stage, left)
        began = time.monotonic()
        if kind in DECISIONS:
            finish_decision(project, kind, is_made=left == new, new=new)
        else:
            refused = make_change(project, kind)
            assert not refused or (left, refused) == (new, "TASK_HAS_ACTIVE_RUNS"), (stage, refused)
        slowest = max(slowest, time.monotonic() - began)
        assert reports(project) == whole_reports, stage
        assert set(files_of(project)) == names, (stage, set(files_of(project)) ^ names)
        assert not list(project.root.rglob("*.lock")), stage
        stage += 1
    figures = {"stages": stage, "slowest next call": slowest}
    print(json.dumps({"kind": kind, "place": place, **figures}))


if __name__ == "__main__":
    main(*sys.argv[1:])
