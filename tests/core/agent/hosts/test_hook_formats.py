import json
import subprocess
import sys

import pytest

from spectask_core.agent.hooks.formats import ToolKind
from spectask_core.agent.hooks.reading import parse_input
from spectask_core.agent.hosts.registry import HOSTS

EDIT_TOOLS = "Write edit MultiEdit NotebookEdit apply_patch patch write_file editFile"
SHELL_TOOLS = "Bash shell exec exec_command shell_command local_shell PowerShell"
PREFIXES = ["", "spectask_", "spectask__", "mcp__spectask_", "mcp__spectask__"]
SLOW_IMPORTS = {
    "argparse",
    "dataclasses",
    "msgspec",
    "tomlkit",
    "yaml",
    "spectask_core.agent.hosts.parts",
    "spectask_core.agent.tools.registry",
}


def parsed(host, **given):
    return parse_input(json.dumps(given).encode(), host)


@pytest.mark.parametrize("host", ["", *HOSTS])
def test_a_hook_knows_every_hosts_tool_names(host):
    for name in EDIT_TOOLS.split():
        assert parsed(host, tool=name).tool_kind is ToolKind.EDIT, name
    for name in SHELL_TOOLS.split():
        assert parsed(host, tool=name).tool_kind is ToolKind.SHELL, name
    for name in ("Read", "mcp__other__write"):
        assert parsed(host, tool=name).tool_kind is ToolKind.OTHER, name
    for prefix in PREFIXES:
        assert parsed(host, tool=f"{prefix}task_wait").bare_tool == "task_wait", prefix


@pytest.mark.parametrize("host", ["", *HOSTS])
def test_a_hook_knows_every_hosts_keys(host):
    params = {"path": "a.py"}
    own = parsed(host, cwd="/p", session="s", tool="write", params=params)
    assert (own.cwd, own.session, own.tool, own.params) == ("/p", "s", "write", params)
    assert own == parsed(host, cwd="/p", session_id="s", tool_name="write", tool_input=params)
    assert own == parsed(host, workspaceDir="/p", sessionKey="s", toolName="write", params=params)


@pytest.mark.parametrize("host", HOSTS)
def test_the_tool_hook_loads_no_other_host_and_nothing_of_the_set_up(project, host):
    probe = "import sys; from spectask_tui.cli import main; main(); print(*sys.modules)"
    given = {"cwd": str(project.root), "tool": "Write", "params": {"file_path": "a.py"}}
    done = subprocess.run(
        [sys.executable, "-c", probe, "hook", "before-tool-call", "--host", host],
        input=json.dumps(given),
        text=True,
        capture_output=True,
    )
    loaded = set(done.stdout.split())
    assert done.stderr == ""
    assert "spectask_core.agent.hooks.tool_calls" in loaded
    assert loaded & SLOW_IMPORTS == set()
    assert [each for each in HOSTS if f"spectask_core.agent.hosts.{each}" in loaded] == [host]


@pytest.mark.parametrize("host", HOSTS)
def test_each_host_alone_is_set_up_found_healthy_and_removed(project, host):
    before = project.configure(context="Ours").files()
    assert project.cli("init", "--host", host).returncode == 0
    doctor = project.cli("doctor")
    assert doctor.returncode == 0
    assert ["hosts", host] in [line.split()[-2:] for line in doctor.stdout.splitlines()]
    assert project.cli("init", "--remove").returncode == 0
    assert project.files() == before


@pytest.mark.parametrize("host", ["", *HOSTS])
@pytest.mark.parametrize(
    ("given", "is_persons"),
    [
        ({}, True),
        ({"hook_event_name": "UserPromptSubmit", "prompt": "What is a <task-notification>?"}, True),
        ({"hook_event_name": "UserPromptSubmit", "prompt": "<task-notification>\nDone"}, False),
        ({"hook_event_name": "SessionStart"}, False),
        ({"hook_event_name": "UserPromptSubmit", "agent_id": "helper"}, False),
        ({"parent_session": "lead"}, False),
        ({"is_persons_prompt": False}, False),
    ],
)
def test_whose_prompt_it_is(host, given, is_persons):
    assert parsed(host, session="s", **given).is_persons_prompt is is_persons


def test_context_counts_as_shown_only_where_the_host_or_its_plugin_says_so():
    showing = {host for host in ["", *HOSTS] if parsed(host, tool="bash").shows_context}
    assert showing == {"claude", "codex"}
    assert parsed("openclaw", tool="exec", shows_context=True).shows_context


def test_a_command_runs_in_its_workdir():
    given = parsed("", cwd="/p/src", tool="exec", params={"cmd": "ls", "workdir": "../docs"})
    assert (given.cwd, given.project_dir, given.command) == ("/p/docs", "/p/src", "ls")
    assert parsed("", cwd="/p", tool="other", params={"workdir": "docs"}).cwd == "/p"


def test_an_edit_names_its_file_in_any_hosts_way():
    for key in ("file_path", "notebook_path", "filePath", "path", "file"):
        assert parsed("", tool="edit", params={key: "a.py"}).named_paths == ("a.py",)
