"""Every surface gives the same answer to what a piece of work is waiting for."""

import builtins
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from spectask_core.assessment import PARTY_OF, Reason
from spectask_core.errors import Refusal
from spectask_core.items.base import InboxKind, Item
from spectask_core.storage.events import Actor
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.checks import CheckResult
from spectask_tui.presenters.registry import BY_KIND
from spectask_tui.status_styles import INBOX_STYLES
from tests.project import DIAMOND, graph_of


def concrete_kinds(base):
    for kind in base.__subclasses__():
        yield from concrete_kinds(kind) if kind.__subclasses__() else [kind]


def test_every_reason_has_a_party_and_every_kind_of_item_a_presenter():
    assert set(PARTY_OF) == set(Reason)
    assert set(concrete_kinds(Item)) <= set(BY_KIND)
    assert set(INBOX_STYLES) == set(InboxKind)


@pytest.fixture
def grandchild(project):
    """Ready to complete, two levels below a paused task."""
    run = project.task("leaf", parent=project.task("child", parent=project.task()), done=2)
    project.criterion(run)
    project.act("pause", "t", "Hold on")
    return run


def test_a_pause_holds_the_subtasks_in_the_tools_until_it_is_lifted(project, grandchild):
    answer = project.finalize(grandchild)
    assert not answer["auto_completed"]
    assert "Hold on" in answer["next_action"]
    for status in ("completed", "running", "failed"):
        project.refused("APPROVAL_REQUIRED", "task_transition", task_dir=grandchild, status=status)
    for parent in ("spec-task/t", grandchild):
        project.refused("APPROVAL_REQUIRED", "task_create", task_name="x", brief="b", parent=parent)
    assert project.inbox() == [("blocked", "t")]
    project.act("unblock", "t")
    assert project.finalize(grandchild)["auto_completed"]


def test_a_failure_policy_does_not_move_a_held_subtask(project, grandchild):
    project.configure(failure_policy={"hard_block": {"strategy": "fail"}})
    policy = project.log(grandchild, "add-block", task="db", reason="down")["policy"]
    assert not policy["applied"]
    assert project.status(grandchild) == "running"


def test_a_subtasks_wait_ends_on_its_parents_pause_and_again_when_that_is_lifted(project):
    child = project.task("child", parent=project.task())
    with ThreadPoolExecutor() as pool:
        for action in ("pause", "unblock"):
            waiting = pool.submit(project.ok, "task_wait", task_dir=child, timeout_seconds=20)
            project.act(action, "t")
            assert [each["action"] for each in waiting.result()["decisions"]] == [action]
    answer = project.ok("task_resume", task_dir="spec-task/t")
    assert [each["action"] for each in answer["history"] + answer["decisions"]] == [
        "pause",
        "unblock",
    ]


def test_a_subtask_of_cancelled_work_is_not_offered_for_a_retry(project):
    project.task("child", "failed", parent=project.task())
    project.act("cancel", "t")
    assert project.inbox() == []
    with pytest.raises(Refusal, match="Its parent t is cancelled"):
        project.act("retry", "t/child")
    project.act("retry", "t")
    assert project.inbox() == [("failed", "t/child")]


def test_no_sign_off_is_offered_while_a_subtask_is_under_way(project):
    parent = project.task(done=2)
    child = project.task("child", parent=parent)
    project.criterion(parent)
    assert "t/child" in project.finalize(parent)["next_action"]
    assert project.inbox() == []
    project.move(child, "cancelled")
    assert project.inbox() == [("verify", "t")]


def test_after_a_dropped_subtask_the_advice_is_to_wait_for_the_sign_off(project):
    parent = project.task(done=2)
    child = project.task("child", parent=parent)
    project.act("reject", "t/child", "Wrong")
    project.move(child, "pending", "cancelled")
    project.criterion(parent)
    assert project.finalize(parent)["next_action"].startswith("It waits for a person's sign-off")


