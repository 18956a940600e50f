"""Comments on lines, and what else a review tells the agent."""

import pytest

from spectask_core.code.change import whole_change
from spectask_core.storage.events import LineComment
from spectask_core.supervision.drafts import Draft, change_draft, load_draft
from spectask_core.supervision.earlier_comments import earlier_comments


def test_they_reach_the_agent_as_one_decision(project):
    run = project.task()
    project.write("src/a.py", "one\ntwo\nthree\n")
    lines = ["--line", "src/a.py:1", "First", "--line", "src/a.py:2-3", "Both"]
    assert project.cli("reject", "t", *lines).returncode == 0
    [decision] = project.ok("task_wait", task_dir=run)["decisions"]
    assert decision["comments"] == [
        {"path": "src/a.py", "line": 1, "end_line": 1, "quote": "one", "text": "First"},
        {"path": "src/a.py", "line": 2, "end_line": 3, "quote": "two\nthree", "text": "Both"},
    ]
    assert decision["comment"] == "src/a.py:1\n> one\nFirst\n\nsrc/a.py:2-3\n> two\n> three\nBoth"


def test_on_a_plan_by_its_name(project):
    project.workflow(at="plan")
    assert project.cli("approve", "f", "--line", "plan.md:3", "Fine").returncode == 0
    [comment] = project.item("f").events[-1].comments
    assert (comment.path, comment.quote) == ("docs/features/f/plan.md", "First draft.")


def test_the_quote_is_from_the_agents_work_tree(repo):
    side = repo.work_tree("side")
    side.task()
    side.write("README.md", "Theirs\n")
    repo.cli("note", "t", "--line", "README.md:1", "Why?")
    assert repo.item("t").events[-1].comments[0].quote == "Theirs"


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ("a.py:3", "a.py has no line 3: it has 2 lines"),
        ("a.py:0", "has no line 0"),
        ("a.py:2-1", "has no lines 2-1"),
        ("a.py", "takes PATH:LINE"),
        ("b.py:1", "b.py does not exist"),
        ("logo.png:1", "is a binary file"),
    ],
)
def test_a_line_that_does_not_exist(project, place, message):
    run = project.task()
    project.write("a.py", "one\ntwo\n")
    project.write("logo.png", b"\0")
    done = project.cli("reject", "t", "--line", place, "Hm")
    assert (done.returncode, message in done.stderr, project.status(run)) == (1, True, "running")


def earlier(project):
    item = project.item("t")
    return earlier_comments(item, whole_change(item.code))


def test_a_comment_follows_its_quote_and_says_when_that_has_gone(project):
    project.task()
    project.write("a.py", "keep\ndrop\n")
    project.cli("reject", "t", "--line", "a.py:1", "Good", "--line", "a.py:2", "Bad")
    project.write("a.py", "new\nnew\nkeep\n")
    found = earlier(project)
    assert [(each.comment.line, each.is_gone) for each in found] == [(3, False), (2, True)]


@pytest.mark.parametrize("action", ["reject", "note"])
def test_a_line_that_reads_the_same_is_not_taken_for_the_one_that_was_meant(repo, action):
    repo.task()
    repo.write("a.py", "def a():\n    pass\ndef b():\n    pass\n")
    repo.cli(action, "t", "--line", "a.py:2", "Fill in", "--line", "a.py:4", "This too")
    repo.write("a.py", "def a():\n    x = 1\n    return x\ndef b():\n    pass\n")
    found = earlier(repo)
    assert [(each.comment.line, each.is_gone) for each in found] == [(2, True), (5, False)]


def test_earlier_comments_are_those_of_the_last_round(repo):
    def texts():
        return [each.comment.text for each in earlier(repo)]

    run = repo.task()
    repo.write("a.py", "x\n")
    for action, text in [("note", "first"), ("reject", "second"), ("note", "third")]:
        repo.cli(action, "t", "--line", "a.py:1", text)
    assert texts() == ["first", "second", "third"]
    repo.move(run, "running")
    repo.cli("reject", "t", "--line", "a.py:1", "fourth")
    assert texts() == ["third", "fourth"]


def test_a_draft_is_kept_for_its_item_alone(project):
    project.workflow()
    draft = Draft("So far", (LineComment("a.py", 1, 1, "x", "Hm"),), {"a.py": "1"})
    change_draft(project.item("f:A"), Draft(), draft)
    assert [load_draft(project.item(each)) for each in ("f:A", "f:B")] == [draft, Draft()]


def test_a_blocked_run_can_be_sent_back(project):
    run = project.task()
    project.log(run, "add-block", task="review", reason="Please look")
    project.move(run, "blocked")
    project.act("reject", "t", "Not yet")
    item = project.item("t")
    assert (item.status, item.run.blocks, item.run.has_objection) == ("pending", (), True)


def test_a_criterion_of_the_brief_without_a_result_is_named(project):
    brief = "## Success criteria\n\n- It works.\n- It logs the refusal\n"
    run = project.task(done=2, brief=brief)
    project.criterion(run, "it works")
    project.criterion(run, "Log")  # only a part of a word
    assert project.finalize(run)["criteria_without_result"] == ["It logs the refusal"]
    assert "no result for the brief's: It logs the refusal" in project.cli("log").stdout
    assert project.item("t").warnings() == [
        "The brief's criterion “It logs the refusal” has no result."
    ]
