"""`spectask mcp`."""

from argparse import ArgumentParser, Namespace

SUMMARY = "serve the tools over MCP on standard input and output"


def add_arguments(parser: ArgumentParser) -> None:
    """Adds nothing, since the command takes no arguments."""


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.agent.mcp_server import serve

    serve(cwd)
    return 0
