"""`spectask init`."""

import os
import shutil
import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING

from spectask_core.agent.hosts.base import ON_PATH
from spectask_core.agent.hosts.registry import HOSTS
from spectask_core.errors import ErrorCode, Refusal
from spectask_core.project.roots import root_for
from spectask_tui.cli.output import say
from spectask_tui.text import short_path

if TYPE_CHECKING:
    from spectask_core.agent.hosts.setup import Report

SUMMARY = "create the workspace and connect agent hosts"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", action="append", default=[], choices=list(HOSTS))
    words = "let git commit task records, which it ignores in a new project"
    parser.add_argument("--commit-records", action=BooleanOptionalAction, help=words)
    words = "connect the host in your own settings, for every git repository"
    parser.add_argument("--user", action="store_true", help=words)
    either = parser.add_mutually_exclusive_group()
    words = "let only your sign-off complete a task (completion.requires_human)"
    either.add_argument("--sign-off", action="store_true", help=words)
    either.add_argument("--remove", action="store_true", help="undo it; recorded work is kept")
    words = "keep a host that is connected with --user from supervising this repository"
    either.add_argument("--leave-out", action="store_true", help=words)


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.agent.hosts.setup import hosts_in, set_up, tear_down
    from spectask_core.sessions.caller import require_person

    root = root_for(cwd, cwd)
    hosts = list(dict.fromkeys(options.host))
    if options.user or options.leave_out:
        require_person(root)
        return _for_user(root, hosts, options)
    if options.remove:
        require_person(root)
        report = tear_down(root, hosts)
        _print_report(root, report)
        for step in report.steps:
            say(f"Left to do: {step}")
    else:
        hosts = hosts or hosts_in(root)  # without --host, those already set up are refreshed
        report = set_up(
            root,
            hosts,
            _own_command(),
            sign_off=options.sign_off,
            commit_records=options.commit_records,
        )
        _print_report(root, report)
        _print_next_steps(report.steps if hosts else [_how_to_connect()])
    return 1 if report.problems else 0


def _for_user(root: str, hosts: list[str], options: Namespace) -> int:
    from spectask_core.agent.hosts.user_setup import leave_out, set_up_for_user, tear_down_for_user
    from spectask_core.project.user_install import connected_hosts, own_ledger

    if options.leave_out:
        leave_out(root)
        say(f"The hooks now do nothing in {short_path(root)}. `spectask init` there ends that.")
        return 0
    if not (hosts := hosts or connected_hosts()):
        raise Refusal(
            ErrorCode.INVALID_PARAMS, "No host is connected for you. Name one with --host."
        )
    report = tear_down_for_user(hosts) if options.remove else set_up_for_user(hosts, _own_command())
    _print_report(own_ledger().top, report)
    if not options.remove:
        _print_next_steps(report.steps, "in any git repository, or `spectask --everywhere`,")
    return 1 if report.problems else 0


def _own_command() -> list[str]:
    """Returns the command with which a host starts spectask.

    That is the bare name if PATH finds this installation, and else a full path.
    """
    script = os.path.abspath(sys.argv[0])
    found = shutil.which("spectask")
    beside_python = os.path.join(os.path.dirname(sys.executable), "spectask")
    if found and os.path.realpath(found) in map(os.path.realpath, (script, beside_python)):
        return ON_PATH
    if os.path.basename(script) == "spectask":
        return [script]
    return [sys.executable, "-m", "spectask_tui"]


def _how_to_connect() -> str:
    first, *others = HOSTS
    return f"Connect an agent: spectask init --host {first} (or {', '.join(others)})."


def _print_report(root: str, report: "Report") -> None:
    say([(short_path(root), "bold")])
    for path, outcome in report.changes.items():
        say(f"  {outcome} {path}")
    if not report.changes:
        say("  nothing to change")
    for hint in report.hints:
        say([("Note: ", "warn"), (hint, "")])
    for problem in report.problems:
        say([("✗ ", "bad"), (problem, "")])


def _print_next_steps(steps: list[str], where: str = "here") -> None:
    say("Left to do:")
    for step in [*steps, f"Run `spectask` {where} to watch and decide."]:
        first_line, *more_lines = step.splitlines()
        say(f"  - {first_line}")
        for line in more_lines:
            say(f"      {line}")
