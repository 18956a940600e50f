"""What agents are told fits what else they know, and comes once."""

import pytest

from spectask_core.code.change import change_since_review
from spectask_core.supervision.earlier_comments import earlier_comments
from tests.core.supervision.follower import follow_on_run, follow_on_workflow
from tests.project import GATES, WAITING, graph_of


def ask_for_all(project, **more):
    kb_dir = project.state("docs/f", "init", name="f")["kb_dir"]
    project.write("specs/001/tasks.md", "# Tasks\n\nA, then B.\n")
    project.state(kb_dir, "init_execute", tasks=graph_of({"A": [], "B": ["A"]}))
    asked = {"phase": "plan", "status": WAITING, "with_earlier": True}
    project.state(kb_dir, "update_phase", **asked, outputs=["specs/001/tasks.md"], **more)
    return kb_dir


def verdicts(project, kb_dir):
    return [
        (each["phase"], each["decision"]) for each in project.stored(kb_dir)["approval_history"]
    ]


def test_a_gate_that_the_file_lacks_cannot_be_asked_for_with_the_others(strict):
    strict.write("docs/f/state.json", '{"name": "f", "phases": {"architecture": {}}}')
    asked = {"action": "update_phase", "phase": "plan", "status": WAITING, "with_earlier": True}
    strict.refused("INVALID_PARAMS", "state", kb_dir="docs/f", **asked)


def test_one_review_passes_three_gates_each_on_record(strict):
    kb_dir = ask_for_all(strict)
    assert [each["reason"] for each in strict.workspace.inbox()] == [
        "approve architecture, dev_design, plan"
    ]
    strict.refused("APPROVAL_REQUIRED", "state", kb_dir=kb_dir, action="claim_next")
    strict.act("approve", "f")
    assert verdicts(strict, kb_dir) == [(gate, "approved") for gate in GATES]
    assert (strict.inbox(), strict.state(kb_dir, "get_ready_tasks")["ready_tasks"]) == ([], ["A"])
    strict.write("specs/001/tasks.md", "# Other tasks\n")
    assert strict.inbox() == [("changed", "f")]
    strict.act("approve", "f")
    assert strict.inbox() == []
    follow_on_workflow(strict, kb_dir)


@pytest.mark.parametrize("decisions", [["reject"], ["approve", "undo"]])
def test_gates_that_were_asked_for_together_come_back_together(strict, decisions):
    kb_dir = ask_for_all(strict)
    for each in decisions:
        strict.act(each, "f", "Not so")
    strict.refused("APPROVAL_REQUIRED", "state", kb_dir=kb_dir, action="claim_next")
    before = len(verdicts(strict, kb_dir))
    follow_on_workflow(strict, kb_dir)
    assert (
        len({each["approved_at"] for each in strict.stored(kb_dir)["approval_history"][before:]})
        == 1
    )


def test_an_agent_that_is_started_on_one_task_gets_its_plan_and_is_sent_to_no_other(
    repo, new_session
):
    kb_dir = repo.workflow(at="plan", edges={"A": [], "B": []})
    filler = "Words that are about neither.\n" * 400
    repo.write(f"{kb_dir}/plan.md", f"# Plan\n{filler}## A\nFirst.\n## B\nUse the cache.\n")
    repo.act("approve", "f")
    agent = new_session()
    answer = agent.call("state", action="claim_next", kb_dir=kb_dir, task_id="B")
    assert (answer["task"]["files_locked"], answer["plan"]) == (["B.py"], "## B\nUse the cache.\n")
    done = agent.call("state", action="update_task", kb_dir=kb_dir, task_id="B", status="done")
    for each in (done, agent.call("state", action="get_state", kb_dir=kb_dir)):
        assert "End your turn" in each["next_action"]


def test_a_persons_task_is_started_in_one_call_but_not_by_a_paused_agent(repo, new_session):
    repo.cli("new", "t")
    agent = new_session()
    repo.act("pause", agent.target)
    resume = {"task_dir": "spec-task/t"}
    assert "start: true" in agent.call("task_resume", **resume)["next_action"]
    assert agent.hook("before-tool-call", tool="task_resume", params=resume | {"start": True})[
        "block"
    ]
    assert repo.ok("task_resume", **resume, start=True)["status"] == "running"
    follow_on_run(repo, "spec-task/t")
    assert not repo.ok("task_wait", **resume)["timed_out"]


def test_the_next_review_has_the_summary_and_the_answer_to_each_comment(shop):
    job = shop.begun("job", {"b.txt": "b\n"})
    job.hand_over(summary="First try.")
    shop.cli("reject", "job", "--line", "b.txt:1", "Why b?")
    job.take_up_again()
    assert "replies" in shop.ok("task_resume", task_dir=job.task_dir)["next_action"]
    finalize = {"action": "finalize", "summary": "Left as it is.", "replies": {"b.txt:2": "?"}}
    assert "b.txt:1" in shop.call("task_verify", task_dir=job.task_dir, action=finalize)["message"]
    finalize["replies"] = {"b.txt:1": "The brief asks for it."}
    job.agent.call("task_verify", task_dir=job.task_dir, action=finalize)
    item = shop.item("job")
    (earlier,) = earlier_comments(item, change_since_review(item.code))
    assert (item.account, earlier.reply) == ("Left as it is.", "The brief asks for it.")


def test_completed_steps_that_are_dropped_are_named_and_stay_in_the_report(project):
    task_dir = project.task(done=1)
    new = [{"id": "3", "summary": {"title": "Rework"}}]
    assert project.ok("steps_update", task_dir=task_dir, steps=new)["dropped_finished_steps"] == [
        "Step 1"
    ]
    assert "Step 1" in project.cli("report", "t").stdout


def test_the_briefing_comes_once_and_orders_nothing_about_other_work(repo, new_session):
    new_session("other").task("theirs")
    start = {"session_id": "new", "hook_event_name": "SessionStart"}
    at_start = str(repo.hook("before-prompt-build", "claude", **start))
    at_prompt = str(
        repo.hook(
            "before-prompt-build", "claude", **start | {"hook_event_name": "UserPromptSubmit"}
        )
    )
    assert ("supervises" in at_start, "theirs" in at_start) == (True, False)
    assert ("supervises" in at_prompt, "theirs" in at_prompt, "Next:" in at_prompt) == (
        False,
        True,
        False,
    )
