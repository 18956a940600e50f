import json
import subprocess
import sys

import pytest

from spectask_core.agent.hooks import shell, tool_calls
from spectask_core.agent.tools.registry import all_tools
from spectask_core.supervision.actions.catalog import ACTIONS


def before(project, tool, session="s", **params):
    return project.hook("before-tool-call", session=session, tool=tool, params=params)


def call(project, tool, session="s", **params):
    """As a host makes it: the tool hook first."""
    assert "block" not in before(project, f"mcp__spectask__{tool}", session, **params)
    return project.call(tool, **params)


def edit(project, path="app.py", session="s"):
    return before(project, "Edit", session, file_path=path).get("reason", "")


def context(project, session="s"):
    return project.hook("before-prompt-build", session=session)["context"]


@pytest.fixture
def bound(project):
    run = project.task()
    call(project, "task_transition", task_dir=run, status="running")
    return run


def test_the_hooks_short_lists_agree_with_the_declarations():
    assert {
        *ACTIONS,
        "new",
        "start",
        "queue",
        "resume",
        "prune",
        "drop",
        "prereview",
    } == shell.PERSON_ACTIONS
    assert set(all_tools()) == tool_calls.OWN_TOOLS
    taking = {
        name
        for name, tool in all_tools().items()
        if "project_root" in getattr(tool.params, "__struct_fields__", ())
    }
    assert taking == set(tool_calls.TAKE_PROJECT_ROOT)


def test_the_usual_tool_hook_loads_no_parser(project, bound):
    probe = "import sys; from spectask_tui.cli import main; main(); print(*sys.modules)"
    given = json.dumps(
        {"cwd": str(project.root), "session": "s", "tool": "Write", "params": {"file_path": "a.py"}}
    )
    done = subprocess.run(
        [sys.executable, "-c", probe, "hook", "before-tool-call"],
        input=given,
        text=True,
        capture_output=True,
    )
    assert done.stdout.startswith("{}\n")
    assert not {"yaml", "msgspec", "argparse", "filelock", "rich", "textual"} & set(
        done.stdout.split()
    )


def test_direct_writes_are_blocked_and_reading_is_not(project):
    run, kb_dir = project.task(), project.workflow()
    project.write("ui/state.json", "{}")
    (project.root / "link").symlink_to(f"{run}/status.yaml")
    for path in (
        f"{run}/status.yaml",
        "spec-task/config.yaml",
        "spec-task/x/../config.yaml",
        f"{kb_dir}/state.json",
        "link",
    ):
        assert edit(project, path)
        assert before(project, "Read", file_path=path) == {}
    assert not any(
        edit(project, path) for path in ("ui/state.json", "k8s/status.yaml", "spec-task/t/brief.md")
    )
    assert before(
        project, "apply_patch", command="*** Begin Patch\n*** Update File: spec-task/config.yaml\n"
    )["block"]


def test_a_completion_that_the_core_would_refuse(project):
    assert (
        "STEPS_INCOMPLETE"
        in before(project, "task_transition", task_dir=project.task(), status="completed")["reason"]
    )


def test_project_root_is_filled_in(project):
    assert before(project, "task_recall", keywords="x") == {
        "params": {"keywords": "x", "project_root": str(project.root)}
    }
    assert before(project, "task_recall", keywords="x", project_root="/mine") == {}


def test_a_pause_stops_that_session_alone_until_it_is_lifted(project, bound):
    project.act("pause", "t", "Hold on")
    assert "Hold on" in edit(project)
    assert before(project, "Bash", command="spectask status && make")["block"]
    assert before(project, "Bash", command="cd . && spectask tool task_wait '{}' | jq .") == {}
    assert not edit(project, session="other")
    context(project)
    assert edit(project)
    project.act("unblock", "t")
    assert not edit(project)


def test_a_cancel_lasts_until_a_prompt_after_its_delivery(project, bound):
    project.act("cancel", "t", "Wrong way")
    assert "Wrong way" in context(project)
    assert "Wrong way" in edit(project)
    project.hook("before-prompt-build", "claude", session_id="s", hook_event_name="SessionStart")
    assert edit(project)
    context(project)
    assert not edit(project)


def test_no_call_on_other_work_lifts_a_cancel(project, bound):
    other = project.task("other")
    project.act("cancel", "t")
    call(project, "steps_read", task_dir=other)
    call(project, "task_transition", task_dir="spec-task/none", status="running")
    call(project, "task_create", task_name="refused")
    assert edit(project)
    heartbeat = json.dumps({"task_dir": "spec-task/other", "status": "running"})
    before(project, "Bash", command=f"spectask tool task_transition '{heartbeat}'")
    assert edit(project), "a call that was only announced binds nothing"
    refused = project.call("task_transition", task_dir="spec-task/other", status="running")
    assert refused["error"] == "APPROVAL_REQUIRED"
    assert edit(project)


