"""`spectask inbox`."""

import time
from argparse import ArgumentParser, Namespace

from spectask_core.items.base import InboxItem
from spectask_core.supervision import overview
from spectask_tui.cli.command import add_everywhere_option, add_json_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import say, table
from spectask_tui.cli.snapshots import chosen_snapshot
from spectask_tui.status_styles import INBOX_STYLES
from spectask_tui.text import Line, age
from spectask_tui.views.names import Names

SUMMARY = "list what needs you"


def add_arguments(parser: ArgumentParser) -> None:
    add_json_option(parser)
    add_everywhere_option(parser)
    parser.add_argument(
        "--all", action="store_true", help="also what you have dismissed or snoozed"
    )


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.supervision.set_aside import own_inbox

    snapshot = chosen_snapshot(options, cwd)
    now = time.time()
    shown, hidden = own_inbox(snapshot, now)
    inbox_items = [*shown, *(each.waiting for each in hidden if options.all)]
    if options.json:
        print_json({"items": [overview.inbox_data(each) for each in inbox_items]}, indent=2)
    elif inbox_items:
        names = Names(snapshot)
        table([_inbox_row(each, now, names) for each in inbox_items])
    else:
        say("Nothing needs you.")
    if hidden and not (options.json or options.all):
        say([(f"{len(hidden):,} dismissed or snoozed; --all lists them.", "muted")])
    return 0


def _inbox_row(inbox_item: InboxItem, now: float, names: Names) -> list[Line]:
    kind_style = INBOX_STYLES[inbox_item.kind]
    holds_up = f"holds up {inbox_item.holds_up}" if inbox_item.holds_up else ""
    reason = inbox_item.in_words.removeprefix(f"{inbox_item.kind}: ")  # the first column says it
    for number, option in enumerate(inbox_item.options, 1):
        reason += f"  [{number}] {option}"
    if inbox_item.prompt:
        reason += f". Tell it: {inbox_item.prompt}"
    target = inbox_item.item.target  # whole, as a command takes it
    *place, (name, _) = names.of(target, inbox_item.item.root)
    return [
        [(f"{kind_style.glyph} {inbox_item.kind}", kind_style.style)],
        [*(place if name == target else ()), (target, "bold")],
        [(age(now - inbox_item.since), "muted")],
        [(holds_up, "muted")],
        [(reason, "")],
    ]
