import pytest

from spectask_core.errors import Refusal
from spectask_core.loading.reading import read_snapshot
from spectask_core.storage.events import Actor
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.targets import resolve


def code_of(attempt, *arguments, **more):
    with pytest.raises(Refusal) as caught:
        attempt(*arguments, **more)
    return caught.value.code


@pytest.mark.parametrize(
    ("start", "action", "end"),
    [
        ("running", "reject", "revised"),
        ("blocked", "unblock", "pending"),
        ("running", "pause", "blocked"),
        ("failed", "retry", "running"),
        ("running", "note", "running"),
        *(
            (start, "cancel", "cancelled")
            for start in ("pending", "assigned", "running", "blocked", "revised")
        ),
    ],
)
def test_on_a_run(project, start, action, end):
    run = project.task(status=start)
    project.act(action, "t", "Because")
    doc = project.stored(run)
    assert doc["status"] == end
    assert {
        "action": action,
        "actor": "tester",
        "channel": "cli",
        "comment": "Because",
    }.items() <= doc["events"][-1].items()


@pytest.mark.parametrize(
    ("start", "action", "end"),
    [
        ("executed", "approve", "reviewed"),
        ("human_review", "approve", "reviewed"),
        ("executed", "reject", "pending"),
        ("running", "unblock", "running"),
        ("running", "cancel", "failed"),
        ("failed", "retry", "pending"),
        ("human_review", "retry", "pending"),
    ],
)
def test_on_an_execute_task_and_its_locks(project, start, action, end):
    kb_dir = project.workflow()
    project.execute_task(kb_dir, "A", start, files_locked=["a.py"])
    project.act(action, "f:A", "Because")
    assert project.execute_task(kb_dir, "A")["status"] == end
    assert project.state(kb_dir, "get_ready_tasks")["file_locks"] == []


@pytest.mark.parametrize(("hold", "lift"), [("pause", "unblock"), ("cancel", "retry")])
def test_a_workflow_gets_back_the_status_it_had(project, hold, lift):
    kb_dir = project.workflow(at="plan")
    project.act(hold, "f")
    assert project.stored(kb_dir)["phases"]["plan"]["status"] == "blocked"
    project.act(lift, "f")
    assert project.inbox() == [("approval", "f")]


def test_only_approve_closes_a_gate(project):
    project.workflow(at="plan")
    assert code_of(project.act, "unblock", "f") == "INVALID_TRANSITION"
    assert code_of(project.act, "transition", "f", to="done") == "APPROVAL_REQUIRED"
    assert code_of(project.act, "reject", "f", " ") == "INVALID_PARAMS"
    project.act("note", "f", "approved, go ahead")
    assert project.inbox() == [("approval", "f")]


def test_approving_a_missing_document_warns(project):
    project.state("kb", "init")
    assert "kb/architecture.md does not exist" in project.act("approve", "kb")


def test_a_cancel_takes_active_subtasks_along_and_a_retry_starts_a_new_run(project):
    run = project.task()
    blocked, done = (
        project.task("a", "blocked", parent=run),
        project.task("b", "completed", parent=run),
    )
    assert project.act("cancel", "t") == "running → cancelled, with 1 subtask"
    assert [project.status(each) for each in (blocked, done)] == ["cancelled", "completed"]
    project.act("retry", "t")
    assert project.status("spec-task/t/runs/002") == "pending"
    assert code_of(project.act, "retry", "t@001") == "INVALID_TRANSITION"


@pytest.mark.parametrize(
    "objection", [{"action": "reject"}, {"action": "verify", "verdicts": {"It works": False}}]
)
def test_after_an_objection_only_a_person_completes_the_run(project, objection):
    run = project.task(done=2)
    project.act(target="t", comment="Not yet", **objection)
    project.move(run, "running", "failed")
    run = project.task(done=2)
    project.criterion(run)
    assert not project.finalize(run)["auto_completed"]
    assert project.act("approve", "t") == "running → completed"


