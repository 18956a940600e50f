"""Supervision costs an agent few calls, and no turn in which it has nothing to do."""

from spectask_core.agent.recipient import Recipient
from spectask_core.sessions.bindings import work_of
from spectask_core.sessions.restrictions import restrictions_of
from tests.project import graph_of


def finalize(agent, task_dir, *criteria):
    listed = [
        dict(zip(("criterion", "result", "command"), each, strict=False)) for each in criteria
    ]
    action = {"action": "finalize", "all_steps_done": True, "criteria": listed}
    return agent.call("task_verify", task_dir=task_dir, action=action)


def reasons_to_wake(project, agent):
    standing = restrictions_of(work_of("one", str(project.root)))
    return Recipient("one", project.item(agent.target).key, standing).reasons_to_wake()


def test_finalize_ticks_the_steps_that_are_left(repo, new_session):
    agent = new_session()
    assert finalize(agent, agent.task(), ("It works", "passed"))["auto_completed"]


def test_after_rework_a_restated_criterion_is_replaced_and_a_failed_one_stays(repo, new_session):
    agent = new_session()
    task_dir = agent.task(sign_off=True)
    finalize(agent, task_dir, ("5 tests pass", "passed", "pytest"), ("It is green.", "passed"))
    failing = {"action": "add-criterion", "criterion": "Dry", "result": "failed", "command": "dry"}
    agent.call("task_verify", task_dir=task_dir, action=failing)
    repo.act("reject", "job", "Again")

    again = [
        ("6 tests pass", "passed", "pytest"),
        ("it is green", "passed"),
        ("X", "passed", "dry"),
    ]
    answer = finalize(agent, task_dir, *again)

    names = [each.criterion for each in repo.item("job").run.verification.criteria]
    assert names == ["6 tests pass", "it is green", "Dry", "X"]
    assert answer["failed_criteria"] == ["Dry"]


def test_only_an_agent_that_can_be_woken_is_told_to_end_its_turn(repo, new_session):
    agent = new_session()
    task_dir = agent.task(sign_off=True)
    assert finalize(agent, task_dir, ("c", "passed"))["next_action"].endswith("Call task_wait.")
    agent.rest()
    repo.act("pause", "job", "Do not call task_wait.")
    told = agent.prompt()
    assert "Change nothing, and end your turn; spectask will wake you." in told
    assert "“Do not call task_wait.”" in told


def test_a_sign_off_wakes_nobody_and_is_still_a_decision(repo, new_session):
    agent = new_session()
    task_dir = agent.task(sign_off=True)
    finalize(agent, task_dir, ("c", "passed"))
    repo.act("approve", "job")
    assert reasons_to_wake(repo, agent) == []
    assert "block" not in agent.stop()
    (decision,) = agent.call("task_wait", task_dir=task_dir, timeout_seconds=0)["decisions"]
    assert decision["action"] == "approve"


def test_the_sign_off_of_a_subtask_wakes_the_agent_for_the_parent(repo, new_session):
    agent = new_session()
    finalize(agent, agent.task("part", parent=agent.task(), sign_off=True), ("c", "passed"))
    repo.act("approve", "job/part")
    assert reasons_to_wake(repo, agent)


def test_a_workflow_goes_on_without_chores(strict):
    strict.state("kb", "init", name="f")
    advice = strict.state("kb", "init_execute", tasks=graph_of({"A": [], "B": ["A"]}))[
        "next_action"
    ]
    assert "with_earlier" in advice and "architecture" not in advice
    asking = {"phase": "plan", "status": "pending_user_confirmation", "with_earlier": True}
    strict.state("kb", "update_phase", **asking)
    strict.act("approve", "f")
    assert strict.item("f").workflow.effective_phase == "execute"

    strict.state("kb", "claim_next")
    done = {"status": "done", "claim_next": True}
    assert strict.state("kb", "update_task", task_id="A", **done)["task"]["id"] == "B"
    advice = strict.state("kb", "update_task", task_id="B", **done)["next_action"]
    assert "go on to completed" in advice
    strict.state("kb", "update_current_phase", current_phase="completed")

    phases = strict.state("kb", "get_state")["phases"]
    assert phases["execute"]["status"] == "done"
    assert phases["build"] == phases["doc"] == {"status": "skipped", "skip_reason": "not needed"}
