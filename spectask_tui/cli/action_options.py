"""A command for each of a person's actions."""

import argparse

from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_tui.cli.command import Command, add_json_option, add_person_option


class ActionCommand:
    def __init__(self, name: str, summary: str) -> None:
        self.name = name
        self.SUMMARY = summary

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add_person_option(parser)
        add_json_option(parser)
        parser.add_argument("targets", nargs="+", metavar="TARGET")
        parser.add_argument(
            "-m", "--comment", default="", help="a comment, which the agent will read"
        )
        add_own_options(self.name, parser)

    def run(self, options: argparse.Namespace, cwd: str) -> int:
        from spectask_tui.cli.acting import act

        return act(options, cwd)


def action_commands() -> dict[str, Command]:
    return {action.name: ActionCommand(action.name, action.summary) for action in ACTIONS.values()}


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
