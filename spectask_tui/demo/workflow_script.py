"""How scripted agents work a workflow. They always go by its real state, so any decision is obeyed."""

from typing import NamedTuple

from spectask_core.storage.fields import Doc
from spectask_core.workflows.model import GATES, WAITING
from spectask_core.workflows.review import USUAL_DOCUMENTS
from spectask_tui.demo.agent import Agent

AFTER = {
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
    beats: float = 2

    @property
    def kb_dir(self) -> str:
        return f"docs/features/{self.name}"


def open_workflow(agent: Agent, script: WorkflowScript) -> None:
    agent.place = {"kb_dir": script.kb_dir}
    agent.call("state", action="init", name=script.name, requirement=script.requirement)
    for gate in script.approved_earlier:
        draft(agent, script, gate)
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
        agent.call("state", action="update_current_phase", current_phase=AFTER[gate])


def draft(agent: Agent, script: WorkflowScript, gate: str) -> None:
    agent.call("state", action="update_phase", phase=gate, status="running")
    agent.work(2)
    agent.write(f"{script.kb_dir}/{USUAL_DOCUMENTS[gate]}", script.documents[gate])
    if gate == "plan":
        agent.call("state", action="init_execute", tasks=script.tasks)


def play_workflow(agent: Agent, script: WorkflowScript) -> None:
    stuck = dict(script.stuck_at)
    while True:
        state = agent.call("state", action="get_state")
        phase = state.get("current_phase", "completed")
        status = state["phases"][phase]["status"] if phase != "completed" else ""
        if "person_hold" in state or status in ("", WAITING, "blocked"):
            agent.wait()
        elif status in ("done", "skipped"):
            moved = agent.call(
                "state", action="update_current_phase", current_phase=AFTER.get(phase, "completed")
            )
            if not moved["success"]:
                agent.wait()
        elif phase in GATES:
            rework_and_ask(agent, script, phase, state["phases"][phase])
        elif status == "pending":
            if not agent.call("state", action="update_phase", phase=phase, status="running")[
                "success"
            ]:
                agent.wait()
        elif phase != "execute" or execute_one(agent, script, stuck):
            agent.work(2)
            agent.call("state", action="update_phase", phase=phase, status="done")


def rework_and_ask(agent: Agent, script: WorkflowScript, gate: str, phase: Doc) -> None:
    if phase["status"] == "pending":
        draft(agent, script, gate)
    else:
        agent.work()
        asked = (phase.get("approval") or {}).get("summary") or "Look at it again"
        addition = f"\n## After your review\n\n- You asked: {asked}\n- A real agent would rework the plan here.\n"
        agent.write(f"{script.kb_dir}/{USUAL_DOCUMENTS[gate]}", addition, "a")
    if agent.call("state", action="get_state")["phases"][gate]["status"] != "done":
        agent.call("state", action="update_phase", phase=gate, status=WAITING)


def execute_one(agent: Agent, script: WorkflowScript, stuck: dict[str, str]) -> bool:
    """Returns whether every task is finished."""
    lists = agent.call("state", action="get_ready_tasks")
    running = lists["running_tasks"] or [
        t["id"] for t in [agent.call("state", action="claim_next").get("task")] if t
    ]
    if not running:
        waits = any(lists[each] for each in ("ready_tasks", "blocked_tasks", "blocked_by_failure"))
        if waits:
            agent.wait()
        return not waits
    task_id, files = running[0], script.tasks[running[0]]["files_write"]
    agent.work(script.beats)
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
