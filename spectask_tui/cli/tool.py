"""`spectask tool`. A call prints JSON and nothing else."""

import os
import sys
from argparse import ArgumentParser, Namespace

from spectask_core.errors import as_refusal
from spectask_tui.cli.json_output import print_json

SUMMARY = "call a tool as an agent"
_USAGE = "usage: spectask tool NAME [JSON | -]\n       spectask tool NAME --help\n"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.add_argument(
        "source",
        nargs="?",
        default="{}",
        metavar="JSON",
        help="its parameters; - reads standard input",
    )
    parser.add_argument("--list", action="store_true", help="name the tools")
    parser.add_argument("-h", "--help", action="store_true", help="explain one tool")


def run(options: Namespace, cwd: str) -> int:
    if options.name and not (options.help or options.list):
        return _call(options.name, options.source, cwd)
    from spectask_tui.cli.tool_help import tool_help, tool_list

    if options.name:
        print(tool_help(options.name))
    elif options.list:
        print(tool_list())
    elif options.help:
        print(_USAGE, tool_list(), sep="\n")
    else:
        print(_USAGE, tool_list(), sep="\n", file=sys.stderr)
        return 2
    return 0


def _call(name: str, source: str, cwd: str) -> int:
    from spectask_core.agent.tools.base import Caller
    from spectask_core.agent.tools.params import parse_params
    from spectask_core.agent.tools.registry import call_tool, refused

    try:
        if source == "-":
            source = sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape")
        caller = Caller(cwd, os.environ.get("SPECTASK_SESSION", ""))
        answer = call_tool(name, parse_params(source), caller)
    except Exception as error:
        answer = refused(as_refusal(error))
    print_json(answer)
    return 0 if answer["success"] else 1
