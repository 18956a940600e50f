"""Every key of the configuration has its effect."""

import os
import time

import pytest

from spectask_core.project.config import DEFAULTS, unknown_keys
from spectask_core.project.settings import read_config


def policy(project, name, **settings):
    project.configure(failure_policy={name: settings})
    return project.task(done=2)


def fail(project, run, criterion="It works"):
    project.criterion(run, criterion, "failed")
    return project.finalize(run)["policy"]


def block(project, run):
    return project.log(run, "add-block", task="api", reason="gone")["policy"]


def test_the_created_file_holds_the_defaults_and_is_never_rewritten(project):
    assert project.ok("config_merge")["created"]
    doc = read_config(str(project.root))[0]
    assert (
        project.ok("config_merge")["config"] == project.ok("config_merge", format="yaml")["config"]
    )
    assert not unknown_keys(doc)
    assert read_config(str(project.root))[1] == read_config("/nonexistent")[1]
    assert doc.keys() == DEFAULTS.keys()


def test_maps_merge_deeply_and_lists_are_replaced(project):
    project.configure(failure_policy={"hard_block": {"adapt_modifies": ["plan"]}}, team="blue")
    config = project.ok("config_merge")["config"]
    assert config["failure_policy"]["hard_block"] == {
        "strategy": "adapt",
        "adapt_modifies": ["plan"],
        "on_adapt_failed": "fail",
    }
    assert config["team"] == "blue"


def test_as_people_type_it(project):
    project.write(
        "spec-task/config.yaml",
        "approvals:\n  require_human: Yes\narchive:\ntracking: {level: HIGH}\n",
    )
    config = project.ok("config_merge")["config"]
    assert (config["approvals"]["require_human"], config["tracking"]["level"]) == (True, "high")
    project.write("spec-task/config.yaml", 'runtime: {task_timeout: "45"}\n')
    assert project.ok("config_merge")["config"]["runtime"]["task_timeout"] == 45
    project.write("spec-task/config.yaml", "context: x\ntracking:\n  level: hihg\n")
    assert "line 3: tracking.level" in project.refused(
        "CONFIG_INVALID", "task_create", task_name="t", brief="b"
    )


def test_context_and_rules(project):
    project.write("AGENTS.md", "# Only a heading\n")
    project.write("README.md", "# Shop\n<!-- hidden -->\nA shop.\n" + "x" * 300)
    assert project.ok("config_merge")["config"]["context"] == "A shop.\n" + "x" * 192
    project.configure(context="Ours", rules={"plan": ["Name the rollback"]})
    answer = project.ok("task_instructions", task_dir=project.task(), artifact_id="plan")
    assert (answer["context"], answer["rules"]) == ("Ours", ["Name the rollback"])


@pytest.mark.parametrize(
    ("tracking", "level", "firmness"),
    [
        ({"level": "low"}, "in_progress", "You may"),
        ({"level": "medium"}, "in_progress", "Track work"),
        ({"level": "high"}, "skeleton", "You MUST"),
        ({"level": "low", "required_artifacts": ["spec"]}, "skeleton", "You may"),
    ],
)
def test_tracking(project, tracking, level, firmness):
    project.configure(tracking=tracking).task()
    assert project.ok("task_list")["level"] == level
    assert firmness in project.hook("before-prompt-build")["system_context"]


def test_task_timeout_goes_by_the_later_of_updated_and_mtime(project):
    file = project.write(
        "spec-task/t/status.yaml", "status: running\nupdated: 2020-01-01T00:00:00Z\n"
    )
    assert project.inbox() == []
    os.utime(file, (time.time() - 600,) * 2)
    assert project.inbox() == []
    assert project.configure(runtime={"task_timeout": 5}).inbox() == [("stale", "t")]


def test_delegation(project):
    run = project.configure(runtime={"allow_agent_self_delegation": False}).task()
    project.refused("DELEGATION_DISABLED", "task_create", task_name="s", brief="b", parent=run)


