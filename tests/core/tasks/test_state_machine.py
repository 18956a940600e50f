import itertools

import pytest

LEGAL = {
    "pending": {"assigned", "cancelled"},
    "assigned": {"running", "cancelled"},
    "running": {"completed", "failed", "blocked", "cancelled", "revised", "running"},
    "blocked": {"pending"},
    "revised": {"running", "pending"},
    "failed": {"running"},
    "completed": set(),
    "cancelled": set(),
}


@pytest.mark.parametrize(
    ("start", "to"),
    [pair for pair in itertools.product(LEGAL, LEGAL) if pair != ("running", "completed")],
)
def test_every_pair_of_statuses(project, start, to):
    run = project.task(status=start)
    if to in LEGAL[start]:
        project.move(run, to)
        assert project.status(run) == to
    else:
        message = project.refused("INVALID_TRANSITION", "task_transition", task_dir=run, status=to)
        assert all(each in message for each in LEGAL[start])


def test_revisions_times_and_the_heartbeat(project):
    run = project.task(status="pending")
    assert project.stored(run)["started_at"] is None
    project.move(run, "assigned", "running")
    assert project.ok("task_transition", task_dir=run, status="running")["revision_id"] == -1
    project.ok(
        "task_transition",
        task_dir=run,
        status="cancelled",
        trigger="lead",
        summary="Dropped",
        revision_type="cancel",
    )
    doc = project.stored(run)
    assert [each["id"] for each in doc["revisions"]] == [1, 2, 3, 4]
    assert {"type": "cancel", "trigger": "lead", "summary": "Dropped"}.items() <= doc["revisions"][
        -1
    ].items()
    assert doc["started_at"] == doc["revisions"][1]["timestamp"]
    assert doc["completed_at"] == doc["updated"]


def test_each_guard_of_completion_in_turn(project):
    run = project.task(steps=0)
    project.refused("STEPS_INCOMPLETE", "task_transition", task_dir=run, status="completed")
    project.ok("steps_update", task_dir=run, steps=[{"id": 1, "summary": {"title": "One"}}])
    project.refused("STEPS_INCOMPLETE", "task_transition", task_dir=run, status="completed")
    project.ok(
        "steps_update",
        task_dir=run,
        changes=[{"id": 1, "status": "skipped", "skip_reason": "not needed"}],
    )
    project.refused("VERIFICATION_REQUIRED", "task_transition", task_dir=run, status="completed")
    project.refused("NO_CRITERIA", "task_verify", task_dir=run, action={"action": "finalize"})
    inner = project.task("inner", parent=project.task("child", parent=run))
    project.move(f"{inner}/../../../..", "failed")
    project.criterion(run)
    assert "inner" in project.finalize(run)["auto_complete_skipped_reason"]
    project.refused("SUBTASKS_ACTIVE", "task_transition", task_dir=run, status="completed")
    project.move(inner, "cancelled")
    project.move(run, "completed")


def test_progress_rounds_halves_up_and_steps_keep_their_time(project):
    run = project.task(steps=8, done=1)
    steps = project.ok("steps_read", task_dir=run)
    assert steps["progress"] == {
        "total": 8,
        "completed": 1,
        "skipped": 0,
        "current_step": "2",
        "percentage": 13,
    }
    project.ok("steps_update", task_dir=run, steps=steps["steps"])
    assert project.ok("steps_read", task_dir=run) == steps
    assert "repeated" in project.refused(
        "INVALID_PARAMS", "steps_update", task_dir=run, steps=steps["steps"][:1] * 2
    )
    project.refused(
        "INVALID_PARAMS", "steps_update", task_dir=run, changes=[{"id": "9", "status": "completed"}]
    )


def test_the_first_retry_on_a_run_without_errors_is_kept(project):
    run = project.task()
    assert project.log(run, "retry", step="1")["created"]
    assert project.stored(run)["errors"][0]["retry_count"] == 1


def test_the_journal(project):
    run = project.task()
    project.log(run, "add-block", task="db", reason="down")
    project.refused(
        "DUPLICATE_BLOCK",
        "task_log",
        task_dir=run,
        action={"action": "add-block", "task": "db", "reason": "x"},
    )
    project.log(run, "remove-block", task="db")
    project.refused(
        "BLOCK_NOT_FOUND", "task_log", task_dir=run, action={"action": "remove-block", "task": "db"}
    )
    assert project.log(run, "output", path="a/../b.md")["path"] == f"{run}/b.md"
    project.refused(
        "DUPLICATE_OUTPUT", "task_log", task_dir=run, action={"action": "output", "path": "b.md"}
    )
    assert project.log(run, "output")["path"].startswith(f"{run}/outputs/")
    project.log(run, "alert", type="cost", message="high")
    events = project.stored(run)["events"]
    assert [each["action"] for each in events] == [
        "steps",
        "add-block",
        "remove-block",
        "output",
        "output",
        "alert",
    ]
    assert [(each["id"], each["channel"]) for each in events] == [(n, "agent") for n in range(1, 7)]


def test_runs_follow_one_another(project):
    first = project.task()
    project.refused("TASK_HAS_ACTIVE_RUNS", "task_create", task_name="t")
    project.move(first, "failed")
    second = project.ok("task_create", task_name="t")
    assert second["run_id"] == "002"
    assert project.ok("task_resume", task_dir="spec-task/t")["task_dir"] == second["task_dir"]
    project.refused("INVALID_TRANSITION", "task_transition", task_dir=first, status="running")


def test_a_closed_run_says_who_ended_it_and_why(project):
    run = project.task()
    project.act("cancel", "t", "Wrong approach")
    message = project.refused(
        "TASK_ENDED", "steps_update", task_dir=run, changes=[{"id": 1, "status": "completed"}]
    )
    assert "tester: “Wrong approach”" in message
    project.refused("TASK_ENDED", "task_verify", task_dir=run, action={"action": "finalize"})
    project.refused("TASK_ENDED", "task_create", task_name="t")
