"""`spectask new`."""

import os
import shlex
from argparse import ArgumentParser, Namespace

from spectask_core.project.roots import root_for
from spectask_core.storage.events import Actor, Channel
from spectask_core.supervision.actions.perform import person_name
from spectask_tui.cli.command import add_json_option, add_person_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import say
from spectask_tui.cli.snapshots import snapshot_for

SUMMARY = "create a task for an agent to take"


def add_arguments(parser: ArgumentParser) -> None:
    add_person_option(parser)
    add_json_option(parser)
    parser.add_argument("title", metavar="TITLE", help="put -- before one that starts with a dash")
    parser.add_argument("-m", "--brief", default="", help="what is wanted (default: the title)")
    parser.add_argument("--name", default="", help="its folder (default: made from the title)")


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.agent.hosts.registry import HOSTS
    from spectask_core.agent.hosts.setup import hosts_in
    from spectask_core.handout.new_task import new_task

    root = root_for(cwd, cwd)
    person = Actor(options.person or person_name(root), Channel.CLI)
    folder = new_task(snapshot_for(cwd), root, person, options.title, options.brief, options.name)
    name = os.path.basename(folder)
    if options.json:
        print_json({"target": name, "dir": folder}, indent=2)
        return 0
    say([("✓ ", "good"), (name, "bold"), (": created, and nobody has it yet", "")])
    host = next((each for each in hosts_in(root) if HOSTS[each].prompt_option), "NAME")
    say([(f"To start an agent on it: spectask start {shlex.quote(name)} --host {host}", "muted")])
    return 0
