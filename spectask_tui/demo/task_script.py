"""How a scripted agent works a task. It always goes by the task's real state, so any decision is obeyed."""

from typing import NamedTuple

from spectask_tui.demo.agent import Agent


class TaskScript(NamedTuple):
    name: str
    title: str
    agent: str
    minutes_ago: float
    steps: tuple[str, ...]
    criteria: tuple[tuple[str, str, str], ...] = ()  # criterion, evidence, command
    blocked_at: tuple[str, str, str] | None = None  # step, by whom, why
    fails_at: tuple[str, str] | None = None  # step, error
    asks_to_verify: bool = False
    beats: float = 1
    files: dict[str, str] = {}

    def brief(self) -> str:
        criteria = "".join(f"- {each[0]}\n" for each in self.criteria)
        return f"# {self.title}\n\n## Intent\n\nA scripted agent's task in the demo.\n\n## Success criteria\n\n{criteria}"


def play_task(agent: Agent, script: TaskScript) -> None:
    agent.call(
        "task_create",
        task_name=script.name,
        title=script.title,
        assigned_to=agent.name,
        brief=script.brief(),
    )
    agent.place = {"task_dir": f"spec-task/{script.name}"}
    for path, text in script.files.items():
        agent.write(path, text)
    troubles: dict[str, tuple[str, ...]] = {
        each[0]: each[1:] for each in (script.blocked_at, script.fails_at) if each
    }
    said = ""
    while True:
        state = agent.call("task_resume")
        status, progress = state.get("status"), state.get("progress", {})
        said = next((each["comment"] for each in state.get("latest_decisions", [])[::-1]), said)
        if status == "pending" and not progress["total"]:
            agent.call(
                "steps_update",
                steps=[step(number, title) for number, title in enumerate(script.steps, 1)],
            )
        elif status in ("pending", "assigned"):
            agent.call("task_transition", status="assigned" if status == "pending" else "running")
            agent.work(0.3)
        elif status == "revised":
            rework = step(progress["total"] + 1, f"Rework: {said or 'as asked'}")
            agent.call("steps_update", steps=[*agent.call("steps_read").get("steps", []), rework])
            agent.call("task_transition", status="running")
        elif status == "running" and progress["current_step"]:
            agent.work(script.beats)
            take_step(agent, progress["current_step"], troubles)
        elif status == "running" and state["verification_status"] != "passed":
            verify(agent, script, failed=state["verification_status"] == "failed")
        else:
            agent.wait()


def step(number: int, title: str) -> dict[str, object]:
    return {"id": number, "summary": {"title": title}}


def take_step(agent: Agent, step_id: str, troubles: dict[str, tuple[str, ...]]) -> None:
    if agent.call("task_resume").get("status") != "running":
        return
    match troubles.pop(step_id, ()):
        case [blocker, reason]:
            agent.call(
                "task_log", action={"action": "add-block", "task": blocker, "reason": reason}
            )
            agent.call("task_transition", status="blocked")
        case [error]:
            agent.call("task_log", action={"action": "error", "step": step_id, "message": error})
            agent.call("task_transition", status="failed")
        case _:
            agent.call("steps_update", changes=[{"id": step_id, "status": "completed"}])


def verify(agent: Agent, script: TaskScript, failed: bool) -> None:
    if failed:
        agent.call(
            "task_transition", status="revised", summary="running → revised: a criterion was failed"
        )
    stored = agent.call("task_verify", action={"action": "get"})["verification"]["criteria"]
    commands = {each[0]: each[1:] for each in script.criteria}
    for criterion in dict.fromkeys([*commands, *(each["criterion"] for each in stored)]):
        evidence, command = commands.get(criterion, ("Reworked", ""))
        claim = {
            "criterion": criterion,
            "result": "passed",
            "evidence": evidence,
            "command": command,
        }
        if not any(claim.items() <= each.items() for each in stored):
            agent.call("task_verify", action={"action": "add-criterion", **claim})
    if failed:
        return
    judged = {each["action"] for each in agent.call("task_resume").get("latest_decisions", [])} & {
        "verify",
        "reject",
    }
    if script.asks_to_verify and not judged:
        agent.wait()
    else:
        agent.call("task_verify", action={"action": "finalize"})
