"""The command line's grammar, and which function carries out each command."""

import argparse
import os
import sys
from importlib import import_module
from typing import Any

from spectask_core.agent.hooks.formats import HOOKS, HOSTS
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.workspace.roots import existing_folder
from spectask_tui.cli import for_agents

TAKE_A_VALUE = ("-C", "--as")
MODULES = {"console": "opening", "demo": "opening", "init": "upkeep", "doctor": "upkeep"}
MODULES |= dict.fromkeys(("status", "inbox", "log", "graph"), "looking")
OVERVIEW = """\
Without a command, spectask opens the console on the current workspace, or on each PATH
(a workspace, or a folder of workspaces). `spectask console --help` lists its options.
A TARGET is task, task/subtask, task@002, workflow, workflow:T004 or a path."""


def build_parser() -> tuple[argparse.ArgumentParser, list[str]]:
    from spectask_core.supervision.actions.catalog import ACTIONS

    # SUPPRESS, so that a command's own default does not undo an option given before the command.
    common = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    common.add_argument("-C", dest="folder", metavar="DIR", help="run as if started in DIR")
    person = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    person.add_argument(
        "--as",
        dest="person",
        metavar="NAME",
        help="who acts (default: git's user.name, or the login)",
    )
    parser = argparse.ArgumentParser(
        "spectask",
        usage="spectask [PATH ...] [--read-only] [--poll] [--quiet]\n       spectask COMMAND ...",
        description="A terminal console for people who supervise AI agents.",
        epilog=OVERVIEW,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        parents=[common, person],
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(
        dest="command", title="commands", metavar="COMMAND", prog="spectask"
    )

    def command(
        name: str, summary: str, *parents: argparse.ArgumentParser, json: bool = False, **more: Any
    ) -> Any:
        added = commands.add_parser(
            name, help=summary, description=summary, parents=[common, *parents], **more
        )
        if json:
            added.add_argument("--json", action="store_true", help="print JSON, for scripts")
        return added

    console = command("console", "open the console (the default)", person)
    console.add_argument(
        "paths", nargs="*", metavar="PATH", help="a workspace, or a folder of workspaces"
    )
    console.add_argument("--read-only", action="store_true", help="offer no action")
    console.add_argument("--poll", action="store_true", help="poll for changes instead of watching")
    for each in (
        console,
        command("demo", "try the console on a temporary workspace with scripted agents", person),
    ):
        each.add_argument(
            "--quiet", action="store_true", help="no bell, notification or window title"
        )
    init = command("init", "create the workspace and connect agent hosts")
    init.add_argument(
        "--host", action="append", default=[], choices=("claude", "openclaw", "opencode", "codex")
    )
    init.add_argument("--remove", action="store_true", help="undo it; recorded work is kept")
    command("status", "list tasks and workflows", json=True).add_argument(
        "target", nargs="?", metavar="TARGET"
    )
    command("inbox", "list what needs you", json=True)
    log = command("log", "print what has happened", json=True)
    log.add_argument("target", nargs="?", metavar="TARGET")
    log.add_argument("-f", "--follow", action="store_true", help="go on printing as things happen")
    graph = command("graph", "draw a workflow's task graph", json=True)
    graph.add_argument("target", metavar="WORKFLOW")
    graph.add_argument("--format", choices=("text", "compact", "mermaid"), default="text")
    command("doctor", "check files, config, locks, watching and hosts", json=True)
    for action in ACTIONS.values():
        added = command(action.name, action.summary, person, json=True)
        added.add_argument("targets", nargs="+", metavar="TARGET")
        added.add_argument(
            "-m", "--comment", default="", help="a comment, which the agent will read"
        )
        add_own_options(action.name, added)
    tool = command("tool", "call a tool as an agent", add_help=False)
    tool.add_argument("name", nargs="?", metavar="NAME")
    tool.add_argument(
        "source",
        nargs="?",
        default="{}",
        metavar="JSON",
        help="its parameters; - reads standard input",
    )
    tool.add_argument("--list", action="store_true", help="name the tools")
    tool.add_argument("-h", "--help", action="store_true", help="explain one tool")
    command("mcp", "serve the tools over MCP on standard input and output")
    hook = command("hook", "run a host's hook on the JSON in standard input")
    hook.add_argument("name", choices=HOOKS)
    hook.add_argument("--host", choices=HOSTS, default="", help="speak this host's format")
    return parser, list(commands.choices)


def add_own_options(action: str, parser: argparse.ArgumentParser) -> None:
    if action == "transition":
        parser.add_argument(
            "--to", metavar="STATUS", help="the new status; it may also follow the targets"
        )
        parser.add_argument("--phase", help="of a workflow (default: its current phase)")
    elif action in ("approve", "reject"):
        parser.add_argument(
            "--phase", help="of a workflow: refuse if another phase is the one to judge"
        )
    elif action == "verify":
        hint = "its text, or its number among those on record, the brief's and the steps'"
        parser.add_argument(
            "--pass", dest="passed", action="append", default=[], metavar="CRITERION", help=hint
        )
        parser.add_argument(
            "--fail", dest="failed", action="append", default=[], metavar="CRITERION"
        )
        parser.add_argument(
            "--all",
            action="store_true",
            help="pass all that neither --fail nor your check has failed",
        )
    elif action == "check":
        parser.add_argument("--yes", action="store_true", help="run the commands without asking")
        parser.add_argument(
            "--timeout", type=float, metavar="SECONDS", help="for each command (default: 300)"
        )


def run(arguments: list[str]) -> int:
    parser, names = build_parser()
    previous = ["", *arguments]
    words = [
        word
        for word, before in zip(arguments, previous, strict=False)
        if before not in TAKE_A_VALUE
    ]
    first = next((word for word in words if not word.startswith("-")), None)
    if first not in names and not {"-h", "--help", "--version"} & set(words):
        arguments = ["console", *arguments]
    options, rest = parser.parse_known_args(
        arguments, argparse.Namespace(folder=".", person="", commands=names)
    )
    # argparse stops taking a list of words at the first option among them.
    listed = getattr(options, "targets", getattr(options, "paths", None))
    if listed is not None and not any(word.startswith("-") for word in rest):
        listed += rest
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if options.version:
        from importlib.metadata import version

        print(f"spectask {version('spectask-tui')}")
        return 0
    try:
        os.chdir(existing_folder(options.folder, os.getcwd()))
    except FileNotFoundError:
        raise Refusal(
            ErrorCode.IO_ERROR, "The current folder has been deleted. Change to another."
        ) from None
    return carry_out(options, os.getcwd())


def carry_out(options: argparse.Namespace, cwd: str) -> int:
    """Each command's module is loaded only when it is asked for."""
    match options.command:
        case "hook":
            return for_agents.hook(options.name, options.host)
        case "mcp":
            return for_agents.mcp(cwd)
        case "tool" if options.name and not (options.help or options.list):
            return for_agents.tool(options.name, options.source, cwd)
        case "tool":
            return explain_tools(options)
    if options.command not in MODULES:
        return int(import_module("spectask_tui.cli.acting").act(options, cwd))
    return int(
        getattr(import_module(f"spectask_tui.cli.{MODULES[options.command]}"), options.command)(
            options, cwd
        )
    )


def explain_tools(options: argparse.Namespace) -> int:
    from spectask_core.agent.tools.registry import all_tools, find_tool
    from spectask_tui.cli.tool_help import help_lines, summary_of

    if options.name:
        print("\n".join(help_lines(find_tool(options.name))))
        return 0
    lines = [f"{tool.name:<18} {summary_of(tool)}" for tool in all_tools().values()]
    usage = (
        []
        if options.list
        else ["usage: spectask tool NAME [JSON | -]", "       spectask tool NAME --help", ""]
    )
    print("\n".join(usage + lines), file=sys.stdout if options.list or options.help else sys.stderr)
    return 0 if options.list or options.help else 2
