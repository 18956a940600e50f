"""`spectask hook`. Standard output carries JSON and nothing else."""

import json
import sys
from typing import TYPE_CHECKING

from spectask_core.agent.hooks.entry import run_hook
from spectask_core.agent.hooks.formats import HOOKS
from spectask_core.agent.hosts.vocabulary import VOCABULARIES

if TYPE_CHECKING:  # the usual call does not load argparse
    from argparse import ArgumentParser, Namespace

SUMMARY = "run a host's hook on the JSON in standard input"
NAMES = HOOKS
HOST_NAMES = sorted(VOCABULARIES)


def add_arguments(parser: "ArgumentParser") -> None:
    parser.add_argument("name", choices=NAMES)
    parser.add_argument("--host", choices=HOST_NAMES, default="", help="speak this host's format")
    parser.add_argument("--user", action="store_true", help="it is in the person's own settings")


def run(options: "Namespace", cwd: str) -> int:
    return answer(options.name, options.host, is_users=options.user)


def answer(name: str, host: str, *, is_users: bool = False) -> int:
    """Runs the hook on standard input, and prints its output. Always returns 0."""
    output, fault = run_hook(name, host, sys.stdin.buffer.read(), may_fork=True, is_users=is_users)
    if fault:
        print(f"spectask: the hook did nothing: {fault!r}", file=sys.stderr)
    if output is not None:
        print(json.dumps(output, ensure_ascii=False))
    return 0
