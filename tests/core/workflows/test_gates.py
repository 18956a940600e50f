import pytest

from tests.project import DIAMOND, WAITING, graph_of

PAST_THE_PLAN = [
    {"action": "update_phase", "phase": "plan", "status": "done"},
    {"action": "update_phase", "phase": "plan", "status": "skipped"},
    {"action": "update_phase", "phase": "plan", "status": "running", "approval": {"status": "approved"}},
    {"action": "append_approval", "approval_record": {"phase": "plan", "decision": "approved"}},
    {"action": "update_phase", "phase": "execute", "status": "running"},
    {"action": "update_current_phase", "current_phase": "execute"},
    {"action": "update_current_phase", "current_phase": "completed"},
    {"action": "update_task", "task_id": "A", "status": "running"},
    {"action": "update_task", "task_id": "A", "status": "done"},
    {"action": "init_execute", "tasks": {"A": {"status": "done"}}},
    {"action": "claim_next"},
]


@pytest.mark.parametrize("params", PAST_THE_PLAN)
def test_with_no_console_open_an_agent_cannot_pass_a_gate(strict, params):
    message = strict.refused("APPROVAL_REQUIRED", "state", kb_dir=strict.flow(at="plan"), **params)
    assert WAITING in message
    assert "task_wait" in message


@pytest.mark.parametrize("params", PAST_THE_PLAN)
def test_nor_one_that_a_person_rejected_in_any_workspace(project, params):
    kb_dir = project.flow(at="plan")
    project.act("reject", "f", "No")
    project.refused("APPROVAL_REQUIRED", "state", kb_dir=kb_dir, **params)


def test_a_changed_document_stops_new_tasks_until_it_is_approved_again(strict):
    kb_dir = strict.flow()
    strict.write(f"{kb_dir}/dev-design.md", "Other")
    assert strict.inbox() == [("changed", "f")]
    strict.refused("APPROVAL_REQUIRED", "state", kb_dir=kb_dir, action="claim_next")
    assert strict.act("approve", "f") == "dev_design approved"
    assert strict.state(kb_dir, "claim_next")["task"]["id"] == "A"


@pytest.mark.parametrize(("first", "reason"), [(None, "approve graph"), (DIAMOND, "plan changed since approval")])
def test_a_graph_that_comes_or_changes_after_the_approval(strict, first, reason):
    kb_dir = strict.flow(edges=first)
    answer = strict.state(kb_dir, "init_execute", tasks=graph_of({"A": []}))
    assert (answer["execute_status"], "task_wait" in answer["next_action"]) == ("blocked", True)
    assert [each["reason"] for each in strict.workspace.inbox()] == [reason]
    strict.act("approve", "f")
    assert strict.state(kb_dir, "claim_next")["task"]["id"] == "A"


def test_approving_one_task_frees_its_dependants_while_another_waits(strict):
    kb_dir = strict.flow(edges={"A": [], "B": [], "C": ["A"], "D": ["B"]})
    for each in "AB":
        strict.node(kb_dir, each, "running", "human_review")
    strict.refused("APPROVAL_REQUIRED", "state", kb_dir=kb_dir, action="update_task", task_id="A", status="done")
    strict.act("approve", "f:A")
    answer = strict.state(kb_dir, "get_ready_tasks")
    assert (answer["ready_tasks"], answer["blocked_by_failure"]) == (["C"], ["D"])
    assert strict.inbox() == [("review", "f:B")]


@pytest.mark.parametrize(("action", "code"), [("pause", "APPROVAL_REQUIRED"), ("cancel", "TASK_ENDED")])
@pytest.mark.parametrize("params", [each for each in PAST_THE_PLAN if each["action"] != "append_approval"])
def test_no_call_undoes_a_pause_or_a_cancel(project, action, code, params):
    kb_dir = project.flow()
    project.act(action, "f", "Hold on")
    assert "Hold on" in project.refused(code, "state", kb_dir=kb_dir, **params)


def test_a_cancelled_or_rejected_task_stays_so(project):
    kb_dir = project.flow(edges={"A": [], "B": []})
    project.node(kb_dir, "B", "executed")
    project.act("cancel", "f:A")
    project.act("reject", "f:B", "Redo")
    project.refused("APPROVAL_REQUIRED", "state", kb_dir=kb_dir, action="update_task", task_id="B", status="done")
    project.state(kb_dir, "init_execute", tasks={"B": {}})
    project.state(kb_dir, "init_execute", tasks={"A": {}, "B": {}})
    project.refused("TASK_ENDED", "state", kb_dir=kb_dir, action="update_task", task_id="A", status="running")
    assert project.node(kb_dir, "B", "running", "done")["status"] == "done"
