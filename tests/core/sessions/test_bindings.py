"""A session as a host runs it: the tool hook first, then the call."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from spectask_core.agent.tools.base import Caller
from spectask_core.agent.tools.registry import call_tool
from tests.core.agent.hooks.test_hooks import before, call, context, edit
from tests.project import WAITING, graph_of


def sent_back(project):
    return project.hook("stop", session="s").get("reason", "")


def comments(answer):
    return [each["comment"] for each in answer.get("decisions", [])]


@pytest.mark.parametrize("status", ["pending", "nonsense"])
def test_a_refused_call_on_other_work_does_not_lift_a_pause(project, status):
    run, other = project.task(), project.task("other")
    call(project, "task_transition", task_dir=run, status="running")
    project.act("pause", "t", "Hold on")
    assert not call(project, "task_transition", task_dir=other, status=status)["success"]
    assert "Hold on" in edit(project)
    project.hook("before-prompt-build", session="s")
    call(project, "task_transition", task_dir=other, status="running")
    assert not edit(project)


def test_nor_does_a_refused_start_lift_the_cancel_of_an_execute_task(project):
    kb_dir = project.workflow()
    call(project, "state", kb_dir=kb_dir, action="claim_next")
    project.act("cancel", "f:A", "Not A")
    assert not call(
        project, "state", kb_dir=kb_dir, action="update_task", task_id="B", status="running"
    )["success"]
    assert "Not A" in edit(project)


def test_a_draft_binds_its_session_also_after_it_has_moved(strict):
    call(strict, "state", kb_dir=None, action="init", name="f")
    call(strict, "state", kb_dir=None, action="update_phase", phase="architecture", status=WAITING)
    assert "approve architecture" in edit(strict)
    call(strict, "state", kb_dir=None, action="update_info", kb_dir_new="docs/f")
    assert ("approve architecture" in edit(strict), edit(strict, "docs/f/architecture.md")) == (
        True,
        "",
    )


def test_a_session_hears_of_all_its_execute_tasks_and_of_no_other(project):
    kb_dir = project.workflow(edges={"A": [], "B": [], "C": []})
    for session in ("s", "s", "other"):
        call(project, "state", session, kb_dir=kb_dir, action="claim_next")
    project.act("note", "f:C", "For the other")
    project.act("note", "f:A", "At the stop")
    assert ("At the stop" in (reason := sent_back(project)), "For the other" in reason) == (
        True,
        False,
    )
    project.act("note", "f:A", "In an answer")
    answer = call(
        project, "state", kb_dir=kb_dir, action="update_task", task_id="B", status="running"
    )
    assert comments(answer) == ["In an answer"]
    project.act("cancel", "f:A", "Drop A")
    assert ("Drop A" in edit(project), edit(project)) == (True, "")


def test_a_named_agent_hears_of_the_tasks_that_it_claimed(project):
    kb_dir = project.workflow(edges={"A": [], "B": []})
    project.state(kb_dir, "claim_next", agent="w")
    project.act("note", "f:A", "About A")
    assert comments(project.state(kb_dir, "claim_next", agent="w")) == ["About A"]


def test_what_a_person_said_of_one_run_reaches_the_next(project):
    project.task(status="failed")
    project.act("note", "t", "Do not touch production")
    answer = project.ok("task_create", task_name="t")
    assert comments(answer) == ["Do not touch production"]
    project.act("cancel", "t", "Use staging")
    project.act("retry", "t")
    answer = project.ok("task_wait", task_dir="spec-task/t")
    [cancel], [retry] = answer["history"], answer["decisions"]
    assert (cancel["comment"], "earlier run" in cancel["summary"], retry["action"]) == (
        "Use staging",
        True,
        "retry",
    )


def test_a_subtasks_session_hears_when_its_parent_is_unblocked(project):
    child = project.task("child", parent=project.task())
    call(project, "task_transition", task_dir=child, status="running")
    project.act("pause", "t", "All of it")
    assert "call task_wait" in edit(project)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(call, project, "task_wait", task_dir=child, timeout_seconds=20)
        project.act("unblock", "t", "Go on")
        assert comments(waiting.result()) == ["Go on"]


def test_a_subtasks_own_agent_does_not_take_the_parents_decisions(project):
    child = project.task("child", parent=project.task())
    project.act("note", "t", "For the lead")
    assert comments(call(project, "task_transition", task_dir=child, status="running")) == []
    assert comments(project.ok("steps_read", task_dir="spec-task/t")) == ["For the lead"]


def test_a_new_prompt_releases_a_session_from_its_parents_cancel(project):
    child = project.task("child", "completed", parent=project.task())
    call(project, "task_archive", task_dir=child)
    project.act("cancel", "t", "Enough")
    assert "Enough" in edit(project)
    context(project)
    assert not edit(project)


def test_a_graph_that_waits_for_approval_stops_edits_too(strict):
    kb_dir = strict.workflow(edges=None)
    call(strict, "state", kb_dir=kb_dir, action="init_execute", tasks=graph_of({"A": []}))
    assert "approve plan" in edit(strict)
    strict.act("approve", "f")
    assert not edit(strict)


def test_after_the_cancel_of_its_last_task_a_session_goes_on_to_the_next_phase(project):
    kb_dir = project.workflow(edges={"A": []})
    call(project, "state", kb_dir=kb_dir, action="claim_next")
    project.act("cancel", "f:A", "Not needed")
    call(project, "state", kb_dir=kb_dir, action="update_phase", phase="execute", status="running")
    assert "Not needed" in edit(project)
    call(project, "state", kb_dir=kb_dir, action="update_phase", phase="build", status="running")
    assert not edit(project)


def test_the_cancel_of_one_task_lets_the_sessions_other_task_go_on(project):
    kb_dir = project.workflow(edges={"A": [], "B": []})
    for task_id in "AB":
        call(
            project, "state", kb_dir=kb_dir, action="update_task", task_id=task_id, status="running"
        )
    project.act("cancel", "f:B", "Not B")
    assert ["Not B" in edit(project, path) for path in ("A.py", "A.py", "B.py")] == [
        True,
        False,
        True,
    ]


def test_an_agent_that_names_itself_in_some_calls_gets_a_decision_once(project):
    kb_dir = project.workflow()
    call(project, "state", kb_dir=kb_dir, action="claim_next", agent="builder")
    project.act("note", "f", "Once")
    assert comments(call(project, "task_wait", kb_dir=kb_dir)) == ["Once"]
    assert (
        comments(call(project, "state", kb_dir=kb_dir, action="get_state", agent="builder")) == []
    )


def test_a_refused_call_does_not_bind_a_fresh_session(project):
    project.task()
    assert call(project, "task_create", task_name="t", brief="b")["error"] == "TASK_HAS_ACTIVE_RUNS"
    project.act("pause", "t", "For its own agent")
    assert (edit(project), sent_back(project)) == ("", "")


def tool_hook(project, session="s", tool="Bash", params=None, **more):
    params = params or {"command": "make"}
    return project.hook("before-tool-call", session=session, tool=tool, params=params, **more)


def take_up(project, name="t", session="s"):
    call(project, "task_transition", session, task_dir=project.task(name), status="running")


def is_delivered(project, target="t"):
    return not project.item(target).undelivered()


def test_a_call_that_the_host_refused_binds_nothing(project):
    take_up(project)
    other = project.task("other")
    project.act("cancel", "t", "Stop")
    before(project, "task_transition", task_dir=other, status="running")
    assert "Stop" in edit(project)
    sent_back(project)
    project.move(other, "running")  # somebody else's like call, in a later turn
    assert "Stop" in edit(project)


def test_like_calls_of_two_subagents_are_told_apart_by_their_ids(project):
    kb_dir = project.workflow(edges={"A": [], "B": []})
    params = {"kb_dir": kb_dir, "action": "claim_next"}
    for name in "ab":
        tool_hook(project, tool="state", params=params, agent_id=name, call_id=f"call {name}")
    for name in "ba":
        call_tool("state", params, Caller(str(project.root), call_id=f"call {name}"))
    project.act("cancel", "f:A", "Not A")
    assert tool_hook(project, agent_id="a") == {}
    assert "Not A" in tool_hook(project, agent_id="b")["reason"]


def test_like_calls_without_ids_bind_both_subagents(project):
    kb_dir = project.workflow(edges={"A": [], "B": []})
    params = {"kb_dir": kb_dir, "action": "claim_next"}
    for name in "ab":
        tool_hook(project, tool="state", params=params, agent_id=name)
    for _ in "ab":
        project.ok("state", **params)
    project.act("cancel", "f:A")
    project.act("cancel", "f:B")
    assert [tool_hook(project, agent_id=name).get("block") for name in "ab"] == [True, True]


def test_only_a_persons_prompt_releases_a_cancel(project):
    take_up(project)
    project.act("cancel", "t", "Stop")
    assert edit(project)
    project.hook("before-prompt-build", session="s", hook_event_name="SessionStart")
    assert edit(project)
    context(project)
    assert not edit(project)


def test_a_note_reaches_an_agent_that_only_runs_commands_once(project):
    take_up(project)
    project.act("note", "t", "Use green")
    assert "Use green" in tool_hook(project, shows_context=True)["context"]
    assert tool_hook(project, shows_context=True) == {}
    assert is_delivered(project)


def test_a_note_that_the_host_may_not_show_is_not_delivered(project):
    take_up(project)
    project.act("note", "t", "Use green")
    assert "Use green" in tool_hook(project)["context"]
    assert not is_delivered(project)
    assert "Use green" in sent_back(project)


@pytest.mark.parametrize("how", [{"forked_from": "s"}, {"continues_process": True}])
def test_a_fork_and_a_cleared_screen_keep_the_hold_and_the_work(project, how):
    project.hook("before-prompt-build", session="s", process="42")
    take_up(project)
    project.hook("before-prompt-build", session="new", process="42", **how)
    project.act("pause", "t", "Wait")
    assert "Wait" in edit(project, session="new")
    assert is_delivered(project)


def test_another_session_of_the_same_process_is_not_held(project):
    project.hook("before-prompt-build", session="s", process="42")
    take_up(project)
    project.act("pause", "t")
    project.hook("before-prompt-build", session="new", process="42")
    assert not edit(project, session="new")


def test_a_hold_follows_the_agent_out_of_the_project(project, tmp_path):
    take_up(project)
    project.act("pause", "t", "Wait")
    outside = {"cwd": str(tmp_path), "project_dir": str(project.root)}
    assert "Wait" in tool_hook(project, **outside)["reason"]


def test_delivered_means_to_the_agent_whose_work_it_is(project):
    take_up(project)
    project.act("note", "t", "For you")
    assert comments(call(project, "steps_read", "bystander", task_dir="spec-task/t")) == ["For you"]
    assert not is_delivered(project)
    assert comments(call(project, "steps_read", task_dir="spec-task/t")) == ["For you"]
    assert is_delivered(project)


def test_nothing_is_delivered_by_a_call_that_the_host_has_abandoned(project):
    run = project.task()
    project.act("note", "t", "Use green")
    gave_up = threading.Event()
    gave_up.set()
    for tool in ("task_wait", "task_resume"):
        call_tool(tool, {"task_dir": run}, Caller(str(project.root), gave_up=gave_up))
    assert not is_delivered(project)


def test_what_was_lifted_since_is_dated_history(project):
    take_up(project)
    project.act("pause", "t", "Wait")
    project.act("unblock", "t", "Go")
    pause, unblock = context(project).splitlines()[1:3]
    assert pause.startswith("- History of 20") and "Wait" in pause
    assert unblock.startswith("- On t, tester decided unblock")
