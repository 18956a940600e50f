"""`spectask log`."""

import queue
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from typing import NoReturn

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.base import LogEntry
from spectask_core.items.snapshot import Snapshot
from spectask_core.supervision import overview
from spectask_core.supervision.periods import parse_since
from spectask_core.supervision.targets import resolve
from spectask_core.supervision.timeline import Timeline
from spectask_core.supervision.waking import with_wakes
from spectask_tui.cli.command import add_json_option, add_since_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import table
from spectask_tui.cli.snapshots import snapshot_for
from spectask_tui.text import Line
from spectask_tui.views.rows import entry_words

SUMMARY = "print what has happened"
_RECENT_WHEN_FOLLOWING = 20


def add_arguments(parser: ArgumentParser) -> None:
    add_json_option(parser)
    parser.add_argument("target", nargs="?", metavar="TARGET")
    add_since_option(parser, "only what has happened")
    parser.add_argument(
        "-f", "--follow", action="store_true", help="go on printing as things happen"
    )


def run(options: Namespace, cwd: str) -> int:
    since = 0.0 if options.since is None else parse_since(options.since, time.time())
    snapshot = snapshot_for(cwd, options.target)
    key = resolve(snapshot, options.target, cwd).key if options.target else None
    timeline = Timeline(sys.maxsize)

    def entries_in(snapshot: Snapshot) -> list[LogEntry]:
        if key is None:
            entries = timeline.of_all(snapshot)
        else:
            item = snapshot.find(key)
            entries = timeline.of(snapshot.family_of(item) if item else [])
        return with_wakes([each for each in entries if each.time >= since], snapshot, time.time())

    if options.follow:
        recent = sys.maxsize if since else _RECENT_WHEN_FOLLOWING
        _follow(cwd, snapshot, entries_in, recent, as_json=options.json)
    elif options.json:
        events = [overview.entry_data(entry) for entry in entries_in(snapshot)]
        print_json({"events": events}, indent=2)
    else:
        _print_entries(entries_in(snapshot), as_json=False)
    return 0


def _follow(
    cwd: str,
    snapshot: Snapshot,
    entries_in: Callable[[Snapshot], list[LogEntry]],
    recent: int,
    *,
    as_json: bool,
) -> NoReturn:
    from spectask_core.live.monitor import Monitor

    earlier = entries_in(snapshot)
    _print_entries(earlier[-recent:], as_json=as_json)
    seen = {entry.identity for entry in earlier}
    snapshots = queue.SimpleQueue[Snapshot]()
    monitor = Monitor(
        [cwd, *(each.root for each in snapshot.workspaces if not each.work_tree)], snapshots.put
    )
    monitor.start()
    try:
        while (snapshot := snapshots.get()).mode != "stopped":
            new = [entry for entry in entries_in(snapshot) if entry.identity not in seen]
            seen.update(entry.identity for entry in new)
            _print_entries(new, as_json=as_json)
    finally:
        monitor.stop()
    raise Refusal(ErrorCode.IO_ERROR, f"Following has stopped: {snapshot.note}")


def _print_entries(entries: list[LogEntry], *, as_json: bool) -> None:
    if as_json:
        for entry in entries:
            print_json(overview.entry_data(entry))
    else:
        table([_entry_row(entry) for entry in entries])
        sys.stdout.flush()


def _entry_row(entry: LogEntry) -> list[Line]:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.time)) if entry.time else ""
    return [[(when, "muted")], [(entry.actor, "")], [(entry.target, "bold")], entry_words(entry)]
