"""The list of commands, and parsing a command line to run one of them."""

import argparse
import gc
import os
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise
from typing import cast

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.project.roots import existing_folder
from spectask_core.traits import Act
from spectask_tui.cli.command import (
    Command,
    add_everywhere_option,
    add_folder_option,
    add_person_option,
)

_MODULES = (
    "console demo init status inbox dismiss agents log report diff prereview graph doctor prune "
    "new start queue resume"
)
COMMANDS = (*_MODULES.split(), *map(str, Act), "tool", "mcp", "hook")
_GLOBAL_OPTIONS_WITH_VALUE = ("-C", "--as")
_OVERVIEW = """\
Without a command, spectask opens the console on the current workspace, or on each PATH
(a workspace, or a folder of workspaces). `spectask console --help` lists its options.
A TARGET is task, task/subtask, task@002, workflow, workflow:T004, agent:ID or a path."""


def _load_command(name: str) -> Command:
    if name in tuple(Act) and name not in (Act.LAND, Act.DROP):
        from spectask_tui.cli.actions import ActionCommand

        return ActionCommand(name)
    module = "start_agent" if name == "start" else name  # the package has a function `start`
    return cast(Command, import_module(f"spectask_tui.cli.{module}"))


def _build_parser(names: Sequence[str] = COMMANDS) -> argparse.ArgumentParser:
    """Returns a parser for the named commands, and imports only those."""
    parser = argparse.ArgumentParser(
        "spectask",
        usage="spectask [PATH ... | --everywhere] [--read-only] [--poll] [--quiet]\n"
        "       spectask COMMAND ...",
        description="A terminal console for people who supervise AI agents.",
        epilog=_OVERVIEW,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add_folder_option(parser)
    add_person_option(parser)
    add_everywhere_option(parser)
    parser.add_argument("--version", action="store_true", help="print the version")
    subparsers = parser.add_subparsers(
        dest="command", title="commands", metavar="COMMAND", prog="spectask"
    )
    for name in names:
        command = _load_command(name)
        subparser = subparsers.add_parser(
            name,
            help=command.SUMMARY,
            description=command.SUMMARY,
            add_help=name != "tool",  # which has a --help of its own
        )
        add_folder_option(subparser)
        command.add_arguments(subparser)
    return parser


def run(arguments: list[str]) -> int:
    options = parse(arguments)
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
    if options.command != "tool":  # an agent waits for a tool call, and it makes little garbage
        gc.freeze()
        gc.enable()
    return _load_command(options.command).run(options, os.getcwd())


def parse(arguments: list[str]) -> argparse.Namespace:
    arguments = _with_default_command(arguments)
    parser = _build_parser(arguments[:1] if arguments[0] in COMMANDS else COMMANDS)
    defaults = argparse.Namespace(
        folder=".", person="", everywhere=False, command_names=list(COMMANDS)
    )
    options, rest = parser.parse_known_args(arguments, defaults)
    # argparse ends a list of positional arguments at the first option among them.
    positionals = vars(options).get("targets", vars(options).get("paths"))
    if positionals is not None and not any(word.startswith("-") for word in rest):
        positionals.extend(rest)
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return options


def _with_default_command(arguments: list[str]) -> list[str]:
    words = [
        word
        for previous, word in pairwise(["", *arguments])
        if previous not in _GLOBAL_OPTIONS_WITH_VALUE
    ]
    first_positional = next((word for word in words if not word.startswith("-")), None)
    if first_positional in COMMANDS or {"-h", "--help", "--version"} & set(words):
        return arguments
    return ["console", *arguments]
