"""Every session has a change, turn by turn, and a task gets the turns of its sessions."""

import json
import os
import subprocess

import pytest

from spectask_core import Refusal
from spectask_core.code.change import change_in_turn, change_since_review, whole_change
from tests.project import Project


def change(project, target):
    return whole_change(project.item(target).code)


def own(project, target):
    return [file.path for file in change(project, target).own_files]


def lines(told):
    changed = (line for file in told.own_files for line in told.lines(file))
    signs = {"added": "+", "removed": "-"}
    return [signs[line.kind] + line.text for line in changed if line.kind in signs]


def edit(agent, path, text, project=None):
    file = (project or agent.project).root / path
    assert "block" not in agent.hook(
        "before-tool-call", tool="Edit", params={"file_path": str(file)}
    )
    (project or agent.project).write(path, text)


def numbered(**changed):
    return "".join(f"{changed.get(f'l{n}', n)}\n" for n in range(20))


def hand_over(agent, run):
    agent.call("steps_update", task_dir=run, changes=[{"id": 1, "status": "completed"}])
    criteria = [{"criterion": "It works", "result": "passed", "command": "true"}]
    agent.call("task_verify", task_dir=run, action={"action": "finalize", "criteria": criteria})


def test_the_row_grows_with_the_turns_and_goes_with_the_approval(repo, new_session):
    agent = new_session()
    edit(agent, "a.py", "a\n")
    agent.stop()
    (first,) = repo.workspace.inbox()
    repo.write("mine.txt", "the person's\n")
    agent.prompt()
    edit(agent, "b.py", "b\n")
    agent.stop()
    (second,) = repo.workspace.inbox()
    assert (first["reason"], second["reason"]) == (
        "review: 1 file, +1 −0",
        "review: 2 files, +2 −0",
    )
    assert first["since"] == second["since"]
    assert lines(change_in_turn(repo.item(agent.target).code, 2)) == ["+b"]
    repo.act("approve", agent.target)
    assert repo.inbox() == [("land", agent.target)]
    assert "approve" not in agent.prompt()
    agent.stop()
    assert repo.inbox() == [("land", agent.target)]


def test_the_persons_lines_in_the_agents_file_are_not_counted(repo, new_session):
    repo.write("a.py", numbered())
    agent = new_session()
    edit(agent, "a.py", numbered(l1="agent"))
    agent.stop()
    repo.write("a.py", numbered(l1="agent", l10="person"))
    assert lines(change(repo, agent.target)) == ["-1", "+agent"]
    agent.prompt()
    edit(agent, "a.py", numbered(l1="agent", l10="person", l18="again"))
    assert lines(change(repo, agent.target)) == ["-1", "+agent", "-18", "+again"]


def test_what_the_person_stashes_is_named_until_it_is_back(repo, new_session):
    agent = new_session()
    edit(agent, "README.md", "New\n")
    agent.stop()
    repo.git("stash")
    agent.prompt()
    agent.stop()
    assert str(change(repo, agent.target).size) == "1 file not shown"
    repo.git("stash", "pop")
    assert own(repo, agent.target) == ["README.md"]


def test_a_task_takes_over_its_turn_and_leaves_the_rest_to_the_session(repo, new_session):
    agent = new_session()
    edit(agent, "before.py", "x\n")
    run = agent.task()
    agent.stop()
    repo.write("mine.txt", "the person's\n")
    agent.prompt()
    edit(agent, "during.py", "x\n")
    hand_over(agent, run)
    edit(agent, "after.py", "x\n")
    agent.stop()
    assert own(repo, "job") == ["before.py", "during.py"]
    assert own(repo, agent.target) == ["after.py"]
    assert repo.inbox() == [("unreviewed", agent.target)]


def test_a_task_that_was_only_written_down_hides_no_edit_and_gets_none(repo, new_session):
    first = new_session()
    edit(first, "a.py", "x\n")
    first.call("task_create", task_name="later", brief="Do.")
    first.stop()
    assert ("unreviewed", first.target) in repo.inbox()
    second = new_session("two")
    for status in ("assigned", "running"):
        second.call("task_transition", task_dir="spec-task/later", status=status)
    edit(second, "b.py", "x\n")
    assert own(repo, "later") == ["b.py"]


