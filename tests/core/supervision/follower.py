"""An agent that does only what `next_action` says, beside a person who says yes to everything."""

import json
import re

from tests.project import GATES, WAITING, graph_of

MOST_CALLS = 60


def standing(project, folder):
    """Returns the record without its times, so that a call which changed nothing shows."""
    return re.sub(r'"\d{4}-\d\d-\d\dT[^"]*"', "", json.dumps(project.stored(folder), default=str))


def person_helps(project, *targets):
    """An agent is told to wait only while the person has something to do about it."""
    rows = [each for each in project.workspace.inbox() if each["target"].startswith(targets)]
    assert rows, "The agent waits, and the inbox is empty."
    actions = {"blocked": "unblock", "failed": "retry"}
    project.act(actions.get(rows[0]["kind"], "approve"), rows[0]["target"])


def follow_on_run(project, task_dir):
    for _ in range(MOST_CALLS):
        answer = project.ok("task_resume", task_dir=task_dir)
        advice, task_dir = answer["next_action"], answer["task_dir"]
        if re.search("Nothing is left|cancelled", advice):
            return
        if "subtasks first" in advice:
            follow_on_run(
                project, f"spec-task/{advice.split()[-1][:-1].replace('/', '/subtasks/')}"
            )
        elif "task_wait" in advice:
            person_helps(project, "t")
        else:
            before = standing(project, task_dir)
            act_on_run(project, task_dir, advice)
            assert standing(project, task_dir) != before, advice
    raise AssertionError(f"It never ended: {advice}")


def act_on_run(project, task_dir, advice):
    if "start: true" in advice:
        project.ok("task_resume", task_dir=task_dir, start=True)
    elif "plan steps" in advice:
        project.ok("steps_update", task_dir=task_dir, steps=[{"id": 1, "summary": {"title": "S"}}])
    elif ids := re.findall(r"(?:Next:|;) (\w+) ", advice):
        changes = [{"id": each, "status": "completed"} for each in ids]
        project.ok("steps_update", task_dir=task_dir, changes=changes)
    elif "finalize" in advice:
        known = project.stored(task_dir)["verification"]["criteria"]
        names = [each["criterion"] for each in known] or ["c"]
        criteria = [{"criterion": each, "result": "passed"} for each in names]
        action = {"action": "finalize", "criteria": criteria, "summary": "Done."}
        project.ok("task_verify", task_dir=task_dir, action=action)
    else:
        project.move(task_dir, re.search(r"Move it to (\w+)", advice)[1])


def follow_on_workflow(project, kb_dir):
    answer = project.state(kb_dir, "get_state")
    for _ in range(MOST_CALLS):
        advice = answer["next_action"]
        if re.search("Nothing is left|cancelled by", advice):
            return
        if calls := calls_for(advice):
            for call in calls:
                before = standing(project, kb_dir)
                answer = project.state(kb_dir, **call)
                assert standing(project, kb_dir) != before, (advice, call)
        else:
            assert "task_wait" in advice, advice
            person_helps(project, "f")
            answer = project.ok("task_wait", kb_dir=kb_dir, timeout_seconds=0)
    raise AssertionError(f"It never ended: {advice}")


def calls_for(advice):
    """Returns them in the order in which the advice names them."""
    advice = advice.partition(" For a small feature")[0]
    calls = []
    if "init_execute" in advice:
        calls.append({"action": "init_execute", "tasks": graph_of({"A": [], "B": ["A"]})})
    if found := re.search(r"Do the work of (\w+)", advice):
        calls.append({"action": "update_phase", "phase": found[1], "status": "done"})
    if found := re.search(r"Once (\w+) is written", advice):
        calls.append({"action": "update_phase", "phase": found[1], "status": WAITING})
    if found := re.search(
        rf"[Ss]et ({'|'.join(GATES)}|execute|build|doc) to ({WAITING}|running|done)", advice
    ):
        together = {"with_earlier": True} if "with_earlier" in advice else {}
        calls.append({"action": "update_phase", "phase": found[1], "status": found[2], **together})
    if found := re.search(r"[Gg]o on to (\w+) with", advice):
        calls.append({"action": "update_current_phase", "current_phase": found[1]})
    if "ake a task with claim_next" in advice:
        calls.append({"action": "claim_next"})
    if found := re.search(r"(?:Do|Review|Finish) (\w+), then set it to done", advice):
        calls.append(
            {"action": "update_task", "task_id": found[1], "status": "done", "files_locked": []}
        )
    if found := re.search(r"If (\w+) is yours and (\w+)", advice):
        calls.append(
            {"action": "update_task", "task_id": found[1], "status": found[2], "files_locked": []}
        )
    return calls
