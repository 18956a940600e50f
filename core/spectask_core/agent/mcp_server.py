"""The tools over MCP on standard input and output.

The SDK is slow to import, so only `spectask mcp` loads this module.
"""

import json
import math
import os
import threading
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from spectask_core.agent.hooks.entry import run_hook
from spectask_core.agent.hooks.formats import RESULT_HOOK
from spectask_core.agent.hooks.tool_calls import PLACE_KEYS
from spectask_core.agent.hosts.base import HOOK_TOOL, Host
from spectask_core.agent.hosts.registry import HOSTS
from spectask_core.agent.tools.base import Caller, Tool
from spectask_core.agent.tools.registry import all_tools, call_tool, find_tool, refused
from spectask_core.agent.tools.schema import input_schema
from spectask_core.errors import ErrorCode, Refusal, as_refusal
from spectask_core.project.roots import find_root, root_for
from spectask_core.storage.fields import Doc
from spectask_core.storage.files import is_within

_INSTRUCTIONS = "A person supervises your work. Obey `decisions` and `next_action` in any answer."
_PROGRESS_INTERVAL = 10.0
_MAX_CONCURRENT_CALLS = 1_000  # each wait holds a thread
_CALL_ID_ARGUMENT = "spectask_call_id"  # added by the plugin of a host that sends no id itself


class StartFolder:
    """The folder in which the server was started.

    The server runs for a long time, so the project can be moved or deleted meanwhile.
    """

    def __init__(self, cwd: str) -> None:
        self.cwd = cwd
        self.root = root_for(cwd, cwd)
        self.handle = os.open(self.root, os.O_RDONLY)  # kept open, so no folder gets its inode

    def is_in_place(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self.handle), os.stat(self.root))
        except OSError:
            return False

    def cwd_for(self, arguments: Doc) -> str:
        """Returns the working directory for a call.

        Once the project has gone, it raises Refusal unless the call names an existing workspace.
        """
        if self.is_in_place():
            return self.cwd
        places = [str(arguments[key]) for key in PLACE_KEYS if arguments.get(key)]
        if places and all(map(self.is_elsewhere, places)):
            return root_for(places[0], places[0])
        raise Refusal(
            ErrorCode.IO_ERROR,
            f"The project at {self.root} was moved or deleted after this server started. "
            "Give absolute paths in its new place, or ask the person to start the agent there.",
        )

    def is_elsewhere(self, place: str) -> bool:
        if not os.path.isabs(place) or is_within(os.path.normpath(place), self.root):
            return False
        return find_root(place) is not None


def _listing(tool: Tool) -> types.Tool:
    # A hint that is false by default is left out, since hosts put the list into every prompt.
    hints = types.ToolAnnotations(read_only_hint=tool.read_only or None, open_world_hint=False)
    if not tool.read_only:
        hints.destructive_hint = tool.destructive
        hints.idempotent_hint = tool.idempotent or None
    schema = input_schema(tool.params)
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=schema, annotations=hints
    )


def _build_server(cwd: str) -> Server[Any]:
    start_folder = StartFolder(cwd)
    connection = os.urandom(6).hex()
    threads = anyio.CapacityLimiter(_MAX_CONCURRENT_CALLS)

    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listing(tool) for tool in all_tools().values()])

    async def call(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name == HOOK_TOOL:
            _report_in_server(dict(params.arguments or {}))
            return types.CallToolResult(content=[])
        _require_known(params.name)
        gave_up = threading.Event()
        arguments = dict(params.arguments or {})
        host = _host_of(context)
        call_id = arguments.pop(_CALL_ID_ARGUMENT, None) or _call_id_in(params)

        def tool_call() -> Doc:
            caller = Caller(
                start_folder.cwd_for(arguments),
                connection=connection,
                gave_up=gave_up,
                call_id=str(call_id),
                longest_wait=host.longest_wait if host else math.inf,
                host=host.name if host else "",
            )
            return call_tool(params.name, arguments, caller)

        async with anyio.create_task_group() as group:
            group.start_soon(_keep_alive, context)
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
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call,
    )


def _report_in_server(given: Doc) -> None:
    """Runs the hook that reports a call's result, which then needs no process of its own."""
    with suppress(ValueError):  # the host fills the tool's input in as text
        given["tool_input"] = json.loads(str(given.get("tool_input")))
    run_hook(RESULT_HOOK, str(given.get("host", "")), json.dumps(given).encode())


def _require_known(tool: str) -> None:
    """Raises the protocol's own error for an unknown tool. A refused call has no such error."""
    try:
        find_tool(tool)
    except Refusal as refusal:
        raise MCPError(types.INVALID_PARAMS, refused(refusal)["message"]) from None


def _host_of(context: Any) -> Host | None:
    client = context.session.client_params
    name = client.client_info.name if client else ""
    return next((host for host in HOSTS.values() if name and host.mcp_client == name), None)


def _call_id_in(params: types.CallToolRequestParams) -> str:
    meta: Doc = dict(params.meta or {})
    keys = [host.call_id_meta_key for host in HOSTS.values() if host.call_id_meta_key]
    return next((str(meta[key]) for key in keys if meta.get(key)), "")


async def _keep_alive(context: Any) -> None:
    """Reports progress regularly, because some hosts end a call that is silent for a minute."""
    waited = 0.0
    while True:
        await anyio.sleep(_PROGRESS_INTERVAL)
        waited += _PROGRESS_INTERVAL
        await context.session.report_progress(waited, None, "Waiting for a person")


def serve(cwd: str) -> None:
    async def run() -> None:
        server = _build_server(cwd)
        async with stdio_server() as (read, write):
            await server.run(read, write, server.create_initialization_options())

    anyio.run(run)