def test_a_subtasks_and_a_cancelled_runs_code_is_part_of_the_task(repo, new_session):
    agent = new_session()
    run = agent.task()
    agent.task("part", parent=run)
    edit(agent, "a.py", "x\n")
    agent.stop()
    assert own(repo, "job") == own(repo, "job/part") == ["a.py"]
    repo.act("cancel", "job")
    repo.act("retry", "job")
    repo.move("spec-task/job", "assigned", "running")
    repo.write("b.py", "x\n")
    assert own(repo, "job") == ["a.py", "b.py"]


def test_other_trees_count_for_what_was_edited_there(repo, new_session):
    side, helpers = repo.work_tree("side"), repo.work_tree("helpers")
    agent = new_session()
    agent.task()
    edit(agent, "far.py", "x\n", side)
    side.write("theirs.py", "x\n")
    helper = new_session("helper", agent, project=helpers)
    helper.run()
    helpers.write("helped.py", "x\n")
    helper.hook("session-end")
    agent.stop()
    assert sorted(own(repo, "job")) == ["far.py", "helped.py"]


def test_two_sessions_in_one_tree_are_told_apart_by_their_edits(repo, new_session):
    one, two = new_session(), new_session("two")
    edit(one, "a.py", "x\n")
    edit(two, "b.py", "x\n")
    files = change(repo, one.target).files
    assert [(file.path, file.by) for file in files] == [("a.py", None), ("b.py", two.target)]


def test_the_turn_of_a_killed_agent_ends_when_the_person_looks(repo, new_session):
    agent = new_session()
    edit(agent, "a.py", "x\n")
    agent.kill()
    assert repo.inbox() == [("unreviewed", agent.target)]
    ledger = {name: data for name, data in repo.files().items() if "/store/" not in name}
    assert repo.inbox() and ledger.items() <= repo.files().items()
    repo.cli("diff", agent.target)
    repo.write("mine.txt", "x\n")
    assert own(repo, agent.target) == ["a.py"]


def test_after_a_conflict_only_its_resolution_is_new(repo, new_session):
    repo.write("a.py", numbered())
    repo.commit()
    side = repo.work_tree("side")
    agent = new_session(project=side)
    edit(agent, "a.py", numbered(l1="agent", l10="also"))
    side.commit()
    agent.stop()
    repo.act("reject", agent.target, "Rebase it")
    repo.write("a.py", numbered(l1="main", l18="far"))
    repo.commit()
    agent.prompt()
    with pytest.raises(subprocess.CalledProcessError):
        side.git("rebase", "main")
    edit(agent, "a.py", numbered(l1="both", l10="also", l18="far"))
    side.git("add", "-A")
    side.git("-c", "core.editor=true", "rebase", "--continue")
    agent.stop()
    assert lines(change(repo, agent.target)) == ["-main", "+both", "-10", "+also"]
    since = lines(change_since_review(repo.item(agent.target).code))
    assert [line for line in since if line[1] not in "<=>"] == ["-agent", "-main", "+both"]


def test_work_on_a_branch_that_the_agent_has_left_is_still_shown(repo, new_session):
    agent = new_session()
    repo.git("checkout", "-qb", "feature")
    edit(agent, "a.py", "x\n")
    repo.commit()
    repo.git("checkout", "-q", "main")
    agent.stop()
    assert own(repo, agent.target) == ["a.py"]


def test_a_handed_over_change_stays_when_its_tree_is_reused(repo, new_session):
    side = repo.work_tree("side")
    agent = new_session(project=side)
    run = agent.task(sign_off=True)
    edit(agent, "a.py", "x\n")
    hand_over(agent, run)
    repo.git("worktree", "remove", "--force", "../side")
    repo.git("branch", "-D", "side")
    repo.work_tree("side").write("other.py", "x\n")
    assert own(repo, "job") == ["a.py"]
    assert "none was run" in repo.cli("check", "job", "--yes").stderr


