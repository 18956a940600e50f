"""Each span is compared with the times that the record holds."""

import time

from spectask_core.loading.reading import read_snapshot
from spectask_core.supervision.inbox import inbox
from spectask_core.supervision.spans import lanes_of


def lanes(project, target):
    now = time.time() + 1
    waiting = inbox(read_snapshot([str(project.root)]), now)
    return {lane.name: lane.spans for lane in lanes_of(project.item(target), waiting, now)}


def story(spans):
    return [(each.agent, "waits" if each.is_wait else "works") for each in spans]


def test_a_run_waits_for_an_answer_a_pause_and_a_verdict(project):
    job = project.task(status="pending")
    for status in ("assigned", "running"):
        project.ok("task_transition", task_dir=job, status=status, agent="ada")
    project.ok("task_ask", task_dir=job, question="Which?", timeout_seconds=0)
    project.act("answer", "t", "Green")
    project.act("pause", "t")
    project.act("unblock", "t")
    project.ok("task_transition", task_dir=job, status="running", agent="bob")
    done = [{"id": step, "status": "completed"} for step in "12"]
    project.ok("steps_update", task_dir=job, changes=done)
    project.act("verify", "t", verdicts={"It works": True, "Step 1": True, "Step 2": True})
    spans = lanes(project, "t")["t"]
    by_ada = [("ada", "works"), ("ada", "waits")]
    assert story(spans) == [*by_ada, *by_ada, ("bob", "works"), ("bob", "waits")]
    at = {event.action: event.time for event in project.item("t").events}
    assert [each[:2] for each in spans[1:4:2]] == [
        (at["ask"], at["answer"]),
        (at["pause"], at["unblock"]),
    ]
    assert spans[-1].end == at["verify"]


def test_a_failure_that_the_agent_retries_is_no_wait(project):
    project.move(project.task(status="failed"), "running")
    assert story(lanes(project, "t")["t"]) == [("", "works"), ("", "works")]


def test_silent_work_is_not_drawn_as_work(project):
    project.task()
    item = project.item("t")
    later = time.time() + 86_400
    [lane] = lanes_of(item, inbox(read_snapshot([str(project.root)]), later), later)
    assert lane.spans[-1].end == item.last_sign_of_life


def test_a_workflow_has_a_lane_for_each_gate_and_execute_task(project):
    kb_dir = project.workflow()
    project.execute_task(kb_dir, "A", "running", "done", agent="ada")
    project.execute_task(kb_dir, "B", "running", "executed", "human_review", agent="bob")
    found = lanes(project, "f")
    assert list(found) == ["architecture", "design", "plan", "A Task A", "B Task B"]
    assert all(found[gate][-1].is_wait for gate in ("architecture", "design", "plan"))
    assert story(found["A Task A"]) == [("ada", "works")]
    assert story(found["B Task B"]) == [("bob", "works"), ("bob", "waits")]
    assert found["B Task B"][-1].end > time.time()
