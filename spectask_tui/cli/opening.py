"""Opening the console, on real workspaces or on the demo's."""

import gc
import os
import signal
import sys
from argparse import Namespace

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.wording import nearest
from spectask_core.workspace.loader import read_snapshot
from spectask_core.workspace.roots import absolute, roots_at


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def console(options: Namespace, cwd: str) -> int:
    for path in options.paths:
        if not os.path.isdir(absolute(path, cwd)):
            near = nearest(path, options.commands)
            raise Refusal(
                ErrorCode.INVALID_PARAMS,
                f"{path} is neither a command nor a folder.{near} See spectask --help.",
            )
    places = [absolute(path, cwd) for path in options.paths] or [cwd]
    if has_terminal():
        return open_console(places, options, read_only=options.read_only, poll=options.poll)
    from spectask_tui.cli.looking import print_status

    return print_status(
        read_snapshot(list(dict.fromkeys(root for place in places for root in roots_at(place))))
    )


def demo(options: Namespace, cwd: str) -> int:
    from spectask_tui.demo.runner import running_demo

    if not has_terminal():
        raise Refusal(ErrorCode.INVALID_PARAMS, "The demo is interactive, so it needs a terminal.")
    with running_demo() as root:
        options.person = options.person or "you"
        return open_console([root], options, name="demo · scripted agents")


def open_console(
    places: list[str],
    options: Namespace,
    *,
    read_only: bool = False,
    poll: bool = False,
    name: str = "",
) -> int:
    gc.disable()  # starting makes many objects and little garbage
    from spectask_tui.app import Console, Options

    sys.setswitchinterval(0.003)  # so that a key never waits long for the thread that reads files
    app = Console(places, Options(options.person, read_only, poll, options.quiet, name))
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: app.leave())
    gc.freeze()
    gc.set_threshold(
        5_000, 50, 1_000
    )  # drawing makes many short-lived objects, and a full collection stalls a key
    gc.enable()
    app.run()
    return app.return_code or 0
