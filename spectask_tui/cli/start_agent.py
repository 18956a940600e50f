"""`spectask start`. A module named `start` would hide the program's entry point."""

import shlex
from argparse import ArgumentParser, Namespace

from spectask_core.agent.hosts.registry import HOSTS
from spectask_core.errors import ErrorCode, Refusal, refuse_if
from spectask_core.items.agent import AgentItem
from spectask_core.items.base import Work
from spectask_core.items.snapshot import Snapshot
from spectask_core.items.workflow import WorkflowItem
from spectask_core.sessions.reports import TARGET_PREFIX
from spectask_core.storage.events import Actor, Channel
from spectask_core.supervision.actions.perform import person_name
from spectask_core.supervision.targets import resolve
from spectask_tui.cli.command import add_person_option
from spectask_tui.cli.output import complain, say
from spectask_tui.cli.snapshots import snapshot_for
from spectask_tui.text import without_controls

SUMMARY = "start an agent on a task, or one on each ready task of a workflow; or wake an idle one"


def add_arguments(parser: ArgumentParser) -> None:
    add_person_option(parser)
    parser.add_argument("target", metavar="TARGET")
    either = parser.add_mutually_exclusive_group(required=True)
    either.add_argument("--host", choices=list(HOSTS), help="start this host")
    either.add_argument("--agent", metavar="NAME", help="wake this idle agent")
    parser.add_argument("--worktree", action="store_true", help="in a new work tree and branch")
    parser.add_argument("--print", action="store_true", help="only show what would be done")


def run(options: Namespace, cwd: str) -> int:
    from spectask_core.handout.reservations import require_free

    snapshot = snapshot_for(cwd, options.target)
    item = resolve(snapshot, options.target, cwd)
    try:
        if isinstance(item, WorkflowItem) and options.host:
            done = _start_ready_tasks(snapshot, item, options)
        elif options.host:
            done = _start_host(snapshot, require_free(snapshot, item), options)
        else:
            done = _wake_agent(snapshot, require_free(snapshot, item), options, cwd)
    except Refusal as refusal:
        complain(refusal, item.target)
        return 1
    if done:
        say([("✓ ", "good"), (item.target, "bold"), (f": {done}", "")])
    return 0


def _start_host(snapshot: Snapshot, work: Work, options: Namespace) -> str:
    from spectask_core.handout.start import plan_start, start_in_place, start_in_window
    from spectask_core.sessions.tmux import is_in_tmux
    from spectask_tui.cli.asking import printing_progress

    plan = plan_start(work, options.host, in_new_tree=options.worktree)
    if options.print:
        if tree := plan.new_tree:
            say([(f"# Makes the work tree {tree.top} on the new branch {tree.branch}.", "muted")])
        print(without_controls(f"cd {shlex.quote(plan.folder)} && {plan.shell_line}"))
        return ""
    if is_in_tmux():
        return start_in_window(snapshot, work, plan, printing_progress(), goes_there=True)
    return start_in_place(snapshot, work, plan, printing_progress())


def _start_ready_tasks(snapshot: Snapshot, workflow: WorkflowItem, options: Namespace) -> str:
    from spectask_core.handout.start import ready_tasks, start_each
    from spectask_tui.cli.asking import printing_progress

    ready = ready_tasks(snapshot, workflow)
    if not options.print:
        return start_each(snapshot, ready, options.host, printing_progress())
    options.worktree = True
    return "".join(_start_host(snapshot, each, options) for each in ready)


def _wake_agent(snapshot: Snapshot, work: Work, options: Namespace, cwd: str) -> str:
    from spectask_core.handout.give import give
    from spectask_core.handout.prompt import prompt_for
    from spectask_core.handout.rules import agent_refusal

    if options.worktree:
        message = "--worktree goes with --host: an agent that runs stays where it is."
        raise Refusal(ErrorCode.INVALID_PARAMS, message)
    agent = resolve(snapshot, TARGET_PREFIX + options.agent.removeprefix(TARGET_PREFIX), cwd)
    if not isinstance(agent, AgentItem):
        raise Refusal(ErrorCode.INVALID_PARAMS, f"{agent.target} is {agent.noun}, not an agent.")
    if options.print:
        refuse_if(agent_refusal(snapshot, agent, work))
        print(without_controls(prompt_for(work)))
        return ""
    return give(snapshot, work, agent, Actor(options.person or person_name(work.root), Channel.CLI))
