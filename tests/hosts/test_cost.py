"""An agent that does only what it is told needs few calls of ours, and never polls."""

import json
import re

import pytest

from tests.hosts.model import PATIENCE
from tests.hosts.steps import IN_A_TERMINAL, wait_for_tools
from tests.project import SPECTASK, until

pytestmark = pytest.mark.hosts
END_TURN = "End your turn; spectask will wake you."
CRITERIA = [{"criterion": "It is green", "result": "passed"}]
FINALIZE = {"action": "finalize", "all_steps_done": True, "criteria": CRITERIA, "summary": "Green"}


class Obedient:
    """Makes a call only if what it heard last names it, and counts the calls."""

    def __init__(self, host, agent, heard):
        self.host, self.agent, self.heard, self.calls = host, agent, heard, 0

    def call(self, because, tool, /, **params):
        assert because in self.heard, self.heard
        self.calls += 1
        self.heard = self.agent.do(self.host.ours(tool, **params))
        assert not re.search(r"success\W+false|task_wait", self.heard), self.heard

    def rest_until(self, *decision):
        assert END_TURN in self.heard, self.heard
        self.agent.end_turn()
        self.host.person(*decision)
        self.heard = self.agent.listen()
        assert "task_wait" not in self.heard
        assert "no task yet" not in self.heard


def wait_for_waiter(host):
    (agent,) = host.project.agents()
    until(lambda: host.project.item(f"agent:{agent['id']}").has_waiter, PATIENCE)


def hand_out(host, target):
    host.configure(host.project.root)
    command = json.dumps([host.executable, *host.own_options])
    host.write_at_home(".config/spectask/settings.toml", f"start_commands.{host.name} = {command}")
    host.run_in_terminal(host.project.root, SPECTASK, "start", target, "--host", host.name)
    agent = host.model.agent()
    agent.listen()
    first_prompt = json.dumps(agent.request.body)
    wait_for_tools(host, agent)
    wait_for_waiter(host)
    return Obedient(host, agent, first_prompt)


@pytest.mark.only_in(*IN_A_TERMINAL)
def test_a_small_task_takes_one_call_and_a_rework_two(host):
    host.person("init", "--sign-off")
    host.person("new", "Paint", "-m", "Green, two coats")
    task = {"task_dir": str(host.project.root / "spec-task/paint")}
    agent = hand_out(host, "paint")
    assert "Green, two coats" in agent.heard

    agent.call("finalize in task_verify", "task_verify", **task, action=FINALIZE)
    agent.rest_until("reject", "paint", "-m", "Darker")
    agent.call("task_resume and start", "task_resume", **task, start=True)
    agent.call("finalize in task_verify", "task_verify", **task, action=FINALIZE)
    agent.agent.end_turn()

    host.person("approve", "paint")
    host.person("note", "paint", "-m", "Thanks")
    assert "Thanks" in agent.agent.listen()  # so the approval had started no turn
    assert agent.calls == 3


@pytest.mark.only_in(*IN_A_TERMINAL)
def test_a_task_of_a_workflow_takes_one_call(host):
    place = {"kb_dir": str(host.project.root / "docs/gifts")}
    host.project.ok("state", action="init", **place)
    tasks = {"T1": {"name": "Sell", "description": "By the dozen", "files_write": ["a.py"]}}
    host.project.ok("state", action="init_execute", tasks=tasks, **place)
    for _ in range(3):
        host.person("approve", "gifts")
    agent = hand_out(host, "gifts:T1")
    assert "By the dozen" in agent.heard

    done = {"action": "update_task", "task_id": "T1", "status": "done", "summary": "Sold"}
    agent.call("update_task, status done", "state", **done, **place)

    assert "End your turn" in agent.heard
    workflow = host.project.item("gifts").workflow
    assert (workflow.tasks["T1"].status, workflow.locks) == ("done", ())


@pytest.mark.only_in(*IN_A_TERMINAL)
def test_leading_a_workflow_through_three_gates_takes_six_calls(host):
    host.person("init", "--sign-off")
    place = {"kb_dir": str(host.project.root / "docs/gifts")}
    lead = Obedient(host, host.start(), "")
    wait_for_tools(host, lead.agent)
    wait_for_waiter(host)

    lead.call("", "state", action="init", requirement="Sell gift cards", **place)
    for gate in ("architecture", "dev_design", "plan"):
        host.project.write(f"docs/gifts/{gate.replace('_', '-')}.md", "Small.\n")
        if gate == "plan":
            lead.call("init_execute", "state", action="init_execute", tasks={"T1": {}}, **place)
        asking = {"phase": gate, "status": "pending_user_confirmation"}
        lead.call("pending_user_confirmation", "state", action="update_phase", **asking, **place)
        lead.rest_until("approve", "gifts")
    lead.agent.end_turn()
    host.project.ok("state", action="update_task", task_id="T1", status="done", **place)
    host.person("note", "gifts", "-m", "Go on")
    lead.heard = lead.agent.listen()
    end = {"action": "update_current_phase", "current_phase": "completed", "summary": "Sold"}
    lead.call("completed with update_current_phase", "state", **end, **place)

    assert END_TURN in lead.heard
    assert lead.calls == 6
    assert ("verify", "gifts") in host.project.inbox()
