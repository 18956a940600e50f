"""`spectask tool`, `hook` and `mcp`. Standard output carries JSON and nothing else."""

import gc
import json
import os
import sys

from spectask_core.errors import as_refusal


def hook(name: str, host: str) -> int:
    gc.disable()  # the process is gone before its garbage matters
    from spectask_core.agent.hooks.entry import run_hook

    answer, fault = run_hook(name, host, sys.stdin.buffer.read())
    if fault:
        print(f"spectask: the hook did nothing: {fault!r}", file=sys.stderr)
    if answer is not None:
        print(json.dumps(answer, ensure_ascii=False))
    return 0


def tool(name: str, source: str, cwd: str) -> int:
    gc.disable()
    from spectask_core.agent.tools.base import Caller
    from spectask_core.agent.tools.params import parse_params
    from spectask_core.agent.tools.registry import call_tool, refused

    try:
        source = (
            sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
            if source == "-"
            else source
        )
        answer = call_tool(
            name, parse_params(source), Caller(cwd, os.environ.get("SPECTASK_SESSION", ""))
        )
    except Exception as error:
        answer = refused(as_refusal(error))
    print_json(answer)
    return 0 if answer["success"] else 1


def print_json(value: object, indent: int | None = None) -> None:
    """JSON escapes only the first block of control characters; a terminal obeys the second too."""
    controls = {code: f"\\u{code:04x}" for code in range(0x7F, 0xA0)}
    print(json.dumps(value, ensure_ascii=False, indent=indent).translate(controls), flush=True)


def mcp(cwd: str) -> int:
    from spectask_core.agent.mcp_server import serve

    serve(cwd)
    return 0
