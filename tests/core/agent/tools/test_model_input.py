"""What models send, and answers that their hosts can pass on."""

import json

import pytest

from spectask_core.agent.tools.registry import all_tools
from spectask_core.agent.tools.schema import input_schema
from tests.project import WAITING

LIMIT = 40_000


def printed(project, tool, **params):
    line = project.cli("tool", tool, "-", stdin=json.dumps(params)).stdout
    assert len(line.encode()) <= LIMIT
    return json.loads(line)


@pytest.mark.parametrize("blank", ["", [], {}, "null", "[]"])
def test_a_blank_changes_nothing(project, blank):
    run, kb_dir = project.task(), project.workflow()
    project.ok("steps_update", task_dir=run, steps=blank, changes=[{"id": 1, "status": "skipped"}])
    assert len(project.stored(run)["steps"]) == 2
    project.execute_task(kb_dir, "A", "running", files_changed=["a"], retry_count="2")
    task = project.execute_task(kb_dir, "A", "executed", files_changed=blank, reviewed="false")
    assert (task["files_changed"], task["retry_count"], task["reviewed"]) == (["a"], 2, False)


def test_empty_and_null_keep_their_meanings(project):
    kb_dir = project.workflow()
    project.state(kb_dir, "claim_next", phase="", tasks={})
    assert project.execute_task(kb_dir, "A", "running", files_locked="")["files_locked"] == ["A.py"]
    assert project.execute_task(kb_dir, "A", "running", files_locked=[])["files_locked"] == []
    run = project.task(title="null")
    assert project.stored(run)["title"] == "null"
    project.refused("INVALID_PARAMS", "steps_update", task_dir=run, steps=[], changes=[])
    project.refused("INVALID_PARAMS", "task_wait", task_dir=run, timeout_seconds="nan")
    assert "/.drafts/" in project.state("null", "init")["kb_dir"]


@pytest.mark.parametrize("tool", all_tools().values(), ids=all_tools())
def test_every_schema_has_agent_and_no_list_of_types(tool):
    schema = input_schema(tool.params)
    assert "agent" in schema["properties"]
    assert '"type": [' not in json.dumps(schema)


def test_the_log_names_the_agent_that_acted(project):
    run = project.ok("task_create", task_name="t", brief="b", agent="ann")["task_dir"]
    assert project.stored(run)["assigned_to"] == "ann"
    by_bob = {"task_dir": run, "agent": "bob"}
    step = {"id": 1, "summary": {"title": "One"}, "status": "completed"}
    project.ok("steps_update", steps=[step], **by_bob)
    project.ok("task_transition", status="assigned", trigger="request", **by_bob)
    project.ok("task_log", action={"action": "error", "step": 1, "message": "m"}, **by_bob)
    project.state("kb", "init", agent="bob")
    record = {"phase": "plan", "decision": "rejected"}
    project.state("kb", "append_approval", approval_record=record, agent="bob")
    events = json.loads(project.cli("log", "--json").stdout)["events"]
    assert sorted(each["actor"] for each in events) == ["ann", *["bob"] * 6]


@pytest.mark.parametrize("letter", ["x", "栅", "\x85", '"'])
def test_long_text_is_cut_in_the_answer_only(project, letter):
    run, message = project.task(), f"START{letter * 50_000}END"
    project.log(run, "error", step="1", message=message)
    answer = printed(project, "task_resume", task_dir=run)
    shown = answer["errors"][0]["message"]
    assert (shown[:5], shown[-3:]) == ("START", "END")
    assert f"{run}/status.yaml" in answer["cut"]
    assert project.stored(run)["errors"][0]["message"] == message
    assert not printed(project, "task_resume", **{message: 1})["success"]


def test_a_long_list_says_how_much_is_missing(project):
    answer = printed(project, "steps_read", task_dir=project.task(steps=1_000))
    assert f"{1_000 - len(answer['steps'])} of steps" in answer["cut"]


def test_decisions_that_do_not_fit_come_next(project):
    run = project.task(steps=500)
    comments = [str(number) * 9_000 for number in range(8)]
    for comment in (*comments, "z" * 90_000):
        project.act("note", "t", comment)
    answer = printed(project, "steps_read", task_dir=run)
    handed = answer["decisions"]
    while "more_decisions" in answer:
        whole = [each for each in handed if "part" not in each]
        assert len(project.item("t").undelivered()) == 9 - len(whole)
        answer = printed(project, "task_wait", task_dir=run, timeout_seconds=0)
        handed += answer["decisions"]
    assert [each["comment"] for each in handed[:8]] == comments
    assert "".join(each["comment"] for each in handed[8:]) == "z" * 90_000
    assert project.item("t").undelivered() == []
    again = printed(project, "task_wait", task_dir=run, after=handed[2]["id"])
    assert again["decisions"] == handed[3:6]


def test_a_relative_output_is_looked_for_in_the_run_and_then_the_root(project):
    run = project.task()
    project.write("both.md", "")
    for name, folder in (("both.md", run), ("src/a.py", project.root)):
        file = project.write(f"{folder}/{name}", "")
        assert project.log(run, "output", path=name)["path"] == str(file)
    assert project.log(run, "output", path="later.md")["path"] == f"{run}/later.md"


@pytest.mark.parametrize("document", ["feature-plan.md", "plan.md"])
def test_the_older_layout_has_its_own_usual_documents(project, document):
    doc = {"feature_name": "old", "current_phase": "plan", "phases": {"plan": {"status": WAITING}}}
    project.write("kb/feature-state.json", json.dumps(doc))
    project.write(f"kb/{document}", "One")
    project.act("approve", "old")
    project.write(f"kb/{document}", "Two")
    assert ("changed", "old") in project.inbox()


def test_the_steps_that_were_read_can_be_sent_back(project):
    task_dir = project.task()
    project.ok(
        "steps_update", task_dir=task_dir, changes=[{"id": 1, "status": "completed"}], agent="a"
    )
    steps = project.ok("steps_read", task_dir=task_dir)["steps"]
    assert steps[0]["completed_by"] == "a"
    project.ok("steps_update", task_dir=task_dir, steps=steps, agent="b")
    assert project.ok("steps_read", task_dir=task_dir)["steps"] == steps
