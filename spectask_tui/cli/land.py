"""`spectask land`."""

import shlex
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING

from msgspec.structs import replace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.storage.events import Actor, Channel
from spectask_core.storage.fields import Doc
from spectask_core.supervision.targets import resolve
from spectask_tui.cli.command import add_json_option, add_person_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import refused, say
from spectask_tui.cli.snapshots import snapshot_for

if TYPE_CHECKING:
    from spectask_core.landing.plan import Plan
    from spectask_core.supervision.checks import Progress

SUMMARY = "put approved changes on their branch, checked"


def add_arguments(parser: ArgumentParser) -> None:
    add_person_option(parser)
    add_json_option(parser)
    parser.add_argument("targets", nargs="+", metavar="TARGET")
    parser.add_argument(
        "--into",
        default="",
        metavar="BRANCH",
        help="another branch than the one that it started from",
    )
    parser.add_argument("-m", "--message", default="", help="the commit's message")
    parser.add_argument("--keep", action="store_true", help="leave its window, tree and branch")
    parser.add_argument(
        "--pr", action=BooleanOptionalAction, help="push it, and open a pull request"
    )
    parser.add_argument("--draft", action="store_true", help="open the pull request as a draft")
    parser.add_argument("--title", help="the pull request's title")
    parser.add_argument("--body", help="the pull request's text")
    parser.add_argument(
        "--own-checks", action="store_true", help="leave out the commands that the agent recorded"
    )
    sides = parser.add_mutually_exclusive_group()
    where = "where both sides of a conflict only added lines"
    sides.add_argument("--keep-both", action="store_true", help=f"{where}, keep both")
    sides.add_argument("--send-back", action="store_true", help=f"{where}, have the agent merge")
    parser.add_argument(
        "--timeout", type=float, metavar="SECONDS", help="for each command (default: 300)"
    )
    parser.add_argument("--yes", action="store_true", help="do not ask first")


def run(options: Namespace, cwd: str) -> int:
    """Lands each target. One refusal does not stop the others."""
    from spectask_core.supervision.checks import time_limit
    from spectask_tui.cli.asking import printing_progress

    progress = printing_progress(is_json=options.json, limit=time_limit(options.timeout))
    results: list[Doc] = []
    for typed in options.targets:
        try:
            progress.raise_if_stopped()
            results.append(_land_one(typed, options, cwd, progress))
        except Refusal as refusal:
            results.append(refused(typed, refusal, is_json=options.json))
    if options.json:
        print_json({"results": results}, indent=2)
    return 0 if all(each["success"] for each in results) else 1


def _land_one(typed: str, options: Namespace, cwd: str, progress: "Progress") -> Doc:
    from spectask_core.code.capture import SnapshotCache
    from spectask_core.landing.checked_commit import BothAdded, conflict_of
    from spectask_core.landing.committing import HookRefused
    from spectask_core.landing.land import land
    from spectask_core.landing.plan import Choices, in_words, plan_landing
    from spectask_core.landing.sending_back import SentBack
    from spectask_core.supervision.actions.perform import person_name
    from spectask_tui.cli.asking import require_yes, show_commands, until_safe_to_stop

    snapshot = snapshot_for(cwd, typed)
    item = resolve(snapshot, typed, cwd)
    is_about_request = options.draft or options.title is not None or options.body is not None
    if is_about_request and options.pr is False:
        message = "--draft, --title and --body go with a pull request."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    choices = Choices(
        options.into,
        options.message,
        options.keep,
        True if is_about_request else options.pr,
        options.own_checks,
        options.keep_both,
        options.send_back,
        is_draft=options.draft,
    )
    plan = plan_landing(snapshot, item, choices, SnapshotCache())
    progress.say("\n".join(in_words(plan)))
    if plan.opens_request:
        plan = _with_description(plan, options, progress)
    if not options.yes:
        if conflict := conflict_of(plan):
            progress.say(f"It conflicts with {plan.target} in {conflict.names}.")
            progress.say(
                "\n".join(["With both sides kept:", *conflict.both.lines])
                if conflict.both
                else "So it goes back to its agent."
            )
        show_commands(progress, "Your checks run on the merged code:", plan.own_checks)
        show_commands(progress, "So do these, which an agent wrote:", plan.agents_checks)
        require_yes(progress, f"Land {item.target}?", "Nothing has moved.")
    person = Actor(options.person or person_name(item.root), Channel.CLI)
    try:
        done = until_safe_to_stop(progress, lambda: land(plan, person, progress))
    except SentBack as sent:
        line = shlex.join(["spectask", "start", item.target, "--host", "NAME"])
        offer = f" `{line}` starts another." if sent.needs_agent else ""
        raise Refusal(sent.code, sent.message + offer) from None
    except BothAdded as both:
        offer = " `--keep-both` takes both, and `--send-back` leaves it to the agent."
        raise Refusal(both.code, both.message + offer) from None
    except HookRefused as hook:
        offer = f" If it guards {plan.target}, `--pr` opens a pull request instead."
        raise Refusal(hook.code, hook.message + ("" if plan.remotes else offer)) from None
    if not options.json:
        say([("✓ ", "good"), (item.target, "bold"), (f": {done}", "")])
    return {"target": item.target, "success": True, "message": done}


def _with_description(plan: "Plan", options: Namespace, progress: "Progress") -> "Plan":
    """Shows the pull request's title and text, and returns the plan that publishes just those."""
    from spectask_core.landing.pull_requests.description import description_for, title_and_text
    from spectask_core.storage.git import as_refusals

    with as_refusals():
        title, text = title_and_text(description_for(plan))
    title = " ".join((options.title or "").split()) or title
    description = f"{title}\n\n{text if options.body is None else options.body}".rstrip()
    quoted = (f"  │ {each}" for each in description.split("\n"))
    progress.say("\n".join(["It reads as follows; --title and --body change that:", *quoted]))
    return replace(plan, choices=replace(plan.choices, description=description))
