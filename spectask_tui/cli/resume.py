"""`spectask resume`."""

import shlex
import time
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from spectask_core.errors import ErrorCode, Refusal
from spectask_core.items.agent import AgentItem
from spectask_core.sessions.activity import read_reports, time_of
from spectask_core.sessions.reports import Signal
from spectask_core.supervision.targets import resolve
from spectask_tui.cli.command import add_everywhere_option, add_json_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import refused, say
from spectask_tui.cli.snapshots import chosen_snapshot

if TYPE_CHECKING:
    from spectask_core.supervision.lost_agents import Resumption

SUMMARY = "have a lost agent go on in its own conversation"
_EXITS_WITHIN = 2.0  # seconds, if a host no longer has the conversation


def add_arguments(parser: ArgumentParser) -> None:
    add_json_option(parser)
    add_everywhere_option(parser)
    parser.add_argument("targets", nargs="*", metavar="TARGET")
    parser.add_argument("--all", action="store_true", help="each that had work left to do")


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.handout.resume import plan_all, plan_resume, resume

    if options.all == bool(options.targets):
        raise Refusal(ErrorCode.INVALID_PARAMS, "Name the work or the agent, or give --all.")
    snapshot = chosen_snapshot(options, cwd)
    now, later = plan_all(snapshot) if options.all else ([], [])
    results, started = [], []
    for typed in options.targets or [each.agent.target for each in now]:
        try:
            plan = plan_resume(snapshot, resolve(snapshot, typed, cwd))
            started.append((typed, plan.agent, resume(plan)))
        except Refusal as refusal:
            results.append(refused(typed, refusal, is_json=options.json))
    for typed, agent, resumption in started:
        if _has_exited(agent, resumption):
            results.append(refused(typed, _offer_new_agent(agent), is_json=options.json))
            continue
        results.append({"target": typed, "success": True, "message": f"{agent.name} is resumed"})
        if not options.json:
            say([("✓ ", "good"), (agent.heading, "bold"), (f": {agent.name} is resumed", "")])
    if options.json:
        print_json({"results": results, "later": [each.agent.target for each in later]}, indent=2)
    elif options.all and not (now or later):
        say("No agent was lost that has work left to do and can be resumed.")
    for each in () if options.json else later:
        say([(each.agent.heading, "bold"), (": not resumed, since max_agents is reached", "warn")])
    return 0 if all(each["success"] for each in results) else 1


def _has_exited(agent: AgentItem, resumption: "Resumption") -> bool:
    while time.time() < resumption.time + _EXITS_WITHIN and not resumption.has_failed:
        time.sleep(0.05)
        if time_of(read_reports(agent.key), Signal.TURN) > resumption.time:
            return False
    return resumption.has_failed


def _offer_new_agent(agent: AgentItem) -> Refusal:
    line = shlex.join(["spectask", "start", agent.work_target, "--host", agent.origin.host])
    offer = f" `{line}` starts a new agent." if agent.work else ""
    message = f"{agent.origin.host} has exited, and may no longer have the conversation.{offer}"
    return Refusal(ErrorCode.IO_ERROR, message)
