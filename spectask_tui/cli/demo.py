"""`spectask demo`."""

import os
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from spectask_core.errors import ErrorCode, Refusal
from spectask_tui.cli.command import add_person_option
from spectask_tui.cli.console import add_quiet_option, has_terminal, open_console

SUMMARY = "try the console on a temporary workspace with scripted agents"


def add_arguments(parser: ArgumentParser) -> None:
    add_person_option(parser)
    add_quiet_option(parser)


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.project.roots import seen_file
    from spectask_tui.demo.runner import running_demo

    if not has_terminal():
        raise Refusal(ErrorCode.INVALID_PARAMS, "The demo is interactive, so it needs a terminal.")
    with running_demo() as root:
        options.person = options.person or "you"
        try:
            return open_console([root], options, name="demo · scripted agents", is_demo=True)
        finally:
            with suppress(OSError):
                os.unlink(seen_file(root))
