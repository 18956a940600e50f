"""`spectask doctor`."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from spectask_core.faults import log_file, recent_faults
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
_SHOWN_FAULTS = 10


def add_arguments(parser: ArgumentParser) -> None:
    add_json_option(parser)


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.doctor import examine, versions

    root = root_for(cwd, cwd)
    checkups = examine(root)
    problems = [
        # The key `cure` is released, so scripts depend on it.
        {"area": checkup.area, "path": each.path, "problem": each.problem, "cure": each.fix}
        for checkup in checkups
        for each in checkup.findings
    ]
    faults = recent_faults(_SHOWN_FAULTS)
    if options.json:
        facts = {"versions": versions(), "faults": faults}
        print_json({"workspace": root, "problems": problems, **facts}, indent=2)
    else:
        say([(short_path(root), "bold")])
        for checkup in checkups:
            _print_checkup(root, checkup)
        if faults:
            say([("Recent faults", "bold"), (f"  from {short_path(log_file())}", "muted")])
        for fault in faults:
            say(f"    {fault}")
        say([(", ".join(" ".join(each) for each in versions().items()), "muted")])
    return 1 if problems else 0


def _print_checkup(root: str, checkup: "Checkup") -> None:
    mark = ("✗ ", "bad") if checkup.findings else ("✓ ", "good")
    summary = counted(len(checkup.findings), "problem") if checkup.findings else checkup.summary
    say([mark, (f"{checkup.area:<10}", "bold"), (summary, "")])
    for finding in checkup.findings:
        say(f"    {relative(finding.path, root)}: {finding.problem}")
        say([(f"      → {finding.fix}", "accent")])
