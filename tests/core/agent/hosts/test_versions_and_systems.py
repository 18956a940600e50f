"""Hosts of other versions, other programs that run our hooks, and systems that are not Linux."""

import json
import os
import queue
import subprocess

import pytest

from spectask_core.agent.hooks.protected import as_spelled_on_disk
from spectask_core.live.monitor import Monitor
from tests.project import SPECTASK, until


def test_init_renews_a_matcher_and_doctor_asks_for_that(repo):
    repo.cli("init", "--host", "claude")
    file = repo.root / ".claude/settings.json"
    current = file.read_text()
    file.write_text(current.replace("MultiEdit|", ""))
    assert "`spectask init --host claude` again" in repo.cli("doctor").stdout
    repo.cli("init")
    assert json.loads(file.read_text()) == json.loads(current)


@pytest.mark.parametrize(("version", "is_too_old"), [("2.1.99", True), ("2.10.0", False)])
def test_doctor_names_a_host_that_is_too_old(repo, tmp_path, version, is_too_old):
    repo.cli("init", "--host", "claude")
    program = repo.write(tmp_path / "bin/claude", f"#!/bin/sh\necho '{version} (Claude Code)'\n")
    program.chmod(0o755)
    said = repo.cli("doctor", env=os.environ | {"PATH": f"{program.parent}:{os.environ['PATH']}"})
    assert (f"is version {version}, and spectask needs" in said.stdout) == is_too_old


@pytest.mark.parametrize("mark", [{"cursor_version": "2.4"}, {"timestamp": "2026-01-01T00:00:00Z"}])
def test_another_program_that_runs_claudes_hooks_is_not_taken_for_it(repo, mark):
    for hook in ("before-prompt-build", "wait-for-wake", "stop"):
        assert not repo.hook(hook, "claude", session_id="s", **mark)
    assert repo.agents() == []


def test_a_turn_that_an_error_broke_off_is_not_told_in_earlier_words(repo, new_session):
    agent = new_session()
    agent.stop("All tests pass.")
    agent.prompt()
    agent.hook("status", status="failed", error="You have used up your allowance")
    (row,) = repo.workspace.inbox()
    assert row["kind"] == "error" and "used up" in row["reason"]
    assert agent.shown["last_message"] == ""
    agent.prompt()
    assert repo.inbox() == []


def test_a_pause_holds_and_follows_a_cleared_screen_without_proc(repo, new_session):
    hide = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs x /proc && "$@"']
    if subprocess.run([*hide, "sh", "true"], capture_output=True).returncode:
        pytest.skip("This machine does not let a test hide /proc.")
    host = new_session().process

    def hook(name, **given):
        return subprocess.run(
            [*hide, "sh", SPECTASK, "hook", name, "--host", "claude"],
            input=json.dumps({"cwd": str(repo.root), **given}),
            env=os.environ | {"CLAUDE_PID": str(host.pid)},
            capture_output=True,
            text=True,
            check=True,
        ).stdout

    hook("before-prompt-build", session_id="old", hook_event_name="UserPromptSubmit")
    (old,) = (each for each in repo.agents() if each["host"] == "claude")
    repo.act("pause", f"agent:{old['id']}", "Wait for the paint")
    hook("before-prompt-build", session_id="new", hook_event_name="SessionStart", source="clear")
    call = {"tool_name": "Bash", "tool_input": {"command": "touch x"}}
    assert "Wait for the paint" in hook("before-tool-call", session_id="new", **call)


def test_a_project_behind_a_symlink_is_followed_live(repo, tmp_path):
    (tmp_path / "link").symlink_to(repo.root)
    monitor = Monitor([str(tmp_path / "link")], queue.SimpleQueue().put)
    monitor.start()
    try:
        until(lambda: monitor.snapshot.mode == "live")
        repo.task("late")
        until(lambda: any("late" in each.tasks for each in monitor.snapshot.workspaces))
        until(lambda: monitor.snapshot.mode == "live")  # the new folders get a watch first
        assert not monitor.fault_times
    finally:
        monitor.stop()


def test_a_path_in_other_letters_is_ours_only_if_the_file_system_says_so(repo):
    other = f"{repo.root}/Spec-Task/config.yaml"
    assert as_spelled_on_disk(other) == other
    (repo.root / "Spec-Task").symlink_to("spec-task")  # as a Mac's file system answers
    assert as_spelled_on_disk(other) == f"{repo.root}/spec-task/config.yaml"
