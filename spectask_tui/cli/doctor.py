"""`spectask doctor`."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from spectask_core.project.roots import root_for
from spectask_core.wording import counted
from spectask_core.workflows.review import relative
from spectask_tui.cli.command import add_json_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import say
from spectask_tui.text import short_path

if TYPE_CHECKING:
    from spectask_core.doctor import Checkup

SUMMARY = "check files, config, locks, watching and hosts"


def add_arguments(parser: ArgumentParser) -> None:
    add_json_option(parser)


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.doctor import examine

    root = root_for(cwd, cwd)
    checkups = examine(root)
    problems = [
        # The key `cure` is released, so scripts depend on it.
        {"area": checkup.area, "path": each.path, "problem": each.problem, "cure": each.fix}
        for checkup in checkups
        for each in checkup.findings
    ]
    if options.json:
        print_json({"workspace": root, "problems": problems}, indent=2)
    else:
        say([(short_path(root), "bold")])
        for checkup in checkups:
            print_checkup(root, checkup)
    return 1 if problems else 0


def print_checkup(root: str, checkup: "Checkup") -> None:
    mark = ("✗ ", "bad") if checkup.findings else ("✓ ", "good")
    summary = counted(len(checkup.findings), "problem") if checkup.findings else checkup.summary
    say([mark, (f"{checkup.area:<10}", "bold"), (summary, "")])
    for finding in checkup.findings:
        say(f"    {relative(finding.path, root)}: {finding.problem}")
        say([(f"      → {finding.fix}", "accent")])
