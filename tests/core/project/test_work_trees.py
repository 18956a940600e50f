"""One project in many work trees."""

import json
import queue

import pytest

from spectask_core.errors import Refusal
from spectask_core.live.monitor import Monitor
from tests.core.agent.hooks.test_hooks import call, context, edit
from tests.core.sessions.test_bindings import comments, take_up
from tests.project import WAITING, Project, until

GATE = "docs/features/f"


def claim(tree, agent):
    return tree.state(GATE, "claim_next", agent=agent)["task"]["id"]


def test_every_tree_shows_the_work_of_all(repo):
    side = repo.work_tree("side")
    repo.task("here")
    assert side.task("there").startswith(str(side.root))
    assert repo.targets() == side.targets() == ["here", "there"]
    assert [each["branch"] for each in repo.workspace.status()["tasks"]] == ["main", "side"]


def test_the_trees_of_a_bare_repository(repo, tmp_path):
    repo.git("clone", "-q", "--bare", ".", "../bare.git")
    bare = Project(tmp_path / "bare.git", as_it_is=True)
    for name in ("one", "two"):
        bare.work_tree(name).task(f"in-{name}")
    tasks = json.loads(bare.cli("status", "--json").stdout)["tasks"]
    assert [each["target"] for each in tasks] == ["in-one", "in-two"]


def test_a_nested_repository_belongs_to_the_project_and_takes_its_config(repo):
    repo.git("init", "-q", "libs/inner")
    inner = Project(repo.root / "libs/inner", as_it_is=True)
    inner.workflow(at="architecture")
    done = {"action": "update_phase", "phase": "architecture", "status": "done"}
    inner.refused("APPROVAL_REQUIRED", "state", kb_dir=GATE, **done)
    assert repo.inbox() == inner.inbox() == [("approval", "f")]


def test_equal_names_get_distinct_targets(repo):
    side = repo.work_tree("side")
    here, there = repo.task(), side.task()
    assert repo.targets() == ["shop:t", "side:t"]
    repo.act("cancel", "side:t")
    repo.act("pause", "t")  # the one where the person stands
    assert (repo.status(here), side.status(there)) == ("blocked", "cancelled")


def test_workflows_of_one_name_go_by_their_folders(project):
    for folder in ("docs/a", "docs/b"):
        project.state(folder, "init", name="f")
    assert project.targets() == ["docs/a", "docs/b"]
    with pytest.raises(Refusal, match=r"ambiguous.*docs/a, docs/b"):
        project.act("pause", "f")


def test_a_copy_of_the_config_never_loosens_the_main_checkouts(repo):
    repo.configure(approvals={"require_human": True}, completion={"requires_human": True})
    side = repo.work_tree("side").configure(approvals={"require_human": False})
    config = side.ok("config_merge")["config"]
    assert config["approvals"]["require_human"] and config["completion"]["requires_human"]


def test_a_call_through_any_copy_acts_on_the_one_record(repo):
    repo.workflow(edges={"A": [], "B": [], "C": []})
    repo.commit()
    left, right = repo.work_tree("left"), repo.work_tree("right")
    assert [claim(left, "l"), claim(right, "r"), claim(repo, "m")] == ["A", "B", "C"]
    assert repo.targets() == ["f"]
    assert left.state(GATE, "get_state")["kb_dir"] == str(left.root / GATE)
    assert [each["name"] for each in left.ok("task_list")["workflows"]] == ["f"]


def test_a_merged_copy_carries_on_when_its_tree_is_removed(repo):
    side = repo.work_tree("side")
    take_up(side)
    side.commit()
    repo.git("merge", "-q", "side")
    assert repo.item("t").root == str(side.root)
    repo.act("pause", "t", "Not merged")
    repo.git("worktree", "remove", "--force", "../side")
    assert (repo.item("t").root, repo.item("t").status) == (str(repo.root), "blocked")
    assert "Not merged" in edit(repo)
    assert repo.ok("task_resume", task_dir=side.root / "spec-task/t")["status"] == "blocked"


def test_a_gates_documents_are_those_that_the_asking_agent_wrote(repo):
    repo.workflow(at="architecture")
    repo.act("reject", "f", "Again")
    repo.commit()
    side = repo.work_tree("side")
    side.write(f"{GATE}/architecture.md", "Second draft\n")
    call(side, "state", kb_dir=GATE, action="update_phase", phase="architecture", status=WAITING)
    [document] = repo.item("f").under_review("architecture").documents
    assert document.text == "Second draft\n"
    assert not edit(side, f"{GATE}/architecture.md")
    assert str(side.root / GATE) in edit(side, "app.py")


def test_a_decision_is_delivered_once_in_a_repository(repo):
    repo.task()
    repo.act("note", "t", "Delete it")
    repo.commit()
    side = repo.work_tree("side")
    assert comments(side.ok("task_resume", task_dir="spec-task/t")) == ["Delete it"]
    assert comments(repo.ok("task_resume", task_dir="spec-task/t")) == []
    assert "Delete it" not in context(side, "another")


def test_the_console_follows_trees_as_they_come_and_go(repo):
    repo.task("old")
    repo.commit()
    monitor = Monitor([str(repo.root)], queue.SimpleQueue().put)
    monitor.start()

    def shows(**statuses):
        until(lambda: {each.target: each.status for each in monitor.snapshot.items()} == statuses)
        return len(monitor.snapshot.items()) == len(statuses)

    try:
        until(lambda: monitor.snapshot.mode == "live")
        side = repo.work_tree("side")
        run = side.task("new")
        assert shows(old="running", new="running")
        side.move(run, "failed")
        side.move("spec-task/old", "blocked")
        assert shows(old="blocked", new="failed")
        repo.git("worktree", "remove", "--force", "../side")
        assert shows(old="blocked")
    finally:
        monitor.stop()
