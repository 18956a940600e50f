"""The command-line twin of every action."""

import sys
import threading
from argparse import Namespace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.events import Actor
from spectask_core.supervision import checks
from spectask_core.supervision.actions.base import CheckResult, Request
from spectask_core.supervision.actions.catalog import ACTIONS
from spectask_core.supervision.actions.on_runs import offered_criteria, verdicts_of_checks
from spectask_core.supervision.actions.perform import perform, person_name
from spectask_core.supervision.targets import resolve
from spectask_core.workspace.items import ExecuteTaskItem, Item, RunItem
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import complain, say
from spectask_tui.cli.snapshots import snapshot_for
from spectask_tui.text import clean


def act(options: Namespace, cwd: str) -> int:
    """Each target has its own result; one refusal does not stop the others."""
    action, results = ACTIONS[options.command], []
    if action.name == "transition" and not options.to:
        if len(options.targets) < 2:
            raise Refusal(
                ErrorCode.INVALID_PARAMS, "Say which status: spectask transition TARGET STATUS."
            )
        options.to = options.targets.pop()
    for typed in options.targets:
        try:
            item = resolve(snapshot_for(cwd, typed), typed, cwd)
            if refusal := action.refusal(item):
                raise refusal
            request = request_for(options, item)
            summary = perform(
                action, item, request, Actor(options.person or person_name(item.root), "cli")
            )
        except Refusal as refusal:
            results.append(
                {
                    "target": typed,
                    "success": False,
                    "error": refusal.code,
                    "message": refusal.message,
                }
            )
            if not options.json:
                complain(refusal, typed)
            continue
        passed = all(check.outcome == "0" for check in request.checks)
        results.append({"target": item.target, "success": passed, "message": summary})
        if not options.json:
            say(
                [
                    ("✓ ", "good") if passed else ("✗ ", "bad"),
                    (item.target, "bold"),
                    (f": {summary}", ""),
                ]
            )
    if options.json:
        print_json({"results": results}, indent=2)
    return 0 if all(each["success"] for each in results) else 1


def request_for(options: Namespace, item: Item) -> Request:
    if options.command == "transition":
        return Request(options.comment, to=options.to, phase=options.phase or "")
    if options.command == "verify" and isinstance(item, RunItem):
        return Request(options.comment, verdicts=verdicts_from(options, item))
    if options.command == "check" and isinstance(item, RunItem | ExecuteTaskItem):
        return Request(options.comment, checks=run_checks(options, item))
    return Request(options.comment, phase=getattr(options, "phase", None) or "")


def verdicts_from(options: Namespace, item: RunItem) -> dict[str, bool]:
    offered = [each.criterion for each in offered_criteria(item)]
    numbered = {str(number): text for number, text in enumerate(offered, 1)}
    if unknown := [
        each for each in options.passed + options.failed if each.isdigit() and each not in numbered
    ]:
        raise Refusal(
            ErrorCode.INVALID_PARAMS,
            f"There is no criterion {unknown[0]}: there are {len(offered)}.",
        )
    verdicts = dict.fromkeys(offered if options.all else [], True) | verdicts_of_checks(item)
    verdicts |= {numbered.get(each, each): True for each in options.passed if each.strip()}
    verdicts |= {numbered.get(each, each): False for each in options.failed if each.strip()}
    if not verdicts and not item.run.verification.criteria:
        listed = "".join(f"\n  {number}. {text}" for number, text in numbered.items())
        raise Refusal(
            ErrorCode.NO_CRITERIA,
            f"Judge a criterion with --pass or --fail, or pass --all.{listed}\n",
        )
    return verdicts


def run_checks(options: Namespace, item: RunItem | ExecuteTaskItem) -> tuple[CheckResult, ...]:
    def show(text: str) -> None:
        print(clean(text), end="", file=sys.stderr if options.json else sys.stdout, flush=True)

    commands = checks.commands_of(item)
    if not options.yes:
        show(f"An agent wrote these commands. They would run in {item.root}:\n")
        show("".join(f"  $ {checks.spelled_out(command)}\n" for command in commands))
        if not sys.stdin.isatty():
            raise Refusal(
                ErrorCode.APPROVAL_REQUIRED, "Nothing was run. Read them, and pass --yes."
            )
        show("Run them? [y/N] ")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Refusal(ErrorCode.APPROVAL_REQUIRED, "Nothing was run.")
    results = []
    for command in commands:
        show(f"$ {checks.spelled_out(command)}\n")
        results.append(
            checks.run_command(command, item.root, show, threading.Event(), options.timeout)
        )
        show(f"[{checks.outcome_in_words(results[-1].outcome)}]\n")
    return tuple(results)
