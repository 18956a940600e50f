"""`spectask agents`."""

import time
from argparse import ArgumentParser, Namespace

from spectask_core.items.agent import AgentItem
from spectask_tui.cli.command import add_everywhere_option, add_json_option
from spectask_tui.cli.json_output import print_json
from spectask_tui.cli.output import say, table
from spectask_tui.cli.snapshots import chosen_snapshot
from spectask_tui.presenters.agent import badge_of, place_of, words_of
from spectask_tui.text import Line, age

SUMMARY = "list the agents, and what each is doing"
_EMPTY_HINT = "No agent is at work here. `spectask init --host NAME` connects a host."


def add_arguments(parser: ArgumentParser) -> None:
    add_json_option(parser)
    add_everywhere_option(parser)


def run(options: Namespace, cwd: str) -> int:
    agents = chosen_snapshot(options, cwd).shown_agents
    if options.json:
        print_json({"agents": [each.summary() for each in agents]}, indent=2)
    elif agents:
        table([_agent_row(each, time.time()) for each in agents])
    else:
        say(_EMPTY_HINT)
    return 0


def _agent_row(agent: AgentItem, now: float) -> list[Line]:
    return [
        badge_of(agent),
        [(age(now - agent.activity.since), "muted")],
        [("  " * agent.depth + agent.name, "bold")],
        [(agent.target, "muted")],
        [(place_of(agent), "muted")],
        [(agent.work_target, "")],
        [(words_of(agent), "")],
    ]
