"""`spectask dismiss`."""

import time
from argparse import ArgumentParser, Namespace

from spectask_core.errors import ErrorCode, Refusal, io_refusal
from spectask_core.supervision.periods import parse_duration
from spectask_core.supervision.targets import resolve
from spectask_tui.cli.output import say
from spectask_tui.cli.snapshots import snapshot_for
from spectask_tui.text import until_words

SUMMARY = "hide an item of your inbox until it changes, or snooze it"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("target", metavar="TARGET")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--for", dest="length", metavar="TIME", help="snooze it: 30m, 2h, 1d")
    how.add_argument("--undo", action="store_true", help="bring it back now")


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.sessions.caller import require_person
    from spectask_core.supervision.inbox import inbox
    from spectask_core.supervision.seen import SeenFiles
    from spectask_core.supervision.set_aside import bring_back, set_aside

    now = time.time()
    until = 0.0 if options.length is None else now + parse_duration(options.length)
    snapshot = snapshot_for(cwd, options.target)
    item = resolve(snapshot, options.target, cwd)
    require_person(item.root)
    rows = [each for each in inbox(snapshot, now) if each.item.key == item.key]
    if not rows:
        raise Refusal(ErrorCode.INVALID_TRANSITION, f"{item.target} does not need you.")
    files = SeenFiles()
    try:
        for waiting in rows:
            if options.undo:
                bring_back(files, waiting)
            else:
                set_aside(files, waiting, until)
    except OSError as error:
        raise io_refusal(error) from None
    state = "back in the inbox" if options.undo else f"{until_words(until, now)}. It still waits"
    say(f"{item.target}: {state}.")
    return 0
