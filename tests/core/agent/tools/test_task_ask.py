"""An agent asks, and a person answers."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from spectask_core.agent.tools.base import Caller
from spectask_core.agent.tools.registry import call_tool
from spectask_core.errors import Refusal
from spectask_core.loading.reading import read_snapshot
from spectask_core.supervision.inbox import inbox
from tests.project import until

GREEN = {"question": "Which green?", "options": ["Moss", "Lime"]}


@pytest.fixture(params=["t", "f", "f:A"])
def work(request, project):
    """Its target, and how a call names it."""
    if request.param == "t":
        return "t", {"task_dir": project.task()}
    place = {"kb_dir": project.workflow()}
    project.execute_task(place["kb_dir"], "A", "running")
    return request.param, place | ({"task_id": "A"} if request.param == "f:A" else {})


def ask(project, place, seconds=0, **more):
    return project.ok("task_ask", **{**place, **GREEN, "timeout_seconds": seconds, **more})


def asked_during(project, work, action, comment=""):
    target, place = work
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(ask, project, place, 30)
        until(lambda: ("question", target) in project.inbox())
        project.act(action, target, comment)
        return asking.result()


def test_one_call_asks_waits_and_leaves_the_status(project, work):
    project.configure(failure_policy={"hard_block": {"strategy": "fail"}})
    answer = asked_during(project, work, "answer", "Sage")
    assert (answer["answer"], answer["by"], answer["timed_out"]) == ("Sage", "tester", False)
    assert "task_ask" not in answer["next_action"]
    assert (project.item(work[0]).status, project.inbox()) == ("running", [])
    events = json.loads(project.cli("log", work[0], "--json").stdout)["events"]
    assert [each["delivered"] for each in events if each["comment"] == "Sage"] == [True]


def test_asked_again_it_is_one_question_and_gets_the_answer_given_meanwhile(project, work):
    target, place = work
    first = ask(project, place)
    assert (first["answer"], first["timed_out"]) == (None, True)
    ask(project, place, question=" which  GREEN? ", options=[])
    assert [each["reason"] for each in project.workspace.inbox()] == ["Which green?"]
    project.act("answer", target, "Lime")
    assert ask(project, place, 30)["answer"] == "Lime"
    assert project.inbox() == []


def test_an_answer_that_came_through_a_wait_does_not_answer_again(project, work):
    target, place = work
    ask(project, place)
    project.act("answer", target, "Lime")
    assert project.ok("task_wait", **place)["decisions"][0]["comment"] == "Lime"
    assert ask(project, place)["answer"] is None
    assert project.inbox() == [("question", target)]


def test_the_hook_before_a_question_does_not_use_its_answer_up(repo, new_session):
    one = new_session()
    question = {"task_dir": one.task(), "timeout_seconds": 0, **GREEN}
    one.call("task_ask", **question)
    repo.act("answer", "job", "Lime")
    assert one.call("task_ask", **question)["answer"] == "Lime"


def test_a_collected_answer_settles_no_later_question(project, work):
    asked_during(project, work, "answer", "Moss")
    assert ask(project, work[1])["answer"] is None
    assert project.inbox() == [("question", work[0])]


def test_a_call_that_the_host_gave_up_does_not_use_the_answer_up(project):
    place, gave_up = {"task_dir": project.task()}, threading.Event()
    ask(project, place)
    project.act("answer", "t", "Moss")
    gave_up.set()
    call_tool("task_ask", place | GREEN, Caller(str(project.root), gave_up=gave_up))
    assert ask(project, place)["answer"] == "Moss"


def test_a_cancel_ends_it_for_good(project, work):
    target, place = work
    answer = asked_during(project, work, "cancel", "Enough")
    assert (answer["answer"], answer["timed_out"]) == (None, False)
    assert [each["action"] for each in answer["decisions"]] == ["cancel"]
    assert "Enough" in answer["next_action"]
    assert "Enough" in project.refused("TASK_ENDED", "task_ask", **place, **GREEN)
    project.act("retry", target)
    assert "question" not in dict(project.inbox())


def test_another_decision_ends_the_wait_and_not_the_question(project, work):
    answer = asked_during(project, work, "note", "Wait a moment")
    assert (answer["answer"], answer["decisions"][0]["comment"]) == (None, "Wait a moment")
    assert "again with task_ask" in answer["next_action"]
    assert project.inbox() == [("question", work[0])]


def test_questions_are_answered_oldest_first_and_new_options_replace_the_old(project):
    place = {"task_dir": project.task()}
    ask(project, place)
    ask(project, place, options=["Sage", 2])
    ask(project, place, question="How many coats?", options=[])
    (item,) = project.workspace.inbox()
    assert (item["reason"], item["options"]) == ("Which green? (and 1 more)", ["Sage", "2"])
    for words in ("Sage", "Two"):
        project.act("answer", "t", words)
    answer = ask(project, place, question="How many coats?", options=[])
    assert answer["answer"] == "Two"
    assert [each["comment"] for each in answer["decisions"]] == ["Sage", "Two"]


def test_an_answer_can_be_undone_before_and_after_it_is_collected(project, work):
    target, place = work
    ask(project, place)
    project.act("answer", target, "Moss")
    project.act("undo", target)
    assert ask(project, place)["answer"] is None
    project.act("answer", target, "Lime")
    assert ask(project, place)["answer"] == "Lime"
    project.act("undo", target)
    assert project.inbox() == [("question", target)]


def test_finished_work_has_no_question_even_once_reopened(project):
    run, kb_dir = project.task(done=2), project.workflow()
    ask(project, {"task_dir": run})
    ask(project, {"kb_dir": kb_dir, "task_id": "A"})
    with pytest.raises(Refusal, match="about f:A"):
        project.act("answer", "f", "Moss")
    project.criterion(run)
    project.finalize(run)
    project.execute_task(kb_dir, "A", "running", "done")
    assert project.inbox() == []
    project.refused("TASK_ENDED", "task_ask", task_dir=run, **GREEN)
    for target in ("t", "f:A"):
        project.act("reopen", target, "Again")
    assert project.inbox() == []


def test_work_that_waits_for_an_answer_is_not_silent(project, work):
    ask(project, work[1])
    later = inbox(read_snapshot([str(project.root)]), time.time() + 86_400)
    assert [each.kind for each in later if each.item.target == work[0]] == ["question"]


def test_the_command_takes_an_option_or_words_and_nothing_else(project):
    place = {"task_dir": project.task()}
    ask(project, place)
    assert "[2] Lime" in project.cli("inbox").stdout
    for wrong in ([], ["-m", " "], ["--option", 0], ["--option", 1, "-m", "x"], ["--option", 3]):
        done = project.cli("answer", "t", *wrong)
        assert done.returncode and "INVALID_PARAMS" in done.stderr
    assert "2. Lime" in done.stderr
    with pytest.raises(Refusal, match="needs a comment"):
        project.act("answer", "t", "\n")
    assert project.cli("answer", "t", "--option", 2).returncode == 0
    assert ask(project, place)["answer"] == "Lime"
    assert "no open question" in project.cli("answer", "t", "-m", "Moss").stderr


def test_a_bad_question_is_refused(project):
    run, kb_dir = project.task(), project.workflow()
    project.refused("INVALID_PARAMS", "task_ask", task_dir=run, question=" ")
    project.refused("INVALID_PARAMS", "task_ask", **GREEN)
    project.refused("INVALID_PARAMS", "task_ask", task_dir=run, kb_dir=kb_dir, **GREEN)
    project.refused("TASK_NOT_FOUND", "task_ask", kb_dir=kb_dir, task_id="Z", **GREEN)


@pytest.mark.parametrize("line", ["spectask answer t --option 1", "spectask release f:A"])
def test_an_agent_cannot_answer_or_release(project, line):
    assert project.hook("before-tool-call", tool="Bash", params={"command": line})["block"]