def test_approve_by_command_is_bound_to_the_last_diff(repo, new_session):
    agent = new_session()
    run = agent.task(sign_off=True)
    hand_over(agent, run)
    edit(agent, "late.py", "x\n")
    with pytest.raises(Refusal, match=r"late\.py"):
        repo.act("approve", "job")
    repo.cli("diff", "job")
    repo.act("approve", "job")
    repo.act("reopen", "job", "More")
    repo.write("late.py", "y\n")
    repo.act("undo", "job")
    assert lines(change(repo, "job")) == ["+x"]


def test_a_slow_git_stalls_one_turn_at_most(repo, new_session, monkeypatch, tmp_path):
    agent = new_session()
    agent.stop()
    real_path = os.environ["PATH"]
    slow = Project(tmp_path / "bin", as_it_is=False)
    slow.write("git", f"#!/bin/sh\necho >> {slow.root}/calls; exec sleep 9\n").chmod(0o755)
    monkeypatch.setattr("spectask_core.sessions.turns.LONGEST_START", 0.5)
    monkeypatch.setenv("PATH", f"{slow.root}:{real_path}")
    agent.prompt()
    agent.prompt()
    assert (slow.root / "calls").read_text() == "\n"
    monkeypatch.setenv("PATH", real_path)
    repo.write("a.py", "x\n")
    agent.stop()
    told = change(repo, agent.target)
    assert (lines(told), "too slow" in " ".join(told.notices)) == (["+x"], True)


def test_the_stop_hook_leaves_its_snapshot_to_another_process(repo, new_session):
    agent = new_session()
    edit(agent, "a.py", "x\n")
    given = json.dumps({"cwd": str(repo.root), **agent.given})
    assert repo.cli("hook", "stop", stdin=given).stdout == "{}\n"
    assert repo.inbox() == [("unreviewed", agent.target)]


@pytest.mark.parametrize("ender", ["agent", "person"])
@pytest.mark.parametrize("ending", ["--abort", "--continue"])
def test_a_rebase_that_outlasts_its_turn_hides_no_work(repo, new_session, ender, ending):
    repo.write("a.txt", numbered())
    repo.commit()
    tree = repo.work_tree("side")
    agent = new_session(project=tree)
    for path, text in (("a.txt", numbered(l1="ours")), ("later.txt", "later\n")):
        edit(agent, path, text)
        tree.commit()
    repo.write("a.txt", numbered(l1="theirs"))
    repo.write("of_main.txt", "main\n")
    repo.commit()
    with pytest.raises(subprocess.CalledProcessError):
        tree.git("rebase", "main")
    agent.stop()
    if ender == "agent":
        agent.prompt()
    if ending == "--continue":
        tree.write("a.txt", numbered(l1="ours"))
        tree.git("add", "a.txt")
    tree.git("-c", "core.editor=true", "rebase", ending)
    told = change(repo, agent.target)
    assert [file.path for file in told.own_files] == ["a.txt", "later.txt"]
    assert "+later" in lines(told)
    if ending == "--abort":
        assert lines(told) == ["-1", "+ours", "+later"]


@pytest.mark.parametrize("has_edited", [False, True])
def test_a_workflow_takes_the_place_of_the_task_that_asked_for_it(repo, new_session, has_edited):
    repo.cli("new", "Cards", "-m", "Build it as a workflow.")
    tree = repo.work_tree("side")
    reader, agent = new_session("reader"), new_session(project=tree)
    task_dir = str(repo.root / "spec-task/cards")
    agent.call("task_resume", task_dir=task_dir, start=True)
    reader.call("task_resume", task_dir=task_dir)
    assert "note" not in reader.call("state", action="init", kb_dir="other")
    edit(agent, "docs/gifts/architecture.md", "Written before the workflow began.\n")
    if has_edited:
        edit(agent, "early.py", "early\n")
    note = agent.call("state", action="init", kb_dir="docs/gifts")["note"]
    edit(agent, "late.py", "late\n")
    if has_edited:
        assert ("finish it too" in note, repo.item("cards").status) == (True, "running")
    else:
        assert ("takes the place" in note, repo.item("cards").status) == (True, "cancelled")
    assert ("early.py" in own(repo, "cards")) == has_edited
    assert own(repo, "gifts") == ["late.py"]
