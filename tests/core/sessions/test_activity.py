"""What the hooks' reports and a real process say about an agent, and about its work."""

import json
import os
import shutil
import stat
import time

import pytest

from spectask_core.handout.rules import refusal_of
from spectask_core.loading.reading import read_snapshot
from spectask_core.loading.roster import Roster
from spectask_core.project.roots import ledger_of
from spectask_core.supervision.inbox import inbox
from tests.project import Project
from tests.session import answer_of

AGENTS = ".git/spectask/agents"


def later(project, seconds):
    snapshot = read_snapshot([str(project.root)])
    ledgers = [ledger_of(str(project.root))]
    return Roster().agents(ledgers, snapshot.workspaces, time.time() + seconds)


def test_a_session_is_seen_through_a_turn_without_any_task(repo, new_session):
    one = new_session()
    assert one.shown | {"since": ""} == {
        "id": one.id,
        "name": f"agent-{one.id[:3]}",
        "host": None,
        "state": "working",
        "since": "",
        "work_tree": str(repo.root),
        "branch": "main",
        "target": None,
        "doing": "",
        "last_message": "",
        "parent": None,
        "landed": None,
        "hold": None,
    }
    one.run("make paint", call_id="1")
    assert one.shown["doing"] == "make paint"
    one.hook("after-tool-call", call_id="1")
    assert one.shown["doing"] == ""
    one.stop("It is\ngreen.")
    assert (one.state, one.shown["last_message"]) == ("idle", "It is green.")
    assert json.loads(repo.cli("agents", "--json").stdout) == {"agents": [one.shown]}
    assert one.target in repo.cli("agents").stdout
    one.hook("session-end")
    assert one.state == "ended"
    one.prompt()
    assert one.state == "working"


def test_a_late_result_changes_no_state(new_session):
    one = new_session()
    one.run("first", call_id="1")
    one.run("second", call_id="2")
    one.hook("after-tool-call", call_id="1")
    assert one.shown["doing"] == "second"
    one.stop()
    one.hook("after-tool-call", call_id="2")
    assert one.state == "idle"


def test_a_silent_turn_is_unknown_unless_the_host_reports_its_status(repo, new_session):
    one = new_session()
    assert [each.state for each in later(repo, 180)] == ["unknown"]
    one.hook("status", status="working")
    assert [each.state for each in later(repo, 180)] == ["working"]
    one.hook("status", status="idle")
    assert [each.state for each in later(repo, 86_000)] == ["idle"]


def test_without_a_process_nothing_is_called_lost(repo, new_session):
    new_session(pid="").stop()
    assert [each.state for each in later(repo, 7_200)] == ["unknown"]


def test_a_killed_agent_is_lost_even_before_its_parent_has_collected_it(new_session):
    one = new_session()
    helper = new_session("helper", one)
    one.process.kill()
    os.waitid(os.P_PID, one.process.pid, os.WEXITED | os.WNOWAIT)
    assert (one.state, helper.state) == ("lost", "lost")


def test_subagents_follow_their_parent_and_ended_ones_leave_the_list(repo, new_session):
    one, two = new_session("one"), new_session("two")
    helper = new_session("helper", one, role="Explore")
    assert [each["id"] for each in repo.agents()] == [one.id, helper.id, two.id]
    assert helper.shown["parent"] == one.id and helper.shown["name"].startswith("Explore-")
    helper.hook("session-end")
    assert [each.is_shown for each in later(repo, 90)] == [True, False, True]


def test_its_work_tree_branch_name_and_work_are_known(repo, new_session):
    side = repo.work_tree("side")
    one = new_session(project=side)
    one.task(agent="painter")
    shown = repo.agents()[0]
    assert [shown[key] for key in ("name", "work_tree", "branch", "target")] == [
        "painter",
        str(side.root),
        "side",
        "job",
    ]
    assert repo.act("note", "agent:painter", "Hello")


@pytest.mark.parametrize("has_git", [True, False])
def test_only_short_excerpts_are_stored_and_only_for_the_user(repo, new_session, tmp_path, has_git):
    project = repo if has_git else Project(tmp_path / "plain")
    one = new_session(project=project)
    one.run("echo " + "secret " * 1_000)
    one.stop("\ud800" + "word " * 1_000)
    project.act("note", one.target, "Hello")
    top = project.root / (AGENTS if has_git else "spec-task/.local/agents")
    for path in (top, *top.rglob("*")):
        if path.suffix != ".flock":
            assert not stat.S_IMODE(path.stat().st_mode) & 0o077, path
            assert path.is_dir() or path.parent.name == "turns" or path.stat().st_size < 1_000
    if not has_git:
        project.git("init")
    assert project.git("status", "--porcelain") == ""


