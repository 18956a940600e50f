"""What the spec-task plugin gets wrong.

Its lost writes are answered in tests/proofs/test_writers.py.
"""

from pathlib import Path


def test_a_changed_criterion_reopens_the_verification(project):
    run = project.task()
    project.criterion(run)
    assert project.finalize(run)["verification_status"] == "passed"
    project.criterion(run, "Late", "failed")
    project.ok(
        "steps_update", task_dir=run, changes=[{"id": n, "status": "completed"} for n in (1, 2)]
    )
    assert project.stored(run)["verification"]["status"] == "pending"
    project.refused("VERIFICATION_REQUIRED", "task_transition", task_dir=run, status="completed")


def test_an_authored_spec_is_not_overwritten(project):
    run = project.task(status="completed", spec="Mine")
    project.ok("task_archive", task_dir=run)
    assert (project.root / "spec-task/t/spec.md").read_text() == "Mine"
    assert "Step 1" in Path(run, "spec.md").read_text()


def test_a_pending_run_is_not_archived(project):
    project.refused("TASK_NOT_ENDED", "task_archive", task_dir=project.task(status="pending"))


def test_a_config_with_a_typo_is_not_replaced(project):
    project.write("spec-task/config.yaml", "context: x\ntracking:\n  level: [high\n")
    assert "line 3" in project.refused("CONFIG_INVALID", "config_merge")


def test_steps_for_a_task_that_does_not_exist(project):
    project.refused("TASK_NOT_FOUND", "steps_update", task_dir="spec-task/none", steps=[])


def test_a_task_named_dot_dot(project):
    project.refused("INVALID_PARAMS", "task_create", task_name="..", brief="b")


def test_the_prompt_stays_small_at_1000_active_tasks(project):
    status = Path(project.task(title="长" * 500), "status.yaml").read_text()
    for number in range(1_000):
        project.write(f"spec-task/t{number}/runs/001/status.yaml", status)
    project.act("note", "t", "word " * 200)
    answer = project.hook("before-prompt-build", session="s")
    assert len(answer["context"]) + len(answer["system_context"]) < 4_000
    assert "word word" in answer["context"]
    assert "more: task_list" in answer["context"]


def test_a_repositorys_root_is_a_workspace(project):
    (project.root / ".git").mkdir()
    assert (
        project.ok("task_create", task_name="t", brief="b", project_root=project.root)["run_id"]
        == "001"
    )
