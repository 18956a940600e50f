"""Codex's hooks under its daemon, for which the process above the tests stands."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import psutil
import pytest

from spectask_core.agent.hosts.codex import CodexHookFormat
from spectask_core.agent.hosts.codex_daemon import folder_option
from spectask_core.sessions import caller, tmux
from tests.project import Project

EDIT = {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "touch x"}}


@pytest.fixture
def codex(project, tmp_path, monkeypatch):
    """Returns a function that writes the daemon's pid. psutil is told nothing of any process."""

    def refuse(pid):
        raise psutil.AccessDenied(pid)

    def note_daemon(pid):
        project.write(tmp_path / "codex/app-server-daemon/daemon.pid", json.dumps({"pid": pid}))

    monkeypatch.setattr(psutil, "Process", refuse)
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    monkeypatch.setenv("TMUX", f"{tmp_path}/tmux,1,0")
    monkeypatch.setenv("TMUX_PANE", "%7")
    monkeypatch.chdir(project.root)
    project.task()
    return note_daemon


def begin(project, session, source="startup"):
    for event in ({"hook_event_name": "SessionStart", "source": source}, {}):
        given = {"hook_event_name": "UserPromptSubmit", **event}
        project.hook("before-prompt-build", "codex", session_id=session, **given)
    return project.item(f"agent:{project.agents()[-1]['id']}")


@pytest.mark.parametrize("has_daemon", [True, False])
def test_a_pause_follows_a_clear_where_no_process_can_be_seen(project, codex, has_daemon):
    codex(os.getppid() if has_daemon else 0)
    agent = begin(project, "before")
    assert agent.origin.tmux_pane == ("" if has_daemon else "%7")
    assert project.cli("pause", agent.target).returncode == 0
    begin(project, "after", "clear")
    assert "deny" in str(project.hook("before-tool-call", "codex", session_id="after", **EDIT))
    begin(project, "another")
    assert project.hook("before-tool-call", "codex", session_id="another", **EDIT) is None


def test_a_command_in_the_daemons_tmux_is_not_taken_for_the_persons(project, codex, monkeypatch):
    codex(os.getppid())
    begin(project, "one")
    monkeypatch.setenv("CODEX_SESSION_ID", "one")
    monkeypatch.setattr(tmux, "is_attached", lambda: True)
    assert caller.is_called_by_agent(str(project.root))


def test_the_tool_hook_needs_no_psutil(project, codex):
    codex(os.getpid())
    script = (
        "import sys; from spectask_core.agent.hooks.entry import run_hook;"
        "print(run_hook(sys.argv[1], 'codex', sys.argv[2].encode())[1], 'psutil' in sys.modules)"
    )

    def run(hook, given):
        source = json.dumps({"session_id": "one", "cwd": str(project.root), **given})
        return subprocess.check_output([sys.executable, "-c", script, hook, source], text=True)

    assert run("before-prompt-build", {"hook_event_name": "UserPromptSubmit"}) == " True\n"
    assert run("before-tool-call", EDIT) == " False\n"


def test_init_in_a_linked_work_tree_points_to_the_main_checkout(project, tmp_path):
    project.git("init")
    project.git("commit", "--allow-empty", "-m", "Begin")
    project.git("worktree", "add", tmp_path / "side")
    advice = f"Run this init in {project.root} too"
    assert advice in Project(tmp_path / "side").cli("init", "--host", "codex").stdout
    assert advice not in project.cli("init", "--host", "codex").stdout


@pytest.mark.parametrize("option", ["-C side", "-Cside", "--cd side", "--cd=side"])
def test_the_folder_of_a_terminal_is_read_from_its_options(option):
    assert folder_option(["codex", *option.split(), "Begin."]) == "side"


def test_only_the_error_of_the_last_turn_counts(tmp_path):
    def error_after(line):
        with transcript.open("a") as file:
            file.write(line)
        return CodexHookFormat().error_in(str(transcript))

    def event(**payload):
        entry = {"timestamp": "2026-01-01T00:00:00.000Z", "payload": payload}
        return json.dumps(entry, separators=(",", ":")) + "\n"

    transcript = tmp_path / "rollout.jsonl"
    failed = event(type="task_complete", error={"message": "No credit"})
    assert error_after(failed[:-9]) is None
    assert error_after(failed[-9:]) == ("No credit", datetime(2026, 1, 1, tzinfo=UTC).timestamp())
    assert error_after(event(type="task_started")) is None
    assert error_after(event(type="turn_aborted")) is None
