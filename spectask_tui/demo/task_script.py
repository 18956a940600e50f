"""How a scripted agent works on a task. It reads the real state, so it obeys any decision."""

from typing import NamedTuple

from msgspec.structs import replace

from spectask_core.code.change import whole_change
from spectask_core.code.patch import save_patch
from spectask_core.items.base import Author
from spectask_core.loading.reading import read_snapshot
from spectask_core.prereview.readings import Reading, changing_readings
from spectask_core.sessions.reports import WAITS_FOR_PERSON, Signal
from spectask_core.storage.events import Actor, Channel
from spectask_core.supervision.actions.approve import APPROVE
from spectask_core.supervision.actions.base import Request
from spectask_core.supervision.actions.perform import perform
from spectask_core.supervision.targets import resolve
from spectask_core.traits import Act
from spectask_tui.demo.agent import Agent


class Criterion(NamedTuple):
    text: str
    evidence: str
    command: str = ""


class Blocker(NamedTuple):
    name: str
    reason: str


class Failure(NamedTuple):
    error: str


class Question(NamedTuple):
    text: str
    options: tuple[str, ...]


class EarlyStop(NamedTuple):
    message: str


Problem = Blocker | Failure | Question | EarlyStop


class TaskScript(NamedTuple):
    name: str
    title: str
    agent: str
    minutes_ago: float
    steps: tuple[str, ...]
    criteria: tuple[Criterion, ...] = ()
    problems: dict[str, Problem] = {}  # by step id; each happens once
    asks_to_verify: bool = False
    is_signed_off: bool = False  # by the person, before the demo began
    summary: str = ""
    minutes_each: float = 1  # for a step
    files: dict[str, str] = {}
    reworked_files: dict[str, str] = {}  # once it has been sent back
    reading: Reading | None = None  # by a scripted second reader, of the first try

    def brief(self) -> str:
        criteria = "".join(f"- {each.text}\n" for each in self.criteria)
        return (
            f"# {self.title}\n\n"
            "## Intent\n\nA scripted agent's task in the demo.\n\n"
            f"## Success criteria\n\n{criteria}"
        )


def run_task(agent: Agent, script: TaskScript) -> None:
    agent.call(
        "task_create",
        task_name=script.name,
        title=script.title,
        assigned_to=agent.name,
        brief=script.brief(),
        steps=list(script.steps),
        sign_off=script.is_signed_off,
    )
    agent.target = {"task_dir": f"{agent.demo.root}/spec-task/{script.name}"}
    agent.enter_work_tree(script.name)
    files = script.files
    problems = dict(script.problems)
    last_comment = ""
    while True:
        state = agent.call("task_resume")
        status = state.get("status")
        progress = state.get("progress", {})
        if decisions := state.get("latest_decisions"):
            last_comment = decisions[-1]["comment"].partition("\n")[0]
        if status == "pending" and not progress["total"]:
            agent.call(
                "steps_update",
                steps=[_step(number, title) for number, title in enumerate(script.steps, 1)],
            )
        elif status in ("pending", "assigned"):
            agent.call("task_transition", status="assigned" if status == "pending" else "running")
            agent.work(0.3)
        elif status == "revised":
            rework = _step(progress["total"] + 1, f"Rework: {last_comment or 'as asked'}")
            so_far = [
                {key: each[key] for key in ("id", "summary", "status")}
                for each in agent.call("steps_read").get("steps", [])
            ]
            agent.call("steps_update", steps=[*so_far, rework])
            agent.call("task_transition", status="running")
            files = script.reworked_files
        elif status == "running" and progress["current_step"]:
            agent.work(script.minutes_each, f"pytest -q -k {script.name.partition('-')[0]}")
            for path, text in files.items():
                agent.write(path, text)
            _take_step(agent, progress["current_step"], problems)
        elif status == "running" and state["verification_status"] != "passed":
            _verify(agent, script, failed=state["verification_status"] == "failed")
        elif status == "completed":
            agent.leave()
        else:
            agent.wait(f"The task is {status}.")


def _step(number: int, title: str) -> dict[str, object]:
    return {"id": number, "summary": {"title": title}}


def _take_step(agent: Agent, step_id: str, problems: dict[str, Problem]) -> None:
    if agent.call("task_resume").get("status") != "running":
        return
    match problems.pop(step_id, None):
        case Blocker(blocker, reason):
            agent.call(
                "task_log", action={"action": "add-block", "task": blocker, "reason": reason}
            )
            agent.call("task_transition", status="blocked")
        case Failure(error):
            agent.call("task_log", action={"action": "error", "step": step_id, "message": error})
            agent.call("task_transition", status="failed")
        case EarlyStop(message):
            agent.end_turn(message)
        case Question() as question if not _ask(agent, question):
            problems[step_id] = question  # another decision came first, so it asks again
        case _:
            agent.call("steps_update", changes=[{"id": step_id, "status": "completed"}])


def _ask(agent: Agent, question: Question) -> bool:
    """Asks the question, and returns whether it was answered.

    The first call does not wait, so the question gets the past time at which the agent reached it.
    """
    params = {"question": question.text, "options": list(question.options)}
    if agent.call("task_ask", **params, timeout_seconds=0).get("answer"):
        return True
    agent.session.report(Signal.CALL, kind=WAITS_FOR_PERSON)
    agent.catch_up()
    answer = agent.call("task_ask", **params, timeout_seconds=3_600)
    agent.decisions = []
    return bool(answer.get("answer"))


def _verify(agent: Agent, script: TaskScript, failed: bool) -> None:
    if failed:
        agent.call(
            "task_transition", status="revised", summary="running → revised: a criterion was failed"
        )
    stored = agent.call("task_verify", action={"action": "get"})["verification"]["criteria"]
    scripted = {each.text: each for each in script.criteria}
    for text in dict.fromkeys([*scripted, *(each["criterion"] for each in stored)]):
        criterion = scripted.get(text, Criterion(text, "Reworked"))
        claim = {
            "criterion": text,
            "result": "passed",
            "evidence": criterion.evidence,
            "command": criterion.command,
        }
        if not any(claim.items() <= each.items() for each in stored):
            agent.call("task_verify", action={"action": "add-criterion", **claim})
    if failed:
        return
    decisions = agent.call("task_resume").get("latest_decisions", [])
    judged = any(each["action"] in (Act.VERIFY, Act.REJECT) for each in decisions)
    if script.asks_to_verify and not judged:
        _have_it_read(agent, script)
        agent.wait("Ready for your review.")
    else:
        agent.call("task_verify", action={"action": "finalize", "summary": script.summary})
        if script.is_signed_off and not decisions:
            item = resolve(read_snapshot([agent.demo.root]), script.name, agent.demo.root)
            perform(APPROVE, item, Request(), Actor("you", Channel.CONSOLE, agent.now))


def _have_it_read(agent: Agent, script: TaskScript) -> None:
    item = resolve(read_snapshot([agent.demo.root]), script.name, agent.demo.root)
    assert isinstance(item, Author)
    history = whole_change(item.code).history
    if script.reading and history:
        with changing_readings(item) as readings:
            readings.last = replace(script.reading, patch=save_patch(history.home, history.patch))
