import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import spectask_core
from spectask_core.agent.tools.registry import all_tools
from spectask_core.resources import skills_dir

STEP = {"id": 1, "summary": {"title": "One"}}


@pytest.mark.parametrize(
    ("tool", "params", "named"),
    [
        ("task_transition", {}, ["status", "pending"]),
        ("task_transition", {"staus": "failed"}, ["staus", "Did you mean status"]),
        ("task_transition", {"status": "done"}, ["status", "completed"]),
        ("task_transition", {"status": 5}, ["status", "running"]),
        ("steps_update", {}, ["steps", "changes"]),
        ("steps_update", {"steps": [{**STEP, "id": 1.5}]}, ["steps[0].id", "text"]),
        ("steps_update", {"steps": [{**STEP, "id": True}]}, ["steps[0].id"]),
        (
            "steps_update",
            {"steps": [{"id": 1, "summary": {"titel": "x"}}]},
            ["steps[0].summary.titel", "title"],
        ),
        ("steps_update", {"steps": "[{"}, ["steps", "broken JSON"]),
        ("task_log", {"action": {"action": "shout"}}, ["action", "add-block"]),
        ("task_log", {"action": {"action": ["error"]}}, ["action", "add-block"]),
        ("task_log", {"action": {"action": "error", "step": 1}}, ["message"]),
        ("task_log", {"action": {"action": "error", "step": 1, "message": "\ud800"}}, ["JSON"]),
        ("task_verify", {"action": "finalize"}, ["action", "{action: finalize"]),
        ("task_archive", {"dry_run": "yes"}, ["dry_run", "true | false"]),
        ("task_wait", {"timeout_seconds": -1}, ["timeout_seconds"]),
        ("task_wait", {"kb_dir": "kb"}, ["task_dir", "kb_dir"]),
    ],
)
def test_a_bad_parameter_is_named_with_what_is_accepted(project, tool, params, named):
    message = project.refused("INVALID_PARAMS", tool, task_dir=project.task(), **params)
    assert all(each in message for each in named), message


def test_what_models_often_send_is_accepted(project):
    run = project.task(steps=0)
    project.ok("steps_update", task_dir=run, steps=json.dumps([STEP]), changes=None)
    assert (
        project.ok("task_log", task_dir=run, action='{"action": "retry", "step": 1}')["step"] == "1"
    )
    project.state("kb", "init")
    project.state("kb", "init_execute", dag='{"2": [1]}', tasks={"1": {"id": 1}, "2": {}})
    assert project.state("kb", "check_dependency", task_id=2)["depends"] == ["1"]


@pytest.mark.parametrize(
    "arguments",
    [["nope"], ["steps_read", "{"], ["steps_read", "[]"], ["steps_read"], ["state", "-"]],
)
def test_a_refusal_is_one_json_object_and_exit_1(project, arguments):
    done = project.cli("tool", *arguments)
    assert (done.returncode, json.loads(done.stdout)["error"], done.stderr) == (
        1,
        "INVALID_PARAMS",
        "",
    )


def test_the_command_line_lists_and_explains_the_tools(project):
    assert [line.split()[0] for line in project.cli("tool", "--list").stdout.splitlines()] == list(
        all_tools()
    )
    assert "claim_next" in project.cli("tool", "state", "--help").stdout
    done = project.cli(
        "-C", "spec-task", "tool", "task_create", "-", stdin='{"task_name": "t", "brief": "b"}'
    )
    assert json.loads(done.stdout)["task_dir"] == str(project.root / "spec-task/t/runs/001")


def test_the_public_names():
    assert spectask_core.__all__ == ["Refusal", "Workspace"]
    assert [name for name in vars(spectask_core.Workspace) if name[0] != "_"] == [
        "root",
        "call",
        "status",
        "inbox",
        "act",
    ]


@pytest.mark.parametrize("skill", ["spec-task", "state"])
def test_the_skills_are_valid(skill):
    command = [Path(sys.executable).parent / "agentskills", "validate", f"{skills_dir()}/{skill}"]
    assert subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "page",
    [
        "spec-task/SKILL.md",
        "spec-task/reference/situations.md",
        "state/SKILL.md",
        "state/references/actions.md",
    ],
)
def test_every_example_in_the_skills_works(project, page):
    if page.endswith("SKILL.md"):
        project.configure(approvals={"require_human": True})
    examples = re.findall(r"(?m)^ *spectask tool (.*)$", Path(skills_dir(), page).read_text())
    assert len(examples) >= 5
    for example in examples:
        tool, source, *_ = [*shlex.split(example), "{}"]
        if tool == "task_wait" and ("approval", "search") in project.inbox():
            project.act("approve", "search")
        if tool == "task_wait" and ("verify", "fix-login") in project.inbox():
            project.act("note", "fix-login", "Reading it")
        if tool == "task_ask":
            project.ok(tool, **json.loads(source), timeout_seconds=0)
            project.act("answer", dict(project.inbox())["question"], "As you like")
        answer = project.ok(tool, **json.loads(source))
        assert tool != "task_ask" or answer["answer"] == "As you like"
        assert "kb_dir" not in source or tool != "task_wait" or answer["decisions"]