@pytest.mark.parametrize(("strategy", "second"), [("retry", "retry"), ("adaptive", "replan")])
@pytest.mark.parametrize(("on_exhausted", "status"), [("escalate", "blocked"), ("fail", "failed")])
def test_verify_failed(project, strategy, second, on_exhausted, status):
    run = policy(
        project, "verify_failed", strategy=strategy, max_retries=2, on_exhausted=on_exhausted
    )
    answers = [fail(project, run) for _ in range(3)]
    assert [(each["action"], each["attempts_left"]) for each in answers] == [
        ("retry", 2),
        (second, 1),
        (on_exhausted, 0),
    ]
    assert project.status(run) == status


def test_an_escalation_is_a_persons_to_lift_and_counts_then_restart(project):
    run = policy(project, "verify_failed", max_retries=1)
    assert [fail(project, run)["action"] for _ in range(2)] == ["retry", "escalate"]
    assert project.stored(run)["blocked_by"][0]["task"] == "supervisor"
    project.refused("APPROVAL_REQUIRED", "task_transition", task_dir=run, status="pending")
    project.refused(
        "APPROVAL_REQUIRED",
        "task_log",
        task_dir=run,
        action={"action": "remove-block", "task": "supervisor"},
    )
    project.act("unblock", "t")
    project.move(run, "assigned", "running")
    assert fail(project, run)["action"] == "retry"


def test_strategy_escalate_acts_at_once(project):
    strategies = {
        name: {"strategy": "escalate"} for name in ("verify_failed", "soft_block", "hard_block")
    }
    project.configure(failure_policy=strategies)
    runs = [project.task(name, done=2) for name in "abc"]
    answers = [
        fail(project, runs[0]),
        project.log(runs[1], "retry", step="1")["policy"],
        block(project, runs[2]),
    ]
    assert [each["action"] for each in answers] == ["escalate"] * 3
    assert [project.status(run) for run in runs] == ["blocked"] * 3


@pytest.mark.parametrize(("on_exhausted", "status"), [("escalate", "blocked"), ("fail", "failed")])
def test_soft_block(project, on_exhausted, status):
    run = project.configure(
        failure_policy={"soft_block": {"max_retries": 1}, "on_exhausted": on_exhausted}
    ).task()
    assert [project.log(run, "retry", step=step)["policy"]["action"] for step in "121"] == [
        "retry",
        "retry",
        on_exhausted,
    ]
    assert project.status(run) == status


@pytest.mark.parametrize(("then", "status"), [("escalate", "blocked"), ("fail", "failed")])
def test_hard_block_adapts_once(project, then, status):
    run = policy(project, "hard_block", adapt_modifies=["steps"], on_adapt_failed=then)
    assert block(project, run)["adapt_modifies"] == ["steps"]
    project.log(run, "remove-block", task="api")
    project.move(run, "revised", "running")
    assert block(project, run)["action"] == then
    assert project.status(run) == status


def test_hard_block_can_fail_at_once(project):
    run = policy(project, "hard_block", strategy="fail")
    assert (block(project, run)["action"], project.status(run)) == ("fail", "failed")


@pytest.mark.parametrize(
    ("key", "kept"), [("record_history", "task-lessons"), ("generate_lessons", "task-history")]
)
def test_what_an_archive_writes(project, key, kept):
    project.configure(archive={key: False, "auto_archive": True}).task(status="completed")
    assert [path.name for path in (project.root / "memory").glob("task-*")] == [kept]


def test_completion_without_verification(project):
    run = project.configure(completion={"requires_verification": False}).task(done=2)
    assert (
        project.ok("task_transition", task_dir=run, status="completed")["new_status"] == "completed"
    )


def test_completion_that_requires_a_person(project):
    run = project.configure(completion={"requires_human": True}).task(done=2)
    project.criterion(run)
    assert not project.finalize(run)["auto_completed"]
    project.refused("APPROVAL_REQUIRED", "task_transition", task_dir=run, status="completed")
    assert project.inbox() == [("verify", "t")]
    project.act("approve", "t")
    assert project.status(run) == "completed"


def test_more_places_for_workflows(project):
    project.write("build/kb/state.json", '{"name": "far", "phases": {}}')
    assert project.workspace.status()["workflows"] == []
    project.configure(workflows={"paths": ["build/*"]})
    assert [each["name"] for each in project.workspace.status()["workflows"]] == ["far"]
