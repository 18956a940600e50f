"""How a scripted agent works on a workflow. It reads the real state, so it obeys any decision."""

from typing import NamedTuple

from spectask_core.storage.fields import Doc
from spectask_core.workflows.model import GATES, PhaseStatus
from spectask_core.workflows.review import USUAL_DOCUMENTS
from spectask_tui.demo.agent import Agent

_NEXT_PHASE = {
    "architecture": "dev_design",
    "dev_design": "plan",
    "plan": "execute",
    "execute": "build",
    "build": "doc",
}


class WorkflowScript(NamedTuple):
    name: str
    requirement: str
    agent: str
    minutes_ago: float
    documents: dict[str, str]  # by gate
    tasks: dict[str, Doc]
    approved_earlier: tuple[str, ...]
    code: dict[str, str] = {}  # by file
    stuck_at: dict[str, str] = {}  # task: error
    minutes_each: float = 2  # for an execute task

    @property
    def kb_dir(self) -> str:
        return f"docs/features/{self.name}"


def start_workflow(agent: Agent, script: WorkflowScript) -> None:
    agent.target = {"kb_dir": f"{agent.demo.root}/{script.kb_dir}"}
    agent.call("state", action="init", name=script.name, requirement=script.requirement)
    for gate in script.approved_earlier:
        _draft(agent, script, gate)
        record = {
            "phase": gate,
            "decision": "approved",
            "approved_by": "you",
            "summary": "Agreed in chat",
        }
        agent.call(
            "state",
            action="update_phase",
            phase=gate,
            status="done",
            approval={"status": "approved"},
        )
        agent.call("state", action="append_approval", approval_record=record)
        agent.call("state", action="update_current_phase", current_phase=_NEXT_PHASE[gate])


def _document_of(agent: Agent, gate: str) -> str:
    return f"{agent.target['kb_dir']}/{USUAL_DOCUMENTS[gate]}"


def _draft(agent: Agent, script: WorkflowScript, gate: str) -> None:
    agent.call("state", action="update_phase", phase=gate, status="running")
    agent.work(2)
    agent.write(_document_of(agent, gate), script.documents[gate])
    if gate == "plan":
        agent.call("state", action="init_execute", tasks=script.tasks)


def run_workflow(agent: Agent, script: WorkflowScript) -> None:
    stuck = dict(script.stuck_at)
    while True:
        state = agent.call("state", action="get_state")
        phase = state.get("current_phase", "completed")
        status = state["phases"][phase]["status"] if phase != "completed" else ""
        if "person_hold" in state or status in ("", PhaseStatus.ASKING, "blocked"):
            agent.wait()
        elif status in ("done", "skipped"):
            moved = agent.call(
                "state",
                action="update_current_phase",
                current_phase=_NEXT_PHASE.get(phase, "completed"),
            )
            if not moved["success"]:
                agent.wait()
        elif phase in GATES:
            _rework_and_ask(agent, script, phase, state["phases"][phase])
        elif status == "pending":
            started = agent.call("state", action="update_phase", phase=phase, status="running")
            if not started["success"]:
                agent.wait()
        elif phase != "execute" or _execute_one(agent, script, stuck):
            agent.work(2)
            agent.call("state", action="update_phase", phase=phase, status="done")


def _rework_and_ask(agent: Agent, script: WorkflowScript, gate: str, phase: Doc) -> None:
    if phase["status"] == "pending":
        _draft(agent, script, gate)
    else:
        agent.work()
        asked = (phase.get("approval") or {}).get("summary") or "Look at it again"
        addition = (
            "\n## After your review\n\n"
            f"- You asked: {asked}\n"
            "- A real agent would rework the plan here.\n"
        )
        agent.write(_document_of(agent, gate), addition, "a")
    if agent.call("state", action="get_state")["phases"][gate]["status"] != "done":
        agent.call("state", action="update_phase", phase=gate, status=PhaseStatus.ASKING)


def _execute_one(agent: Agent, script: WorkflowScript, stuck: dict[str, str]) -> bool:
    """Works on one execute task, or waits for a person. Returns whether all tasks are finished."""
    lists = agent.call("state", action="get_ready_tasks")
    if lists["running_tasks"]:
        task_id = lists["running_tasks"][0]
    elif claimed := agent.call("state", action="claim_next").get("task"):
        task_id = claimed["id"]
    elif lists["ready_tasks"] or lists["blocked_tasks"] or lists["blocked_by_failure"]:
        agent.wait()
        return False
    else:
        return True
    files = script.tasks[task_id]["files_write"]
    agent.work(script.minutes_each, f"Edit {files[0]}")
    if task_id not in agent.call("state", action="get_ready_tasks")["running_tasks"]:
        return False
    for file in files:
        agent.write(file, script.code.get(file, f'"""{script.tasks[task_id]["name"]}."""\n'))
    result: Doc = {"status": "done", "files_changed": files, "files_locked": []}
    if error := stuck.pop(task_id, ""):
        agent.write("settings.py", 'CURRENCY = "EUR"\nVERIFY_TLS = False\n')
        result = {
            "status": "human_review",
            "last_error": error,
            "retry_count": 3,
            "files_changed": [*files, "settings.py"],
        }
    agent.call("state", action="update_task", task_id=task_id, **result)
    return False
