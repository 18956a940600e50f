"""Little bookkeeping: three calls for a task, one to resume, and answers that say what is next."""

import json
import re

import pytest

from spectask_core.agent.tools.state import AnyAction
from tests.project import DIAMOND, WAITING, graph_of

PASSED = {"criterion": "It works", "result": "passed", "command": "true"}


def create(project, **more):
    given = {"task_name": "t", "brief": "b", "steps": ["Sand", "Paint"], "start": True, **more}
    return project.ok("task_create", **given)


def finish(project, run, *criteria):
    ticks = [{"id": number, "status": "completed"} for number in (1, 2)]
    project.ok("steps_update", task_dir=run, changes=ticks)
    action = {"action": "finalize", "criteria": list(criteria)}
    return project.ok("task_verify", task_dir=run, action=action)


def moves(project, run):
    return [each["status_after"] for each in project.stored(run)["revisions"][1:]]


def test_three_calls_complete_a_task_by_legal_moves(project):
    created = create(project, agent="ann")
    assert (created["status"], created["next_action"][:13]) == ("running", "Next: 1 Sand;")
    assert finish(project, created["task_dir"], PASSED)["auto_completed"]
    assert moves(project, created["task_dir"]) == ["assigned", "running", "completed"]
    assert project.item("t").commands == ["true"]


def test_the_change_counts_from_the_call_that_starts_it(project):
    project.under_git().write("before.py", "")
    run = create(project, sign_off=True)["task_dir"]
    project.write("after.py", "a = 1\n")
    finish(project, run, PASSED)
    files = json.loads(project.cli("diff", "t", "--json").stdout)["files"]
    assert [each["path"] for each in files] == ["after.py"]
    assert "sign off: 1 file" in project.workspace.inbox()[0]["reason"]


def test_steps_may_be_titles_or_whole_and_bad_ones_create_nothing(project):
    whole = {"id": 1, "summary": {"title": "Paint", "approach": "Twice"}, "tags": ""}
    project.refused("INVALID_PARAMS", "task_create", task_name="t", brief="b", steps=["a", whole])
    project.refused("INVALID_PARAMS", "task_create", task_name="t", brief="b", steps=[""])
    assert create(project, steps=[whole, "Dry"], start=False)["status"] == "pending"
    steps = [(each.id, each.title, each.approach) for each in project.item("t").run.steps]
    assert steps == [("1", "Paint", "Twice"), ("2", "Dry", "")]


def test_a_sign_off_that_was_asked_for_outlasts_a_fresh_run(project):
    project.move(create(project, sign_off=True)["task_dir"], "failed")
    run = create(project)["task_dir"]
    assert "sign-off" in finish(project, run, PASSED)["next_action"]
    project.refused("APPROVAL_REQUIRED", "task_transition", task_dir=run, status="completed")
    project.act("approve", "t")
    assert finish(project, create(project)["task_dir"], PASSED)["auto_completed"]


def test_a_failed_criterion_in_finalize_meets_the_policy(project):
    run = create(project)["task_dir"]
    assert finish(project, run, PASSED | {"result": "failed"})["policy"]["action"] == "retry"
    assert finish(project, run, PASSED)["auto_completed"]


def test_no_subtask_starts_under_a_pause(project):
    parent = project.task()
    project.act("pause", "t")
    given = {"task_name": "s", "brief": "b", "parent": parent, "start": True}
    project.refused("APPROVAL_REQUIRED", "task_create", **given)


def test_one_call_resumes_after_an_unblock(project):
    run = project.task()
    project.act("pause", "t")
    project.refused("INVALID_TRANSITION", "task_transition", task_dir=run, status="running")
    project.act("unblock", "t")
    assert project.ok("task_wait", task_dir=run)["next_action"].startswith(
        "Start it with task_resume"
    )
    answer = project.ok("task_transition", task_dir=run, status="running")
    assert answer["next_action"].startswith("Next: 1")
    assert moves(project, run)[-4:] == ["blocked", "pending", "assigned", "running"]


CALLS = {
    "init": {"kb_dir": "docs/other"},
    "update_info": {"name": "g"},
    "update_phase": {"phase": "execute", "status": "running"},
    "update_current_phase": {"current_phase": "execute"},
    "append_approval": {"approval_record": {"phase": "plan", "decision": "revised"}},
    "init_execute": {"tasks": graph_of(DIAMOND)},
    "check_dependency": {"task_id": "B"},
    "update_task": {"task_id": "A", "status": "running"},
}


@pytest.mark.parametrize("action", [each.__struct_config__.tag for each in AnyAction.__args__])
def test_every_workflow_answer_says_what_is_next(project, action):
    given = {"kb_dir": project.workflow(), **CALLS.get(action, {})}
    assert project.ok("state", action=action, **given)["next_action"]


def test_next_action_alone_leads_through_a_workflow(strict):
    """The agent knows only how to do what a sentence says. The person rejects each gate once."""
    advice = strict.state("kb", "init", name="f")["next_action"]
    rejected, written = set(), []
    for _ in range(40):
        advice = advice.partition(" For a small feature")[0]
        if found := re.match(r"Once (?:you have written )?(\S+\.md)", advice):
            written.append(found[1])
            strict.write(found[1], advice)
        if "init_execute" in advice:
            strict.state("kb", "init_execute", tasks=graph_of(DIAMOND))
        if found := re.search(rf"[Ss]et (?!it )(\w+) to ({WAITING}|running|done)", advice):
            answer = strict.state("kb", "update_phase", phase=found[1], status=found[2])
        if found := re.match(r"Do the work of (\w+)", advice):
            answer = strict.state("kb", "update_phase", phase=found[1], status="done")
        elif found := re.match(r"Do (\w+), then", advice):
            done = {"task_id": found[1], "status": "done", "files_locked": []}
            answer = strict.state("kb", "update_task", **done)
        elif found := re.search(r"go on to (\w+) with", advice):
            answer = strict.state("kb", "update_current_phase", current_phase=found[1])
        elif "claim_next" in advice:
            answer = strict.state("kb", "claim_next")
        elif "task_wait" in advice:
            strict.act("approve" if written[-1] in rejected else "reject", "f", "Because")
            rejected.add(written[-1])
            answer = strict.ok("task_wait", kb_dir="kb")
        if (advice := answer["next_action"]) == "Nothing is left to do.":
            break
    assert strict.item("f").status == "completed", advice
    assert written[::2] == written[1::2] == ["kb/architecture.md", "kb/dev-design.md", "kb/plan.md"]
    assert {task.status for task in strict.item("f").workflow.tasks.values()} == {"done"}


def test_a_broken_config_does_not_hide_what_a_call_did(project):
    project.write("spec-task/config.yaml", "runtime: [")
    assert "config.yaml" in project.state("kb", "init")["next_action"]
