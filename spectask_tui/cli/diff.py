"""`spectask diff`."""

from argparse import ArgumentParser, Namespace

from spectask_core.errors import refuse_if
from spectask_core.items.alarms import Alarm
from spectask_core.items.base import Work
from spectask_core.supervision import overview
from spectask_core.supervision.targets import resolve
from spectask_tui.cli.command import add_json_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import say
from spectask_tui.cli.snapshots import snapshot_for

SUMMARY = "show the code that a task or workflow has changed"


def add_arguments(parser: ArgumentParser) -> None:
    add_json_option(parser)
    parser.add_argument("target", metavar="TARGET")
    parser.add_argument(
        "--since-review", action="store_true", help="only what is new since you last judged it"
    )


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.code.change import change_since_review, whole_change
    from spectask_tui.views.changes import patch

    item = resolve(snapshot_for(cwd, options.target), options.target, cwd)
    refuse_if(item.read_refusal())
    if isinstance(item, Alarm):
        for words in item.difference():
            say(words)
        return 0
    assert isinstance(item, Work)
    change = (change_since_review if options.since_review else whole_change)(item.code)
    if options.json:
        print_json(overview.change_data(item, change), indent=2)
    else:
        for line in patch(change):
            say(line)
    return 0