def test_a_retry_lifts_a_cancel_and_a_parents_pause_reaches_its_subtask(project, bound):
    project.act("cancel", "t")
    project.act("retry", "t")
    assert not edit(project)
    project.move("spec-task/t", "assigned", "running")
    child = project.task("child", parent="spec-task/t")
    call(project, "task_transition", task_dir=child, status="running")
    project.act("pause", "t", "All of it")
    assert "All of it" in edit(project)


def test_a_claim_binds_the_session_to_its_execute_task(project):
    kb_dir = project.workflow(edges={"A": [], "B": []})
    for session in ("one", "two"):
        before(project, "state", session, kb_dir=kb_dir, action="claim_next")
        project.state(kb_dir, "claim_next")
    project.act("cancel", "f:B", "Not B")
    assert (edit(project, session="one"), "Not B" in edit(project, session="two")) == ("", True)


def test_at_a_gate_only_the_workflows_folder_may_be_edited(strict):
    kb_dir = strict.workflow(at="plan")
    call(strict, "state", kb_dir=kb_dir, action="get_state")
    assert ("approve plan" in edit(strict), edit(strict, f"{kb_dir}/plan.md")) == (True, "")
    assert not edit(strict.configure())


def test_the_prompt_puts_decisions_first_and_keeps_its_system_part_stable(project):
    empty = project.configure(tracking={"level": "high"}).hook("before-prompt-build")
    assert "no task yet" in empty["context"] and "task_create" in empty["system_context"]
    project.task("bare", steps=0)
    project.task("finished", done=2, plan="p")
    project.task("busy", done=1, plan="p")
    project.act("note", "busy", "Use Redis")
    answer = project.hook("before-prompt-build", session="s")
    assert answer["system_context"] == empty["system_context"]
    assert "Use Redis" in answer["context"].splitlines()[1]
    assert all(
        each in context(project, "") and each not in answer["context"]  # none of them is its own
        for each in ("Next: 2 Step 2", "plan steps", "Verification is due", "State the strategy")
    )
    assert "Use Redis" not in context(project)


def test_a_prompt_does_not_take_another_sessions_decision(project, bound):
    project.act("note", "t", "For s")
    assert ("For s" in context(project, "other"), "For s" in context(project)) == (False, True)


def test_an_approval_that_comes_as_the_agent_stops_brings_the_next_step(strict):
    kb_dir = strict.workflow(at="architecture")
    call(strict, "state", kb_dir=kb_dir, action="get_state")
    strict.act("approve", "f")
    reason = strict.hook("stop", session="s")["reason"]
    assert "architecture approved" in reason and "dev-design.md" in reason


def test_the_stop_hook_sends_the_agent_back_once(project, bound):
    project.act("note", "t", "One more thing")
    assert project.hook("stop", "claude", session_id="s", stop_hook_active=True) is None
    answer = project.hook("stop", "claude", session_id="s")
    assert "One more thing" in answer["hookSpecificOutput"]["additionalContext"]
    project.act("note", "t", "And another")
    answer = project.hook("stop", "codex", session_id="s")
    assert (answer["decision"], "And another" in answer["reason"]) == ("block", True)
    project.act("note", "t", "Seen in an answer")
    before(project, "steps_read", task_dir=bound)
    assert project.ok("steps_read", task_dir=bound)["decisions"]
    assert project.hook("stop", "claude", session_id="s") is None


def test_each_hosts_format(project):
    write = {"tool_name": "Write", "tool_input": {"file_path": "spec-task/config.yaml"}}
    for host in ("claude", "codex"):
        denied = project.hook("before-tool-call", host, **write)["hookSpecificOutput"]
        assert (denied["hookEventName"], denied["permissionDecision"]) == ("PreToolUse", "deny")
        assert project.hook("before-tool-call", host, tool_name="Read", tool_input={}) is None
        started = project.hook("before-prompt-build", host, hook_event_name="SessionStart")[
            "hookSpecificOutput"
        ]
        assert (started["hookEventName"], "task_create" in started["additionalContext"]) == (
            "SessionStart",
            True,
        )
    blocked = project.hook(
        "before-tool-call", "openclaw", toolName="write", params={"path": "spec-task/config.yaml"}
    )
    assert set(blocked) == {"block", "blockReason"}
    assert set(project.hook("before-prompt-build", "openclaw")) == {
        "prependContext",
        "appendSystemContext",
    }


@pytest.mark.parametrize("name", ["before-tool-call", "before-prompt-build", "stop"])
@pytest.mark.parametrize(
    "given", ["", "[]", '{"cwd": "/", "session": "s", "tool": "Write", "params": 5}']
)
def test_outside_a_workspace_or_on_nonsense_a_hook_says_nothing(project, name, given):
    done = project.cli("hook", name, stdin=given)
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (0, "{}\n", False)