def test_an_action_is_bound_to_what_was_seen(project):
    run = project.task(done=2)
    project.criterion(run)
    seen, person = resolve(read_snapshot([str(project.root)]), "t", "/"), Actor("tester", "console")
    project.criterion(run, "Another", "failed")
    assert code_of(perform, ACTIONS["verify"], seen, Request(), person) == "STALE_VIEW"
    perform(
        ACTIONS["pause"], seen, Request(), person
    )  # a busy agent must not keep a person from stopping it
    assert code_of(perform, ACTIONS["cancel"], seen, Request(), person) == "STALE_VIEW"


def test_the_inbox_ranks_gates_then_what_is_held_up_then_time_waited(project):
    project.task("old", "blocked")
    project.task("broken", "failed")
    project.task("finished", done=2)
    project.execute_task(project.workflow("busy"), "A", "human_review")
    project.write(f"{project.workflow('edited')}/plan.md", "Other")
    project.workflow("asking", at="architecture")
    project.write("spec-task/bad/status.yaml", "[")
    assert project.inbox() == [
        *(("changed", "edited"), ("approval", "asking"), ("review", "busy:A")),
        *(("blocked", "old"), ("failed", "broken"), ("verify", "finished"), ("unreadable", "bad")),
    ]
    project.act("archive", "broken")
    assert ("failed", "broken") not in project.inbox()


def test_an_undelivered_decision_turns_stale_with_a_prompt(project):
    run = project.configure(runtime={"task_timeout": 1e-7}).task(status="pending")
    project.act("note", "t", "Hello")
    [item] = project.workspace.inbox()
    assert (item["kind"], run in item["prompt"]) == ("stale", True)
    project.ok("task_resume", task_dir=run)
    assert project.inbox() == []


@pytest.mark.parametrize("how", [{"action": "cancel"}, {"action": "transition", "to": "cancelled"}])
def test_a_cancel_covers_every_subtask(project, how):
    parent = project.task()
    failed, running = (
        project.task("failed", "failed", parent=parent),
        project.task("running", parent=parent),
    )
    project.act(target="t", comment="Enough", **how)
    assert project.status(running) == "cancelled"
    assert "Enough" in project.refused(
        "TASK_ENDED", "task_transition", task_dir=failed, status="running"
    )
    project.refused("TASK_ENDED", "task_create", task_name="deeper", brief="b", parent=failed)


def test_dropping_a_rejected_subtask_leaves_the_sign_off_to_the_person(project):
    parent = project.task(done=2)
    child = project.task("child", parent=parent)
    project.act("reject", "t/child", "Wrong")
    project.move(child, "pending", "cancelled")
    project.criterion(parent)
    assert "sign this run off" in project.finalize(parent)["auto_complete_skipped_reason"]
    assert project.act("approve", "t") == "running → completed"


def test_a_sign_off_needs_no_verification_where_none_is_required(project):
    project.configure(completion={"requires_human": True, "requires_verification": False})
    assert "sign-off" in project.ok("task_resume", task_dir=project.task(done=2))["next_action"]
    assert project.act("approve", "t") == "running → completed"


def test_a_persons_failed_check_outweighs_the_agents_claim(project):
    run = project.task(done=2)
    project.criterion(run, command="test -e fixed")
    assert project.cli("check", "t", "--yes").returncode == 1
    assert not project.finalize(run)["auto_completed"]
    assert project.inbox() == [("verify", "t")]
    project.write("fixed", "")
    assert project.cli("check", "t", "--yes").returncode == 0
    assert project.finalize(run)["auto_completed"]


def test_verifying_starts_from_what_the_check_found(project):
    project.criterion(project.task(done=2), command="false")
    project.cli("check", "t", "--yes")
    assert project.act("verify", "t") == "verification failed. Not met: It works"
    assert "running → completed" in project.act("verify", "t", verdicts={"It works": True})
