"""`spectask new`."""

import os
import shlex
from argparse import ArgumentParser, Namespace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.project.roots import root_for
from spectask_core.storage.events import Actor, Channel
from spectask_core.supervision.actions.perform import person_name
from spectask_tui.cli.command import add_json_option, add_person_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import refused, say
from spectask_tui.cli.snapshots import snapshot_for
from spectask_tui.views.invisible import revealed

SUMMARY = "create a task for an agent to take"


def add_arguments(parser: ArgumentParser) -> None:
    add_person_option(parser)
    add_json_option(parser)
    either = parser.add_mutually_exclusive_group(required=True)
    either.add_argument(
        "title", nargs="?", metavar="TITLE", help="put -- before one that starts with a dash"
    )
    either.add_argument(
        "--issue", nargs="+", action="extend", type=number, metavar="N", help="one task for each"
    )
    parser.add_argument("-m", "--brief", default="", help="what is wanted (default: the title)")
    parser.add_argument("--name", default="", help="its folder (default: made from the title)")


def number(typed: str) -> int:
    """Parses an issue number, with or without `#`. argparse's error shows this function's name."""
    if (found := int(typed.removeprefix("#"))) < 1:
        raise ValueError(typed)
    return found


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.agent.hosts.registry import HOSTS
    from spectask_core.agent.hosts.setup import hosts_in
    from spectask_core.handout.new_task import new_task

    root = root_for(cwd, cwd)
    person = Actor(options.person or person_name(root), Channel.CLI)
    if options.issue:
        return _from_issues(options, root, person)
    folder = new_task(snapshot_for(cwd), root, person, options.title, options.brief, options.name)
    name = os.path.basename(folder)
    if options.json:
        print_json({"target": name, "dir": folder}, indent=2)
        return 0
    say([("✓ ", "good"), (name, "bold"), (": created, and nobody has it yet", "")])
    host = next((each for each in hosts_in(root) if HOSTS[each].prompt_option), "NAME")
    say([(f"To start an agent on it: spectask start {shlex.quote(name)} --host {host}", "muted")])
    return 0


def _from_issues(options: Namespace, root: str, person: Actor) -> int:
    from spectask_core.handout.new_task import new_task, read_issue

    if options.brief or (options.name and options.issue[1:]):
        message = "An issue is its task's brief, and --name goes with one issue."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    results = []
    for each in dict.fromkeys(options.issue):
        try:
            issue = read_issue(snapshot := snapshot_for(root), root, each)
            folder = new_task(snapshot, root, person, issue.title, issue.brief, options.name, each)
        except Refusal as refusal:
            results.append(refused(f"#{each}", refusal, is_json=options.json))
            continue
        name = os.path.basename(folder)
        results.append({"target": name, "success": True, "dir": folder})
        if not options.json:
            say([("✓ ", "good"), (name, "bold"), (": created, with this brief:", "")])
            for line in issue.brief.split("\n"):
                say([("  │ ", "faint"), (revealed(line), "")])
            then = f"spectask unblock {shlex.quote(name)}"
            say([(f"Others wrote it. Once you have read it, this lets it start: {then}", "muted")])
    if options.json:
        print_json({"results": results}, indent=2)
    return 0 if all(each["success"] for each in results) else 1
