"""The cache holds parsed files and nothing else, so deleting it changes no answer."""

import os
import shutil
from pathlib import Path

import pytest

from spectask_core.loading.loader import Loader, read_workspace
from spectask_core.loading.reading import read_snapshot
from spectask_core.supervision.inbox import Quiet, inbox
from tests.project import until


def without_cache(project):
    shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
    return project.workspace.status()


@pytest.fixture
def run(repo):
    """Of a closed task that is in the cache on disk."""
    run = Path(repo.task(status="completed"))
    for number in range(12):
        shutil.copytree(run.parents[1], run.parents[2] / f"copy{number}")
    until(
        lambda: (
            read_workspace(str(repo.root))
            and f"{run}/status.yaml" in Loader(str(repo.root)).runs.entries
        )
    )
    return run


def test_the_order_of_tasks_does_not_depend_on_the_cache(repo, run):
    repo.task("zebra")
    targets = [each["target"] for each in repo.workspace.status()["tasks"]]
    assert targets == sorted(targets)


def retitle_and_keep_the_time(project, run):
    file = run / "status.yaml"
    before = file.stat()
    file.write_text(file.read_text().replace("Title of t", "Title of u"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "in place": retitle_and_keep_the_time,
    "new run": lambda project, run: project.task(),
    "subtask": lambda project, run: shutil.copytree(run, run.parents[1] / "subtasks/s/runs/001"),
    "reopened": lambda project, run: project.act("reopen", "t", "More"),
    "damaged": lambda project, run: (run / "status.yaml").write_text("{"),
    "removed": lambda project, run: shutil.rmtree(run),
}


@pytest.mark.parametrize("change", CHANGES)
def test_every_change_to_it_shows(repo, run, change):
    before = repo.workspace.status()
    CHANGES[change](repo, run)
    after = repo.workspace.status()
    assert before != after == without_cache(repo)


def test_what_the_ledger_knows_of_a_closed_task_is_not_cached(repo, run):
    repo.act("note", "t", "Thanks")
    assert "Thanks" in repo.hook("before-prompt-build")["context"]
    assert repo.item("t").undelivered() == []
    (receipts,) = repo.root.glob(f".git/spectask/{repo.item('t').record_id}/receipts*")
    receipts.unlink()
    assert len(repo.item("t").undelivered()) == 1


def test_work_that_was_quiet_turns_silent_on_time(project):
    project.task()
    snapshot = read_snapshot([str(project.root)])
    due = (
        project.item("t").last_sign_of_life
        + 60 * snapshot.workspaces[0].config.runtime.task_timeout
    )
    quiet = Quiet()
    for now in range(int(due) - 200, int(due) + 100, 7):
        assert inbox(snapshot, now, quiet) == inbox(snapshot, now)
    assert inbox(snapshot, due + 100, quiet)
