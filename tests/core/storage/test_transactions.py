import json
import os
import stat
import time
from pathlib import Path
from types import SimpleNamespace

import filelock
from hypothesis import given, settings
from hypothesis import strategies as st

from spectask_core.storage import locking
from tests.project import Project


def test_unknown_keys_survive_at_every_depth_in_order(project):
    source = (
        "zebra: 1\nstatus: running\n"
        "steps:\n  - odd: [1.10]\n    id: 1.10\n    summary: {title: T, own: x}\nlast: no\n"
    )
    file = project.write("spec-task/t/runs/001/status.yaml", source)
    project.ok(
        "steps_update", task_dir="spec-task/t", changes=[{"id": "1.10", "status": "completed"}]
    )
    doc = project.stored(file.parent)
    assert list(doc)[:4] == ["zebra", "status", "steps", "last"]
    assert list(doc["steps"][0])[:3] == ["odd", "id", "summary"]
    assert (doc["steps"][0]["summary"]["own"], doc["last"]) == ("x", "no")
    assert file.read_text().count("1.10") == 2


def test_unknown_keys_survive_in_a_workflow(project):
    kb_dir = project.workflow()
    doc = project.stored(kb_dir)
    doc["phases"]["execute"]["waves"] = [["A"]]
    doc["phases"]["execute"]["tasks"]["A"]["own"] = {"deep": 1}
    project.write(f"{kb_dir}/state.json", json.dumps(doc))
    assert project.execute_task(kb_dir, "A", "running")["own"] == {"deep": 1}
    assert project.stored(kb_dir)["phases"]["execute"]["waves"] == [["A"]]


def test_a_write_keeps_permissions_and_leaves_only_our_lock_file(project):
    run = Path(project.task())
    (run / "status.yaml").chmod(0o640)
    project.move(run, "blocked")
    assert stat.S_IMODE((run / "status.yaml").stat().st_mode) == 0o640
    assert sorted(os.listdir(run)) == [".status.yaml.flock", "status.yaml"]


def test_a_linked_status_file_is_written_through_the_link(project):
    run = Path(project.task())
    (run / "status.yaml").rename(project.root / "real.yaml")
    (run / "status.yaml").symlink_to(project.root / "real.yaml")
    project.move(run, "blocked")
    assert (run / "status.yaml").is_symlink()
    assert "status: blocked" in (project.root / "real.yaml").read_text()


def test_a_stale_lock_of_the_plugin_is_taken_over(project):
    lock = Path(project.task()) / "status.yaml.lock"
    lock.mkdir()
    os.utime(lock, (time.time() - 11,) * 2)
    project.move(lock.parent, "blocked")
    assert not lock.exists()


def test_either_held_lock_ends_in_a_timeout(project, monkeypatch):
    monkeypatch.setattr(locking, "LOCK_TIMEOUT", 0.05)
    run = project.task()
    with filelock.FileLock(f"{run}/.status.yaml.flock"):
        project.refused("LOCK_TIMEOUT", "task_transition", task_dir=run, status="blocked")
    os.mkdir(f"{run}/status.yaml.lock")
    project.refused("LOCK_TIMEOUT", "task_transition", task_dir=run, status="blocked")
    assert os.path.isdir(f"{run}/status.yaml.lock")


def test_a_writer_waits_as_long_as_the_line_moves(tmp_path, monkeypatch):
    file = tmp_path / "state.json"
    ahead = filelock.FileLock(tmp_path / ".state.json.flock")
    ahead.acquire()
    clock = SimpleNamespace(now=0, time=time.time, time_ns=time.time_ns)

    def another_writes(_):
        clock.now += 10
        file.write_text("x" * clock.now)
        if clock.now == 100:
            ahead.release()

    clock.sleep, clock.monotonic = another_writes, lambda: clock.now
    monkeypatch.setattr(locking, "time", clock)
    with locking.locked(str(file)):
        assert clock.now == 100 > locking.LOCK_TIMEOUT


def test_a_damaged_file_is_never_replaced(project):
    project.write("spec-task/t/runs/001/status.yaml", "status: running\ntitle: [@name]\n")
    message = project.refused(
        "STATUS_CORRUPT", "task_transition", task_dir="spec-task/t", status="failed"
    )
    assert "runs/001/status.yaml: line 2" in message
    project.refused("STATUS_CORRUPT", "task_create", task_name="t", brief="again")
    assert project.inbox() == [("unreadable", "t")]
    assert project.task("other")


@settings(max_examples=40)
@given(text=st.text(min_size=1))
def test_any_text_survives_a_write_and_a_read(tmp_path_factory, text):
    project = Project(tmp_path_factory.mktemp("any"))
    run = project.task(status="pending", steps=0, title=text)
    project.log(run, "error", step=text, message=text)
    resumed = project.ok("task_resume", task_dir=run)
    assert [
        resumed["details"]["title"],
        resumed["errors"][0]["step"],
        resumed["errors"][0]["message"],
    ] == [text] * 3
    project.state("kb", "init", name=text)
    assert project.state("kb", "get_state")["name"] == text