def test_nothing_is_stored_in_a_repository_that_does_not_use_spectask(tmp_path, new_session):
    (tmp_path / "other").mkdir()
    other = Project(tmp_path / "other", as_it_is=True).under_git()
    new_session(project=other).run()
    assert not (other.root / ".git/spectask").exists()


@pytest.mark.parametrize("content", ["", "{", "[]", '{"a": 1}', '["x"]', "[1, 2, 3]"])
def test_a_damaged_report_is_left_out(repo, new_session, content):
    one = new_session()
    one.run()
    [folder] = (repo.root / AGENTS).iterdir()
    for name in ("call", "stop", "prompt-1", "parent"):
        (folder / name).write_text(content)
    assert one.state == "working" and one.may_edit()


def test_old_sessions_are_forgotten_unless_they_live(repo, new_session):
    new_session("gone").kill()
    alive = new_session("alive")
    for folder in (repo.root / AGENTS).iterdir():
        os.utime(folder, (0, time.time() - 4 * 86_400))
    new = new_session("new")
    assert {each.name[:6] for each in (repo.root / AGENTS).iterdir()} == {alive.id, new.id}


def test_a_hook_works_where_it_cannot_report(repo, new_session):
    one = new_session()
    one.task()
    repo.act("pause", "job")
    shutil.rmtree(repo.root / AGENTS)
    repo.write(AGENTS, "")
    assert not one.may_edit() and repo.agents() == []


def test_unfinished_work_is_in_the_inbox_while_its_agent_is_idle_or_gone(repo, new_session):
    one = new_session()
    one.task()
    assert repo.inbox() == []
    one.stop("Half done.")
    [item] = repo.workspace.inbox()
    assert item["kind"] == "idle" and "Half done." in item["reason"] and "job" in item["prompt"]
    one.prompt()
    assert repo.inbox() == []
    one.kill()
    assert repo.inbox() == [("lost", "job")]
    repo.act("cancel", "job")
    assert repo.inbox() == []


def finish(session, task_dir):
    session.call("steps_update", task_dir=task_dir, changes=[{"id": 1, "status": "completed"}])
    criteria = [{"criterion": "It works", "result": "passed"}]
    session.call(
        "task_verify", task_dir=task_dir, action={"action": "finalize", "criteria": criteria}
    )


def may_be_handed_out(repo, target):
    snapshot = read_snapshot([str(repo.root)])
    return refusal_of(snapshot, repo.item(target), time.time()) is None


@pytest.mark.parametrize("stopping", ["stop", "kill"])
def test_work_that_an_agent_has_turned_from_is_in_the_inbox_once_it_stops(
    repo, new_session, stopping
):
    one = new_session()
    first = one.task("first")
    one.call("task_create", task_name="for-later", brief="Do.")
    finish(one, one.task("second"))
    assert repo.inbox() == []
    assert not may_be_handed_out(repo, "first")

    getattr(one, stopping)()
    assert repo.inbox() == [("stale", "first")]
    assert repo.workspace.inbox()[0]["reason"] == f"left unfinished by agent-{one.id[:3]}"
    assert may_be_handed_out(repo, "first")

    new_session("two").call("task_transition", task_dir=first, status="running")
    assert repo.inbox() == []


def test_a_task_is_not_left_while_its_agent_has_a_subtask_to_finish(repo, new_session):
    one = new_session()
    part = one.task("part", parent=one.task("job"))
    one.stop()
    assert repo.inbox() == [("idle", "job/part")]
    one.prompt()
    finish(one, part)
    one.stop()
    assert repo.inbox() == [("stale", "job")]


def test_work_that_a_subagent_has_turned_from_is_left_only_when_its_parent_stops(repo, new_session):
    one = new_session()
    helper = new_session("helper", parent=one)
    helper.task("first")
    finish(helper, helper.task("second"))
    helper.hook("session-end")
    assert repo.inbox() == []
    one.stop()
    assert repo.inbox() == [("stale", "first")]


