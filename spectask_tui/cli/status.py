"""`spectask status`."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping

from spectask_core.items.base import Author, Item
from spectask_core.items.snapshot import Snapshot
from spectask_core.supervision import overview
from spectask_core.supervision.inbox import inbox
from spectask_core.supervision.pull_requests import pull_request_of
from spectask_core.supervision.targets import resolve
from spectask_core.wording import abridged, counted
from spectask_tui.cli.command import add_everywhere_option, add_json_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import say, table
from spectask_tui.cli.snapshots import chosen_snapshot
from spectask_tui.presenters.registry import presenter_of
from spectask_tui.status_styles import badge, shown_status
from spectask_tui.text import Line, short_path
from spectask_tui.views.pull_requests import failure_in_words

SUMMARY = "list tasks and workflows"
_EMPTY_HINT = (
    "No tasks or workflows yet. "
    "`spectask init --host NAME` connects an agent; `spectask demo` shows how."
)


def add_arguments(parser: ArgumentParser) -> None:
    add_json_option(parser)
    add_everywhere_option(parser)
    parser.add_argument("--refresh", action="store_true", help="ask gh about our pull requests")
    parser.add_argument("target", nargs="?", metavar="TARGET")


def run(options: Namespace, cwd: str) -> int:
    snapshot = chosen_snapshot(options, cwd, options.target)
    if options.refresh:
        from spectask_core.landing.pull_requests.following import follow_all  # slow to import
        from spectask_core.landing.removal import remove_stayed
        from spectask_core.supervision.checks import Progress

        if follow_all(snapshot, Progress(), is_asked=True):
            remove_stayed(chosen_snapshot(options, cwd, options.target))
            snapshot = chosen_snapshot(options, cwd, options.target)
    only = resolve(snapshot, options.target, cwd) if options.target else None
    if options.json:
        print_json(overview.status_data(snapshot, _conflicts_in(snapshot), only), indent=2)
    else:
        print_status(snapshot, only)
    return 0


def print_status(snapshot: Snapshot, only: Item | None = None) -> None:
    items = overview.listed_items(snapshot, only)
    problems = overview.status_data(snapshot, {}, only)["problems"]
    conflicts = _conflicts_in(snapshot)
    if only:
        items += only.parts()
    else:
        items.sort(key=lambda item: not item.is_live)
    for workspace in snapshot.workspaces:
        has_many = len(snapshot.workspaces) > 1
        branch = f"  on {workspace.branch}" if workspace.branch and has_many else ""
        say(
            [
                (short_path(workspace.root), "bold"),
                (f"{branch}  {workspace.who_decides()}", "muted"),
            ]
        )
        own = [item for item in items if item.root == workspace.root]
        readable = [item for item in own if not item.read_refusal()]
        table([_status_row(item, conflicts.get(item.key, {})) for item in readable], "  ")
        if not items and only is None:
            say(f"  {_EMPTY_HINT}")
    for problem in problems:
        say([("✗ problem", "bad"), (f"  {problem['path']}: {problem['message']}", "")])
    if only is None and (inbox_items := inbox(snapshot, time.time())):
        say([(f"{counted(len(inbox_items), 'item')} in your inbox: spectask inbox", "warn")])


def _conflicts_in(snapshot: Snapshot) -> Mapping[str, Iterable[str]]:
    from spectask_core.landing.conflicts import ConflictPredictor  # slow to import

    return ConflictPredictor().conflicts(snapshot)


def _status_row(item: Item, conflicts: Iterable[str]) -> list[Line]:
    presenter = presenter_of(item)
    progress = []
    if stage := presenter.stage(item):
        progress.append(stage)
    done, total = presenter.progress(item)
    if total:
        progress.append(f"{done}/{total}")
    request = pull_request_of(item) if isinstance(item, Author) else None
    return [
        badge(shown_status(item)),
        [(item.target, "bold")],
        [(" ".join(progress), "muted")],
        [
            (item.title, ""),
            (f"  ⇄ {request.address}{failure_in_words(request)}" if request else "", "muted"),
            (" is closed" if request and request.is_closed else "", "warn"),
            (f"  ⚠ conflicts with {abridged(conflicts)}" if conflicts else "", "warn"),
        ],
    ]
