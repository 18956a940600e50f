"""A real MCP client, with the server in another process."""

import json
import os
from contextlib import asynccontextmanager

import anyio
import jsonschema
import pytest
from mcp import Client, MCPError, StdioServerParameters

from spectask_core.agent.tools.registry import all_tools
from spectask_core.wording import plain_names
from tests.project import DIAMOND, SPECTASK, WAITING, graph_of
from tests.tui.driver import console

pytestmark = pytest.mark.anyio


class Agent:
    """As a host runs one: the tool hook first, then the call."""

    def __init__(self, client, project):
        self.client = client
        self.project = project
        self.schemas = {}

    def hook(self, tool, params):
        given = {
            "cwd": str(self.project.root),
            "session_id": "one",
            "tool_name": tool,
            "tool_input": params,
        }
        printed = self.project.cli(
            "hook", "before-tool-call", "--host", "claude", stdin=json.dumps(given)
        ).stdout
        return json.loads(printed or "{}").get("hookSpecificOutput", {})

    def may_edit(self):
        return self.hook("Edit", {"file_path": "app.py"}).get("permissionDecisionReason", True)

    async def call(self, tool, **params):
        self.schemas = self.schemas or {
            each.name: each.input_schema for each in (await self.client.list_tools()).tools
        }
        jsonschema.validate(params, self.schemas[tool])
        hooked = self.project.hook(
            "before-tool-call",
            "claude",
            session_id="one",
            tool_name=f"mcp__spectask__{tool}",
            tool_input=params,
        )
        result = await self.client.call_tool(
            tool, (hooked or {}).get("hookSpecificOutput", {}).get("updatedInput", params)
        )
        answer = json.loads(result.content[0].text)
        assert (result.is_error, result.structured_content) == (
            (False, answer) if answer["success"] else (True, None)
        )
        return answer

    async def waits_for(self, deciding, **place):
        answers = []

        async def wait():
            answers.append(await self.call("task_wait", **place))

        async with anyio.create_task_group() as group:
            group.start_soon(wait)
            await deciding
        return [(each["action"], each["comment"]) for each in answers[0]["decisions"]]


@asynccontextmanager
async def connected(project, cwd="/", **options):
    server = StdioServerParameters(command=SPECTASK, args=["mcp"], cwd=cwd, env=dict(os.environ))
    async with Client(server, **options) as client:
        yield Agent(client, project)


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}])
async def test_the_tool_list_and_a_wait_that_holds_nothing_up(project, options):
    run = project.task()
    async with connected(project, **options) as agent:
        listed = await agent.client.list_tools()
        assert [each.name for each in listed.tools] == list(all_tools())
        assert (
            len(json.dumps(listed.model_dump(by_alias=True, exclude_none=True, mode="json")))
            < 11_500
        )
        assert {each.name for each in listed.tools if each.annotations.read_only_hint} >= {
            "steps_read",
            "task_wait",
        }
        assert (await agent.client.call_tool("steps_read", {"task": 1})).is_error
        async with anyio.create_task_group() as group:
            for _ in range(50):
                group.start_soon(agent.client.call_tool, "task_wait", {"task_dir": run})
            assert (await agent.call("task_transition", task_dir=run, status="blocked"))["success"]
            group.cancel_scope.cancel()
        assert (await agent.call("steps_read", task_dir=run))["success"]


async def test_an_unknown_tool_is_an_error_of_the_protocol_and_answers_fit(project):
    run = project.task(steps=1_000)
    async with connected(project) as agent:
        with pytest.raises(MCPError, match="Did you mean steps_read") as raised:
            await agent.client.call_tool("step_read", {})
        assert raised.value.code == -32602
        result = await agent.client.call_tool("steps_read", {"task_dir": run})
        assert 39_000 < len(result.content[0].text) <= 40_000


async def test_a_whole_workflow_with_a_person_at_the_keys(strict):
    place = {"kb_dir": str(strict.root / "docs/features/f")}
    async with connected(strict) as agent, console(strict) as ui:

        async def state(action, **params):
            return await agent.call("state", action=action, **place, **params)

        async def ask(gate, key, comment=""):
            await state("update_current_phase", current_phase=gate)
            await state("update_phase", phase=gate, status=WAITING)
            await ui.sees(f"approve {plain_names(gate)}", where="inbox")
            return await agent.waits_for(ui.decide(key, comment), **place)

        await state("init", name="f")
        for gate in ("architecture", "dev_design"):
            assert await ask(gate, "a") == [("approve", "")]
        assert await ask("plan", "r", "Add a graph") == [("reject", "Add a graph")]
        await ui.sees("“Add a graph” ✓ delivered", where="events")
        assert (await state("init_execute", tasks=graph_of(DIAMOND)))["execute_status"] == "blocked"
        assert (await state("claim_next"))["error"] == "APPROVAL_REQUIRED"
        assert await ask("plan", "a") == [("approve", "")]
        await state("update_current_phase", current_phase="execute")
        assert (await state("claim_next"))["task"]["id"] == "A"
        await ui.sees("▶ A", where="graph")
        assert await agent.waits_for(ui.decide("p", "Wait"), **place) == [("pause", "Wait")]
        assert "Wait" in agent.may_edit()
        assert await agent.waits_for(ui.decide("u"), **place) == [("unblock", "")]
        assert agent.may_edit() is True
        await ui.decide("x", "Not needed")
        assert "Not needed" in agent.may_edit()


async def test_a_whole_task_with_a_person_at_the_keys(project):
    async with connected(project) as agent, console(project) as ui:
        place = {
            "task_dir": (await agent.call("task_create", task_name="t", brief="b"))["task_dir"]
        }

        async def move(*statuses):
            for status in statuses:
                assert (await agent.call("task_transition", status=status, **place))["success"]
            await ui.sees(statuses[-1], where="status")

        await agent.call("steps_update", steps=[{"id": "1", "summary": {"title": "One"}}], **place)
        await move("assigned", "running")
        assert await agent.waits_for(ui.decide("r", "Smaller"), **place) == [("reject", "Smaller")]
        await move("running")
        assert await agent.waits_for(ui.decide("p"), **place) == [("pause", "")]
        assert (await agent.call("task_transition", status="pending", **place))[
            "error"
        ] == "APPROVAL_REQUIRED"
        assert await agent.waits_for(ui.decide("u"), **place) == [("unblock", "")]
        await move("assigned", "running")
        assert await agent.waits_for(ui.decide("x", "Enough"), **place) == [("cancel", "Enough")]
        assert "Enough" in agent.may_edit()


@pytest.mark.parametrize("is_replaced", [False, True])
async def test_a_server_whose_project_was_moved_writes_only_where_it_is_told(project, is_replaced):
    moved = project.root.with_name("moved")
    task = {"task_name": "t", "brief": "b"}
    async with connected(project, cwd=project.root) as agent:
        assert not (await agent.client.call_tool("task_list", {})).is_error
        project.root.rename(moved)
        if is_replaced:
            project.root.mkdir()
        for tool, params in (
            ("task_create", task),
            ("state", {"action": "init", "name": "f", "kb_dir": str(project.root / "kb")}),
        ):
            refused = await agent.client.call_tool(tool, params)
            assert "was moved or deleted" in refused.content[0].text
        await agent.client.call_tool("task_create", {**task, "project_root": str(moved)})
    assert (moved / "spec-task/t").is_dir()
    assert (project.root.exists(), list(project.root.glob("*"))) == (is_replaced, [])
