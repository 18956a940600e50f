"""How a person's decision reaches the agent."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from spectask_core.agent.tools.base import Caller
from spectask_core.agent.tools.registry import call_tool
from tests.project import until


def heard(project, **params):
    return [
        each["comment"]
        for each in project.ok("task_wait", timeout_seconds=0, **params)["decisions"]
    ]


def is_waiting(project):
    return list(project.root.glob("spec-task/.local/work/*/receipts.json"))


def test_a_decision_made_before_the_wait_is_not_lost_and_comes_once(project):
    run = project.task()
    project.act("pause", "t", "Hold on")
    assert '"delivered": false' in project.cli("log", "--json").stdout
    [decision] = project.ok("task_wait", task_dir=run)["decisions"]
    assert {
        "id": 2,
        "action": "pause",
        "target": "t",
        "by": "tester",
        "comment": "Hold on",
    }.items() <= decision.items()
    again = project.ok("task_wait", task_dir=run, timeout_seconds=0)
    assert (again["timed_out"], "call task_wait" in again["message"]) == (True, True)
    assert heard(project, task_dir=run, after=0) == ["Hold on"]
    assert heard(project, task_dir=run, after=2) == []
    assert project.ok("task_resume", task_dir=run)["latest_decisions"] == [decision]
    assert '"delivered": true' in project.cli("log", "--json").stdout


def test_a_cancel_ends_a_wait_and_a_retry_is_heard_on_the_old_run(project):
    run = project.task()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(project.ok, "task_wait", task_dir=run)
        until(lambda: is_waiting(project))
        project.log(run, "error", step="1", message="The wait holds no lock")
        project.act("cancel", "t", "Stop")
        assert (waiting.result()["status"], waiting.result()["decisions"][0]["comment"]) == (
            "cancelled",
            "Stop",
        )
        waiting = pool.submit(project.ok, "task_wait", task_dir=run)
        project.act("retry", "t")
        assert waiting.result()["decisions"][0]["task_dir"].endswith("runs/002")


def test_a_wait_that_was_given_up_takes_no_decision(project):
    run, gave_up = project.task(), threading.Event()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(
            call_tool, "task_wait", {"task_dir": run}, Caller("/", gave_up=gave_up)
        )
        until(lambda: is_waiting(project))
        gave_up.set()
        assert waiting.result()["timed_out"]
    project.act("note", "t", "Hello")
    assert heard(project, task_dir=run) == ["Hello"]


def test_a_wait_ends_when_its_task_is_deleted(project):
    run = project.task()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(project.call, "task_wait", task_dir=run)
        until(lambda: is_waiting(project))
        Path(run, "status.yaml").unlink()
        assert waiting.result()["error"] == "TASK_NOT_FOUND"


def test_a_busy_agent_gets_it_in_any_answer_even_a_refusal(project):
    run = project.task()
    project.act("note", "t", "One")
    assert project.ok("steps_read", task_dir=run)["decisions"][0]["comment"] == "One"
    project.act("pause", "t", "Two")
    assert [
        each["comment"]
        for each in project.call("task_transition", task_dir=run, status="pending")["decisions"]
    ] == ["Two"]
    assert "decisions" not in project.ok("steps_read", task_dir=run)


def test_two_agents_on_one_workflow_each_get_their_decisions(project):
    kb_dir = project.workflow(edges={"A": [], "B": []})
    tasks = {
        name: project.state(kb_dir, "claim_next", agent=name)["task"]["id"]
        for name in ("one", "two")
    }
    for target in ("f:A", "f:B", "f"):
        project.act("note", target, f"For {target}")
    for name, task_id in tasks.items():
        assert heard(project, kb_dir=kb_dir, task_id=task_id, agent=name) == [
            f"For f:{task_id}",
            "For f",
        ]
    assert heard(project, kb_dir=kb_dir, agent="newcomer") == []


def test_receipts_never_touch_the_status_file_and_git_ignores_them(project):
    file = Path(project.task(), "status.yaml")
    project.act("note", "t", "Hello")
    before = file.read_bytes()
    assert heard(project, task_dir=file.parent) == ["Hello"]
    assert file.read_bytes() == before
    assert (project.root / "spec-task/.local/.gitignore").read_text() == "*\n"
