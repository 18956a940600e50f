"""`init` and `doctor`."""

import os
import sys
from argparse import Namespace

from msgspec.structs import asdict

from spectask_core.agent.hosts.setup import hosts_in, set_up, tear_down
from spectask_core.doctor import examine
from spectask_core.wording import counted
from spectask_core.workflows.review import relative
from spectask_core.workspace.roots import root_for
from spectask_tui.cli.for_agents import print_json
from spectask_tui.cli.output import say
from spectask_tui.text import short_path


def own_command() -> list[str]:
    """By its whole path, because a host may not have this shell's PATH."""
    script = os.path.abspath(sys.argv[0])
    return (
        [script]
        if os.path.basename(script) == "spectask"
        else [sys.executable, "-m", "spectask_tui"]
    )


def init(options: Namespace, cwd: str) -> int:
    root, hosts = root_for(cwd, cwd), list(dict.fromkeys(options.host))
    hosts = hosts or (
        [] if options.remove else hosts_in(root)
    )  # without --host, those set up are refreshed
    report = tear_down(root, hosts) if options.remove else set_up(root, hosts, own_command())
    say([(short_path(root), "bold")])
    for change in report.changes or ["nothing to change"]:
        say(f"  {change}")
    for hint in report.hints:
        say([("Note: ", "warn"), (hint, "")])
    for problem in report.problems:
        say([("✗ ", "bad"), (problem, "")])
    if not options.remove:
        connect = (
            []
            if hosts
            else ["Connect an agent: spectask init --host claude (or openclaw, opencode, codex)."]
        )
        say("Left to do:")
        for step in [*report.steps, *connect, "Run `spectask` here to watch and decide."]:
            for number, line in enumerate(step.splitlines()):
                say(f"      {line}" if number else f"  - {line}")
    elif "openclaw" in hosts or any("openclaw" in change for change in report.changes):
        say("Left to do: take the plugin spectask out of ~/.openclaw/openclaw.json.")
    return 1 if report.problems else 0


def doctor(options: Namespace, cwd: str) -> int:
    root = root_for(cwd, cwd)
    checkups = examine(root)
    problems = [
        {"area": each.area, **asdict(finding)} for each in checkups for finding in each.findings
    ]
    if options.json:
        print_json({"workspace": root, "problems": problems}, indent=2)
        return 1 if problems else 0
    say([(short_path(root), "bold")])
    for checkup in checkups:
        mark = ("✗ ", "bad") if checkup.findings else ("✓ ", "good")
        summary = counted(len(checkup.findings), "problem") if checkup.findings else checkup.summary
        say([mark, (f"{checkup.area:<10}", "bold"), (summary, "")])
        for finding in checkup.findings:
            say(f"    {relative(finding.path, root)}: {finding.problem}")
            say([(f"      → {finding.cure}", "accent")])
    return 1 if problems else 0
