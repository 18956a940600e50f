import json
import shutil
from pathlib import Path

import pytest

from tests.project import DIAMOND, graph_of

EARLIER_SHAPE = {
    "feature_name": "old",
    "feature_requirement": "通知",
    "kb_dir": "moved/away",
    "current_phase": "execute",
    "phases": {
        "architecture": {"status": "done", "output": "{kb_dir}/architecture.md"},
        "plan": {"status": "done", "approval": {"status": "not_started"}},
        "execute": {
            "status": "running",
            "dag": {"B": {"depends": ["A"]}},
            "tasks": {"A": {}, "B": {"depends": ["Z"]}},
        },
        "verify": {"status": "pending"},
    },
}


def lists(project, kb_dir):
    answer = project.state(kb_dir, "get_ready_tasks")
    return [
        "".join(answer[key])
        for key in ("ready_tasks", "blocked_tasks", "blocked_by_failure", "running_tasks")
    ]


def test_only_init_creates_a_file(project):
    project.refused(
        "STATE_NOT_FOUND",
        "state",
        kb_dir="kb",
        action="update_phase",
        phase="plan",
        status="running",
    )
    project.state("kb", "init")
    project.refused("STATE_ALREADY_EXISTS", "state", kb_dir="kb", action="init")
    project.write("kb/state.json", '{"phases": {')
    project.refused(
        "STATE_CORRUPT", "state", kb_dir="kb", action="update_current_phase", current_phase="plan"
    )


def test_reported_approvals_lift_the_blocks_of_execute(project):
    project.state("kb", "init")
    for gate, left in (("dev_design", ["plan_approval"]), ("plan", [])):
        project.state(
            "kb",
            "update_phase",
            phase=gate,
            status="done",
            approval={"status": "approved", "via": "console"},
        )
        assert project.state("kb", "get_state")["phases"]["execute"]["blocked_by"] == left
    project.state(
        "kb",
        "append_approval",
        approval_record={"phase": "plan", "decision": "approved", "via": "console"},
    )
    doc = project.stored("kb")
    assert doc["phases"]["execute"]["status"] == "pending"
    assert doc["approval_history"][0]["via"] == doc["phases"]["plan"]["approval"]["via"] == "agent"


def test_readiness(project):
    kb_dir = project.workflow()
    assert lists(project, kb_dir) == ["A", "BCD", "", ""]
    project.refused(
        "DEPENDENCY_NOT_MET",
        "state",
        kb_dir=kb_dir,
        action="update_task",
        task_id="B",
        status="running",
    )
    project.execute_task(kb_dir, "A", "executed")
    assert lists(project, kb_dir) == ["", "BCD", "", ""]
    project.execute_task(kb_dir, "A", "reviewed")
    project.execute_task(kb_dir, "B", "failed")
    assert project.execute_task(kb_dir, "C", "running")["started_at"]
    assert lists(project, kb_dir) == ["", "D", "D", "C"]
    assert project.state(kb_dir, "check_dependency", task_id="D")["pending_dependencies"] == [
        "B",
        "C",
    ]


def test_file_locks(project):
    kb_dir = project.workflow(edges={"A": [], "B": []})
    project.execute_task(kb_dir, "A", "running", files_locked=["a.py"])
    for spelling in ("./a.py", "x/../a.py", str(project.root / "a.py")):
        params = {
            "action": "update_task",
            "task_id": "B",
            "status": "running",
            "files_locked": [spelling],
        }
        assert "held by A" in project.refused("FILE_LOCKED", "state", kb_dir=kb_dir, **params)
    assert project.execute_task(kb_dir, "A", "executed")["files_locked"] == ["a.py"]
    project.execute_task(kb_dir, "A", "done", files_locked=[])
    assert project.execute_task(kb_dir, "B", "running", files_locked=["a.py"])["files_locked"] == [
        "a.py"
    ]


def test_claim_next_takes_what_most_wait_on_and_whose_files_are_free(project):
    project.state("kb", "init")
    tasks = graph_of({"A": [], "B": [], "C": ["B"], "D": []})
    tasks["A"]["files_write"] = ["B.py"]
    project.state("kb", "init_execute", tasks=tasks)
    claimed = [project.state("kb", "claim_next", agent="one")["task"] for _ in range(3)]
    assert [each and each["id"] for each in claimed] == ["B", "D", None]


@pytest.mark.parametrize(
    ("edges", "named"), [({"A": ["B"], "B": ["A"]}, "A → B → A"), ({"A": ["Z"]}, "Z")]
)
def test_an_invalid_graph(project, edges, named):
    project.state("kb", "init")
    assert named in project.refused(
        "INVALID_DAG", "state", kb_dir="kb", action="init_execute", tasks=graph_of(edges)
    )


def test_a_second_graph_keeps_progress_locks_and_a_persons_mark(project):
    kb_dir = project.workflow()
    project.state(kb_dir, "claim_next")
    project.act("cancel", "f:C")
    tasks = graph_of(DIAMOND | {"E": []})
    tasks["C"]["status"] = "pending"
    project.state(kb_dir, "init_execute", tasks=tasks)
    assert [project.execute_task(kb_dir, each)["status"] for each in "ACE"] == [
        "running",
        "failed",
        "pending",
    ]
    assert [each["file"] for each in project.state(kb_dir, "get_ready_tasks")["file_locks"]] == [
        "A.py"
    ]


def test_drafts(project):
    draft = project.state(None, "init")["kb_dir"]
    assert "/spec-task/.drafts/" in draft
    project.write(f"{draft}/architecture.md", "Mine")
    project.state("taken", "init")
    project.refused(
        "STATE_ALREADY_EXISTS", "state", kb_dir=None, action="update_info", kb_dir_new="taken"
    )
    second = project.state(None, "init")["kb_dir"]
    assert "several drafts" in project.refused(
        "INVALID_PARAMS", "state", kb_dir=None, action="get_state"
    )
    project.state(draft, "update_info", name="named", kb_dir_new="docs/named")
    assert (project.root / "docs/named/architecture.md").read_text() == "Mine"
    assert not Path(draft).exists()
    assert project.state(None, "get_state")["kb_dir"] == second


def test_a_folder_may_be_moved_before_update_info(project):
    kb_dir = project.workflow()
    shutil.move(kb_dir, project.root / "moved")
    project.state(kb_dir, "update_info", kb_dir_new="moved")
    assert project.ok("task_wait", kb_dir="moved", timeout_seconds=0)["timed_out"]
    assert project.inbox() == []


def test_a_folder_may_be_moved_after_update_info(project):
    kb_dir = project.workflow()
    project.state(kb_dir, "update_info", kb_dir_new="moved")
    shutil.move(kb_dir, project.root / "moved")
    assert project.state("moved", "get_state")["current_phase"] == "execute"


def test_the_earlier_shape_opens_and_is_written_in_place(project):
    file = project.write(".opencode/kb/features/old/feature-state.json", json.dumps(EARLIER_SHAPE))
    project.write("app/state.json", '{"not": "ours"}')
    status = project.workspace.status()
    assert [each["name"] for each in status["workflows"]] == ["old"]
    assert [each["message"] for each in status["problems"]] == ["B depends on Z, which is no task"]
    assert project.state(file.parent, "check_dependency", task_id="B")["depends"] == ["Z", "A"]
    project.state(
        file.parent,
        "update_phase",
        phase="verify",
        status="skipped",
        skipped=True,
        skip_reason="none",
    )
    assert json.loads(file.read_text())["phases"]["verify"]["skip_reason"] == "none"
    assert not (file.parent / "state.json").exists()
