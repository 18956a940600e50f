"""A command for each of a person's actions."""

from argparse import ArgumentParser, Namespace

from spectask_core.errors import Refusal
from spectask_core.storage.events import Actor, Channel
from spectask_core.storage.fields import Doc
from spectask_core.supervision.actions.base import Action
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.actions.perform import perform, person_name
from spectask_core.supervision.targets import resolve
from spectask_tui.cli.command import Command, add_json_option, add_person_option
from spectask_tui.cli.forms import flags_for
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import complain, say
from spectask_tui.cli.snapshots import snapshot_for


class ActionCommand:
    def __init__(self, action: Action) -> None:
        self.action = action
        self.flags = flags_for(action.form)
        self.SUMMARY = action.summary

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_person_option(parser)
        add_json_option(parser)
        parser.add_argument("targets", nargs="+", metavar="TARGET")
        parser.add_argument(
            "-m", "--comment", default="", help="a comment, which the agent will read"
        )
        self.flags.add_arguments(parser)

    def run(self, options: Namespace, cwd: str) -> int:
        """Each target has its own result; one refusal does not stop the others."""
        self.flags.complete(options)
        results = [self.act_on(typed, options, cwd) for typed in options.targets]
        if options.json:
            print_json({"results": results}, indent=2)
        return 0 if all(result["success"] for result in results) else 1

    def act_on(self, typed: str, options: Namespace, cwd: str) -> Doc:
        try:
            item = resolve(snapshot_for(cwd, typed), typed, cwd)
            preview = self.action.rule_for(item).preview(item)
            request = self.flags.request(options, item, preview)
            person = Actor(options.person or person_name(item.root), Channel.CLI)
            summary = perform(self.action, item, request, person)
        except Refusal as refusal:
            if not options.json:
                complain(refusal, typed)
            return {
                "target": typed,
                "success": False,
                "error": refusal.code,
                "message": refusal.message,
            }
        passed = all(check.passed for check in request.checks)
        if not options.json:
            glyph = ("✓ ", "good") if passed else ("✗ ", "bad")
            say([glyph, (item.target, "bold"), (f": {summary}", "")])
        return {"target": item.target, "success": passed, "message": summary}


def action_commands() -> dict[str, Command]:
    return {name: ActionCommand(action) for name, action in ACTIONS.items()}
