import pytest

from tests.project import DIAMOND, WAITING, graph_of

PAST_THE_PLAN = [
    {"action": "update_phase", "phase": "plan", "status": "done"},
    {"action": "update_phase", "phase": "plan", "status": "skipped"},
    {
        "action": "update_phase",
        "phase": "plan",
        "status": "running",
        "approval": {"status": "approved"},
    },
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
    message = strict.refused(
        "APPROVAL_REQUIRED", "state", kb_dir=strict.workflow(at="plan"), **params
    )
    assert WAITING in message
    assert "task_wait" in message


@pytest.mark.parametrize("params", PAST_THE_PLAN)
def test_nor_one_that_a_person_rejected_in_any_workspace(project, params):
    kb_dir = project.workflow(at="plan")
    project.act("reject", "f", "No")
    project.refused("APPROVAL_REQUIRED", "state", kb_dir=kb_dir, **params)


def test_a_changed_document_stops_new_tasks_until_it_is_approved_again(strict):
    kb_dir = strict.workflow()
    strict.write(f"{kb_dir}/dev-design.md", "Other")
    assert strict.inbox() == [("changed", "f")]
    strict.refused("APPROVAL_REQUIRED", "state", kb_dir=kb_dir, action="claim_next")
    assert strict.act("approve", "f") == "dev_design approved"
    assert strict.state(kb_dir, "claim_next")["task"]["id"] == "A"


@pytest.mark.parametrize(
    ("first", "reason"), [(None, "approve graph"), (DIAMOND, "plan changed since approval")]
)
def test_a_graph_that_comes_or_changes_after_the_approval(strict, first, reason):
    kb_dir = strict.workflow(edges=first)
    answer = strict.state(kb_dir, "init_execute", tasks=graph_of({"A": []}))
    assert (answer["execute_status"], "task_wait" in answer["next_action"]) == ("blocked", True)
    assert [each["reason"] for each in strict.workspace.inbox()] == [reason]
    strict.act("approve", "f")
    assert strict.state(kb_dir, "claim_next")["task"]["id"] == "A"


def test_approving_one_task_frees_its_dependants_while_another_waits(strict):
    kb_dir = strict.workflow(edges={"A": [], "B": [], "C": ["A"], "D": ["B"]})
    for each in "AB":
        strict.execute_task(kb_dir, each, "running", "human_review")
    strict.refused(
        "APPROVAL_REQUIRED",
        "state",
        kb_dir=kb_dir,
        action="update_task",
        task_id="A",
        status="done",
    )
    strict.act("approve", "f:A")
    answer = strict.state(kb_dir, "get_ready_tasks")
    assert (answer["ready_tasks"], answer["blocked_by_failure"]) == (["C"], ["D"])
    assert strict.inbox() == [("review", "f:B")]


@pytest.mark.parametrize(
    ("action", "code"), [("pause", "APPROVAL_REQUIRED"), ("cancel", "TASK_ENDED")]
)
@pytest.mark.parametrize(
    "params", [each for each in PAST_THE_PLAN if each["action"] != "append_approval"]
)
def test_no_call_undoes_a_pause_or_a_cancel(project, action, code, params):
    kb_dir = project.workflow()
    project.act(action, "f", "Hold on")
    assert "Hold on" in project.refused(code, "state", kb_dir=kb_dir, **params)


def test_a_cancelled_or_rejected_task_stays_so(project):
    kb_dir = project.workflow(edges={"A": [], "B": []})
    project.execute_task(kb_dir, "B", "executed")
    project.act("cancel", "f:A")
    project.act("reject", "f:B", "Redo")
    project.refused(
        "APPROVAL_REQUIRED",
        "state",
        kb_dir=kb_dir,
        action="update_task",
        task_id="B",
        status="done",
    )
    project.state(kb_dir, "init_execute", tasks={"B": {}})
    project.state(kb_dir, "init_execute", tasks={"A": {}, "B": {}})
    project.refused(
        "TASK_ENDED", "state", kb_dir=kb_dir, action="update_task", task_id="A", status="running"
    )
    assert project.execute_task(kb_dir, "B", "running", "done")["status"] == "done"


@pytest.mark.parametrize("status", ["running", "done"])
@pytest.mark.parametrize("edges", [None, DIAMOND])
def test_a_graph_that_needs_approval_cannot_bring_its_tasks_under_way(strict, edges, status):
    tasks = graph_of(edges or {}) | {"New": {"status": status}}
    strict.refused(
        "APPROVAL_REQUIRED",
        "state",
        kb_dir=strict.workflow(edges=edges),
        action="init_execute",
        tasks=tasks,
    )


def test_reloading_the_graph_starts_no_task_before_its_dependencies(project):
    tasks = graph_of(DIAMOND)
    tasks["B"]["status"] = "running"
    project.refused(
        "DEPENDENCY_NOT_MET", "state", kb_dir=project.workflow(), action="init_execute", tasks=tasks
    )


@pytest.mark.parametrize("params", [PAST_THE_PLAN[0], PAST_THE_PLAN[3], PAST_THE_PLAN[6]])
def test_an_agent_cannot_close_a_changed_gate_or_complete_over_it(strict, params):
    kb_dir = strict.workflow()
    strict.write(f"{kb_dir}/plan.md", "Other")
    assert "approve it again" in strict.refused(
        "APPROVAL_REQUIRED", "state", kb_dir=kb_dir, **params
    )


def test_calling_a_workflow_completed_hides_nothing_from_the_person(strict):
    kb_dir = strict.workflow()
    strict.execute_task(kb_dir, "A", "running", "human_review")
    assert (
        "A, B, C, D"
        in strict.state(kb_dir, "update_current_phase", current_phase="completed")["warning"]
    )
    assert strict.inbox() == [("review", "f:A")]
    assert strict.act("pause", "f") == "paused in execute"
    strict.act("approve", "f:A")
    strict.act("unblock", "f")
    assert (strict.inbox(), strict.workspace.status()["workflows"][0]["status"]) == (
        [],
        "completed",
    )


def test_a_rejected_phase_that_is_no_gate_needs_the_person_too(project):
    kb_dir = project.workflow(edges=None)
    project.write(f"{kb_dir}/summary.md", "Short")
    project.state(kb_dir, "update_phase", phase="doc", status=WAITING)
    project.act("reject", "f", "Too short")
    project.refused(
        "APPROVAL_REQUIRED",
        "state",
        kb_dir=kb_dir,
        action="update_phase",
        phase="doc",
        status="done",
    )
    project.refused("APPROVAL_REQUIRED", "state", kb_dir=kb_dir, **PAST_THE_PLAN[6])
    project.state(kb_dir, "update_phase", phase="doc", status=WAITING)
    assert project.act("approve", "f") == "doc approved"
    project.state(kb_dir, "update_current_phase", current_phase="completed")


def test_an_agent_that_was_told_to_wait_is_in_the_inbox_even_if_the_change_is_undone(strict):
    kb_dir = strict.workflow()
    plan = (strict.root / kb_dir / "plan.md").read_text()
    strict.write(f"{kb_dir}/plan.md", "Other")
    assert (
        "task_wait" in strict.state(kb_dir, "init_execute", tasks=graph_of(DIAMOND))["next_action"]
    )
    strict.write(f"{kb_dir}/plan.md", plan)
    assert strict.workspace.inbox()[0]["reason"] == "approve plan again"
    strict.act("approve", "f")
    assert strict.state(kb_dir, "claim_next")["task"]["id"] == "A"


def test_the_inbox_names_the_gate_that_will_be_judged_and_a_script_can_pin_it(project):
    kb_dir = project.state("kb", "init", name="f")["kb_dir"]
    project.state(kb_dir, "update_phase", phase="dev_design", status=WAITING)
    assert project.workspace.inbox()[0]["reason"] == "approve architecture, then dev_design"
    pinned = project.cli("approve", "f", "--phase", "dev_design")
    assert (pinned.returncode, "is architecture, not dev_design" in pinned.stderr) == (1, True)
    assert "the agent had not asked" in project.act("approve", "f", phase="architecture")


def test_whoever_redoes_a_rejected_task_gets_the_comment(project):
    kb_dir = project.workflow()
    project.execute_task(kb_dir, "A", "running", "executed")
    project.act("reject", "f:A", "Use UTC")
    project.state(kb_dir, "get_state", agent="first")
    assert project.state(kb_dir, "claim_next", agent="second")["rejection"] == {
        "by": "tester",
        "comment": "Use UTC",
    }


def test_an_empty_claim_says_why(project):
    def why():
        return project.state(kb_dir, "claim_next")["next_action"]

    kb_dir = project.workflow(edges={"A": [], "B": ["A"]})
    project.execute_task(kb_dir, "A", "running", files_locked=["B.py"])
    assert "Under way: A" in why()
    project.execute_task(kb_dir, "A", "failed")
    assert "Failed, or held up: A, B" in why()
    project.execute_task(kb_dir, "A", "done")
    assert "B is ready, but A holds B.py" in why()
    project.execute_task(kb_dir, "B", "done")
    assert "Every task is finished" in why()
