"""The config that the person last accepted stays in force, whatever happens to the file."""

import json
import shutil

import pytest

from spectask_core import Refusal
from spectask_core.agent.tools.base import Caller
from spectask_core.agent.tools.registry import call_tool
from spectask_core.doctor import examine
from spectask_core.storage.events import Actor
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.actions.perform import perform
from tests.project import WAITING, Project

CONFIG = "spec-task/config.yaml"
LOOSE = "completion:\n  requires_human: false\n"
ALARM = ("settings", "settings:shop")


@pytest.fixture
def guarded(tmp_path):
    """Set up as the README says, and not committed."""
    (tmp_path / "shop").mkdir()
    project = Project(tmp_path / "shop", as_it_is=True).under_git()
    assert project.cli("init", "--sign-off").returncode == 0
    return project


def completes_alone(project, name="t"):
    run = project.task(name, steps=1, done=1)
    project.criterion(run)
    return project.finalize(run)["auto_completed"]


@pytest.mark.parametrize("command", [("stash", "-u"), ("clean", "-fdx")])
def test_git_takes_the_file_and_not_the_sign_off(guarded, command):
    guarded.git(*command)
    assert guarded.inbox() == [ALARM]
    assert not guarded.ok("config_merge")["created"]
    assert not completes_alone(guarded)
    assert [each.problem for area in examine(str(guarded.root)) for each in area.findings] == [
        "config.yaml is gone"
    ]
    guarded.act("restore", ALARM[1])
    assert "requires_human: true" in (guarded.root / CONFIG).read_text()
    assert ALARM not in guarded.inbox()


def test_a_looser_file_changes_nothing_until_it_is_accepted(guarded):
    guarded.write(CONFIG, f"{LOOSE}runtime:\n  task_timeout: 5\n")
    assert guarded.ok("config_merge")["config"]["runtime"]["task_timeout"] == 60
    assert "+  requires_human: false" in guarded.cli("diff", ALARM[1]).stdout
    assert guarded.cli("init").returncode == 0  # which an agent may run
    assert not completes_alone(guarded)
    guarded.act("accept", ALARM[1])
    assert completes_alone(guarded, "next")
    assert ALARM not in guarded.inbox()


def test_a_stricter_file_counts_at_once_and_stays(repo):
    assert completes_alone(repo)
    repo.write(CONFIG, "approvals: {require_human: true}\ncompletion: {requires_human: true}\n")
    assert not completes_alone(repo, "second")
    repo.git("checkout", "--", CONFIG)
    assert not completes_alone(repo, "third")


def test_accepting_is_bound_to_what_was_shown(guarded):
    guarded.write(CONFIG, LOOSE)
    shown = guarded.item(ALARM[1])
    guarded.write(CONFIG, f"{LOOSE}  requires_verification: false\n")
    with pytest.raises(Refusal, match="since you looked"):
        perform(ACTIONS["accept"], shown, Request(), Actor("tester", "cli"))


def test_a_broken_file_opens_no_gate(repo, new_session):
    agent = new_session()
    agent.call("state", action="init", kb_dir="docs/f")
    agent.call(
        "state", action="update_phase", kb_dir="docs/f", phase="architecture", status=WAITING
    )
    repo.write(CONFIG, "approvals: [")
    assert not agent.may_edit()


def test_a_work_tree_follows_what_was_accepted_in_the_main_checkout(guarded):
    guarded.commit()
    side = guarded.work_tree("side")
    assert not completes_alone(side)
    side.write(CONFIG, LOOSE)
    assert not completes_alone(side, "second")
    guarded.write(CONFIG, LOOSE)
    guarded.act("accept", ALARM[1])
    assert completes_alone(side, "third")
    assert "settings" not in dict(guarded.inbox())


def test_a_nested_workspace_that_is_cleaned_away_keeps_its_guards(tmp_path):
    (tmp_path / "shop").mkdir()
    outer = Project(tmp_path / "shop", as_it_is=True).under_git()
    inner = Project(outer.root / "web").configure(completion={"requires_human": True})
    assert not completes_alone(inner)
    shutil.rmtree(inner.root / "spec-task")
    assert not completes_alone(inner, "second")
    assert ("settings", "settings:web") in outer.inbox()


@pytest.mark.parametrize("settings", [{"disableAllHooks": True}, {}])
def test_hooks_that_are_switched_off_or_taken_out_are_told(guarded, settings):
    guarded.cli("init", "--host", "claude")
    assert guarded.inbox() == []
    for name in ("settings.json", "settings.local.json"):
        guarded.write(f".claude/{name}", json.dumps(settings))
    assert guarded.inbox() == [("unguarded", "hooks:shop:claude")]
    guarded.act("accept", "hooks:shop:claude")
    assert guarded.inbox() == []


def test_removing_a_host_raises_no_alarm(guarded):
    guarded.cli("init", "--host", "codex")
    guarded.cli("init", "--remove")
    assert guarded.inbox() == []


def test_a_hosts_call_with_no_hook_before_it_is_told(guarded):
    caller = Caller(str(guarded.root), host="codex")
    call_tool("task_list", {}, caller)
    assert guarded.inbox() == [("unguarded", "hooks:shop:codex")]
    guarded.hook("before-tool-call", session="one", tool="task_list", params={})
    call_tool("task_list", {}, caller)
    assert guarded.inbox() == []