@pytest.mark.parametrize("has_broken_off", [False, True])
def test_an_agent_that_a_message_has_not_woken_is_in_the_inbox(repo, new_session, has_broken_off):
    def rows_after(seconds):
        rows = inbox(read_snapshot([str(repo.root)]), time.time() + seconds)
        return [(row.kind, row.item.target, row.in_words) for row in rows]

    one = new_session()
    if has_broken_off:
        one.task()
        one.hook("status", status="failed", error="Overloaded")
    else:
        one.stop()
    repo.act("note", one.target, "Go on")
    assert rows_after(0) == []
    assert rows_after(61) == [("idle", one.target, "has not woken for your message")]
    one.prompt()
    assert rows_after(61) == []


def test_a_cancelled_agent_that_breaks_off_leaves_its_work_in_the_inbox(repo, new_session):
    one = new_session()
    one.task()
    repo.act("cancel", one.target)
    one.hook("status", status="failed", error="Overloaded")
    assert repo.inbox() == [("idle", "job")]


def test_work_that_was_left_is_in_the_inbox_again_after_a_pause(repo, new_session):
    one = new_session()
    one.task("first")
    finish(one, one.task("second"))
    one.stop()
    repo.act("pause", "first")
    repo.act("unblock", "first")
    assert repo.inbox() == [("stale", "first")]


def test_work_that_waits_for_the_person_is_not_also_idle(repo, new_session):
    one = new_session()
    one.call("task_ask", task_dir=one.task(), question="Which?", timeout_seconds=0)
    assert one.state == "waiting"
    one.stop()
    assert repo.inbox() == [("question", "job")]


def test_an_agent_that_has_only_read_the_work_does_not_have_it(repo, new_session):
    one, reader = new_session("one"), new_session("reader")
    reader.call("steps_read", task_dir=one.task())
    reader.stop()
    assert repo.inbox() == []
    reader.prompt()
    one.stop()
    assert repo.inbox() == [("idle", "job")]


def test_work_is_attended_while_a_subagent_is_at_it(repo, new_session):
    one = new_session()
    one.task()
    helper = new_session("helper", one)
    one.stop()
    assert repo.inbox() == []
    helper.hook("session-end")
    assert repo.inbox() == [("idle", "job")]


def test_a_dead_agents_task_goes_back_to_the_pool_while_another_works(repo, new_session):
    kb_dir = repo.workflow(edges={"A": [], "B": []})
    dead, busy = new_session("dead"), new_session("busy")
    for each in (dead, busy):
        each.call("state", action="claim_next", kb_dir=kb_dir)
    dead.kill()
    assert repo.inbox() == [("lost", "f:A")]
    repo.act("release", "f:A")
    assert repo.inbox() == []
    heir = new_session("heir")
    heir.call("state", action="claim_next", kb_dir=kb_dir)
    assert heir.shown["target"] == "f:A" and repo.inbox() == []


def test_work_is_not_silent_while_its_agent_is_heard(repo, new_session):
    one = new_session()
    file = f"{one.task()}/status.yaml"
    one.run()
    snapshot = read_snapshot([str(repo.root)])
    timeout = 60 * snapshot.workspaces[0].config.runtime.task_timeout
    just_after = (os.stat(file).st_mtime + snapshot.agents[0].heard_at) / 2 + timeout
    assert inbox(snapshot, just_after) == []
    [silent] = inbox(snapshot, just_after + 60)
    assert silent.kind == "stale" and "task_resume" in silent.prompt


@pytest.mark.parametrize(
    ("tool", "params", "kind"),
    [
        ("Bash", {"command": "rm -r build"}, "permission"),
        ("AskUserQuestion", {"questions": [{"question": "Which?"}]}, "question"),
        ("ExitPlanMode", {"plan": "# Paint"}, "approval"),
    ],
)
def test_a_hosts_prompt_is_in_the_inbox_until_its_call_has_run(
    repo, new_session, tool, params, kind
):
    one = new_session()
    assert answer_of(one.asks_in_claude(tool, **params)) == {}  # no console is open
    assert repo.inbox() == [(kind, one.target)] and one.state == "waiting"
    for action in ("approve", "reject", "answer"):
        assert repo.cli(action, one.target, "-m", "Yes").returncode == 1
    one.hook("after-tool-call", tool="Read", params={"file_path": "other"})
    assert one.state == "waiting"
    one.hook("after-tool-call", tool=tool, params=params | {"answers": {}})
    assert repo.inbox() == [] and one.state == "working"
