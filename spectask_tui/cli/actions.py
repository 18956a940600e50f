"""A command for each of a person's actions."""

import re
from argparse import ArgumentParser, Namespace

from msgspec.structs import replace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.base import Author, Item
from spectask_core.sessions.caller import require_person
from spectask_core.storage.events import Actor, Channel, LineComment
from spectask_core.storage.fields import Doc
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.actions.perform import perform, person_name
from spectask_core.supervision.comments import comment_on
from spectask_core.supervision.targets import resolve
from spectask_tui.cli.command import add_json_option, add_person_option
from spectask_tui.cli.forms import flags_for
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import refused, say
from spectask_tui.cli.snapshots import snapshot_for


class ActionCommand:
    def __init__(self, name: str) -> None:
        self.action = action = ACTIONS[name]
        self.flags = flags_for(action.form)
        self.SUMMARY = action.summary

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_person_option(parser)
        add_json_option(parser)
        parser.add_argument("targets", nargs="+", metavar="TARGET")
        parser.add_argument(
            "-m", "--comment", default="", help="a comment, which the agent will read"
        )
        if self.action.takes_line_comments:
            parser.add_argument(
                "--line",
                dest="lines",
                nargs=2,
                action="append",
                metavar=("PATH:LINE[-END]", "TEXT"),
                help="a comment on those lines; can be repeated",
            )
        self.flags.add_arguments(parser)

    def run(self, options: Namespace, cwd: str) -> int:
        """Performs the action on each target. One refusal does not stop the others."""
        self.flags.complete(options)
        results = [self.act_on(typed, options, cwd) for typed in options.targets]
        if options.json:
            print_json({"results": results}, indent=2)
        return 0 if all(result["success"] for result in results) else 1

    def act_on(self, typed: str, options: Namespace, cwd: str) -> Doc:
        try:
            item = resolve(snapshot_for(cwd, typed), typed, cwd)
            require_person(item.root)  # `check` runs its commands before it is performed
            preview = self.action.rule_for(item).preview(item)
            request = self.flags.request(options, item, preview)
            lines = getattr(options, "lines", None) or ()
            request = replace(
                request, comments=tuple(_line_comment(item, *each, cwd=cwd) for each in lines)
            )
            person = Actor(options.person or person_name(item.root), Channel.CLI)
            done = perform(self.action, item, request, person)
        except Refusal as refusal:
            return refused(typed, refusal, is_json=options.json)
        passed = all(check.passed for check in request.checks)
        if not options.json:
            glyph = ("✓ ", "good") if passed else ("✗ ", "bad")
            say(
                [
                    glyph,
                    (item.target, "bold"),
                    (f": {done.in_words}", ""),
                ]
            )
        return {"target": item.target, "success": passed, "message": done.summary}


def _line_comment(item: Item, place: str, text: str, *, cwd: str) -> LineComment:
    parts = re.fullmatch(r"(.+):([0-9]{1,9})(?:-([0-9]{1,9}))?", place)
    if parts is None:
        message = f"--line takes PATH:LINE or PATH:LINE-END, not {place}."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    assert isinstance(item, Author)
    return comment_on(item, parts[1], int(parts[2]), int(parts[3] or parts[2]), text, cwd)
