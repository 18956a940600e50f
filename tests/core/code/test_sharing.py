"""Runs that share a work tree: a file is set apart only if it is known to be another's."""

import pytest

from spectask_core.code.change import files_changed_between, outdated_evidence, whole_change


def owners(project, target):
    return {file.path: file.by for file in whole_change(project.item(target).code).files}


def hand_over(project, run):
    done = [{"id": number, "status": "completed"} for number in "12"]
    project.ok("steps_update", task_dir=run, changes=done)
    project.criterion(run)


@pytest.fixture
def first(repo):
    """It has written a.py, and waits for a person."""
    run = repo.task("first")
    repo.write("a.py", "x\n")
    hand_over(repo, run)
    return run


def test_at_the_same_time_only_a_listed_output_is_known(repo):
    one, two = repo.task("one"), repo.task("two")
    for name in ("a.py", "b.py", "both.py", "unknown.py"):
        repo.write(name, "x\n")
    for run, name in [(one, "a.py"), (two, "b.py"), (one, "both.py"), (two, "both.py")]:
        repo.log(run, "output", path=name)
    assert owners(repo, "one") == {"a.py": None, "both.py": None, "unknown.py": None, "b.py": "two"}
    assert owners(repo, "two") == {"b.py": None, "both.py": None, "unknown.py": None, "a.py": "one"}
    assert "belongs to two" in repo.cli("diff", "one").stdout


def test_what_the_next_run_writes_is_no_part_of_one_that_waits(repo, first):
    code = repo.item("first").code
    shown = whole_change(code)
    second = repo.task("second")
    repo.write("b.py", "x\n")
    now = whole_change(code)
    assert owners(repo, "first") == {"a.py": None, "b.py": "second"}
    assert owners(repo, "second") == {"b.py": None}
    assert (files_changed_between(shown, now), outdated_evidence(code, now)) == (
        [],
        set(),
    )
    hand_over(repo, second)
    repo.act("verify", "first", verdicts={"It works": True})
    assert repo.status(first) == "completed"
    assert owners(repo, "first") == {"a.py": None, "b.py": "second"}


def test_a_file_that_both_have_changed_stays_in_both(repo, first):
    code = repo.item("first").code
    shown = whole_change(code)
    repo.task("second")
    repo.write("a.py", "y\n")
    assert owners(repo, "first") == owners(repo, "second") == {"a.py": None}
    assert files_changed_between(shown, whole_change(code)) == ["a.py"]


def test_a_rework_is_told_from_the_run_that_came_between(repo, first):
    second = repo.task("second")
    repo.write("b.py", "x\n")
    hand_over(repo, second)
    repo.act("reject", "first", "Again")
    repo.move(first, "running")
    repo.write("c.py", "x\n")
    assert owners(repo, "first") == {"a.py": None, "c.py": None, "b.py": "second"}
    assert owners(repo, "second") == {"b.py": None, "c.py": "first"}


def test_a_run_that_has_been_running_all_along_takes_no_late_edit(repo):
    repo.task("abandoned")
    hand_over(repo, repo.task("t"))
    repo.write("late.py", "x\n")
    assert owners(repo, "t") == {"late.py": None}


def test_an_edit_while_nobody_is_at_work_is_in_every_change(repo, first):
    hand_over(repo, repo.task("second"))
    repo.write("late.py", "x\n")
    assert owners(repo, "first")["late.py"] is owners(repo, "second")["late.py"] is None


def test_runs_that_ended_earlier_or_work_elsewhere_have_no_say(repo):
    repo.write("a.py", "x\n")
    old, away = repo.task("old"), repo.task("away", "assigned")
    repo.log(old, "output", path="a.py")
    repo.move(old, "failed")
    repo.commit()
    side = repo.work_tree("side")
    side.move(away, "running")
    repo.task("t")
    side.log(away, "output", path="a.py")
    repo.write("a.py", "y\n")
    assert owners(repo, "t") == {"a.py": None}


def test_a_subtasks_files_are_its_parents_too(repo):
    child = repo.task("child", parent=repo.task("t"))
    repo.write("a.py", "x\n")
    repo.log(child, "output", path="a.py")
    assert owners(repo, "t") == owners(repo, "t/child") == {"a.py": None}


def test_a_run_and_an_execute_task_know_each_others_files(repo):
    kb_dir = repo.workflow(edges={"A": []})
    repo.execute_task(kb_dir, "A", "running")
    run = repo.task()
    for name in ("A.py", "t.py"):
        repo.write(name, "x\n")
    repo.log(run, "output", path="t.py")
    assert owners(repo, "t") == {"t.py": None, "A.py": "f:A"}
    assert owners(repo, "f:A") == {"A.py": None, "t.py": "t"}


def test_a_damaged_neighbour_is_passed_over(repo):
    repo.task("first")
    repo.task("second")
    repo.write("a.py", "x\n")
    repo.write("b.py", "x\n")
    repo.write("spec-task/second/runs/001/status.yaml", "[")
    assert owners(repo, "first") == {"a.py": None, "b.py": None}