def test_no_task_is_listed_as_ready_while_none_may_start(strict):
    kb_dir = strict.workflow(at="plan")
    loaded = strict.state(kb_dir, "init_execute", tasks=graph_of(DIAMOND))
    listed = strict.state(kb_dir, "get_ready_tasks")
    assert loaded["ready_tasks"] == listed["ready_tasks"] == []
    assert listed["blocked_tasks"] == ["A", "B", "C", "D"]
    assert "No task may start" in listed["next_action"]
    assert strict.item("f:A").status == "waiting"
    with pytest.raises(Refusal, match="Approve plan first"):
        strict.act("transition", "f:A", to="running")


@pytest.mark.parametrize("hold", ["pause", "cancel"])
def test_a_person_starts_no_task_of_a_held_workflow(project, hold):
    project.workflow()
    project.act(hold, "f")
    with pytest.raises(Refusal, match="Its workflow is"):
        project.act("transition", "f:A", to="running")


@pytest.mark.parametrize("status", ["running", "executed", "done"])
def test_execute_stays_running_once_a_task_has_started(strict, status):
    kb_dir = strict.workflow()
    strict.execute_task(kb_dir, "A", status)
    same = strict.state(kb_dir, "init_execute", tasks=graph_of(DIAMOND))
    assert same["execute_status"] == "running"
    strict.state(kb_dir, "init_execute", tasks=graph_of(DIAMOND | {"E": []}))
    strict.act("approve", "f")
    assert strict.stored(kb_dir)["phases"]["execute"]["status"] == "running"


@pytest.mark.parametrize("name", ["spec-task", "SKILL.md", "runs", "subtasks", "status.yaml"])
def test_no_name_of_a_task_changes_the_rules(project, name):
    project.configure(completion={"requires_human": True})
    parent = project.task(name)
    child = project.task("spec-task", parent=parent, done=2)
    for run in (project.task(done=2), child):
        project.criterion(run)
        assert not project.finalize(run)["auto_completed"]
    project.act("pause", name)
    project.refused("APPROVAL_REQUIRED", "task_transition", task_dir=child, status="running")


def test_nor_does_the_name_of_a_workflows_folder(strict):
    strict.state("docs/spec-task", "init")
    closing = {"action": "update_phase", "phase": "architecture", "status": "done"}
    strict.refused("APPROVAL_REQUIRED", "state", kb_dir="docs/spec-task", **closing)


def check_at(project, target, clock_offset):
    person = Actor("tester", "cli", lambda: time.time() + clock_offset)
    failed = Request(checks=(CheckResult("false", "1", ""),))
    perform(ACTIONS["check"], project.item(target), failed, person)


def test_checks_are_ordered_by_id_whatever_the_clock_says(project):
    run = project.task(done=2)
    project.criterion(run, command="false")
    kb_dir = project.workflow(edges=None)
    project.state(kb_dir, "init_execute", tasks={"A": {"test_commands": ["false"]}})
    project.execute_task(kb_dir, "A", "running")
    for target in ("t", "f:A"):
        check_at(project, target, -300)
        assert project.item(target).latest_checks()["false"].outcome == "1"
        check_at(project, target, +300)
    project.move(run, "revised", "running")
    project.execute_task(kb_dir, "A", "pending", "running")
    assert project.item("t").latest_checks() == project.item("f:A").latest_checks() == {}


def test_what_the_footer_asks_reads_no_file(project, monkeypatch):
    parent = project.task(done=2)
    project.task("child", "completed", parent=parent)
    project.criterion(parent)
    project.workflow(at="plan")
    items = [project.item(target) for target in ("t", "t/child", "f", "f:A")]
    with monkeypatch.context() as patched:
        patched.delattr(builtins, "open")
        usable = [
            name for name, action in ACTIONS.items() for item in items if not action.refusal(item)
        ]
    assert {"approve", "transition", "archive"} <= set(usable)


@pytest.mark.parametrize(("given", "trigger"), [(None, "verification"), ("ci", "ci")])
def test_the_trigger_of_a_completion_by_finalize(project, given, trigger):
    project.criterion(run := project.task(done=2))
    action = {"action": "finalize", "verified_by": given}
    project.ok("task_verify", task_dir=run, action=action, agent="builder")
    assert project.stored(run)["revisions"][-1]["trigger"] == trigger
