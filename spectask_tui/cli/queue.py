"""`spectask queue`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from functools import partial

from spectask_core.agent.hosts.registry import HOSTS
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.base import Item
from spectask_core.items.snapshot import Snapshot
from spectask_core.supervision.targets import resolve
from spectask_tui.cli.command import add_json_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import complain, say, table
from spectask_tui.cli.snapshots import snapshot_for

SUMMARY = "queue work, so that it starts when its turn has come; or list the queue"


def add_arguments(parser: ArgumentParser) -> None:
    add_json_option(parser)
    parser.add_argument("targets", nargs="*", metavar="TARGET")
    parser.add_argument(
        "--host", choices=list(HOSTS), help="(default: its own, or the last one used)"
    )
    parser.add_argument(
        "--after", action="append", default=[], metavar="TARGET", help="once that has landed"
    )
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--first", action="store_true", help="move it to the front")
    either.add_argument("--before", metavar="TARGET", help="move it in front of that")
    either.add_argument("--remove", action="store_true", help="take it out of the queue")
    either.add_argument(
        "--go-on", action="store_true", help="lift a hold, and try failed starts again"
    )
    parser.add_argument("--start", action="store_true", help="start what is due, once")


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.handout.scheduler import read_backlog

    if options.targets or options.go_on:
        _change(snapshot_for(cwd), options, cwd)
    elif options.host or options.after or options.first or options.before or options.remove:
        raise Refusal(ErrorCode.INVALID_PARAMS, "Name the work that this is about.")
    has_failed = options.start and not _start_once(cwd, is_json=options.json)
    waiting = read_backlog(snapshot_for(cwd)).waiting.values()
    rows = [
        {"target": each.item.target, "host": each.entry.host, "waits_for": each.wait.reason}
        for each in waiting
        if each.wait
    ]
    if options.json:
        print_json({"queue": rows}, indent=2)
    elif rows:
        table(
            [
                [[(row["target"], "bold")], [(row["host"], "muted")], [(_waits(row), "")]]
                for row in rows
            ]
        )
    else:
        say([("Nothing waits in the queue.", "muted")])
    return int(has_failed)


def _waits(row: dict[str, str]) -> str:
    return f"waits for {row['waits_for']}"


def _change(snapshot: Snapshot, options: Namespace, cwd: str) -> None:
    from spectask_core.handout import queueing

    items, after = (
        [resolve(snapshot, n, cwd) for n in e] for e in (options.targets, options.after)
    )
    is_moved = options.first or options.before
    if options.go_on:
        queueing.try_again(snapshot, items)
    elif options.remove:
        for item in items:
            queueing.dequeue(item)
    elif options.host or after or not is_moved:
        hosts = {options.host or queueing.usual_host(snapshot, each.root, each) for each in items}
        if len(hosts) > 1:
            raise Refusal(ErrorCode.INVALID_PARAMS, "Their hosts differ, so name one with --host.")
        if not (host := hosts.pop()):
            message = "No host is connected here. Run `spectask init --host NAME` first."
            raise Refusal(ErrorCode.INVALID_PARAMS, message)
        queueing.enqueue(snapshot, items, host, after)
    following = resolve(snapshot, options.before, cwd) if options.before else None
    for item in reversed(items) if is_moved else ():
        queueing.move_before(item, following)
        following = item


def _start_once(cwd: str, *, is_json: bool) -> bool:
    """Runs the queue once, as an open console would. Returns whether everything succeeded."""
    from spectask_core.handout.scheduler import claim_due, read_backlog, start_claimed
    from spectask_core.landing.joining import hand_over, join
    from spectask_core.sessions.caller import require_person
    from spectask_tui.cli.asking import printing_progress, until_safe_to_stop

    progress = printing_progress(is_json=is_json)

    def chores() -> Iterator[tuple[Item, Callable[[], str]]]:
        for workspace in (snapshot := snapshot_for(cwd)).workspaces:
            require_person(workspace.root)
        for task in (view := read_backlog(snapshot).view).to_join:
            yield task, partial(join, snapshot, view, task, progress)
        snapshot = snapshot_for(cwd) if view.to_join else snapshot
        for workflow in read_backlog(snapshot).view.to_hand_over:
            yield workflow, partial(hand_over, workflow)
        tried: set[str] = set()
        # A start that fails gives its place to the next.
        while due := [each for each in claim_due(snapshot) if each.item.key not in tried]:
            tried.update(each.item.key for each in due)
            for each in due:
                yield each.item, partial(start_claimed, each, lambda _: snapshot_for(cwd), progress)
            snapshot = snapshot_for(cwd)

    has_worked = True
    for item, chore in chores():
        try:
            progress.say(f"✓ {item.target}: {until_safe_to_stop(progress, chore)}")
        except Refusal as refusal:
            complain(refusal, item.target)
            has_worked = False
            progress.raise_if_stopped()
    return has_worked
