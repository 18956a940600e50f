"""`spectask console`, which is also what runs when no command is given."""

import gc
import os
import signal
import sys
from argparse import ArgumentParser, Namespace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.loading.reading import read_everywhere
from spectask_core.project.roots import absolute
from spectask_core.wording import nearest
from spectask_tui.cli.command import add_everywhere_option, add_person_option
from spectask_tui.cli.snapshots import snapshot_of
from spectask_tui.cli.status import print_status

SUMMARY = "open the console (the default)"


def add_arguments(parser: ArgumentParser) -> None:
    add_person_option(parser)
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="a workspace, or a folder of workspaces"
    )
    parser.add_argument("--read-only", action="store_true", help="offer no action")
    parser.add_argument("--poll", action="store_true", help="poll for changes instead of watching")
    add_quiet_option(parser)
    add_everywhere_option(parser)


def add_quiet_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--quiet", action="store_true", help="no bell, notification, window title or inbox_command"
    )


def run(options: Namespace, cwd: str) -> int:
    for path in options.paths:
        if not os.path.isdir(absolute(path, cwd)):
            suggestion = nearest(path, options.command_names)
            raise Refusal(
                ErrorCode.INVALID_PARAMS,
                f"{path} is neither a command nor a folder.{suggestion} See spectask --help.",
            )
    if options.everywhere and options.paths:
        raise Refusal(ErrorCode.INVALID_PARAMS, "Give --everywhere or a PATH, not both.")
    places = (
        None if options.everywhere else [absolute(path, cwd) for path in options.paths] or [cwd]
    )
    if has_terminal():
        return open_console(places, options, read_only=options.read_only, poll=options.poll)
    print_status(snapshot_of(places) if places else read_everywhere())
    return 0


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def open_console(
    places: list[str] | None,
    options: Namespace,
    *,
    read_only: bool = False,
    poll: bool = False,
    name: str = "",
    is_demo: bool = False,
) -> int:
    gc.disable()  # starting makes many objects and little garbage
    from spectask_tui.app import Console, Options
    from spectask_tui.terminal_output import ignore_terminal_write_errors

    sys.setswitchinterval(0.003)  # so that a key never waits long for the thread that reads files
    app = Console(
        places, Options(options.person, read_only, poll, options.quiet, name, is_demo=is_demo)
    )
    for signal_number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(signal_number, lambda *_: app.leave())
    ignore_terminal_write_errors(app.leave)
    gc.freeze()
    # Drawing makes many short-lived objects, and a full collection would delay a key.
    # The middle generation is collected often, so that little has gathered in it each time.
    gc.set_threshold(5_000, 5, 10_000)
    gc.enable()
    app.run()
    return app.return_code or 0
