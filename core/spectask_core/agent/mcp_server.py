"""The tools over MCP on standard input and output.

The SDK is slow to import, so only `spectask mcp` loads this module.
"""

import json
import os
import threading
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from spectask_core.agent.tools.base import Caller, Tool
from spectask_core.agent.tools.registry import all_tools, call_tool, refused
from spectask_core.agent.tools.schema import input_schema
from spectask_core.errors import as_refusal

INSTRUCTIONS = (
    "Record your work with these tools; a person watches it live and decides. "
    "Never edit status.yaml or state.json. "
    "At a gate, when blocked or before a sign-off, call task_wait. "
    "Obey the `decisions` in any answer."
)
PROGRESS_INTERVAL = 10.0
MAX_CONCURRENT_CALLS = 1_000  # each wait holds a thread


def listing(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.read_only, open_world_hint=False)
    if not tool.read_only:
        hints.destructive_hint = tool.destructive
        hints.idempotent_hint = tool.idempotent
    schema = input_schema(tool.params)
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=schema, annotations=hints
    )


def build_server(cwd: str) -> Server[Any]:
    connection = os.urandom(6).hex()
    threads = anyio.CapacityLimiter(MAX_CONCURRENT_CALLS)

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[listing(tool) for tool in all_tools().values()])

    async def call(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        gave_up = threading.Event()
        caller = Caller(cwd, connection=connection, gave_up=gave_up)
        tool_call = partial(call_tool, params.name, params.arguments or {}, caller)
        async with anyio.create_task_group() as group:
            group.start_soon(keep_alive, context)
            try:
                answer = await anyio.to_thread.run_sync(
                    tool_call, abandon_on_cancel=True, limiter=threads
                )
            except Exception as error:  # the SDK would turn it into a bare protocol error
                answer = refused(as_refusal(error))
            finally:
                gave_up.set()
                group.cancel_scope.cancel()
        content: list[Any] = [types.TextContent(text=json.dumps(answer, ensure_ascii=False))]
        if answer["success"]:
            return types.CallToolResult(content=content, structured_content=answer)
        return types.CallToolResult(content=content, is_error=True)

    return Server(
        "spectask",
        version=version("spectask-tui"),
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call,
    )


async def keep_alive(context: Any) -> None:
    """Some hosts end a call that has been silent for a minute."""
    waited = 0.0
    while True:
        await anyio.sleep(PROGRESS_INTERVAL)
        waited += PROGRESS_INTERVAL
        await context.session.report_progress(waited, None, "Waiting for a person")


def serve(cwd: str) -> None:
    async def run() -> None:
        server = build_server(cwd)
        async with stdio_server() as (read, write):
            await server.run(read, write, server.create_initialization_options())

    anyio.run(run)
