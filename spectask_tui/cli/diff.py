"""`spectask diff`."""

from argparse import ArgumentParser, Namespace

from spectask_core.errors import refuse_if
from spectask_core.items.alarms import Alarm
from spectask_core.items.base import Author
from spectask_core.supervision import overview
from spectask_core.supervision.targets import resolve
from spectask_tui.cli.command import add_json_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import say
from spectask_tui.cli.snapshots import snapshot_for

SUMMARY = "show the code that a task, a workflow or an agent has changed"


def add_arguments(parser: ArgumentParser) -> None:
    add_json_option(parser)
    parser.add_argument("target", metavar="TARGET")
    span = parser.add_mutually_exclusive_group()
    span.add_argument(
        "--since-review", action="store_true", help="only what is new since you last judged it"
    )
    span.add_argument("--turn", type=int, metavar="N", help="only that turn, counted from 1")


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.code.capture import SnapshotCache
    from spectask_core.code.change import change_in_turn, change_since_review, whole_change
    from spectask_core.supervision.same_code import note_look
    from spectask_tui.views.changes import patch

    item = resolve(snapshot_for(cwd, options.target), options.target, cwd)
    refuse_if(item.read_refusal())
    if not isinstance(item, Author):
        for words in item.difference() if isinstance(item, Alarm) else ():
            say(words)
        return 0
    snapshots = SnapshotCache()
    if options.turn is None:
        change = (change_since_review if options.since_review else whole_change)(
            item.code, snapshots
        )
        note_look(item, change, snapshots)
    else:
        change = change_in_turn(item.code, options.turn, snapshots)
    if options.json:
        print_json(overview.change_data(item, change), indent=2)
    else:
        for line in patch(change):
            say(line)
    return 0
