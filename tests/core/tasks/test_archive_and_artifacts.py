import shutil

import pytest

SCHEMA = "spec-task/schemas/agent-task"


def recalled(project, keywords, **more):
    return [
        each["file"].rpartition("/")[2]
        for each in project.ok("task_recall", keywords=keywords, **more)["results"]
    ]


def test_an_archive_holds_the_lessons_and_a_repeat_adds_nothing(project):
    run = project.task(done=2)
    project.log(run, "error", step="1", message="redis <b>timed</b> out")
    project.log(run, "add-block", task="db", reason="no schema")
    project.act("unblock", "t", "Schema is in")
    project.criterion(run, "Fast", "failed", reason="900 ms")
    project.move(run, "failed")
    before = project.files()
    assert {
        each["status"] for each in project.ok("task_archive", task_dir=run, dry_run=True)["results"]
    } == {"planned"}
    assert {name for name in project.files() if ".local" not in name} <= set(before)
    project.ok("task_archive", task_dir=run)
    lessons = (project.root / "memory/task-lessons/t.md").read_text()
    assert all(
        each in lessons
        for each in (r"redis \<b\>timed", "no schema", "tester lifted", "900 ms", "Schema is in")
    )
    before = project.files()
    project.ok("task_archive", task_dir=run)
    assert project.files() == before


def test_a_second_run_on_the_same_day_is_recorded_too(project):
    for status in ("failed", "completed"):
        project.ok("task_archive", task_dir=project.task(status=status))
    [history] = (project.root / "memory/task-history").glob("*/t.md")
    assert ["Run: 001" in history.read_text(), "Run: 002" in history.read_text()] == [True, True]


def test_recall(project):
    project.write("memory/task-history/2020-01-01/old.md", "a cache, common\n")
    project.write("memory/task-history/2026-01-01/rate-limiter.md", "common\n")
    project.write("memory/task-history/2026-01-01/other.md", "the rate of caching, common\n")
    project.write("memory/task-lessons/orders.md", "迁移订单表 common\n")
    assert project.ok("task_recall", keywords="the rateLimiter for_my-API")["keywords"] == [
        "rate",
        "limiter",
        "my",
        "api",
    ]
    assert recalled(project, "rate") == ["rate-limiter.md", "other.md"]
    assert recalled(project, "订单") == ["orders.md"]
    assert recalled(project, "common cache", top=1) == ["old.md"]
    assert recalled(project, "cach", since="2025-01-01") == ["other.md"]
    project.refused("INVALID_PARAMS", "task_recall", keywords="x", since="last week")


def test_the_default_schema(project):
    answer = project.ok("task_instructions", task_dir=project.task(), artifact_id="spec")
    assert answer["available_artifacts"] == ["brief", "spec", "plan"]
    assert answer["dependencies"] == [
        {"id": "brief", "done": True, "content": "## Success criteria\n\n- It works\n"}
    ]
    assert "Given" in answer["template"]
    assert "brief, spec" in project.refused(
        "INVALID_PARAMS", "task_instructions", task_dir="spec-task/t", artifact_id="x"
    )


def test_a_project_overrides_the_schema(project):
    project.write(
        f"{SCHEMA}/schema.yaml", "artifacts:\n- {id: b, requires: [a], template: b.md}\n- {id: a}\n"
    )
    project.write(f"{SCHEMA}/b.md", "Ours")
    answer = project.ok("task_instructions", task_dir=project.task(), artifact_id="b")
    assert (answer["template"], answer["artifact_states"]) == (
        "Ours",
        {"a": "ready", "b": "blocked"},
    )


@pytest.mark.parametrize(
    ("artifact", "cause"),
    [
        ("requires: [a]", "cycle"),
        ("generates: ../x.md", "leads out"),
        ("template: /etc/passwd", "leads out"),
    ],
)
def test_a_bad_schema(project, artifact, cause):
    project.write(f"{SCHEMA}/schema.yaml", f"artifacts:\n- {{id: a, {artifact}}}\n")
    assert cause in project.refused(
        "CONFIG_INVALID", "task_instructions", task_dir=project.task(), artifact_id="a"
    )


def test_the_five_levels(project):
    def level():
        return project.ok("task_list")["level"]

    assert level() == "empty"
    run = project.task()
    assert level() == "in_progress"
    (project.root / "spec-task/t/brief.md").unlink()
    assert level() == "skeleton"
    project.move(run, "cancelled")
    assert level() == "all_done"
    shutil.rmtree(project.root / "spec-task")
    assert level() == "none"


def test_the_list_puts_active_tasks_first_and_is_capped(project):
    project.task("z")
    for number in range(60):
        project.write(f"spec-task/a{number}/status.yaml", "status: completed\n")
    answer = project.ok("task_list")
    assert (answer["tasks"][0]["target"], len(answer["tasks"]), answer["total_tasks"]) == (
        "z",
        50,
        61,
    )
    assert project.ok("task_list", status="running")["total_tasks"] == 1
