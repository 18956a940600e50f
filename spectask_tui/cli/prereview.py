"""`spectask prereview`."""

from argparse import ArgumentParser, Namespace

from spectask_core.errors import ErrorCode, Refusal, refuse_if
from spectask_core.items.base import Author
from spectask_core.supervision.targets import resolve
from spectask_core.wording import abridged
from spectask_tui.cli.command import add_json_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import refused, say
from spectask_tui.cli.snapshots import snapshot_for

SUMMARY = "have a second model read a change; this costs what its host charges"


def add_arguments(parser: ArgumentParser) -> None:
    add_json_option(parser)
    parser.add_argument("target", metavar="TARGET")
    parser.add_argument(
        "--host", choices=("claude", "codex", "opencode"), help="default: your setting `reviewer`"
    )
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="default: 300")


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.prereview.prereview import prereview
    from spectask_core.supervision.checks import Progress, time_limit
    from spectask_core.supervision.own_settings import load_own_settings
    from spectask_tui.cli.asking import until_safe_to_stop

    item = resolve(snapshot_for(cwd, options.target), options.target, cwd)
    refuse_if(item.read_refusal())
    host = options.host or load_own_settings([item.root]).reviewer
    if not isinstance(item, Author):
        raise Refusal(ErrorCode.INVALID_PARAMS, f"{item.target} is {item.noun}, with no change.")
    if not host:
        raise Refusal(ErrorCode.INVALID_PARAMS, "Name the reader with --host.")
    progress = Progress(limit=time_limit(options.timeout))
    try:
        reading = until_safe_to_stop(progress, lambda: prereview(item, host, progress))
    except Refusal as refusal:
        result = refused(item.target, refusal, is_json=options.json)
        if options.json:
            print_json(result, indent=2)
        return 1
    if options.json:
        findings = [
            {"path": each.path, "line": each.line, "text": each.text} for each in reading.findings
        ]
        answer = {"risk": reading.risk, "summary": reading.summary, "findings": findings}
        print_json(answer | {"not_read": list(reading.not_read)}, indent=2)
        return 0
    say([(f"{host} read it: {reading.risk} risk. ", "bold"), (reading.summary, "")])
    for each in reading.findings:
        say([(f"{each.path}:{each.line}  ", "accent"), (each.text, "")])
    if reading.not_read:
        say([(f"Too large, and not read: {abridged(reading.not_read)}", "warn")])
    return 0
