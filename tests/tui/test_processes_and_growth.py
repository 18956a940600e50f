"""Signals, closed terminals, lost folders, and input that grows."""

import os
import shutil
import signal
import subprocess

import pexpect
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectask_core.live.monitor import Monitor
from spectask_core.sessions.receipts import Handover, receipts_of_work
from spectask_core.storage.events import read_event
from spectask_core.tasks.substrings import SubstringIndex
from tests.benchmarks.growth import with_graph
from tests.project import SPECTASK, until


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_the_console_ends_with_its_terminal(project, unbuffered):
    project.task()
    env = {**os.environ, "TERM": "xterm-256color", "PYTHONUNBUFFERED": unbuffered}
    child = pexpect.spawn(SPECTASK, cwd=project.root, env=env)
    try:
        child.expect_exact("Title of t")
        child.ptyproc.fileobj.close()
        until(lambda: not child.isalive())
    finally:
        child.kill(signal.SIGKILL)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_check_takes_its_command_with_it(project, number):
    project.criterion(project.task(), command="echo $$; exec sleep 60")
    with subprocess.Popen(
        [SPECTASK, "check", "t", "--yes"],
        cwd=project.root,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # the tests may run under nohup
    ) as check:
        pid = int(next(line for line in check.stdout if line.strip().isdigit()))
        check.send_signal(number)
        assert check.wait(20) == 128 + number
    assert not psutil.pid_exists(pid)


@pytest.mark.parametrize("seconds", ["-1", "nan"])
def test_a_bad_time_out_runs_nothing(project, seconds):
    project.criterion(project.task(), command="touch ran")
    assert "INVALID_PARAMS" in project.cli("check", "t", "--yes", "--timeout", seconds).stderr
    assert not (project.root / "ran").exists()


def test_doctor_names_every_lock_that_cannot_be_taken(project):
    project.git("init")
    project.task()
    project.workflow(at="architecture")
    assert project.cli("doctor").returncode == 0
    locks = list(project.root.rglob("*.flock"))
    assert any(".git" in lock.parts for lock in locks)
    for lock in locks:  # root may open any file, but nobody can write to a folder
        lock.unlink()
        lock.mkdir()
    report = project.cli("doctor", "--json").stdout
    assert all(str(lock) in report for lock in locks)


def test_watching_resumes_once_the_folder_is_back(project, tmp_path):
    project.task()
    copy = shutil.copytree(project.root, tmp_path / "copy")
    monitor = Monitor([str(project.root)], lambda snapshot: None)

    def shows(count):
        found = sum(len(list(each.all_tasks())) for each in monitor.snapshot.workspaces)
        return found == count and monitor.snapshot.mode == "live"

    monitor.start()
    try:
        until(lambda: shows(1))
        shutil.rmtree(project.root)
        until(lambda: shows(0))
        copy.rename(project.root)
        until(lambda: shows(1))
    finally:
        monitor.stop()


def test_a_graph_too_large_to_print_is_refused_by_its_limit(tmp_path):
    project = with_graph(tmp_path, 2_000, edges=2, window=2_000)
    assert "limit of 5,000,000" in project.cli("graph", "big").stderr
    assert project.cli("graph", "big", "--format", "mermaid").returncode == 0


@given(st.sets(st.text("ab", max_size=9)), st.text("ab", max_size=6))
def test_the_index_finds_what_a_search_would(texts, part):
    assert set(SubstringIndex(texts).containing(part)) == {each for each in texts if part in each}


def test_receipts_grow_as_readers_plus_decisions_and_hold_at_any_size(project):
    root, file = str(project.root), f"{project.task()}/status.yaml"
    decisions = [read_event({"id": number, "channel": "cli"}) for number in range(500)]
    readers = [Handover([f"agent {number}"], enrols=True) for number in range(100)]
    stored_receipts = receipts_of_work(root, file, project.item("t").record_id)
    for handed in ([], decisions):
        for reader in readers:
            with stored_receipts.changing() as receipts:
                assert receipts.unseen(reader.readers, handed) == handed
                reader.apply(receipts, handed)
    (stored,) = project.root.rglob("receipts.json")
    assert stored.stat().st_size < 100 * (len(readers) + len(decisions))
    stored.write_bytes(stored.read_bytes() + b" " * 17 * 2**20)
    assert stored_receipts.read().unseen(readers[0].readers, decisions) == []
