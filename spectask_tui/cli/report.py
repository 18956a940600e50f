"""`spectask report`."""

import time
from argparse import ArgumentParser, Namespace

from spectask_core.errors import ErrorCode, Refusal, refuse_if
from spectask_core.items.base import Work
from spectask_core.supervision.periods import parse_since
from spectask_core.supervision.targets import resolve
from spectask_tui.cli.command import add_since_option
from spectask_tui.cli.snapshots import snapshot_for

SUMMARY = "write Markdown about the work, for a colleague or a pull request"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("target", nargs="?", metavar="TARGET")
    add_since_option(parser, "only work on which something has happened")


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.supervision.report import report

    now = time.time()
    since = 0.0 if options.since is None else parse_since(options.since, now)
    snapshot = snapshot_for(cwd, options.target)
    item = resolve(snapshot, options.target, cwd) if options.target else None
    if item and not isinstance(item, Work):
        refuse_if(item.read_refusal())
        message = f"{item.target} is {item.noun}. Give a task or a workflow."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    print(report(snapshot, item, since, now), end="")
    return 0
